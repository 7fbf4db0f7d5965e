"""The range and the standard deviation of normal subgroups. Unrounded, unlike the printed tables."""

import math
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

_STEP = 0.02


@cache
def _range_tail(size: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Widths w, and P(range > w): the lowest value is at x, and not all others are within w of it."""
    widths, lowest = np.linspace(0, 700 * _STEP, 701), np.arange(-120, 121)[:, None] * 0.1
    above = ndtr(-lowest)
    outside = above ** (size - 1) - (above - ndtr(-lowest - widths)) ** (size - 1)
    return widths, size * 0.1 * (np.exp(-(lowest**2) / 2) * outside).sum(axis=0) / math.sqrt(2 * math.pi)


def range_exceeds(size: int, width: ArrayLike) -> NDArray[np.float64]:
    widths, tail = _range_tail(size)
    return np.exp(np.interp(np.asarray(width, float), widths, np.log(tail + 1e-300)))


@cache
def range_moments(size: int) -> tuple[float, float]:
    """d2 and d3: the mean and the standard deviation of the range, in sigmas."""
    widths, tail = _range_tail(size)
    simpson = np.r_[1, np.tile([4, 2], len(widths) // 2)[:-1], 1] * _STEP / 3
    mean = float((simpson * tail).sum())
    return mean, math.sqrt((simpson * 2 * widths * tail).sum() - mean**2)


def stdev_moments(size: float) -> tuple[float, float]:
    """c4 and √(1 − c4²): the same for the standard deviation."""
    mean = math.sqrt(2 / (size - 1)) * math.exp(math.lgamma(size / 2) - math.lgamma((size - 1) / 2))
    return mean, math.sqrt(1 - mean**2)


def spread_moments(spread: str, size: int) -> tuple[float, float]:
    """A moving range is the range of two."""
    return stdev_moments(size) if spread == "stdev" else range_moments(max(size, 2))
