"""The chance of a false signal, and the limits that keep it within a budget.

The chance is that of a point being flagged, in the long run, on a normal process in control that nobody
resets. That is never less than the rate of alarms, since a run of flagged points is one alarm. It is
averaged over the errors of a learned mean and sigma, which multiply it several times.
"""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, ndtr

from pipeline.spc.constants import range_exceeds, spread_moments, stdev_moments
from pipeline.spc.estimation import freedom
from pipeline.spc.plan import Series
from pipeline.spc.rules import TEXTBOOK, ZONE_RULES

Grid = NDArray[np.float64]

_OVERSHOOT = 0.583  # Siegmund's correction: how far a normal random walk overshoots a boundary
_HK = 2.5  # h × k of the usual CUSUM designs
_LARGEST = 2.0**16


class Errors(NamedTuple):
    """What a baseline may have learned, on a grid, when the true mean is 0 and the true sigma is 1."""

    mean: Grid  # a column
    sigma: Grid  # a row
    weight: Grid


@lru_cache(maxsize=1024)
def sizes(series: Series, count: int | None) -> Mapping[str, float]:
    """The size of each test, for a baseline of `count` samples or a given one."""
    if series.allowance is None:
        return dict(series.tests)
    return {
        test: _smallest_within(series, test, size, count, series.allowance) for test, size in series.tests
    }


def cusum_k(series: Series, h: float) -> float:
    """A mean that was learned wrong by more than k signals for ever, so under a budget k grows with h."""
    assert series.cusum is not None
    k = series.cusum.k
    return k * max(1, h * k / _HK) if series.allowance and not series.basis.given else k


def chance(series: Series, test: str, size: float, count: int | None) -> float:
    """That one sample is flagged by this test."""
    if test == "t2":  # the F distribution allows for the baseline's errors already
        return size
    if test == "trend":
        return 2 * math.exp(-math.lgamma(size + 1))
    if test == "zigzag":  # the share of permutations that alternate (André)
        return 4 * (2 / math.pi) ** (size + 1)
    errors = _errors(series.basis.spread, series.basis.size, count)
    return float((errors.weight * _chance_given(series, test, size, errors.mean, errors.sigma)).sum())


def _chance_given(series: Series, test: str, size: float, mean: Grid, sigma: Grid) -> Grid:
    """The grid is symmetric in the mean, so the lower side of a test adds as much as the upper."""
    match test:
        case "individuals" | "xbar":
            return 2 * ndtr(-mean - size * sigma)
        case "ewma":
            assert series.ewma is not None
            return 2 * ndtr(-mean / math.sqrt(series.ewma.weight / (2 - series.ewma.weight)) - size * sigma)
        case "cusum":  # the stationary tail of a random walk that is reflected at zero
            drift = np.maximum(0, mean + cusum_k(series, size) * sigma)
            return 2 * np.exp(-2 * drift * (size * sigma + _OVERSHOOT))
        case "run_on_one_side":
            return 2 * ndtr(-mean) ** size
        case "hugging_center" | "avoiding_center":
            near = ndtr(mean + sigma) - ndtr(mean - sigma)
            return (near if test == "hugging_center" else 1 - near) ** size
        case "two_of_three" | "four_of_five":
            needed, window = ZONE_RULES[test]
            out = ndtr(-mean - size * sigma)
            return 2 * out**needed * (out + (window - 1) * (1 - out))
    parts = max(series.basis.size, 2)
    center, deviation = spread_moments(test, parts)
    limits = np.stack([max(0, center - size * deviation) * sigma, (center + size * deviation) * sigma])
    lower, upper = (
        chdtrc(parts - 1, (parts - 1) * limits**2) if test == "stdev" else range_exceeds(parts, limits)
    )
    return 1 - lower + upper


@lru_cache(maxsize=32)
def _errors(spread: str, size: int, count: int | None) -> Errors:
    if count is None:
        return Errors(np.zeros((1, 1)), np.ones((1, 1)), np.ones((1, 1)))
    degrees = freedom(spread, size, count)
    scores = np.linspace(-8, 8, 129)[:, None]
    # The logarithm of a chi variable; its lower tail, which gives the false signals, is the long one.
    logs = np.linspace(-18, 7, 151)[None, :] / math.sqrt(2 * degrees)
    weight = np.exp(degrees * (logs - np.expm1(2 * logs) / 2) - scores**2 / 2)
    unbiased = np.exp(logs) / stdev_moments(degrees + 1)[0]
    return Errors(scores / math.sqrt(count), unbiased, weight / weight.sum())


def _smallest_within(series: Series, test: str, size: float, count: int | None, allowance: float) -> float:
    """By bisection on a lattice, so that the same recipe gives the same limits on every machine."""
    if test == "t2":
        return allowance
    step = 1.0 if test in TEXTBOOK and test not in ZONE_RULES else 2.0**-14
    low = size - step if test in TEXTBOOK else 0.0  # a run rule is never keener than its textbook form
    high = low + 4
    while chance(series, test, high, count) > allowance and high < _LARGEST:
        low, high = high, high + 2 * (high - low)
    while high - low > step:
        middle = (low + high) / 2
        low, high = (middle, high) if chance(series, test, middle, count) > allowance else (low, middle)
    return high
