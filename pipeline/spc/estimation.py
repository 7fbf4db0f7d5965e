"""A mean and a short-term sigma from samples. The overall deviation would swallow the drift being sought."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pipeline.spc.constants import spread_moments
from pipeline.spc.state import Basis, Estimate, Sample

Table = NDArray[np.float64]  # a row for each sample

_ROUNDING = 1e-10  # a spread below this share of the values is only rounding
_WORST_CONDITION = 1e8


class RefusedError(ValueError):
    """These samples cannot give limits."""


def table(samples: Sequence[Sample]) -> Table:
    return np.array([sample.values for sample in samples])


def estimate(basis: Basis, rows: Table) -> Estimate:
    if basis.spread == "covariance":
        return _covariance(basis, rows)
    sigma = within_sigma(basis.spread, rows)
    _demand_spread(basis.parameters[0], sigma, rows)
    return Estimate(
        mean=(rows.mean(),), sigma=(sigma,), count=len(rows), autocorrelation=lag_one(rows.ravel())
    )


def given(basis: Basis) -> Estimate | None:
    if basis.given is None:
        return None
    mean, sigma = basis.given
    if basis.logged:  # the lognormal distribution with this mean and sigma
        variance = math.log1p((sigma / mean) ** 2)
        mean, sigma = math.log(mean) - variance / 2, math.sqrt(variance)
    return Estimate(mean=(mean,), sigma=(sigma,), count=None)


def within_sigma(spread: str, rows: Table) -> float:
    if spread == "moving_range":
        spreads = np.abs(np.diff(rows[:, 0]))
    else:
        spreads = np.ptp(rows, axis=1) if spread == "range" else rows.std(axis=1, ddof=1)
    return float(spreads.mean()) / spread_moments(spread, rows.shape[1])[0]


def freedom(spread: str, size: int, count: int) -> float:
    """The degrees of freedom of a chi distribution as variable as `within_sigma` (after Patnaik)."""
    mean, deviation = spread_moments(spread, size)
    variance = (deviation / mean) ** 2
    if spread == "moving_range":
        # Neighbouring differences share a point, so they correlate by 1/2 before their signs are dropped.
        covariance = math.sqrt(3) / 2 + math.pi / 12 - 1
        variance = ((count - 1) * variance + 2 * (count - 2) * covariance) / (count - 1) ** 2
    else:
        variance /= count
    return 1 / (2 * variance) + 0.25


def has_spread(sigma: float, values: NDArray[np.float64]) -> bool:
    return bool(sigma > _ROUNDING * np.abs(values).max())


def lag_one(values: NDArray[np.float64]) -> float:
    deviations = values - values.mean()
    return float((deviations[1:] * deviations[:-1]).sum() / (deviations**2).sum())


def _covariance(basis: Basis, rows: Table) -> Estimate:
    sigmas = rows.std(axis=0, ddof=1)
    for name, sigma, column in zip(basis.parameters, sigmas, rows.T, strict=True):
        _demand_spread(name, sigma, column)
    correlation = np.corrcoef(rows.T)
    if np.linalg.cond(correlation) > _WORST_CONDITION:
        names = ", ".join(basis.parameters)
        raise RefusedError(f"one of {names} follows from the others; take it out of the set")
    return Estimate(
        mean=rows.mean(axis=0).tolist(),
        sigma=sigmas.tolist(),
        count=len(rows),
        inverse=np.linalg.inv(correlation).tolist(),
    )


def _demand_spread(name: str, sigma: float, values: NDArray[np.float64]) -> None:
    if not has_spread(sigma, values):
        raise RefusedError(
            f"{name} has zero spread; chart a parameter that varies, or state its sigma in spc.given"
        )
