"""The material ratio curve and what it gives. Heights are over the mean plane; ratios are fractions."""

from dataclasses import dataclass

import numpy as np

from pipeline.scan import Heights
from pipeline.texture.undefined import Undefined

_CORE_WINDOW = 0.4  # ISO 13565-2
_TIE = 1e-9  # of Sz: heights that differ by less are equal but for rounding


@dataclass(frozen=True)
class Core:
    top: float
    bottom: float
    top_ratio: float
    bottom_ratio: float
    peak_height: float
    pit_depth: float


@dataclass(frozen=True)
class Volumes:
    """Per unit area: the material above a level, and the void below it."""

    material: float
    void: float


class Curve:
    """Exact, from sorted heights: pixel k of n, counted from the top, stands at the ratio (k + 1/2) / n."""

    def __init__(self, heights: Heights, mean: float, count: int) -> None:
        depths = np.subtract(mean, heights).reshape(-1)
        depths.sort()  # NaN goes last
        self._depths = depths[:count]
        self._tie = _TIE * (depths[count - 1] - depths[0])

    def height(self, ratio: float) -> float:
        place = min(max(ratio * len(self._depths) - 0.5, 0), len(self._depths) - 1)
        pair = self._depths[int(place) : int(place) + 2]
        return 0 - float(pair[0] + place % 1 * (pair[-1] - pair[0]))

    def drop(self, upper: float, lower: float) -> float:
        return self.height(upper) - self.height(lower)

    def ratio(self, height: float, *, over: float | None) -> float:
        """The share at or above a height over the level of a material ratio, or over the mean plane."""
        level = height + (0 if over is None else self.height(over))
        return int(self._depths.searchsorted(self._tie - level, "right")) / len(self._depths)

    def volumes(self, ratio: float) -> Volumes:
        level, count = self.height(ratio), len(self._depths)
        return Volumes(self._above(level)[1] / count, self._below(level)[1] / count)

    def core(self) -> Core:
        """From the least-squares line through the flattest 40 % of the curve; the highest, among equals."""
        depths, count = self._depths, len(self._depths)
        width = round(_CORE_WINDOW * count)
        if width < 2:
            raise Undefined("there are too few pixels for a material ratio curve")
        drops = depths[width - 1 :] - depths[: count - width + 1]
        start = int(np.argmax(drops <= drops.min() + self._tie))
        window = depths[start : start + width] - depths[start]
        slope = window @ np.arange((1 - width) / 2, width / 2) / (width * (width**2 - 1) / 12)
        top = slope * (start + width / 2) - depths[start] - window.mean()
        bottom = top - slope * count
        (peaks, material), (pits, void) = self._above(top), self._below(bottom)
        return Core(
            top=top,
            bottom=bottom,
            top_ratio=peaks / count,
            bottom_ratio=1 - pits / count,
            # The height of a triangle with the same base and area.
            peak_height=2 * material / max(peaks, 1),
            pit_depth=2 * void / max(pits, 1),
        )

    def _above(self, level: float) -> tuple[int, float]:
        """How many pixels lie above the level, and the sum of their heights over it."""
        part = self._depths[: self._depths.searchsorted(-level - self._tie, "left")]
        return len(part), abs(part.sum() + len(part) * level)

    def _below(self, level: float) -> tuple[int, float]:
        part = self._depths[self._depths.searchsorted(-level + self._tie, "right") :]
        return len(part), abs(part.sum() + len(part) * level)
