"""The trained Gaussian process: a sum of kernels of one family, and a nugget."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernels import rim_kriging
from kernels.arrays import Array, readable
from kernels.covariance import correlation
from kernels.groups import Groups
from kernels.rim_kriging import LAGS, Prediction
from pipeline.cleaning.subsample.kernel import Kernel
from pipeline.scan import Heights
from pipeline.units import ANGLE, PERCENT, show_length


class Term(NamedTuple):
    variance: float  # in square metres
    kernel: Kernel  # its own nugget is not used


def correlations(family: str, lengths: Array, angle: float, x: NDArray, y: NDArray) -> Array:
    """At these lags, for each pair of `lengths`: along the angle, and across it."""
    squares = np.square(np.broadcast_arrays(*Kernel(family, 1, 1, 0, angle).scaled(x, y)))
    return correlation(family, np.sqrt(np.tensordot(lengths**-2.0, squares, 1)))


@dataclass(frozen=True)
class Model:
    terms: tuple[Term, ...]  # the largest first; they share the family and the angle
    noise: float  # the nugget's variance
    dx: float
    dy: float
    tilt: tuple[float, float]  # the rise per row and per column, which is no part of the process

    @property
    def family(self) -> str:
        return self.terms[0].kernel.family

    def covariance(self, x: NDArray, y: NDArray) -> Array:
        """At lags in metres."""
        variances, kernels = zip(*self.terms, strict=True)
        lengths = np.array([(each.length, each.length_across) for each in kernels])
        found = correlations(self.family, lengths, kernels[0].angle, x, y)
        return np.tensordot(variances, found, 1) + self.noise * ((x == 0) & (y == 0))

    def variogram(self, x: NDArray, y: NDArray) -> Array:
        """The semivariance at lags in metres. It is fitted up to about 25 pixels."""
        return self.covariance(np.zeros(1), np.zeros(1)) - self.covariance(x, y)

    def as_recipe(self) -> dict[str, Any]:
        """The `cleaning.kernel` block that freezes this model, up to its variance."""
        terms, noise = self.terms, self.noise
        if noise > terms[0].variance:  # a share is at most 100 %, and a kernel far below a pixel is noise too
            short = min(self.dx, self.dy) / 100
            terms, noise = (
                (Term(noise, replace(terms[0].kernel, length=short, length_across=short)), *terms),
                0,
            )
        (whole, first), *others = terms

        def lengths(kernel: Kernel) -> dict[str, str]:
            return {key: show_length(getattr(kernel, key), 3) for key in ("length", "length_across")}

        def share(variance: float) -> str:
            return PERCENT.show(variance / whole / PERCENT.size)

        block = {"name": self.family, **lengths(first), "angle": ANGLE.show(round(first.angle, 1), 4)}
        nested = [{"share": share(variance), **lengths(kernel)} for variance, kernel in others if variance]
        return block | {"nugget": share(noise)} | ({"nested": nested} if nested else {})

    def predict(
        self, known: Heights, groups: Groups, *, deviation: bool, filling: bool = False
    ) -> Prediction:
        return rim_kriging.predict(
            readable(known), groups, self._table, self.tilt, deviation=deviation, filling=filling
        )

    @cached_property
    def _table(self) -> Array:
        return self.tabulated(LAGS)

    def tabulated(self, lags: int) -> Array:
        """The covariance up to so many rows and columns each way."""
        down, across = np.ogrid[: lags + 1, -lags : lags + 1]
        half = self.covariance(across * self.dx, down * self.dy)
        return np.vstack([half[:0:-1, ::-1], half])
