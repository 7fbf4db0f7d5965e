"""Robust variograms of the first, second and fourth order, from differences that start at the training points.

The first order is Matheron's. On a smooth surface it shows little but slope, and the higher orders show
the curvature and the noise on which a fill depends.
"""

import math
from dataclasses import dataclass

import numpy as np

from kernels.arrays import Array
from kernels.groups import Indices
from pipeline.cleaning.local.sample import Sample, robust_spread
from pipeline.scan import Heights

_DISTANCES = (1, 2, 3, 5, 8, 13)
_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
_KNIGHTS = ((1, 2), (2, 1), (1, -2), (2, -1))
_ANCHORS = 2000
_WEIGHTS = {1: 0.5, 2: 1.0, 4: 1.0}  # of each order; form and waviness disturb the first most
_SHORT = 3  # the longest lag of the fourth order
_MULTIPLES = np.arange(5)


@dataclass(frozen=True, eq=False)
class Variograms:
    """One entry for each order and lag."""

    x: Array  # the lag's multiples from 0 to 4, in metres
    y: Array
    coefficients: Array  # of the covariances at those multiples, in the variance of the difference
    variances: Array  # as measured
    weights: Array
    lay: float  # in degrees from x towards y

    def expected(self, covariances: Array) -> Array:
        """The variances that follow from covariances at `x` and `y`; leading axes are kept."""
        return np.einsum("...ij,ij->...i", covariances, self.coefficients)


def measure(sample: Sample, known: Heights, dx: float, dy: float) -> Variograms:
    lay = _lay(sample, dx, dy)
    lags = _lags(lay, dx, dy)
    anchors = sample.thinned(_ANCHORS)
    columns, flat = anchors % sample.width, known.ravel()

    def along(some: Indices, multiple: int) -> Array:
        down, across = multiple * some.T[:, :, None]
        # Beyond the first and last row the index is clipped, onto the border's NaN.
        values = flat.take(anchors + (down * sample.width + across), mode="clip")
        values[(columns < -across) | (columns >= sample.width - across)] = np.nan
        return values - (down * sample.tilt[0] + across * sample.tilt[1])

    short = lags[: np.count_nonzero(np.abs(lags).max(axis=1) <= _SHORT)]
    here, ahead = flat[anchors], along(lags, 1)
    second = ahead + along(lags, -1) - 2 * here
    fourth = along(short, 2) + along(short, -2) - 2 * here - 4 * second[: len(short)]
    differences = np.vstack([ahead - here, second, fourth])
    orders = np.repeat(list(_WEIGHTS), [len(lags), len(lags), len(short)])
    down, across = np.vstack([lags, lags, short]).T[:, :, None] * _MULTIPLES
    coefficients = np.array([_coefficients(order) for order in orders])
    least = coefficients[:, 0] * sample.resolution**2 / 12
    measured = np.isfinite(differences).mean(axis=1)
    weights = np.array([_WEIGHTS[order] for order in orders]) * np.sqrt(measured)
    variances = np.maximum(robust_spread(differences) ** 2, least)
    return Variograms(across * dx, down * dy, coefficients, variances, weights, lay)


def _coefficients(order: int) -> list[int]:
    return [(-1) ** k * math.comb(2 * order, order + k) * (2 if k else 1) for k in range(len(_MULTIPLES))]


def _lags(lay: float, dx: float, dy: float) -> Indices:
    """Rows and columns, shortest first: a star, and a line along the lay."""
    heading = np.array([math.sin(math.radians(lay)) / dy, math.cos(math.radians(lay)) / dx])
    star = np.multiply.outer(_DISTANCES, [*_DIRECTIONS, heading / np.abs(heading).max()]).reshape(-1, 2)
    lags = {max((r, c), (-r, -c)) for r, c in np.rint(star).astype(int).tolist()} | set(_KNIGHTS)
    return np.array(sorted(lags, key=lambda lag: (max(map(abs, lag)), lag)))


def _lay(sample: Sample, dx: float, dy: float) -> float:
    """The direction in which the heights change least, from the structure tensor; steep points count less."""
    two = np.array([2 * sample.width, 2])
    down, across = sample.steps(two) - sample.steps(-two) - 4 * np.array(sample.tilt)[:, None]
    doubled = (across / dx + 1j * down / dy) ** 2  # so that opposite gradients add up
    doubled = doubled[np.abs(doubled) > 0]
    if len(doubled) == 0:
        return 0.0
    sizes = np.abs(doubled)
    return float(np.degrees(np.angle(-np.sum(doubled * np.minimum(1, np.quantile(sizes, 0.8) / sizes)))) / 2)
