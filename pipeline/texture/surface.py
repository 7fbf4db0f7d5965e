"""What the parameters of one surface share. Each part is computed when first needed, and once."""

from functools import cached_property
from typing import Self

import numpy as np

from kernels.moments import Moments, Slopes, moments, slopes
from kernels.spectra import lay
from pipeline.scan import Scan
from pipeline.texture.features import Summits
from pipeline.texture.material import Core, Curve, Volumes
from pipeline.texture.profiles import Profiles
from pipeline.texture.settings import EvaluationSettings
from pipeline.texture.spatial import Decay
from pipeline.texture.undefined import Undefined

# Metres. Far below any instrument's noise, and above what rounding leaves of a levelled plane.
_FLAT = 1e-14


class Surface:
    def __init__(self, scan: Scan, settings: EvaluationSettings) -> None:
        self.scan, self.settings = scan, settings
        self._moments = moments(scan.heights)
        if self._moments.span < _FLAT:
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

    @cached_property
    def decay(self) -> Decay:
        return Decay(self.scan, self.textured.moments, self.settings.correlation_threshold)

    @property
    def lay(self) -> float:
        if min(self.scan.heights.shape) < 4:
            raise Undefined("a direction needs at least four rows and four columns")
        direction = lay(self.scan.heights, self.textured.moments, self.scan.dx, self.scan.dy)
        return round(direction - self.settings.std_reference, 6) % 180

    @cached_property
    def curve(self) -> Curve:
        return Curve(self.scan.heights, self.moments.mean, self.moments.count)

    @cached_property
    def core(self) -> Core:
        return self.curve.core()

    @cached_property
    def upper(self) -> Volumes:
        return self.curve.volumes(self.settings.volume_ratios[0])

    @cached_property
    def lower(self) -> Volumes:
        return self.curve.volumes(self.settings.volume_ratios[1])

    @cached_property
    def peaks(self) -> Summits:
        return Summits(self.scan, self.moments, self.settings, pits=False)

    @cached_property
    def pits(self) -> Summits:
        return Summits(self.scan, self.moments, self.settings, pits=True)

    @cached_property
    def profiles(self) -> Profiles:
        return Profiles(self.scan, self.settings.profile)
