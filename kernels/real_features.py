"""Suspect pixels whose shape, taken together, is that of a real feature and not of a spike.

`pixels` are flat indices into `heights`, whose outer three rows and columns are NaN, and `residuals` are
their heights above what their surroundings predict.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from kernels.arrays import Array, readable
from kernels.cliffs import Slopes
from kernels.groups import Flags, Groups, Indices

ALIKE = 0.4  # neighbours are of one feature if the lesser residual is over this share of the greater
PLATEAU = 0.7  # the pixels of one spike are over this share of its peak
SKIRT = 0.07  # the least share of a real feature's height that the optics spread to the pixels beside it
FAINT = 0.05
SOLID = 4  # side of the smallest square that is kept; it may lack one pixel
WIDE_VOID = 5  # pixels of the box around a skirt; scattered voids are seldom so many
IN_LINE = 0.05  # of its residual is how far a pixel may miss the line through two others,
CLOSE = 0.45  # if no step between the three is over this share

Index = NDArray[np.int32]


def _index(heights: Array, pixels: Indices) -> Index:
    """For every pixel of the scan, one more than its place in `pixels`, or 0."""
    index = np.zeros(heights.size, np.int32)
    index[pixels] = np.arange(1, len(pixels) + 1)
    return index


def patches_of(heights: Array, pixels: Indices, residuals: Array) -> Groups:
    """Touching pixels of alike residuals, as places in `pixels`."""
    index = _index(heights, pixels)
    return Groups(*_patches(heights.ravel(), heights.shape[1], index, pixels, residuals, ALIKE))


def extended(heights: Array, pixels: Indices, residuals: Array, most: int, longest: int) -> Flags:
    """Flag patches of alike residuals that are solid, longer than `longest`, or of over `most` pixels."""
    width = heights.shape[1]
    order, starts = patches_of(heights, pixels, residuals)
    patches = Groups(pixels[order], starts)
    sides = patches.sides(width)
    solid = (sides.min(axis=0) >= SOLID) & (patches.sizes >= sides.prod(axis=0) - 1)
    real = np.empty(len(pixels), bool)
    real[order] = patches.members(solid | (sides.max(axis=0) > longest) | (patches.sizes > most))
    return real


def skirted(heights: Array, pixels: Indices, residuals: Array, noise: float) -> Flags:
    """Flag patches of one sign around which the surface curves up to meet them, as the optics make it do.

    `noise` is the standard deviation of the surface's second differences.
    """
    return _skirted(heights.ravel(), heights.shape[1], _index(heights, pixels), pixels, residuals, noise)


def in_line(known: Array, slopes: Slopes, pixels: Indices, heights: Array, residuals: Array) -> Flags:
    """Flag pixels, of these `heights`, that carry on from two `known` ones in a row.

    Kriging expects a smooth surface, so it misses the corner of a sharp pit or step by much of its depth.
    """
    flat = readable(known).ravel(), slopes[0].ravel(), slopes[1].ravel()
    return _in_line(*flat, known.shape[1], pixels, heights, residuals)


@njit(cache=True, error_model="numpy")
def _in_line(
    known: Array, down: Slopes, across: Slopes, width: int, pixels: Indices, heights: Array, residuals: Array
) -> Flags:
    found = np.zeros(len(pixels), np.bool_)
    for i, pixel in enumerate(pixels):
        for y in range(-1, 2):
            for x in range(-1, 2):
                near, far = known[pixel + y * width + x], known[pixel + 2 * (y * width + x)]
                step, before = (heights[i] - near) / residuals[i], (near - far) / residuals[i]
                # It may go on at the slope of the surroundings, at that of the two pixels, or between them.
                level = step + (y * down[pixel] + x * across[pixel]) / residuals[i]
                straight = step - before
                if abs(step) < CLOSE and abs(level) < CLOSE and abs(before) < CLOSE:
                    found[i] |= min(level, straight) < IN_LINE and max(level, straight) > -IN_LINE
    return found


@njit(inline="always")
def _around(pixel: int, width: int) -> tuple[int, ...]:
    above, below = pixel - width, pixel + width
    return above - 1, above, above + 1, pixel - 1, pixel + 1, below - 1, below, below + 1


@njit(cache=True)
def _patches(
    heights: Array, width: int, index: Index, pixels: Indices, residuals: Array, alike: float
) -> tuple[Indices, Indices]:
    """Places in `pixels`, patch by patch, and where each starts. A patch carries on across one void pixel."""
    order, starts = np.empty(len(pixels), np.intp), np.zeros(len(pixels) + 1, np.intp)
    seen = np.zeros(len(pixels), np.bool_)
    count = end = 0
    for seed in range(len(pixels)):
        if seen[seed]:
            continue
        order[end], seen[seed], done = seed, True, end
        end += 1
        while done < end:
            pixel, a = pixels[order[done]], residuals[order[done]]
            done += 1
            for beside in _around(pixel, width):
                void = np.isnan(heights[beside])
                for reached in _around(beside, width):
                    other = index[reached if void else beside] - 1
                    if other >= 0 and not seen[other]:
                        b = residuals[other]
                        if a * b > alike * max(a * a, b * b):
                            order[end], seen[other] = other, True
                            end += 1
                    if not void:
                        break
        count += 1
        starts[count] = end
    return order, starts[: count + 1]


@njit(cache=True)
def _skirted(
    heights: Array, width: int, index: Index, pixels: Indices, residuals: Array, noise: float
) -> Flags:
    real = np.zeros(len(pixels), np.bool_)
    order, starts = _patches(heights, width, index, pixels, residuals, 0.0)
    for patch in range(len(starts) - 1):
        peak = order[starts[patch]]
        for i in range(starts[patch], starts[patch + 1]):
            if abs(residuals[order[i]]) > abs(residuals[peak]):
                peak = order[i]
        found = _has_skirt(heights, width, index, residuals, pixels[peak], residuals[peak], noise)
        for i in range(starts[patch], starts[patch + 1]):
            real[order[i]] = found
    return real


@njit(cache=True, error_model="numpy")
def _has_skirt(
    heights: Array, width: int, index: Index, residuals: Array, peak: int, height: float, noise: float
) -> bool:
    """Judged on four sides by the first three pixels beyond the plateau; second differences ignore slope."""
    firsts = np.empty(4, np.intp)
    sides = curved = graded = 0
    bend = level = 0.0
    for side, step in enumerate((-width, width, -1, 1)):
        first = firsts[side] = _beyond(heights, index, residuals, peak, height, step)
        graded += _share(index, residuals, first, height) > 2 * SKIRT
        a, b, c = heights[first], heights[first + step], heights[first + 2 * step]
        another = max(
            abs(_share(index, residuals, first + step, height)),
            abs(_share(index, residuals, first + 2 * step, height)),
        )
        if not np.isnan(a + b + c) and another < 0.5:
            share = (a - 2 * b + c) / height
            sides += 1
            curved += share > SKIRT
            bend += min(share, 1.0)
            level += (3 * a + c) / 4
    if graded >= 3:
        return True
    # Among thousands of spikes, noise gives some a faint skirt; so it must be clearly more than faint.
    clear = (bend - FAINT * sides) * abs(height) >= 3 * noise * np.sqrt(sides)
    if curved < max(2, sides - sides // 4) or not clear:
        return False
    # A spike on the floor of a scratch can seem to have a skirt too, but the scratch goes on both ways.
    top, bottom = firsts[0] // width - 2, firsts[1] // width + 2
    left, right = firsts[2] % width - 2, firsts[3] % width + 2
    corners = (top + bottom) * width + left + right
    voids, in_doubt = 0, False
    for start, end, step in (
        (top * width + left, top * width + right, 1),
        (top * width + right, bottom * width + right, width),
    ):
        for pixel in range(start, end, step):
            one = (heights[pixel] - level / sides) / height
            other = (heights[corners - pixel] - level / sides) / height
            if one + other > 0:
                return False
            voids += np.isnan(one) + np.isnan(other)
            in_doubt |= np.isnan(one + other) and (one > 0 or other > 0)
    # Two sides prove little where a wide void may hide the other end of a scratch or step.
    return not (sides == 2 and in_doubt and voids >= WIDE_VOID)


@njit(cache=True)
def _beyond(heights: Array, index: Index, residuals: Array, pixel: int, height: float, step: int) -> int:
    """The first pixel off the plateau. A narrow void in the plateau, as at a pit's bottom, is part of it."""
    while True:
        ahead = 1
        while ahead < 4 and np.isnan(heights[pixel + ahead * step]):
            ahead += 1
        if _share(index, residuals, pixel + ahead * step, height) <= PLATEAU:
            return pixel + step
        pixel += ahead * step


@njit(inline="always")
def _share(index: Index, residuals: Array, pixel: int, height: float) -> float:
    return residuals[index[pixel] - 1] / height if 0 <= pixel < len(index) and index[pixel] else 0.0
