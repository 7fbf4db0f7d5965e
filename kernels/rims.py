"""The rim of a group of pixels: the known pixels around it, from which it is predicted."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from kernels.arrays import Array, variable
from kernels.groups import Indices

_RAYS = 16
_HEADINGS = np.exp(2j * np.pi * np.arange(_RAYS) / _RAYS)
MOST = 400  # pixels of a rim
RING = tuple((r, c) for r in range(-2, 3) for c in range(-2, 3) if 0 < r * r + c * c <= 5)

Lines = NDArray[np.int64]


@njit(cache=True, error_model="numpy")
def gather(
    known: Array, pixels: Indices, first: int, size: int, reach: int, lines: Lines, places: Indices
) -> tuple[int, int, int]:
    """Choose the rim: two rings around the group, and for a wide or lonely one also what rays meet.

    The group is `size` of the pixels, from `first` on. Returns the rim's size and the group's centre, from
    which `places` are counted: the rim's come first, and the group's own from MOST on. `lines` is room for
    the rows of the group's box and four more on each side.
    """
    rows, columns = known.shape
    top, bottom, left, right = rows, 0, columns, 0
    for i in range(size):
        row, column = places[0, MOST + i], places[1, MOST + i] = divmod(pixels[first + i], columns)
        top, bottom, left, right = min(top, row), max(bottom, row), min(left, column), max(right, column)
    row, column = (top + bottom) // 2, (left + right) // 2
    # The group and its rings as a bit for each pixel, from two rows above and two columns left of its box.
    high, wide, upper, leftmost = bottom - top + 5, right - left + 5, top - 2 - row, left - 2 - column
    for y in range(high + 4):
        lines[y] = 0
    for i in range(MOST, MOST + size):
        lines[places[0, i] - top + 4] |= 1 << (places[1, i] - left + 2)
        places[0, i] -= row
        places[1, i] -= column
    n = variable(0)
    for y in range(high):
        ring = _with_rings(lines, y) & ~lines[y + 2]
        for x in range(wide):  # without a branch, and with unsigned indices that need no test for wrapping
            height = known[np.uintp(top - 2 + y), np.uintp(left - 2 + x)]
            places[0, np.uintp(n)], places[1, np.uintp(n)] = upper + y, leftmost + x
            n += ring >> x & (height == height)
        n = min(n, MOST - 3 * _RAYS)
    if n >= max(12, 2.5 * size):
        return n, row, column
    beyond, of_rings = 3 + max(bottom - top, right - left) // 4, n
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
                for i in range(of_rings, n):
                    repeats += (places[0, i] == down) & (places[1, i] == across)
                if not repeats:
                    places[0, n], places[1, n] = down, across
                    n += 1
            met += 1
            if met == 2:
                distance += beyond - 1
    return n, row, column


@njit(forceinline=True)
def _with_rings(lines: Lines, y: int) -> int:
    near = lines[y + 1] | lines[y + 2] | lines[y + 3]
    far = near | lines[y] | lines[y + 4]
    return far | far << 1 | far >> 1 | near << 2 | near >> 2


@njit(cache=True)
def steepest(
    known: Array, row: int, column: int, places: Indices, n: int, per_row: float, per_column: float
) -> float:
    """The direction in which the rim is steepest, from its structure tensor."""
    difference = product = 0.0
    for i in range(n):
        r, c = row + places[0, i], column + places[1, i]
        falling, rising = known[r + 1, c + 1] - known[r, c], known[r, c + 1] - known[r + 1, c]
        if not np.isnan(falling + rising):
            x, y = (falling + rising) / 2 - per_column, (falling - rising) / 2 - per_row
            difference += x * x - y * y
            product += 2 * x * y
    return math.atan2(product, difference) / 2
