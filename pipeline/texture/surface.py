"""What the parameters of one surface share. Each part is computed when first needed, and once."""

from functools import cached_property
from typing import Self

import numpy as np

from kernels.moments import Moments, Slopes, moments, slopes
from pipeline.scan import Scan
from pipeline.texture.settings import EvaluationSettings
from pipeline.texture.undefined import Undefined

# Metres. Far below any instrument's noise, and above what rounding leaves of a levelled plane.
FLAT = 1e-14


class Surface:
    def __init__(self, scan: Scan, settings: EvaluationSettings) -> None:
        self.scan, self.settings = scan, settings
        self._moments = moments(scan.heights)
        if self._moments.span < FLAT:
            self.scan = scan.with_heights(np.where(np.isnan(scan.heights), np.nan, 0.0))
            self._moments = moments(self.scan.heights)

    @property
    def moments(self) -> Moments:
        if not self._moments.count:
            raise Undefined("no pixel has a height")
        return self._moments

    @property
    def textured(self) -> Self:
        """For what does not exist on a flat surface."""
        if not self.moments.span:
            raise Undefined("the surface is perfectly flat")
        return self

    @property
    def spread(self) -> float:
        """Sq, to divide by."""
        return self.textured.moments.rms

    @cached_property
    def slopes(self) -> Slopes:
        found = slopes(self.scan.heights, self.scan.dx, self.scan.dy)
        if found is None:
            raise Undefined("no pixel has a measured neighbour along both x and y")
        return found
