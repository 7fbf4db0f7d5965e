"""Heights in order. As whole numbers of 32 bits they sort twice as fast."""

import numpy as np
from numpy.typing import NDArray

from kernels.arrays import Array, readable
from kernels.lean import lean

Depths = NDArray[np.uint32]

STEPS = 4_000_000_000  # from peak to pit; over a millimetre, each is a quarter of a picometre
_VOID = 2**32 - 1


def sorted_depths(heights: Array, mean: float, peak: float, step: float) -> Depths:
    """Under the highest, which is `peak` over the mean, to the nearest step. NaN goes last."""
    depths = np.empty(heights.size, np.uint32)
    _depths(readable(heights).ravel(), mean, peak, 1 / step, depths)
    depths.sort()
    return depths


@lean(nogil=True)
def _depths(heights: Array, mean: float, peak: float, per_step: float, depths: Depths) -> None:
    for i in range(len(heights)):
        depth = (peak - (heights[i] - mean)) * per_step + 0.5
        depths[i] = depth if depth < _VOID else _VOID
