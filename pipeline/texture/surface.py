"""What the parameters of one surface share. Each part is computed when first needed, and once."""

from collections.abc import Callable
from functools import cached_property
from typing import Self

import numpy as np

from kernels.moments import added_area, moments, rms_gradient
from kernels.spectra import AngularSpectrum, angular_spectrum
from pipeline.scan import Heights, Scan
from pipeline.texture.features import Summits
from pipeline.texture.material import Core, Curve, Volumes
from pipeline.texture.profiles import Profiles
from pipeline.texture.settings import EvaluationSettings
from pipeline.texture.spatial import Decay
from pipeline.texture.undefined import Undefined

# Metres. Far below any instrument's noise, and above what rounding leaves of a levelled plane.
_FLAT = 1e-14
_ABSURD = 1e3  # metres; far beyond it, the powers of heights and slopes overflow


class Surface:
    def __init__(self, scan: Scan, settings: EvaluationSettings) -> None:
        """Raises Undefined if no parameter exists."""
        self.scan, self.settings, self.moments = scan, settings, moments(scan.heights)
        if not self.moments.count:
            raise Undefined("no pixel has a height")
        if not abs(self.moments.mean) + self.moments.span < _ABSURD:
            raise Undefined("the heights run to kilometres; check the unit and the void marker of the export")
        if self.moments.span < _FLAT:
            self.scan = scan.with_heights(np.where(np.isnan(scan.heights), np.nan, 0.0))
            self.moments = moments(self.scan.heights)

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

    def _from_neighbours(self, kernel: Callable[[Heights, float, float], float | None]) -> float:
        found = kernel(self.scan.heights, self.scan.dx, self.scan.dy)
        if found is None:
            raise Undefined("no pixel has a measured neighbour along both x and y")
        return found

    @property
    def gradient(self) -> float:
        return self._from_neighbours(rms_gradient)

    @property
    def added_area(self) -> float:
        return self._from_neighbours(added_area)

    @cached_property
    def decay(self) -> Decay:
        return Decay(self.scan, self.textured.moments, self.settings.correlation_threshold)

    @cached_property
    def directions(self) -> AngularSpectrum:
        if min(self.scan.heights.shape) < 4:
            raise Undefined("a direction needs at least four rows and four columns")
        return angular_spectrum(self.scan.heights, self.textured.moments, self.scan.dx, self.scan.dy)

    @property
    def lay(self) -> float:
        return round(self.directions.lay() - self.settings.std_reference, 6) % 180

    @property
    def crossing(self) -> float:
        angle = self.directions.crossing()
        if angle is None:
            raise Undefined("the texture does not show two directions of grooves")
        return angle

    @cached_property
    def curve(self) -> Curve:
        found = self.moments
        return Curve(self.scan.heights, found.count, found.mean, found.peak, found.pit)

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
