"""Robust variograms of several orders, from differences that start at the training points.

The first order is Matheron's. On a smooth surface it shows little but slope; the higher orders show the
curvature and the noise on which a fill depends.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from kernels.arrays import Array
from kernels.differences import Stencils, differences
from kernels.groups import Indices
from pipeline.cleaning.local.sample import Sample, robust_spread
from pipeline.scan import Heights

Lag = tuple[int, int]  # rows, columns
Difference = tuple[Lag, ...]  # a first difference is taken along each of these lags in turn

_DISTANCES = (1, 2, 3, 5, 8, 13)
_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
_KNIGHTS = ((1, 2), (2, 1), (1, -2), (2, -1))
_SHORT = 3  # the longest lag of the fourth order
# Differences along single lines cannot tell noise from a texture that is smooth across them.
_MIXED = tuple(
    times * (a, b) for a, b in (_DIRECTIONS[:2], _DIRECTIONS[2:], ((0, 2), (2, 0))) for times in (1, 2)
)
_ANCHORS = 2000


@dataclass(frozen=True, eq=False)
class Variograms:
    """One variance for each kind of difference."""

    x: Array  # the lags, in metres, on whose covariances they depend
    y: Array
    mixing: Array  # from the covariances at those lags (rows) to the variances (columns)
    spans: Array  # each difference's longest lag, in pixels
    variances: Array  # as measured
    weights: Array
    lay: float  # in degrees from x towards y

    @property
    def of_noise(self) -> Array:
        """The variances that a unit nugget would give."""
        return ((self.x == 0) & (self.y == 0)) @ self.mixing


def measure(sample: Sample, known: Heights, dx: float, dy: float) -> Variograms:
    lay = _lay(sample, dx, dy)
    heading = np.array([math.sin(math.radians(lay)) / dy, math.cos(math.radians(lay)) / dx])
    along = np.rint(np.outer(_DISTANCES, heading / np.abs(heading).max())).astype(int)
    plan = _plan(frozenset(_forwards(lag) for lag in along.tolist()))

    found = differences(known, sample.thinned(_ANCHORS), plan.stencils)
    found -= (plan.slopes @ sample.tilt)[:, None]
    variances = np.maximum(robust_spread(found) ** 2, plan.gains * sample.resolution**2 / 12)
    weights = plan.weights * np.sqrt(np.isfinite(found).mean(axis=1))
    y, x = (plan.lags * np.array([dy, dx])).T
    return Variograms(x, y, plan.mixing, plan.spans, variances, weights, lay)


@dataclass(frozen=True, eq=False)
class _Plan:
    stencils: Stencils
    slopes: Indices  # what each difference makes of a unit rise per row [:, 0] and per column [:, 1]
    gains: Indices  # of each difference, for the variance of white noise
    lags: Array
    mixing: Array
    spans: Array
    weights: Array


@lru_cache(maxsize=256)
def _plan(along_the_lay: frozenset[Lag]) -> _Plan:
    star = {(distance * down, distance * across) for distance in _DISTANCES for down, across in _DIRECTIONS}
    lines = sorted({*star, *_KNIGHTS, *along_the_lay})
    kinds = [
        order * (lag,) for lag in lines for order in (1, 2, 4) if order < 4 or max(map(abs, lag)) <= _SHORT
    ]
    kinds += _MIXED
    terms, starts = stencils = _stencils(kinds)
    # A difference's autocorrelation is the difference taken once more, backwards.
    products = _stencils([kind + tuple((-down, -across) for down, across in kind) for kind in kinds])
    both_ways = products.terms[:, 0] + 1j * products.terms[:, 1]
    lags, rows = np.unique(np.maximum(both_ways, -both_ways), return_inverse=True)
    mixing = np.zeros((len(lags), len(kinds)))
    np.add.at(
        mixing, (rows, np.repeat(np.arange(len(kinds)), np.diff(products.starts))), products.terms[:, 2]
    )
    return _Plan(
        stencils,
        np.add.reduceat(terms[:, :2] * terms[:, 2:], starts[:-1]),
        np.add.reduceat(terms[:, 2] ** 2, starts[:-1]),
        np.column_stack([lags.real, lags.imag]),
        mixing,
        np.array([max(map(abs, sum(kind, ()))) for kind in kinds], float),
        np.array([0.5 if len(kind) == 1 else 1.0 for kind in kinds]),  # form disturbs the first order most
    )


def _stencils(kinds: Sequence[Difference]) -> Stencils:
    each = list(map(_terms, kinds))
    return Stencils(np.concatenate(each), np.cumsum([0, *map(len, each)]))


@cache
def _terms(kind: Difference) -> Indices:
    """Each offset from the middle, with its weight."""
    down, across = (-(sum(steps) // 2) for steps in zip(*kind, strict=True))
    weights = Counter({(down, across): 1})
    for down, across in kind:
        weights.subtract({(row + down, column + across): weight for (row, column), weight in weights.items()})
    return np.array([(*offset, weight) for offset, weight in weights.items() if weight])


def _forwards(lag: Lag) -> Lag:
    return max((lag[0], lag[1]), (-lag[0], -lag[1]))


def _lay(sample: Sample, dx: float, dy: float) -> float:
    """The direction in which the heights change least, from the structure tensor; steep points count less."""

    def gradient(step: int, side: int) -> Array:
        """Scharr's: plain differences would turn the lay of a fine texture by several degrees."""
        beside, weights = np.array([-side, 0, side]), np.array([3, 10, 3]) / 32
        return weights @ (sample.steps(beside + step) - sample.steps(beside - step))

    down, across = gradient(sample.width, 1) - sample.tilt[0], gradient(1, sample.width) - sample.tilt[1]
    doubled = (across / dx + 1j * down / dy) ** 2  # so that opposite gradients add up
    doubled = doubled[np.abs(doubled) > 0]
    if len(doubled) == 0:
        return 0.0
    sizes = np.abs(doubled)
    steep = np.quantile(sizes, 0.8)
    return float(np.degrees(np.angle(-np.sum(doubled * (steep / np.maximum(sizes, steep))))) / 2)
