"""Profile parameters (ISO 21920-2): one value for each trace, and then their mean or the worst."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from kernels.arrays import Array
from kernels.moments import row_powers, row_totals
from kernels.regression import smooth
from kernels.traces import elements
from pipeline.scan import Heights, Scan
from pipeline.texture.filters import check_cutoff
from pipeline.texture.material import Core, Curve
from pipeline.texture.settings import ProfileSettings
from pipeline.texture.traces import Traces, across_the_lay
from pipeline.texture.undefined import Undefined
from pipeline.units import show_length

_SECTIONS = 5  # to an evaluation length, by default (ISO 21920-3)
_LEAST_ELEMENT = 0.1  # of Rp and of Rv; a smaller hill or dale belongs to its neighbour
_DERIVATIVE = np.array([45, -9, 1]) / 60  # the seven-point formula, for 1, 2 and 3 points to each side


class Band:
    """The traces in one band of wavelengths. Each is taken about its own mean."""

    def __init__(self, heights: Heights, settings: ProfileSettings) -> None:
        self.heights, self._choice = heights, settings.traces
        self.counts, totals = row_totals(heights)
        if self.counts.max() < 2:
            raise Undefined("no trace has two measured pixels")
        self.means = totals / self.counts.clip(1)
        self._sums = row_powers(heights, self.means)
        # The stub of a trace, in a corner or at the rim of a circle, would be the worst by chance alone.
        self.whole = 2 * self.counts > max(_usual(self.counts), 2)

    def summary(self, values: Array, weights: Array, *, low: bool = False, height: bool = False) -> float:
        """Of a value for each trace, which may be NaN. `low` says that the worst is the lowest.

        A `height` can only grow with the trace, so even a stub may show the highest.
        """
        highest = self._choice == "highest" or (self._choice == "worst" and not low)
        used = (weights > 0) & ~np.isnan(values)
        if self._choice != "mean" and not (highest and height):
            used &= self.whole
        if not used.any():
            raise Undefined("no trace has enough measured texture for it")
        if self._choice == "mean":
            return float(np.average(values[used], weights=weights[used]))
        return float(values[used].max() if highest else values[used].min())

    def of_whole(self, values: Array, *, low: bool = False) -> float:
        return self.summary(values, self.counts * self.whole, low=low)

    def largest(self, heights: Array) -> float:
        """Of a height that one place in a trace sets."""
        return (
            self.of_whole(heights)
            if self._choice == "mean"
            else self.summary(heights, self.counts, height=True)
        )

    def absolute(self) -> float:
        return self.summary(self._sums[0] / self.counts.clip(1), self.counts)

    def rms(self) -> float:
        return self.summary(self._spreads, self.counts)

    def moment(self, power: int) -> float:
        return self.of_whole(_ratio(self._sums[power - 1], self.counts * self._spreads**power))

    def total(self) -> float:
        return self.largest(self._sums[4] + self._sums[5])

    @property
    def _spreads(self) -> Array:
        return np.sqrt(self._sums[1] / self.counts.clip(1))

    def curves(self) -> dict[int, Curve]:
        """The material ratio curve of each whole trace."""
        peaks, pits = self._sums[4:]
        return {
            i: Curve(self.heights[i], int(self.counts[i]), self.means[i], peaks[i], pits[i])
            for i in np.flatnonzero(self.whole).tolist()
        }

    def each(self, values: dict[int, float], *, low: bool) -> float:
        every = np.full(len(self.heights), np.nan)
        every[list(values)] = list(values.values())
        return self.of_whole(every, low=low)


class Profiles:
    def __init__(self, scan: Scan, settings: ProfileSettings) -> None:
        self._scan, self._settings = scan, settings
        along = settings.along
        if isinstance(along, str):
            along = across_the_lay(scan, settings.cutoff) if along == "auto" else {"x": 0, "y": 90}[along]
        self.direction = along
        self._traces = traces = Traces.of(scan, along)
        points = traces.heights.shape[1]
        for key in ("cutoff", "short_cutoff", "sampling_length"):
            if size := getattr(settings, key):
                check_cutoff(f"evaluation.profile.{key}", size, traces.pitch, points * traces.pitch)
        section = settings.sampling_length or settings.cutoff
        self._section = min(round(section / traces.pitch), points) if section else traces.length // _SECTIONS

    @cached_property
    def shortfall(self) -> str | None:
        """What a reader should know if the traces are shorter than usual."""
        section = self._settings.sampling_length or self._settings.cutoff
        if not section:
            return None
        count = _usual(row_totals(self._traces.heights)[0]) / (section / self._traces.pitch)
        if count >= 0.99 * _SECTIONS:
            return None
        return f"the traces hold {count:.2g} of the usual five sections of {show_length(section)}"

    def _low_pass(self, heights: Heights, cutoff: float | None) -> Heights:
        return smooth(heights, (0, cutoff / self._traces.pitch), 1) if cutoff else heights

    @cached_property
    def _primary(self) -> Heights:
        return self._low_pass(self._traces.heights, self._settings.short_cutoff)

    @cached_property
    def _mean_line(self) -> Heights:
        return self._low_pass(self._primary, self._settings.cutoff)

    @cached_property
    def primary(self) -> Band:
        return Band(self._primary, self._settings)

    @cached_property
    def waviness(self) -> Band:
        if not self._settings.cutoff:
            raise Undefined("waviness needs `evaluation.profile.cutoff`")
        return Band(self._mean_line, self._settings)

    @cached_property
    def roughness(self) -> Band:
        return (
            Band(self._primary - self._mean_line, self._settings) if self._settings.cutoff else self.primary
        )

    @cached_property
    def _sections(self) -> tuple[Array, Array, Array]:
        """Each trace's mean peak and pit over its whole sections, and how many those are.

        Sections are centred in the trace, and count if over half of them was measured.
        """
        if self._section < 2:
            raise Undefined("the traces are too short to be cut into five sections")
        band = self.roughness
        rows, length = band.heights.shape
        count, spare = divmod(length, self._section)
        sections = band.heights[:, spare // 2 : spare // 2 + count * self._section].reshape(-1, self._section)
        used = (2 * row_totals(sections)[0] > self._section).reshape(rows, count)
        if not used.any():
            raise Undefined("no section of a trace is more than half measured")
        tops, bottoms = (
            _ratio(
                each.reduce(sections, axis=1).reshape(rows, count).sum(axis=1, where=used), used.sum(axis=1)
            )
            for each in (np.fmax, np.fmin)
        )
        return tops - band.means, band.means - bottoms, used.sum(axis=1)

    def peak(self) -> float:
        peaks, _, counts = self._sections
        return self.roughness.summary(peaks.clip(0), counts)

    def pit(self) -> float:
        _, pits, counts = self._sections
        return self.roughness.summary(pits.clip(0), counts)

    def span(self) -> float:
        peaks, pits, counts = self._sections
        return self.roughness.summary(peaks + pits, counts)

    def largest_span(self) -> float:
        """The ends that are left over count as sections too, so that nothing in them goes unseen."""
        band, size = self.roughness, max(self._section, 2)
        length = band.heights.shape[1]
        starts = np.union1d(0, np.arange(length % size // 2, length, size))
        spans = np.fmax.reduceat(band.heights, starts, axis=1) - np.fmin.reduceat(
            band.heights, starts, axis=1
        )
        return band.largest(np.fmax.reduce(spans, axis=1))

    def spacing(self) -> float:
        band, (peaks, pits, _) = self.roughness, self._sections
        count, width = elements(band.heights, band.means, _LEAST_ELEMENT * peaks, _LEAST_ELEMENT * pits)
        if not count.any():
            raise Undefined("no trace holds a whole hill and dale")
        return band.of_whole(_ratio(width, count)) * self._traces.pitch

    def slope(self) -> float:
        band = self.roughness
        heights = band.heights
        if self.direction % 90:
            straight = Traces.of(self._scan, self.direction, blend=True).heights
            heights = self._low_pass(straight, self._settings.short_cutoff)
            heights = (
                heights - self._low_pass(heights, self._settings.cutoff) if self._settings.cutoff else heights
            )
        inner = max(heights.shape[1] - 6, 0)
        slopes = np.zeros((len(heights), inner))
        for away, weight in enumerate(_DERIVATIVE, 1):
            slopes += weight * (heights[:, 3 + away :][:, :inner] - heights[:, 3 - away :][:, :inner])
        counts, squares = row_totals(np.square(slopes, out=slopes))
        return band.of_whole(np.sqrt(_ratio(squares, counts))) / self._traces.pitch

    def material_ratio(self) -> float:
        depth, reference = self._settings.rmr_depth, self._settings.rmr_reference
        if depth is None:
            raise Undefined("Rmr needs `evaluation.profile.rmr_depth`")
        curves = self.roughness.curves()
        return self.roughness.each({i: c.ratio(-depth, over=reference) for i, c in curves.items()}, low=True)

    @cached_property
    def _cores(self) -> dict[int, Core]:
        """Valleys would pull the mean line down, so it is found again with them filled (ISO 13565-1)."""
        band = self.primary
        if cutoff := self._settings.cutoff:
            filled = np.maximum(self._primary, self._mean_line)
            band = Band(self._primary - self._low_pass(filled, cutoff), self._settings)
        return {i: curve.core() for i, curve in band.curves().items()}

    def core(self, value: Callable[[Core], float], low: bool = False) -> float:
        return self.primary.each({i: value(core) for i, core in self._cores.items()}, low=low)


def _usual(counts: Array) -> float:
    """The pixels of a usual trace. The fullest is no guide: on a ring, it is the one that grazes the bore."""
    return float(np.median(counts[counts > 0]))


def _ratio(sums: Array, counts: Array) -> Array:
    return np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0)
