"""The modified interquartile rule (Barbato et al. 2011), which Maculotti et al. apply to residuals."""

import math

import numpy as np

from kernels.covariance import Floats
from pipeline.scan import Mask

# Far above the arithmetic's error, and far below any instrument's noise.
_ROUNDING = 1e-10  # of a typical height
_LEAST = 1e-16  # metres


def fences(values: Floats, *, floor: float = 0.0) -> tuple[float, float]:
    """Q1 - k IQR and Q3 + k IQR, with k = 1.5 (1 + 0.1 ln(n / 10)), and at least `floor` from the quartiles.

    NaN is left out.
    """
    work = values[~np.isnan(values)]
    count = len(work)
    if count < 4:
        return -math.inf, math.inf
    # Two single selections are vectorised in NumPy; np.quantile's multiple one is ten times slower.
    work.partition(count // 4)
    first = float(work[count // 4])
    work[count // 4 :].partition(count - 1 - 2 * (count // 4))
    third = float(work[count - 1 - count // 4])
    margin = max(1.5 * (1 + 0.1 * math.log(count / 10)) * (third - first), floor)
    return first - margin, third + margin


def outliers(values: Floats, *, floor: float = 0.0) -> Mask:
    low, high = fences(values, floor=floor)
    return (values < low) | (values > high)


def rounding(heights: Floats) -> float:
    """The `floor` that keeps rounding errors on perfectly flat data from being called spikes."""
    return max(_ROUNDING * float(np.nanmedian(np.abs(heights))), _LEAST)
