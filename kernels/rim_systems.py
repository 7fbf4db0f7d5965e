"""The systems of ordinary kriging for several rims at once, one in each lane (Cressie 1993, section 3.2)."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from kernels.arrays import Array, variable
from kernels.cholesky import back_substitute, extend, log_determinant, start_of, whiten
from kernels.groups import Indices
from kernels.lanes import LANES, entry, load, new_panels, store, take
from kernels.lean import lean
from kernels.rims import MOST

PRIOR = 6.0  # the trained variance weighs as much as this many pixels of a rim
JAGGED = 1e-5  # a feature's own nugget, as a share of its variance

# The right-hand sides, after the largest factor. The last is that of two pixels that are predicted.
_WEIGHTS, _ONES, _CROSS = range(MOST * (MOST + 1) // 2, MOST * (MOST + 7) // 2, MOST)
_DOWN, _ACROSS, _PRESENT = range(3)
# Rows of `figures`. A feature is a Cauchy kernel, SIZE / (1 + XX x² + XY x y + YY y²).
SIZE, _XX, _XY, _YY, VARIANCE, _PRECISION, _OFFSET, MEAN = range(8)
UNEXPLAINED = MEAN + 2


class Systems(NamedTuple):
    """Places are those of the rims, and from MOST on those of the two pixels that are predicted."""

    table: Array  # the covariance by lag, flat
    side: int  # of that table
    steps: Indices  # [place, lane] in that table
    places: Array  # [down, across or present, place, lane]
    lanes: Array  # the factors and right-hand sides
    figures: Array  # [0, figure, lane]


@njit(cache=True)
def new_systems(table: Array) -> Systems:
    places, lanes = new_panels(variable(3), variable(MOST + 2)), new_panels(variable(1), _CROSS + 2 * MOST)
    steps, figures = np.zeros((MOST + 2, LANES), np.intp), new_panels(variable(1), UNEXPLAINED + 2)
    return Systems(table.reshape(-1), len(table), steps, places, lanes, figures)


@lean(forceinline=True)
def put(systems: Systems, place: int, lane: int, down: int, across: int, present: bool) -> bool:
    """Returns whether it is the place that was there before."""
    _, side, steps, places, _, _ = systems
    i, k = np.uintp(place), np.uintp(lane)
    same = (steps[i, k] == down * side + across) & (places[_PRESENT, i, k] == present)
    steps[i, k] = down * side + across
    places[_DOWN, i, k], places[_ACROSS, i, k], places[_PRESENT, i, k] = down, across, present
    return same


@lean(forceinline=True)
def put_height(systems: Systems, place: int, lane: int, height: float) -> None:
    systems.lanes[0, np.uintp(_WEIGHTS + place), np.uintp(lane)] = height


@lean(forceinline=True)
def put_feature(systems: Systems, lane: int, size: float, angle: float, width: float, length: float) -> None:
    """`angle` is the direction across it."""
    cos, sin, a, b, figures = math.cos(angle), math.sin(angle), 1 / width**2, 1 / length**2, systems.figures
    figures[0, SIZE, lane], figures[0, _XY, lane] = size, 2 * (a - b) * cos * sin
    figures[0, _XX, lane], figures[0, _YY, lane] = a * cos**2 + b * sin**2, a * sin**2 + b * cos**2


@lean
def prepare(systems: Systems, n: int) -> None:
    """Factorise the covariances within the rims."""
    lanes, nugget = systems.lanes, JAGGED * load(systems.figures, 0, SIZE)
    for i in range(n):
        _covariances(systems, i, i + 1, start_of(i))
        store(lanes, 0, start_of(i) + i, load(lanes, 0, start_of(i) + i) + nugget)
        if i % 2:
            extend(lanes, i - 1, systems.table[len(systems.table) // 2] + load(systems.figures, 0, SIZE))


@lean
def condition(systems: Systems, n: int) -> None:
    """Take in the heights. Gives each rim's VARIANCE, as a multiple of the kernel's."""
    _, _, _, places, lanes, figures = systems
    for i in range(n):
        store(lanes, 0, _ONES + i, load(places, _PRESENT, i))
    whiten(lanes, n, variable(_WEIGHTS), variable(_ONES))
    count = precision = product = misfit = 0.0 * load(places, _PRESENT, 0)
    for i in range(n):
        one, count = load(lanes, 0, _ONES + i), count + load(places, _PRESENT, i)
        precision, product = precision + one * one, product + one * load(lanes, 0, _WEIGHTS + i)
    offset = product / precision
    for i in range(n):
        rest = load(lanes, 0, _WEIGHTS + i) - offset * load(lanes, 0, _ONES + i)
        misfit = misfit + rest * rest
        store(lanes, 0, _WEIGHTS + i, rest)
    store(figures, 0, _OFFSET, offset)
    store(figures, 0, _PRECISION, precision)
    store(figures, 0, VARIANCE, (PRIOR + misfit) / (count + (PRIOR - 1)))
    back_substitute(lanes, n, variable(_WEIGHTS))


@lean(forceinline=True)
def deviance(systems: Systems, n: int, lane: int) -> float:
    """Minus twice the restricted log likelihood of a rim of n pixels, up to a constant."""
    precision, variance = (
        entry(systems.figures, 0, _PRECISION, lane),
        entry(systems.figures, 0, VARIANCE, lane),
    )
    return (
        math.log(precision) + (PRIOR + n - 1) * math.log(variance) + log_determinant(systems.lanes, n, lane)
    )


@lean
def predict(systems: Systems, n: int, count: int, with_variance: bool) -> None:
    """Gives the MEAN of one or two pixels, and their kriging variance as UNEXPLAINED."""
    table, _, _, _, lanes, figures = systems
    for pixel in range(count):
        cross, mean = _CROSS + pixel * MOST, load(figures, 0, _OFFSET)
        _covariances(systems, MOST + pixel, n, cross)
        other = 0.0 * mean
        for i in range(0, n, 2):
            mean = mean + load(lanes, 0, cross + i) * load(lanes, 0, _WEIGHTS + i)
            other = other + load(lanes, 0, cross + i + 1) * load(lanes, 0, _WEIGHTS + i + 1)
        store(figures, 0, MEAN + pixel, mean + other)
    if not with_variance:
        return
    whiten(lanes, n, variable(_CROSS), _CROSS + (count - 1) * MOST)
    for pixel in range(count):
        rest = table[len(table) // 2] + (1 + JAGGED) * load(figures, 0, SIZE)
        of_the_mean = 0.0 * rest + 1.0
        for i in range(n):
            white = load(lanes, 0, _CROSS + pixel * MOST + i)
            rest, of_the_mean = rest - white * white, of_the_mean - white * load(lanes, 0, _ONES + i)
        store(
            figures, 0, UNEXPLAINED + pixel, rest + of_the_mean * of_the_mean / load(figures, 0, _PRECISION)
        )


@lean(forceinline=True)
def _covariances(systems: Systems, place: int, count: int, start: int) -> None:
    """Between one place and the first `count`, into the row that begins at `start`."""
    table, _, steps, places, lanes, figures = systems
    present, at = load(places, _PRESENT, place), steps[place]
    middle, starts = len(table) // 2, (at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7])  # all LANES
    for j in range(count):
        found = take(table, middle, starts, steps, j)
        store(lanes, 0, start + j, found * present * load(places, _PRESENT, j))
    if not figures[0, SIZE, 0]:  # either all lanes have a feature, or none has
        return
    size = present * load(figures, 0, SIZE)
    a, b, c = load(figures, 0, _XX), load(figures, 0, _XY), load(figures, 0, _YY)
    down, across = load(places, _DOWN, place), load(places, _ACROSS, place)
    for j in range(count):
        y, x = down - load(places, _DOWN, j), across - load(places, _ACROSS, j)
        added = size * load(places, _PRESENT, j) / (1.0 + x * (a * x + b * y) + c * y * y)
        store(lanes, 0, start + j, load(lanes, 0, start + j) + added)
