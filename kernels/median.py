"""A median filter that leaves out pixels which were not measured."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kernels.covariance import Floats


def median_filter(heights: Floats, window: int) -> Floats:
    """Over a square of odd side, cut off at the edges; NaN where it holds no measured pixel."""
    squares = sliding_window_view(np.pad(heights, window // 2, constant_values=np.nan), (window, window))
    medians, columns = np.empty(heights.shape), np.arange(heights.shape[1])
    for median, row in zip(medians, squares, strict=True):
        ranked = np.sort(row.reshape(len(columns), -1))  # NaN goes last
        count = window**2 - np.count_nonzero(np.isnan(ranked), axis=1)
        median[:] = (ranked[columns, (count - 1) // 2] + ranked[columns, count // 2]) / 2
    return medians
