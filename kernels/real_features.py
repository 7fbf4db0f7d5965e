"""Suspect pixels whose shape, taken together, is that of a real feature and not of a spike."""

import numpy as np
from numba import njit

from kernels.arrays import Array
from kernels.groups import Flags, Indices

ALIKE = 0.6  # neighbours belong to one feature if the lesser residual is this share of the greater
SKIRT = 0.12  # the least share of a feature's height that the optics spread to the pixels beside it


@njit(cache=True)
def real_features(heights: Array, pixels: Indices, residuals: Array, most: int, longest: int) -> Flags:
    """Flag the suspects that are part of something large, long, solid or skirted.

    `pixels` are flat indices, at least two pixels from the edge, and `residuals` their heights above the
    surroundings. A feature carries on across one pixel that was not measured.
    """
    width, flat = heights.shape[1], heights.ravel()
    index = np.full(flat.size, -1, np.int32)
    for i in range(len(pixels)):
        index[pixels[i]] = i
    real, label = np.zeros(len(pixels), np.bool_), np.full(len(pixels), -1)
    queue = np.empty(len(pixels), np.intp)
    for seed in range(len(pixels)):
        if label[seed] >= 0:
            continue
        queue[0], label[seed], done, size = seed, seed, 0, 1
        top, bottom, left, right, height = flat.size, 0, width, 0, 0.0
        while done < size:
            pixel, residual = pixels[queue[done]], residuals[queue[done]]
            done += 1
            row, column = divmod(pixel, width)
            top, bottom, left, right = min(top, row), max(bottom, row), min(left, column), max(right, column)
            height += residual
            for down in (-width, 0, width):
                for step in range(down - 1, down + 2):
                    other = index[pixel + 2 * step if np.isnan(flat[pixel + step]) else pixel + step]
                    if other >= 0 and label[other] < 0 and _alike(residual, residuals[other]):
                        queue[size], label[other] = other, seed
                        size += 1
        rows, columns = bottom - top + 1, right - left + 1
        beside = skirt = 0
        for i in queue[:size]:
            for step in (-width, -1, 1, width):
                other = index[pixels[i] + step]
                if other < 0:
                    beside += not np.isnan(flat[pixels[i] + step])
                elif label[other] != seed:
                    beside += 1
                    skirt += SKIRT < residuals[other] * size / height < 1 if height else 0
        solid = min(rows, columns) >= 4 and size == rows * columns
        skirted = skirt >= 3 and 4 * skirt >= 3 * beside
        if size > most or max(rows, columns) > longest or solid or skirted:
            for i in queue[:size]:
                real[i] = True
    return real


@njit(inline="always")
def _alike(a: float, b: float) -> bool:
    return a * b > ALIKE * max(a * a, b * b)
