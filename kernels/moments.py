"""Sums over heights and slopes that skip NaN.

Each row is summed alone and the rows are added afterwards, so the number of threads cannot matter.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np
from numba import njit, prange

from kernels.arrays import REORDER, Array, readable

_SIGN = np.iinfo(np.int64).min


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


def moments(heights: Array) -> Moments:
    """All are zero if every height is NaN."""
    counts, totals = row_totals(heights)
    count = int(counts.sum())
    if not count:
        return Moments(0, *[0.0] * 7)
    mean = totals.sum() / count
    sums = row_powers(heights, np.full(len(heights), mean))
    absolute, second, third, fourth = sums[:4].sum(axis=1) / count
    return Moments(count, mean, absolute, sqrt(second), third, fourth, *sums[4:].max(axis=1))


def row_totals(heights: Array) -> Array:
    """The count and the sum of each row, as [2, rows]."""
    return _row_totals(readable(heights))


def row_powers(heights: Array, centres: Array) -> Array:
    """For each row about its centre: the sums of |e|, e², e³ and e⁴, then peak and pit, as [6, rows]."""
    return _row_powers(readable(heights), readable(centres))


def rms_gradient(heights: Array, dx: float, dy: float) -> float | None:
    """From differences between neighbours; None if there are none along x, or none along y."""
    along, pairs_along, down, pairs_down = _row_steps(readable(heights)).sum(axis=1)
    if not pairs_along or not pairs_down:
        return None
    return sqrt(along / pairs_along / dx**2 + down / pairs_down / dy**2)


def added_area(heights: Array, dx: float, dy: float) -> float | None:
    """True area over projected area, less one; None if no three measured pixels form a corner.

    The area is that of the four triangles at the corners of each cell: the mean of its two triangulations.
    """
    added, corners = _row_areas(readable(heights), 1 / dx, 1 / dy).sum(axis=1)
    return added / corners if corners else None


@njit(cache=True, parallel=True, fastmath=REORDER)
def _row_totals(heights: Array) -> Array:
    sums = np.empty((2, len(heights)))
    for i in prange(len(heights)):
        row = heights[i]
        count, total = 0, 0.0
        for j in range(len(row)):
            count += row[j] == row[j]
        for j in range(len(row)):
            total += row[j] if row[j] == row[j] else 0.0
        sums[0, i], sums[1, i] = count, total
    return sums


@njit(cache=True, parallel=True, fastmath=REORDER)
def _row_powers(heights: Array, centres: Array) -> Array:
    sums = np.empty((6, len(heights)))
    for i in prange(len(heights)):
        row, centre = heights[i], centres[i]
        absolute = second = third = fourth = 0.0
        peak = pit = np.int64(0)
        for j in range(len(row)):
            e = row[j] - centre if row[j] == row[j] else 0.0
            square = e * e
            absolute += abs(e)
            second += square
            third += square * e
            fourth += square * square
            # Positive floats are ordered as their bits are, and a maximum of integers vectorises.
            bits = np.float64(e).view(np.int64)
            peak, pit = max(peak, bits), max(pit, bits ^ _SIGN)
        sums[0, i], sums[1, i], sums[2, i], sums[3, i] = absolute, second, third, fourth
        sums[4, i], sums[5, i] = np.int64(peak).view(np.float64), np.int64(pit).view(np.float64)
    return sums


@njit(cache=True, fastmath=REORDER)
def _squared_steps(first: Array, second: Array) -> tuple[float, float]:
    total, count = 0.0, 0
    for j in range(len(second)):
        step = second[j] - first[j]
        count += step == step
        step = step if step == step else 0.0
        total += step * step
    return total, count


@njit(cache=True, parallel=True, fastmath=REORDER)
def _row_steps(heights: Array) -> Array:
    sums = np.zeros((4, len(heights)))
    for i in prange(len(heights)):
        sums[0, i], sums[1, i] = _squared_steps(heights[i], heights[i][1:])
        if i + 1 < len(heights):
            sums[2, i], sums[3, i] = _squared_steps(heights[i], heights[i + 1])
    return sums


@njit(cache=True, parallel=True, fastmath=REORDER, error_model="numpy")
def _row_areas(heights: Array, per_dx: float, per_dy: float) -> Array:
    rows, columns = heights.shape
    sums, one = np.zeros((2, rows)), np.float32(1)
    for i in prange(rows - 1):
        row, below, squares = heights[i], heights[i + 1], np.empty((4, columns - 1), np.float32)
        for j in range(columns - 1):
            top, bottom = ((row[j + 1] - row[j]) * per_dx) ** 2, ((below[j + 1] - below[j]) * per_dx) ** 2
            left, right = ((below[j] - row[j]) * per_dy) ** 2, ((below[j + 1] - row[j + 1]) * per_dy) ** 2
            squares[0, j], squares[1, j] = top + left, top + right
            squares[2, j], squares[3, j] = bottom + left, bottom + right
        total, count, gradients = 0.0, 0, squares.reshape(-1)
        for k in range(len(gradients)):
            # sqrt(1 + g) - 1 without the cancellation, which lets single precision keep seven digits.
            added = gradients[k] / (one + np.sqrt(one + gradients[k]))
            total += float(added if added == added else np.float32(0))
            count += added == added
        sums[0, i], sums[1, i] = total, count
    return sums
