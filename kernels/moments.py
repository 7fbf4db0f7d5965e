"""Sums over heights and slopes that skip NaN.

Each row is summed alone and the rows are added afterwards, so the number of threads cannot matter.
"""

from collections.abc import Callable
from math import sqrt
from typing import NamedTuple

import numpy as np
from numba import njit

from kernels.arrays import REORDER, Array, readable
from kernels.lean import lean
from kernels.threads import by_rows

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
    return _by_row(_row_totals, 2, heights)


def row_powers(heights: Array, centres: Array) -> Array:
    """For each row about its centre: the sums of |e|, e², e³ and e⁴, then peak and pit, as [6, rows]."""
    return _by_row(_row_powers, 6, heights, readable(centres))


def rms_gradient(heights: Array, dx: float, dy: float) -> float | None:
    """From differences between neighbours; None if there are none along x, or none along y."""
    along, pairs_along, down, pairs_down = _by_row(_row_steps, 4, heights).sum(axis=1)
    if not pairs_along or not pairs_down:
        return None
    return sqrt(along / pairs_along / dx**2 + down / pairs_down / dy**2)


def added_area(heights: Array, dx: float, dy: float) -> float | None:
    """True area over projected area, less one; None if no three measured pixels form a corner.

    The area is that of the four triangles at the corners of each cell: the mean of its two triangulations.
    """
    added, corners = _by_row(_row_areas, 2, heights, 1 / dx, 1 / dy).sum(axis=1)
    return added / corners if corners else None


def _by_row(kernel: Callable[..., None], count: int, heights: Array, *arguments: object) -> Array:
    sums = np.zeros((count, len(heights)))
    by_rows(kernel, heights.shape, readable(heights), *arguments, sums)
    return sums


@lean(nogil=True, fastmath=REORDER)
def _row_totals(first: int, end: int, heights: Array, sums: Array) -> None:
    for i in range(first, end):
        row = heights[i]
        count, total = 0, 0.0
        for j in range(len(row)):
            count += row[j] == row[j]
        for j in range(len(row)):
            total += row[j] if row[j] == row[j] else 0.0
        sums[0, i], sums[1, i] = count, total


@lean(nogil=True, fastmath=REORDER)
def _row_powers(first: int, end: int, heights: Array, centres: Array, sums: Array) -> None:
    for i in range(first, end):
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


@lean(fastmath=REORDER)
def _squared_steps(first: Array, second: Array) -> tuple[float, float]:
    total, count = 0.0, 0
    for j in range(len(second)):
        step = second[j] - first[j]
        count += step == step
        step = step if step == step else 0.0
        total += step * step
    return total, count


@lean(nogil=True, fastmath=REORDER)
def _row_steps(first: int, end: int, heights: Array, sums: Array) -> None:
    for i in range(first, end):
        sums[0, i], sums[1, i] = _squared_steps(heights[i], heights[i][1:])
        if i + 1 < len(heights):
            sums[2, i], sums[3, i] = _squared_steps(heights[i], heights[i + 1])


@njit(cache=True, nogil=True, fastmath=REORDER, error_model="numpy")
def _row_areas(first: int, end: int, heights: Array, per_dx: float, per_dy: float, sums: Array) -> None:
    """The triangles are worked out in single precision, of which a vector holds twice as many numbers."""
    rows, columns = heights.shape
    room = np.empty((5, columns), np.float32)
    top, bottom, side, areas, counts = room[0], room[1], room[2], room[3], room[4]
    for i in range(first, min(end, rows - 1)):
        row, below = heights[i], heights[i + 1]
        for j in range(columns - 1):
            top[j] = ((row[j + 1] - row[j]) * per_dx) ** 2
            bottom[j] = ((below[j + 1] - below[j]) * per_dx) ** 2
        for j in range(columns):
            side[j] = ((below[j] - row[j]) * per_dy) ** 2
        for j in range(columns - 1):
            a, p = _added(top[j] + side[j])
            b, q = _added(top[j] + side[j + 1])
            c, r = _added(bottom[j] + side[j])
            d, s = _added(bottom[j] + side[j + 1])
            areas[j], counts[j] = a + b + c + d, p + q + r + s
        total = count = 0.0
        for j in range(columns - 1):
            total, count = total + areas[j], count + counts[j]
        sums[0, i], sums[1, i] = total, count


@lean(forceinline=True)
def _added(square: np.float32) -> tuple[np.float32, np.float32]:
    """For a triangle with this squared gradient, and 1; or zeros for NaN."""
    zero, one = np.float32(0), np.float32(1)
    # sqrt(1 + g) - 1 without the cancellation, which lets single precision keep seven digits.
    added = square / (one + np.sqrt(one + square))
    return (added, one) if added == added else (zero, zero)
