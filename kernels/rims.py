"""The rim of a group of pixels: the known pixels around it, from which it is predicted."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from kernels.arrays import Array, variable
from kernels.groups import Indices
from kernels.lean import lean
from kernels.pieces import LONGEST
from kernels.prefetch import AHEAD, prefetch_around

_RAYS = 16
_HEADINGS = np.exp(2j * np.pi * np.arange(_RAYS) / _RAYS)
MOST = 400  # pixels of a rim
_ROOM = 16_384  # places that are gathered at a time, and stay in the processor's cache

# A group is `size` of the pixels, from `first` on. Its places end at `start`, where the rim's `n` begin.
# `row` and `column` are its centre. `level` is the rim's mean, and `spread` its sum of squares about that.
# The rest is for kriging to note: what it finds of a feature, and the range that it allows the group.
_RIM = np.dtype(
    [(name, "p") for name in ("first", "size", "start", "n", "row", "column")]
    + [(name, "d") for name in ("level", "spread", "deviance", "angle", "low", "high")]
)

Lines = NDArray[np.int64]


class Gathered(NamedTuple):
    rims: NDArray[np.void]
    places: Indices  # the rows [0] and columns [1] from each group's centre
    heights: Array  # at those places, over the tilted plane through the rim's mean
    lines: Lines  # room for the rows of a group's box, and four more on each side


@njit(cache=True)
def new_room() -> Gathered:
    room = _ROOM + LONGEST**2 + MOST
    rims, lines = np.empty(_ROOM // 16, _RIM), np.empty(LONGEST + 8, np.int64)
    return Gathered(rims, np.empty((2, room), np.intp), np.empty(room), lines)


@lean
def gather(
    known: Array,
    pixels: Indices,
    starts: Indices,
    chosen: Indices,
    reach: int,
    tilt: tuple[float, float],
    into: Gathered,
) -> tuple[int, int]:
    """Returns how many of the chosen groups there was room for, and how many of them have a rim."""
    (rims, places, heights, lines), done, count, at = into, 0, 0, 0
    while done < len(chosen) and count < len(rims) and at < _ROOM:
        ahead = chosen[min(done + AHEAD, len(chosen) - 1)]
        for i in range(starts[ahead], starts[ahead + 1], 4):
            prefetch_around(known, pixels[i], known.shape[1], variable(2))
        rim, first = rims[count], starts[chosen[done]]
        size = starts[chosen[done] + 1] - first
        n, row, column = _choose(known, pixels, first, size, reach, lines, places, np.intp(at))
        start, level, spread = at + size, 0.0, 0.0
        for i in range(np.uintp(start), np.uintp(start + n)):
            down, across = places[0, i], places[1, i]
            height = known[np.uintp(row + down), np.uintp(column + across)]
            heights[i] = height - tilt[0] * down - tilt[1] * across
            level += heights[i]
        level /= max(n, 1)
        for i in range(np.uintp(start), np.uintp(start + n)):
            heights[i] -= level
            spread += heights[i] ** 2
        rim["first"], rim["size"], rim["start"], rim["n"] = first, size, start, n
        rim["row"], rim["column"], rim["level"], rim["spread"] = row, column, level, spread
        rim["deviance"], rim["low"], rim["high"] = np.inf, -np.inf, np.inf
        done, count, at = done + 1, count + (n > 0), start + n
    return done, count


@lean
def _choose(
    known: Array, pixels: Indices, first: int, size: int, reach: int, lines: Lines, places: Indices, at: int
) -> tuple[int, int, int]:
    """Choose the rim: two rings around the group, and for a wide or lonely one also what rays meet.

    The group's places are written from `at` on, and then the rim's. Returns the rim's size and the centre.
    """
    rows, columns = known.shape
    top, bottom, left, right = rows, 0, columns, 0
    for i in range(size):
        row, column = places[0, at + i], places[1, at + i] = divmod(pixels[first + i], columns)
        top, bottom, left, right = min(top, row), max(bottom, row), min(left, column), max(right, column)
    row, column = (top + bottom) // 2, (left + right) // 2
    # The group and its rings as a bit for each pixel, from two rows above and two columns left of its box.
    high, wide, upper, leftmost = bottom - top + 5, right - left + 5, top - 2 - row, left - 2 - column
    for y in range(high + 4):
        lines[y] = 0
    for i in range(at, at + size):
        lines[places[0, i] - top + 4] |= 1 << (places[1, i] - left + 2)
        places[0, i] -= row
        places[1, i] -= column
    end = start = at + size
    for y in range(high):
        ring = _with_rings(lines, y) & ~lines[y + 2]
        for x in range(wide):  # without a branch, and with unsigned indices that need no test for wrapping
            height = known[np.uintp(top - 2 + y), np.uintp(left - 2 + x)]
            places[0, np.uintp(end)], places[1, np.uintp(end)] = upper + y, leftmost + x
            end += ring >> x & (height == height)
        end = min(end, start + MOST - 3 * _RAYS)
    if end - start >= max(12, 2.5 * size):
        return end - start, row, column
    beyond, of_rings = 3 + max(bottom - top, right - left) // 4, end
    for heading in _HEADINGS:
        met = distance = 0
        while met < 3 and distance <= reach:
            down, across = round(distance * heading.imag), round(distance * heading.real)
            if not (0 <= row + down < rows and 0 <= column + across < columns):
                break
            distance += 1
            if np.isnan(known[row + down, column + across]):
                continue
            y, x = down - upper, across - leftmost
            if not (0 <= y < high and 0 <= x < wide and _with_rings(lines, y) >> x & 1):
                repeats = 0
                for i in range(of_rings, end):
                    repeats += (places[0, i] == down) & (places[1, i] == across)
                if not repeats:
                    places[0, end], places[1, end] = down, across
                    end += 1
            met += 1
            if met == 2:
                distance += beyond - 1
    return end - start, row, column


@lean(forceinline=True)
def _with_rings(lines: Lines, y: int) -> int:
    near = lines[y + 1] | lines[y + 2] | lines[y + 3]
    far = near | lines[y] | lines[y + 4]
    return far | far << 1 | far >> 1 | near << 2 | near >> 2


@lean
def steepest(known: Array, places: Indices, rim: np.void, tilt: tuple[float, float]) -> float:
    """The direction in which the rim is steepest, from its structure tensor."""
    difference = product = 0.0
    for i in range(rim["start"], rim["start"] + rim["n"]):
        r, c = rim["row"] + places[0, i], rim["column"] + places[1, i]
        falling, rising = known[r + 1, c + 1] - known[r, c], known[r, c + 1] - known[r + 1, c]
        if not np.isnan(falling + rising):
            x, y = (falling + rising) / 2 - tilt[1], (falling - rising) / 2 - tilt[0]
            difference += x * x - y * y
            product += 2 * x * y
    return math.atan2(product, difference) / 2
