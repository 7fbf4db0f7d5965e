"""Profile parameters, as means over every row or every column."""

import numpy as np

from kernels.moments import row_powers, row_totals
from kernels.regression import smooth
from pipeline.scan import Scan
from pipeline.texture.filters import check_cutoff
from pipeline.texture.settings import ProfileSettings
from pipeline.texture.undefined import Undefined

_SECTIONS = 5  # to an evaluation length, by default (ISO 21920-3)


class Profiles:
    """Each profile is taken about its own mean, and counts by the number of its measured pixels."""

    def __init__(self, scan: Scan, settings: ProfileSettings) -> None:
        heights, pitch = (
            (scan.heights, scan.dx) if settings.along == "x" else (scan.heights.T.copy(), scan.dy)
        )
        length = heights.shape[1]
        for key, size in (("cutoff", settings.cutoff), ("sampling_length", settings.sampling_length)):
            if size:
                check_cutoff(f"evaluation.profile.{key}", size, pitch, length * pitch)
        if settings.cutoff:
            heights = heights - smooth(heights, (0, settings.cutoff / pitch), 1)
        section = settings.sampling_length or settings.cutoff
        self._section = min(round(section / pitch), length) if section else length // _SECTIONS
        self._heights = heights
        self._counts, totals = row_totals(heights)
        if self._counts.max() < 2:
            raise Undefined(f"no profile along {settings.along} has two measured pixels")
        self._absolute, self._squares = row_powers(heights, totals / self._counts.clip(1))[:2]

    def absolute(self) -> float:
        return self._absolute.sum() / self._counts.sum()

    def rms(self) -> float:
        return np.sqrt(self._squares * self._counts).sum() / self._counts.sum()

    def span(self) -> float:
        """The mean over whole sections, centred in the profile, of which over half was measured."""
        if self._section < 2:
            raise Undefined("the profiles are too short to be cut into five sections")
        rows, length = self._heights.shape
        count, spare = divmod(length, self._section)
        used = self._heights[:, spare // 2 : spare // 2 + count * self._section]
        sections = used.reshape(rows * count, self._section)
        spans = np.fmax.reduce(sections, axis=1) - np.fmin.reduce(sections, axis=1)
        spans = spans[2 * row_totals(sections)[0] > self._section]
        if not len(spans):
            raise Undefined("no section of a profile is more than half measured")
        return float(spans.mean())
