"""Small groups of pixels that have a cliff, or a void, on every side.

A cliff is a step between neighbours that the local slope does not explain. Working on steps and not on
heights needs no form to be removed, and no void to be filled first.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from kernels.arrays import Array
from kernels.groups import Flags, Groups, Indices
from kernels.lean import lean
from kernels.prefetch import AHEAD, prefetch_around
from kernels.threads import in_parallel

Slopes = NDArray[np.float32]
Real = float | np.float32

_SEEN, _OPEN = 1, 2
_ROWS = 250  # are worth a thread
_HIGH = np.float32(np.inf)


@njit(forceinline=True)
def _ordered(a: Real, b: Real) -> tuple[Real, Real]:
    return (a if a < b else b), (a if a > b else b)  # each is one instruction


@njit(forceinline=True)
def _present(value: Real, stand_ins: tuple[Real, Real]) -> tuple[Real, tuple[Real, Real]]:
    this, following = stand_ins
    missing = np.isnan(value)
    return this if missing else value, (following if missing else this, -following if missing else following)


@njit(forceinline=True)
def _median(a: Real, b: Real, c: Real, d: Real, e: Real, usual: Real, otherwise: Real) -> Real:
    """Of those that are not NaN, joined by `usual` if they are even in number. It has no branch.

    It takes two that were measured: a lone value between a void and the edge may be a spike's cliff.
    """
    p, q, r, s, t = np.isnan(a), np.isnan(b), np.isnan(c), np.isnan(d), np.isnan(e)
    odd, too_few = p ^ q ^ r ^ s ^ t, (p & q & ((r & (s | t)) | (s & t))) | ((p | q) & r & s & t)
    # The other missing values count as high and low in turn.
    stand_ins: tuple[Real, Real] = usual if odd else _HIGH, _HIGH if odd else -_HIGH
    a, stand_ins = _present(a, stand_ins)
    b, stand_ins = _present(b, stand_ins)
    c, stand_ins = _present(c, stand_ins)
    d, stand_ins = _present(d, stand_ins)
    e, stand_ins = _present(e, stand_ins)
    a, b = _ordered(a, b)
    c, d = _ordered(c, d)
    low, high = _ordered(_ordered(a, c)[1], _ordered(b, d)[0])
    median = _ordered(low, _ordered(high, e)[0])[1]
    return otherwise if too_few else median


def median_slopes(heights: Array, per_row: float, per_column: float) -> Slopes:
    """The step to the next row [0] and column [1]: the median down five rows, then along five columns.

    The scan's tilt settles ties, and stands in where too little was measured. The outer three rows and
    columns must be NaN.
    """
    slopes = np.empty((2, *heights.shape), np.float32)
    in_parallel(_slopes, len(heights), _ROWS, heights, per_row, per_column, slopes)
    return slopes


@njit(cache=True, nogil=True)
def _slopes(first: int, end: int, heights: Array, per_row: float, per_column: float, slopes: Slopes) -> None:
    rows, columns = heights.shape
    for axis, usual in enumerate((np.float32(per_row), np.float32(per_column))):
        steps = np.full((5, columns), np.nan, np.float32)  # of the last five rows
        medians = np.full(columns + 4, np.nan, np.float32)
        for row in range(first - 4, end):
            source = min(max(row + 2, 0), rows - 2)  # beyond the field, a row of its border
            here, beyond, newest = heights[source], heights[source + 1 - axis, axis:], steps[row % 5]
            for i in range(columns - axis):
                newest[i] = beyond[i] - here[i]
            if row >= first:
                lines = steps[0], steps[1], steps[2], steps[3], steps[4]
                _medians(*lines, usual, np.float32(np.nan), medians[2:-2])
                shifted = medians, medians[1:], medians[2:], medians[3:], medians[4:]
                _medians(*shifted, usual, usual, slopes[axis, row])


@lean
def _medians(
    a: Slopes, b: Slopes, c: Slopes, d: Slopes, e: Slopes, usual: Real, otherwise: Real, out: Slopes
) -> None:
    for i in range(len(out)):
        out[i] = _median(a[i], b[i], c[i], d[i], e[i], usual, otherwise)


def corners(heights: Array, slopes: Slopes, cliff: float) -> Indices:
    """Pixels cut off from the four neighbours that come before them: only these can start a group."""
    found = np.zeros(heights.shape, bool)
    in_parallel(_corners, len(heights) - 1, _ROWS, heights, slopes, cliff, found)
    return np.flatnonzero(found)


@lean(nogil=True)
def _corners(first: int, end: int, heights: Array, slopes: Slopes, cliff: float, found: Flags) -> None:
    columns = heights.shape[1]
    for row in range(first + 1, end + 1):
        here, above, out = heights[row], heights[row - 1], found[row]
        down, across, across_above = slopes[0, row - 1], slopes[1, row], slopes[1, row - 1]
        for left in range(columns - 2):
            i, right = left + 1, left + 2
            falling = (down[left] + down[i] + across[left] + across_above[left]) / 2
            rising = (down[right] + down[i] - across[i] - across_above[i]) / 2
            out[i] = not (
                (abs(here[i] - here[left] - across[left]) <= cliff)
                | (abs(here[i] - above[left] - falling) <= cliff)
                | (abs(here[i] - above[i] - down[i]) <= cliff)
                | (abs(here[i] - above[right] - rising) <= cliff)
                | np.isnan(here[i])
            )


def enclosed(heights: Array, slopes: Slopes, seeds: Indices, cliff: float, most: int, longest: int) -> Groups:
    """Groups of at most `most` pixels, in a box of sides at most `longest`, that cliffs and voids cut off.

    `seeds` are the `corners` for this cliff or a lower one.
    """
    state = np.zeros(heights.size, np.uint8)
    flat = heights.ravel(), slopes[0].ravel(), slopes[1].ravel()
    groups = Groups(*_flood(*flat, state, seeds, heights.shape[1], cliff, most))
    return groups.select(groups.sides(heights.shape[1]).max(axis=0) <= longest)


@njit(cache=True, nogil=True)
def _flood(
    heights: Array,
    down: Slopes,
    across: Slopes,
    state: NDArray[np.uint8],
    seeds: Indices,
    width: int,
    cliff: float,
    most: int,
) -> tuple[Indices, Indices]:
    pixels = np.empty(min(len(seeds) * most, len(heights)) + most + 8, np.intp)
    starts = np.zeros(len(seeds) + 1, np.intp)
    count = 0
    for index, seed in enumerate(seeds):
        ahead = seeds[min(index + AHEAD, len(seeds) - 1)]
        prefetch_around(heights, ahead, width, 1)
        prefetch_around(down, ahead, width, 1)
        prefetch_around(across, ahead, width, 1)
        if state[seed] or np.isnan(heights[seed]):
            continue
        first = starts[count]
        pixels[first], state[seed], done, end, closed = seed, _SEEN, first, first + 1, True
        while closed and done < end:
            pixel = pixels[done]
            done += 1
            for y in range(-1, 2):
                for x in range(-1, 2):
                    other = pixel + y * width + x
                    if state[other] == _SEEN:
                        continue
                    upper, left = pixel + min(y, 0) * width, pixel + min(x, 0)
                    rise = y * (down[upper] + down[upper + x]) if y else 0.0
                    rise += x * (across[left] + across[left + y * width]) if x else 0.0
                    if not abs(heights[other] - heights[pixel] - rise / 2) <= cliff:
                        continue
                    if state[other] == _OPEN:
                        closed = False
                    else:
                        pixels[end], state[other] = other, _SEEN
                        end += 1
            closed &= end - first <= most
        if closed:
            count += 1
            starts[count] = end
        else:
            for i in range(first, end):
                state[pixels[i]] = _OPEN
    return pixels[: starts[count]].copy(), starts[: count + 1].copy()
