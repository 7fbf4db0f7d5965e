"""Connected patches of a mask. Pixels that touch at a corner are connected; indices are flat."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from kernels.arrays import Array
from kernels.groups import Flags, Groups, Indices


def patches(mask: Flags, seeds: Indices | None = None) -> Groups:
    """All of them, or those that hold one of the seeds."""
    sought = unvisited = np.append(mask, np.zeros(-mask.size % 8, bool))
    if seeds is not None:
        sought = np.zeros_like(unvisited)
        sought[seeds] = True
    return Groups(*_flood(unvisited[: mask.size], mask.shape[1], sought, int(np.count_nonzero(mask))))


def largest_patch(mask: Flags) -> int:
    return int(patches(mask).sizes.max(initial=0))


@njit(cache=True, nogil=True)
def _flood(unvisited: Flags, columns: int, sought: Flags, most: int) -> tuple[Indices, Indices]:
    """Each neighbour is listed, and stays only if it was unvisited, which takes no branch."""
    pixels, starts = np.empty(most + 1, np.intp), np.zeros(most + 1, np.intp)
    eights, seed = sought.view(np.uint64), -1
    count = done = end = 0
    while seed + 1 < len(unvisited):
        seed += 1
        if not eights[np.uintp(seed >> 3)]:
            seed |= 7
            continue
        if not sought[np.uintp(seed)] & unvisited[np.uintp(seed)]:
            continue
        unvisited[seed], pixels[end] = False, seed
        end += 1
        while done < end:
            pixel = pixels[np.uintp(done)]
            column = np.intp(np.uintp(pixel) % np.uintp(columns))
            # At a side of the map, the pixel's own row or column stands in for the missing one.
            for down in (-columns * (pixel >= columns), 0, columns * (pixel + columns < len(unvisited))):
                for across in (-1 * (column > 0), 0, 1 * (column + 1 < columns)):
                    other = pixels[np.uintp(end)] = pixel + down + across
                    end += unvisited[np.uintp(other)]
                    unvisited[np.uintp(other)] = False
            done += 1
        count += 1
        starts[count] = end
    return pixels[:end], starts[: count + 1]


def area_opening(pixels: Indices, values: Array, shape: tuple[int, ...], area: int) -> Array:
    """For each pixel, the highest level that it holds within a patch of more than `area` pixels, or 0.

    Pixels that are not listed, or not positive, are 0. It is the union-find of Meijster and Wilkinson.
    """
    order = np.flatnonzero(values > 0)
    order = order[np.argsort(-values[order], kind="stable")]
    opened = np.zeros(len(pixels))
    opened[order] = _opened(pixels[order], values[order], np.zeros(shape, np.int32), area)
    return opened


@njit(cache=True, nogil=True)
def _opened(pixels: Indices, falling: Array, ranks: NDArray[np.int32], area: int) -> Array:
    rows, columns = ranks.shape
    parents, sizes = np.arange(len(pixels)), np.ones(len(pixels), np.intp)
    for rank in range(len(pixels)):
        row, column = divmod(pixels[rank], columns)
        for i in range(max(row - 1, 0), min(row + 2, rows)):
            for j in range(max(column - 1, 0), min(column + 2, columns)):
                root = ranks[i, j] - 1
                if root < 0:
                    continue
                while parents[root] != root:
                    parents[root] = parents[parents[root]]
                    root = parents[root]
                if root != rank:
                    sizes[rank] = min(sizes[rank] + sizes[root], area + 1)
                    if sizes[root] <= area:
                        parents[root] = rank
        ranks[row, column] = rank + 1
    opened = np.zeros(len(pixels))
    for rank in range(len(pixels) - 1, -1, -1):
        if parents[rank] != rank:
            opened[rank] = opened[parents[rank]]
        elif sizes[rank] > area:
            opened[rank] = falling[rank]
    return opened
