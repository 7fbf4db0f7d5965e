"""A kernel with its parameters, in metres."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kernels.covariance import Floats, correlation, reach
from pipeline.cleaning.settings import KernelSettings

LEAST_NUGGET = 1e-6  # below this, smooth kernels give a system that float64 cannot invert


@dataclass(frozen=True)
class Kernel:
    family: str
    length: float
    length_across: float
    nugget: float
    angle: float = 0.0  # of `length`, in degrees from x towards y

    @classmethod
    def frozen(cls, settings: KernelSettings | None) -> "Kernel | None":
        """None if the recipe leaves the parameters to each scan."""
        if settings is None or settings.length is None:
            return None
        across, nugget = settings.length_across or settings.length, max(settings.nugget, LEAST_NUGGET)
        return cls(settings.name, settings.length, across, nugget, settings.angle)

    def scaled(self, x: NDArray, y: NDArray) -> tuple[Floats, Floats]:
        """Coordinates in which the kernel is isotropic and its length is 1."""
        if self.angle:
            cos, sin = math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))
            x, y = x * cos + y * sin, y * cos - x * sin
        return x / self.length, y / self.length_across

    def at(self, x: NDArray, y: NDArray) -> Floats:
        """The correlation at these lags, without the nugget."""
        along, across = self.scaled(x, y)
        return correlation(self.family, np.sqrt(along**2 + across**2))

    def reach(self, level: float) -> tuple[float, float]:
        """Half the width and height of the box outside which the correlation is below `level`."""
        cos, sin = math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))
        along, across = (reach(self.family, level) * each for each in (self.length, self.length_across))
        return math.hypot(along * cos, across * sin), math.hypot(along * sin, across * cos)
