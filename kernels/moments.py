"""Sums over heights and slopes that skip NaN.

Each row is summed alone and the rows are added afterwards, so the number of threads cannot matter.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np
from numba import njit, prange

from kernels.arrays import REORDER, Array, readable


class Moments(NamedTuple):
    """All but `mean` are about the mean."""

    count: int  # type: ignore[assignment]
    mean: float
    absolute: float
    rms: float
    third: float
    fourth: float
    peak: float
    pit: float

    @property
    def span(self) -> float:
        return self.peak + self.pit


class Slopes(NamedTuple):
    rms: float
    added_area: float  # true area over projected area, less one


def moments(heights: Array) -> Moments:
    """All are zero if every height is NaN."""
    counts, totals = row_totals(heights)
    count = int(counts.sum())
    if not count:
        return Moments(0, *[0.0] * 7)
    mean = totals.sum() / count
    absolute, second, third, fourth = row_powers(heights, np.full(len(heights), mean)).sum(axis=1) / count
    highest, lowest = np.fmax.reduce(heights, None), np.fmin.reduce(heights, None)
    if highest == lowest:  # the mean of equal numbers can be off by rounding
        return Moments(count, highest, *[0.0] * 6)
    return Moments(count, mean, absolute, sqrt(second), third, fourth, highest - mean, mean - lowest)


def row_totals(heights: Array) -> Array:
    """The count and the sum of each row, as [2, rows]."""
    return _row_totals(readable(heights))


def row_powers(heights: Array, centres: Array) -> Array:
    """The sums of |e|, e², e³ and e⁴ of each row about its centre, as [4, rows]."""
    return _row_powers(readable(heights), readable(centres))


def slopes(heights: Array, dx: float, dy: float) -> Slopes | None:
    """From differences between neighbours; None if no three measured pixels form a corner.

    The area is that of the four triangles at the corners of each cell: the mean of its two triangulations.
    """
    sums = _row_slopes(readable(heights), 1 / dx, 1 / dy).sum(axis=1)
    along, pairs_along, down, pairs_down, added, corners = sums
    return Slopes(sqrt(along / pairs_along + down / pairs_down), added / corners) if corners else None


@njit(cache=True, parallel=True, fastmath=REORDER)
def _row_totals(heights: Array) -> Array:
    sums = np.empty((2, len(heights)))
    for i in prange(len(heights)):
        row = heights[i]
        count = total = 0.0
        for j in range(len(row)):
            measured = row[j] == row[j]
            count += 1.0 if measured else 0.0
            total += row[j] if measured else 0.0
        sums[0, i], sums[1, i] = count, total
    return sums


@njit(cache=True, parallel=True, fastmath=REORDER)
def _row_powers(heights: Array, centres: Array) -> Array:
    sums = np.empty((4, len(heights)))
    for i in prange(len(heights)):
        row, centre = heights[i], centres[i]
        absolute = second = third = fourth = 0.0
        for j in range(len(row)):
            e = row[j] - centre if row[j] == row[j] else 0.0
            square = e * e
            absolute += abs(e)
            second += square
            third += square * e
            fourth += square * square
        sums[0, i], sums[1, i], sums[2, i], sums[3, i] = absolute, second, third, fourth
    return sums


@njit(cache=True, fastmath=REORDER)
def _squared_steps(first: Array, second: Array) -> tuple[float, float]:
    total = count = 0.0
    for j in range(len(second)):
        step = second[j] - first[j]
        total += step * step if step == step else 0.0
        count += 1.0 if step == step else 0.0
    return total, count


@njit(cache=True, fastmath=REORDER)
def _corner_areas(row: Array, other: Array, per_dx: float, per_dy: float) -> tuple[float, float]:
    """Of the triangles that have their side along x in `row`."""
    total = count = 0.0
    for j in range(len(row) - 1):
        along = ((row[j + 1] - row[j]) * per_dx) ** 2
        left = along + ((other[j] - row[j]) * per_dy) ** 2
        right = along + ((other[j + 1] - row[j + 1]) * per_dy) ** 2
        total += (sqrt(1 + left) - 1 if left == left else 0.0) + (
            sqrt(1 + right) - 1 if right == right else 0.0
        )
        count += (1.0 if left == left else 0.0) + (1.0 if right == right else 0.0)
    return total, count


@njit(cache=True, parallel=True)
def _row_slopes(heights: Array, per_dx: float, per_dy: float) -> Array:
    sums = np.empty((6, len(heights)))
    for i in prange(len(heights)):
        row = heights[i]
        along, pairs_along = _squared_steps(row, row[1:])
        down = pairs_down = upper = uppers = lower = lowers = 0.0
        if i + 1 < len(heights):
            below = heights[i + 1]
            down, pairs_down = _squared_steps(row, below)
            upper, uppers = _corner_areas(row, below, per_dx, per_dy)
            lower, lowers = _corner_areas(below, row, per_dx, per_dy)
        sums[0, i], sums[1, i] = along * per_dx**2, pairs_along
        sums[2, i], sums[3, i] = down * per_dy**2, pairs_down
        sums[4, i], sums[5, i] = upper + lower, uppers + lowers
    return sums
