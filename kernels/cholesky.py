"""The Cholesky factors of many small matrices, one in each lane. LAPACK's overhead would exceed the work.

`lanes[0]` holds the rows of the lower triangles one after another, and right-hand sides anywhere after them.
The triangles become L, with L L' the matrix and with the diagonal inverted. Rows are taken in pairs, so
their number must be even. A row of zeros changes nothing, which lets matrices of unlike size go together.
"""

import math

from kernels.arrays import Array
from kernels.lanes import entry, inverse_root, load, store
from kernels.lean import lean

_SMALLEST = 1e-13  # of the first pivot; a smaller one is rounding error


@lean(forceinline=True)
def start_of(row: int) -> int:
    return row * (row + 1) >> 1


@lean(forceinline=True)
def extend(lanes: Array, i: int, first_pivot: Array) -> None:
    """Factorise rows i and i + 1. Those before them must be factorised."""
    p, q, least = start_of(i), start_of(i + 1), _SMALLEST * first_pivot
    whiten(lanes, i, p, q)
    a, b, c = load(lanes, 0, p + i), load(lanes, 0, q + i), load(lanes, 0, q + i + 1)
    for k in range(i):
        u, v = load(lanes, 0, p + k), load(lanes, 0, q + k)
        a, b, c = a - u * u, b - u * v, c - v * v
    a = inverse_root(a, least)
    b = b * a
    store(lanes, 0, p + i, a)
    store(lanes, 0, q + i, b)
    store(lanes, 0, q + i + 1, inverse_root(c - b * b, least))


@lean
def whiten(lanes: Array, n: int, p: int, q: int) -> None:
    """Solve L x = b in place, for the right-hand sides that start at `p` and `q`. They may be the same."""
    for j in range(0, n, 2):
        r, s = start_of(j), start_of(j + 1)
        a, b = load(lanes, 0, p + j), load(lanes, 0, p + j + 1)
        c, d = load(lanes, 0, q + j), load(lanes, 0, q + j + 1)
        for k in range(j):
            u, v = load(lanes, 0, p + k), load(lanes, 0, q + k)
            x, y = load(lanes, 0, r + k), load(lanes, 0, s + k)
            a, b, c, d = a - u * x, b - u * y, c - v * x, d - v * y
        first, between, second = load(lanes, 0, r + j), load(lanes, 0, s + j), load(lanes, 0, s + j + 1)
        a, c = a * first, c * first
        store(lanes, 0, p + j, a)
        store(lanes, 0, q + j, c)
        store(lanes, 0, p + j + 1, (b - a * between) * second)
        store(lanes, 0, q + j + 1, (d - c * between) * second)


@lean
def back_substitute(lanes: Array, n: int, p: int) -> None:
    """Solve L'x = b in place, for the right-hand side that starts at `p`."""
    for i in range(n - 1, -1, -1):
        row = start_of(i)
        solved = load(lanes, 0, p + i) * load(lanes, 0, row + i)
        store(lanes, 0, p + i, solved)
        for k in range(i):
            store(lanes, 0, p + k, load(lanes, 0, p + k) - solved * load(lanes, 0, row + k))


@lean
def log_determinant(lanes: Array, n: int, lane: int) -> float:
    """Of the first n rows, which may be odd."""
    total = 0.0
    for first in range(0, n, 8):
        product = 1.0  # of so few that it cannot overflow
        for i in range(first, min(first + 8, n)):
            product *= entry(lanes, 0, start_of(i) + i, lane)
        total += math.log(product)
    return -2 * total
