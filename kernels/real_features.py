"""Patches of pixels that stand out, and which of them the optics have blurred as they do a real feature.

`pixels` are flat indices into `heights`, whose outer three rows and columns are NaN, and `residuals` are
their heights above what their surroundings predict.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from kernels.arrays import Array
from kernels.groups import Flags, Groups, Indices

PLATEAU = 0.7  # the pixels of one spike are over this share of its peak; those beside a real tip are not
SKIRT = 0.06  # of a tip's height, in the curvature beside it: what a blur of one pixel at half height gives
_LEAST = SKIRT ** np.array([2, 1, 2, 1, 1, 2, 1, 2])  # by side; a Gaussian blur squares it on a diagonal

Index = NDArray[np.int32]


def patches_of(heights: Array, pixels: Indices, residuals: Array, alike: float) -> Groups:
    """As places in `pixels`. Neighbours join if the lesser residual is over `alike` times the other."""
    return Groups(*_patches(_index(heights, pixels), _neighbours(heights), pixels, residuals, alike))


def skirted(heights: Array, pixels: Indices, residuals: Array, noise: float) -> Flags:
    """Flag patches of one sign that are the tip of a blurred pit or peak.

    The surface curves towards such a tip on all sides but one, and falls away from it in every direction,
    which it does not along a scratch. `noise` is the standard deviation of its second differences.
    """
    index, steps = _index(heights, pixels), _neighbours(heights)
    patches = Groups(*_patches(index, steps, pixels, residuals, 0.0))
    labels = np.empty(len(pixels), np.intp)
    labels[patches.pixels] = patches.spread(np.arange(len(patches.sizes)))
    found = _skirted(heights.ravel(), index, steps, pixels, residuals, labels, len(patches.sizes), noise)
    return found[labels]


def _index(heights: Array, pixels: Indices) -> Index:
    """For every pixel of the scan, one more than its place in `pixels`, or 0."""
    index = np.zeros(heights.size, np.int32)
    index[pixels] = np.arange(1, len(pixels) + 1)
    return index


def _neighbours(heights: Array) -> Indices:
    width = heights.shape[1]
    return np.array([-width - 1, -width, 1 - width, -1, 1, width - 1, width, width + 1])


@njit(cache=True)
def _patches(
    index: Index, steps: Indices, pixels: Indices, residuals: Array, alike: float
) -> tuple[Indices, Indices]:
    """A pixel's `index` is 0 from when it is taken, until all are."""
    order, starts = np.empty(len(pixels), np.intp), np.empty(len(pixels) + 1, np.intp)
    count = end = starts[0] = 0
    for seed in range(len(pixels)):
        if not index[pixels[seed]]:
            continue
        order[end], index[pixels[seed]], done = seed, 0, end
        end += 1
        while done < end:
            pixel, a = pixels[order[done]], residuals[order[done]]
            done += 1
            for step in steps:
                other = index[pixel + step]
                if other:
                    b = residuals[other - 1]
                    if a * b > alike * max(a * a, b * b):
                        order[end], index[pixel + step] = other - 1, 0
                        end += 1
        count += 1
        starts[count] = end
    for place, pixel in enumerate(pixels):
        index[pixel] = place + 1
    return order, starts[: count + 1]


@njit(cache=True, error_model="numpy")
def _skirted(
    heights: Array,
    index: Index,
    steps: Indices,
    pixels: Indices,
    residuals: Array,
    labels: Indices,
    count: int,
    noise: float,
) -> Flags:
    """For each of the `count` patches. Heights are turned so that its peak rises."""
    peaks, found = np.full(count, -1), np.zeros(count, np.bool_)
    for place, label in enumerate(labels):
        if peaks[label] < 0 or abs(residuals[place]) > abs(residuals[peaks[label]]):
            peaks[label] = place
    rings, away = np.empty((len(steps), 3)), np.empty(len(steps))  # off the plateau, and how far that is
    for label, peak in enumerate(peaks):
        height, sign = abs(residuals[peak]), np.sign(residuals[peak])
        sides, curved, total = 0, 0, 0.0
        for side, step in enumerate(steps):
            pixel, away[side] = pixels[peak] + step, 1
            while index[pixel] and sign * residuals[index[pixel] - 1] > PLATEAU * height:
                pixel, away[side] = pixel + step, away[side] + 1
            for ring in range(3):
                other = index[pixel + ring * step]
                another = other > 0 and labels[other - 1] != label
                rings[side, ring] = np.nan if another else sign * heights[pixel + ring * step]
            bend = rings[side, 0] - 2 * rings[side, 1] + rings[side, 2]
            if np.isnan(bend):
                continue
            # A wide tip stands out together with its skirt, which then shows in the residuals themselves.
            own = sign * residuals[index[pixel] - 1] if index[pixel] else -np.inf
            excess = max(bend, own) - _LEAST[side] * height
            sides, curved, total = sides + 1, curved + (excess > 0), total + excess
            if sides > curved + 1:
                break
        # Among five sides, two are opposite. Among thousands of spikes, noise gives some a faint skirt; so
        # it must be clearly more than faint.
        if curved >= min(max(sides, 5), 7) and total > 3 * noise * np.sqrt(sides):
            found[label] = _falls_away(rings, away)
    return found


@njit(cache=True, error_model="numpy")
def _falls_away(rings: Array, away: Array) -> bool:
    """Whether the outer ring is below the mean of the inner two, in every direction.

    Each is taken at the peak, on the straight line between opposite sides, which no slope disturbs.
    """
    count, total, highest = 0, 0.0, np.nan
    for side in range(len(away) // 2):
        here, there, a, b = rings[side], rings[-1 - side], away[side], away[-1 - side]
        near = ((here[0] + here[1]) * (b + 0.5) + (there[0] + there[1]) * (a + 0.5)) / (2 * (a + b + 1))
        highest = np.fmax(highest, (here[2] * (b + 2) + there[2] * (a + 2)) / (a + b + 4))
        if not np.isnan(near):
            count, total = count + 1, total + near
    return highest * count < total
