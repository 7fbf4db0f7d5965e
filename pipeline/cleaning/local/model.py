"""The trained Gaussian process: nested kernels of one family, and a nugget."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kernels import rim_kriging
from kernels.arrays import Array, readable
from kernels.groups import Groups
from kernels.rim_kriging import LAGS, Prediction
from pipeline.cleaning.subsample.kernel import Kernel
from pipeline.scan import Heights


@dataclass(frozen=True)
class Model:
    family: str
    terms: tuple[tuple[float, Kernel], ...]  # each with its variance, in square metres
    noise: float  # the variance of the nugget
    dx: float
    dy: float
    tilt: tuple[float, float]  # the rise per row and per column, which is no part of the process
    reach: int = LAGS

    def covariance(self, x: NDArray, y: NDArray) -> Array:
        """At lags in metres."""
        return sum(
            (variance * kernel.at(x, y) for variance, kernel in self.terms),
            self.noise * ((x == 0) & (y == 0)),
        )

    @cached_property
    def _table(self) -> Array:
        down, across = np.ogrid[: self.reach + 1, -self.reach : self.reach + 1]
        half = self.covariance(across * self.dx, down * self.dy)
        return np.pad(np.vstack([half[:0:-1, ::-1], half]), LAGS - self.reach)

    def predict(
        self, known: Heights, groups: Groups, *, deviation: bool, bounded: bool = False
    ) -> Prediction:
        return rim_kriging.predict(
            readable(known), groups, self._table, self.tilt, deviation=deviation, bounded=bounded
        )
