"""The Cholesky factors of many small matrices, for which LAPACK's overhead would exceed the work.

A matrix is kept as `panels[column // LANES, row, column % LANES]`, and only its upper triangle counts.
It becomes U, with U'U the matrix and with the diagonal inverted. Further panels hold right-hand sides.
"""

import math

import numpy as np
from numba import njit

from kernels.arrays import Array
from kernels.lanes import LANES, entry, load, store

_SMALLEST = 1e-13  # of the first pivot; a smaller one is rounding error


@njit(cache=True, error_model="numpy")
def eliminate(panels: Array, n: int, factorised: bool, first: int, end: int) -> None:
    """Solve U'x = b in the panels from `first` to `end`; and factorise the n rows, unless they are.

    Four rows are taken at a time, through all panels. Those do not wait for each other, so the processor
    works on the next while it finishes one.
    """
    count, last = -(-n // LANES), n - 1
    least = _SMALLEST * entry(panels, 0, 0, 0)
    for j in range(0, n, 4):
        own, lane = j // LANES, j % LANES
        for turn in range(count if factorised else own, count + end - first):
            panel = turn if turn < count else first + turn - count
            a, b = load(panels, panel, j), load(panels, panel, min(j + 1, last))
            c, d = load(panels, panel, min(j + 2, last)), load(panels, panel, min(j + 3, last))
            for k in range(j):
                solved = load(panels, panel, k)
                a, b = a - solved * entry(panels, own, k, lane), b - solved * entry(panels, own, k, lane + 1)
                c = c - solved * entry(panels, own, k, lane + 2)
                d = d - solved * entry(panels, own, k, lane + 3)
            a = _finish(panels, panel, j, a, least)
            if j + 1 < n:
                b = _finish(panels, panel, j + 1, b - a * entry(panels, own, j, lane + 1), least)
            if j + 2 < n:
                c = c - a * entry(panels, own, j, lane + 2) - b * entry(panels, own, j + 1, lane + 2)
                c = _finish(panels, panel, j + 2, c, least)
            if j + 3 < n:
                d = d - a * entry(panels, own, j, lane + 3) - b * entry(panels, own, j + 1, lane + 3)
                _finish(panels, panel, j + 3, d - c * entry(panels, own, j + 2, lane + 3), least)


@njit(forceinline=True, error_model="numpy")
def _finish(panels: Array, panel: int, row: int, rest: Array, least: float) -> Array:
    """Divides what is left of a row by its pivot."""
    own, lane = row // LANES, row % LANES
    if own != panel:
        solved = rest * entry(panels, own, row, lane)
        store(panels, panel, row, solved)
        return solved
    store(panels, panel, row, rest)
    pivot = max(entry(panels, own, row, lane), least)
    scale = math.sqrt(pivot) * (1 / pivot)  # the two run at once
    solved = rest * scale
    store(panels, panel, row, solved)
    panels[own, np.uintp(row), np.uintp(lane)] = scale
    return solved


@njit(cache=True, fastmath={"contract"})
def back_substitute(panels: Array, n: int, values: Array) -> None:
    """Solve U x = b in place."""
    for i in range(n - 1, -1, -1):
        panel, lane = i // LANES, i % LANES
        values[i] = solved = values[i] * entry(panels, panel, i, lane)
        for k in range(i):
            values[k] -= solved * entry(panels, panel, k, lane)


@njit(cache=True)
def log_determinant(panels: Array, n: int) -> float:
    total = 0.0
    for j in range(0, n, LANES):
        product = 1.0  # of so few that it cannot overflow
        for i in range(j, min(j + LANES, n)):
            product *= panels[j // LANES, i, i - j]
        total += math.log(product)
    return -2 * total
