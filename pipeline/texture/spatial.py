"""How soon the autocorrelation decays, for Sal and Str."""

from functools import cached_property

import numpy as np

from kernels.arrays import Array
from kernels.moments import Moments
from kernels.spectra import autocorrelation, decay_lengths
from pipeline.scan import Scan
from pipeline.texture.undefined import Undefined

_NEAR = 0.075  # of the field. Most surfaces decay within it, and the transform is then half as large.


class Decay:
    """Shifts reach half the field at most: past that, too little of it overlaps."""

    def __init__(self, scan: Scan, moments: Moments, threshold: float) -> None:
        self._scan, self._moments, self._threshold = scan, moments, threshold
        rows, columns = scan.heights.shape
        if min(rows, columns) < 2:
            raise Undefined("an autocorrelation needs at least two rows and two columns")
        self._near_shifts = (max(1, int(_NEAR * rows)), max(1, int(_NEAR * columns)))

    def fastest(self) -> float:
        shortest = np.fmin.reduce(self._near)
        # Another direction could decay sooner, but past the near shifts.
        down, across = self._near_shifts
        if not shortest <= min((down - 1) * self._scan.dy, (across - 1) * self._scan.dx):
            shortest = np.fmin.reduce(self._complete)
        return self._defined(shortest, "in any direction")

    def slowest(self) -> float:
        return self._defined(self._complete.max(), "along the lay")

    @cached_property
    def _near(self) -> Array:
        return self._lengths(self._near_shifts)

    @cached_property
    def _complete(self) -> Array:
        rows, columns = self._scan.heights.shape
        return self._lengths((rows // 2, columns // 2)) if np.isnan(self._near).any() else self._near

    def _lengths(self, shifts: tuple[int, int]) -> Array:
        correlation = autocorrelation(self._scan.heights, self._moments, shifts)
        return decay_lengths(correlation, self._scan.dx, self._scan.dy, self._threshold)

    def _defined(self, length: float, where: str) -> float:
        if np.isnan(length):
            raise Undefined(
                f"the autocorrelation does not fall to {self._threshold:g} within half the field {where}"
            )
        return length
