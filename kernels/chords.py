"""What the rim of a gap says about each pixel in it, from the chords along its row, column and diagonals."""

from math import hypot
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from kernels.arrays import Array, readable
from kernels.groups import Flags, Indices
from kernels.prefetch import prefetch_around

DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))  # rows and columns
_BATCH = 128  # pixels, whose rims stay in the processor's cache for all four directions
_BEYOND = 2  # rows and columns of -1 around the map

Numbers = NDArray[np.int32]  # for each listed pixel its place in the list from 1, for other gaps -1, else 0


class Chords(NamedTuple):
    depth: Array  # of a V that is as deep as its chord is long; the least of the four
    # From rim to rim, form included, for each pixel of distance; the steepest of the four. The dim pixels
    # of a rim are often a fringe off, so it is also taken from one pixel further out.
    rise: Array
    level: Array  # the height between the ends of the shortest chord; NaN if no chord has a measured end


def chords(pixels: Indices, gaps: Flags, heights: Array, form: Array, dx: float, dy: float) -> Chords:
    """`pixels` are flat indices, of some whole `gaps`. A chord may end at NaN or at the side of the map."""
    row, column = np.divmod(pixels, heights.shape[1])
    numbers = np.negative(np.pad(gaps, _BEYOND, constant_values=True), dtype=np.int32, order="C")
    bordered = (row + _BEYOND) * len(numbers[0]) + column + _BEYOND
    numbers.ravel()[bordered] = np.arange(1, len(pixels) + 1)
    maps = readable(heights).ravel(), readable(form).ravel(), heights.shape[1], float(dx), float(dy)
    found = Chords(*(np.full(len(pixels), start) for start in (np.inf, 0.0, np.nan)))
    _chords(pixels, bordered, numbers.ravel(), *maps, *found)
    return found


@njit(cache=True, nogil=True, error_model="numpy")
def _chords(
    pixels: Indices,
    bordered: Indices,
    numbers: Numbers,
    heights: Array,
    form: Array,
    columns: int,
    dx: float,
    dy: float,
    depth: Array,
    rise: Array,
    level: Array,
) -> None:
    """Unsigned indices need no test for wrapping."""
    shortest, firsts = np.full(len(pixels), np.inf), np.empty(_BATCH + 1, np.uintp)
    for turn in range(len(DIRECTIONS) * -(-len(pixels) // _BATCH)):
        batch, way = divmod(turn, len(DIRECTIONS))
        down, across = DIRECTIONS[way]
        step, metres, apart = down * columns + across, hypot(down * dy, across * dx), hypot(down, across)
        stride, total = step + 2 * _BEYOND * down, 0
        # Each chord is walked once, from its first pixel.
        for index in range(batch * _BATCH, min((batch + 1) * _BATCH, len(pixels))):
            if way == 0 and numbers[np.uintp(bordered[index] - 1)] <= 0:
                prefetch_around(heights, pixels[index], columns, 2)
                prefetch_around(form, pixels[index], columns, 2)
            firsts[total] = index
            total += numbers[np.uintp(bordered[index] - stride)] <= 0
        for index in firsts[:total]:
            pixel, at, count = pixels[index], bordered[index], 1
            while numbers[np.uintp(at + count * stride)] > 0:
                count += 1
            slope = 0.0
            for out in (2, 1):
                start, stop = np.uintp(pixel - out * step), np.uintp(pixel + (count - 1 + out) * step)
                first = heights[start] if numbers[np.uintp(at - out * stride)] == 0 else np.nan
                last = heights[stop] if numbers[np.uintp(at + (count - 1 + out) * stride)] == 0 else np.nan
                if first == first and last == last:
                    slope = max(slope, abs(last + form[stop] - first - form[start]) / (count - 1 + 2 * out))
            first, last = first if first == first else last, last if last == last else first
            slope, length = slope / apart, count * metres
            deeper, higher = length / ((count + 1) // 2), (last - first) / (count + 1)
            length = length * (1 + 1e-12 * way) if first == first else np.inf  # the first of equals wins
            for i in range(count):
                k = np.uintp(numbers[np.uintp(at + i * stride)] - 1)
                depth[k], rise[k] = min(depth[k], deeper * min(i + 1, count - i)), max(rise[k], slope)
                level[k] = first + higher * (i + 1) if length < shortest[k] else level[k]
                shortest[k] = min(shortest[k], length)
