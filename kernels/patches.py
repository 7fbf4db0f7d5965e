"""Connected patches of a mask."""

import numpy as np
from numba import njit
from numpy.typing import NDArray


def largest_patch(mask: NDArray[np.bool_]) -> int:
    """The pixel count of the largest patch; pixels that touch at a corner are connected."""
    bordered = np.pad(mask, 1)
    return _largest(bordered.ravel(), np.flatnonzero(bordered), bordered.shape[1])


@njit(cache=True)
def _largest(unvisited: NDArray[np.bool_], starts: NDArray[np.intp], width: int) -> int:
    queue = np.empty_like(starts)
    largest = 0
    for start in starts:
        if not unvisited[start]:
            continue
        unvisited[start] = False
        queue[0] = start
        done, size = 0, 1
        while done < size:
            for row in (-width, 0, width):
                for pixel in range(queue[done] + row - 1, queue[done] + row + 2):
                    if unvisited[pixel]:
                        unvisited[pixel] = False
                        queue[size] = pixel
                        size += 1
            done += 1
        largest = max(largest, size)
    return largest
