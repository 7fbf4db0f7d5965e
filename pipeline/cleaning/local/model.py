"""The trained Gaussian process: a sum of kernels of one family, and a nugget."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernels import rim_kriging
from kernels.arrays import Array, readable
from kernels.groups import Groups
from kernels.rim_kriging import LAGS, Prediction
from pipeline.cleaning.subsample.kernel import Kernel
from pipeline.scan import Heights
from pipeline.units import ANGLE, PERCENT, show_length


class Term(NamedTuple):
    variance: float  # in square metres
    kernel: Kernel  # its own nugget is not used


@dataclass(frozen=True)
class Model:
    terms: tuple[Term, ...]  # the largest first; they share the family and the angle
    noise: float  # the nugget's variance
    dx: float
    dy: float
    tilt: tuple[float, float]  # the rise per row and per column, which is no part of the process
    lags: int = LAGS  # how far the covariance is tabulated, in pixels

    @property
    def family(self) -> str:
        return self.terms[0].kernel.family

    def covariance(self, x: NDArray, y: NDArray) -> Array:
        """At lags in metres."""
        nugget = self.noise * ((x == 0) & (y == 0))
        return sum((variance * kernel.at(x, y) for variance, kernel in self.terms), nugget)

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
        down, across = np.ogrid[: self.lags + 1, -self.lags : self.lags + 1]
        half = self.covariance(across * self.dx, down * self.dy)
        return np.vstack([half[:0:-1, ::-1], half])
