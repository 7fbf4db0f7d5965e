"""The cutting of gaps into groups that are cheap to predict."""

import numpy as np
from numba import njit

from kernels.groups import Flags, Groups, Indices
from kernels.patches import patches

LONGEST = 48  # side of a piece's box
_FEW = 12  # pixels that are always cheap enough
_COST = 4000  # a factorisation takes the cube of the rim's length; this much is allowed for each pixel


def pieces(gaps: Flags) -> Groups:
    """Connected gaps, halved until each piece is small or compact. The outer pixels must be False."""
    pixels, starts = patches(gaps)
    return Groups(pixels, _cut(pixels, starts[1:], gaps.ravel(), gaps.shape[1]))


@njit(cache=True, nogil=True)
def _cut(pixels: Indices, patch_ends: Indices, gaps: Flags, width: int) -> Indices:
    """Sorts the pixels into their pieces, and returns where those start."""
    starts = np.zeros(len(pixels) + 1, np.intp)
    ends = np.empty(128, np.intp)  # of the halves that wait their turn
    count = 0
    for patch_end in patch_ends:
        ends[0], waiting = patch_end, 1
        while waiting:
            first, end = starts[count], ends[waiting - 1]
            middle = _halve(pixels, first, end, gaps, width) if end - first > 1 else end
            if middle < end:
                ends[waiting] = middle
                waiting += 1
            else:
                waiting -= 1
                count += 1
                starts[count] = end
    return starts[: count + 1].copy()


@njit(cache=True)
def _halve(pixels: Indices, first: int, end: int, gaps: Flags, width: int) -> int:
    """Sort a piece into the halves of its box and return where they meet, or `end` if it can stay whole."""
    top, bottom, left, right = _box(pixels[first:end], width)
    if max(bottom - top, right - left) < LONGEST:
        rim = 0.0
        for i in range(first, end):
            for step in (-width, -1, 1, width):
                rim += not gaps[pixels[i] + step]
        if end - first <= _FEW or rim**3 <= _COST * (end - first):
            return end
    by_row, middle = bottom - top > right - left, first
    for i in range(first, end):
        pixel = pixels[i]
        row, column = divmod(pixel, width)
        pixels[i], pixels[middle] = pixels[middle], pixel
        middle += 2 * row <= top + bottom if by_row else 2 * column <= left + right
    return middle


@njit(cache=True)
def _box(pixels: Indices, width: int) -> tuple[int, int, int, int]:
    """The first and last row, and the first and last column."""
    top, left = bottom, right = divmod(pixels[0], width)
    for pixel in pixels[1:]:
        row, column = divmod(pixel, width)
        top, bottom, left, right = min(top, row), max(bottom, row), min(left, column), max(right, column)
    return top, bottom, left, right
