"""One step of each chart. A score is the plotted value's distance from the centre, in its own sigmas."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import betaincinv, fdtri

from pipeline.spc.state import Average, Estimate, Sums


def ewma(average: Average, score: float, weight: float) -> Average:
    kept = 1 - weight
    # Carrying the variance, not the point's index, keeps exact limits exact when the weight is edited.
    return Average(weight * score + kept * average.value, weight**2 + kept**2 * average.variance)


def ewma_limit(average: Average, weight: float, sigmas: float, *, exact: bool) -> float:
    return sigmas * math.sqrt(average.variance if exact else weight / (2 - weight))


def cusum(sums: Sums, score: float, k: float, seq: int) -> Sums:
    upper, lower = max(0.0, sums.upper + score - k), max(0.0, sums.lower - score - k)
    upper_since = seq if sums.upper_since is None else sums.upper_since
    lower_since = seq if sums.lower_since is None else sums.lower_since
    return Sums(upper, lower, upper_since if upper else None, lower_since if lower else None)


def hotelling(estimate: Estimate, values: Sequence[float]) -> tuple[float, int]:
    """T², and the index of the parameter without which it would fall most (Runger, Alt and Montgomery)."""
    scores = (np.array(values) - estimate.mean) / estimate.sigma
    inverse = np.array(estimate.inverse)
    pulls = inverse @ scores
    return float(scores @ pulls), int(np.argmax(pulls**2 / inverse.diagonal()))


def t2_limit(parameters: int, count: int, alpha: float) -> float:
    """Phase II: for a new part, against a baseline of `count`."""
    scale = parameters * (count + 1) * (count - 1) / (count * (count - parameters))
    return scale * float(fdtri(parameters, count - parameters, 1 - alpha))


def t2_baseline_limit(parameters: int, count: int, alpha: float) -> float:
    """Phase I: for a part that is itself in the baseline."""
    quantile = betaincinv(parameters / 2, (count - parameters - 1) / 2, 1 - alpha)
    return (count - 1) ** 2 / count * float(quantile)
