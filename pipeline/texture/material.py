"""The material ratio curve and what it gives. Heights are over the mean plane; ratios are fractions."""

from dataclasses import dataclass

import numpy as np

from kernels.ranks import STEPS, Depths, sorted_depths
from pipeline.scan import Heights
from pipeline.texture.undefined import Undefined

_CORE_WINDOW = 0.4  # ISO 13565-2
_TIE = 4  # steps, or 1e-9 of Sz: heights that differ by less are equal but for rounding
_LEAST_SPAN = 1e-20  # metres; a flat surface needs steps too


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
    """From sorted heights: pixel k of n, counted from the top, stands at the ratio (k + 1/2) / n."""

    def __init__(self, heights: Heights, count: int, mean: float, peak: float, pit: float) -> None:
        self._peak, self._step = float(peak), max(float(peak + pit), _LEAST_SPAN) / STEPS
        self._depths = sorted_depths(heights, mean, peak, self._step)[:count]  # in steps under the peak

    def height(self, ratio: float) -> float:
        return self._peak - self._step * self._depth(ratio)

    def drop(self, upper: float, lower: float) -> float:
        return self.height(upper) - self.height(lower)

    def ratio(self, height: float, *, over: float | None) -> float:
        """The share at or above a height over the level of a material ratio, or over the mean plane."""
        depth = (self._peak / self._step if over is None else self._depth(over)) - height / self._step
        return self._down_to(depth + _TIE) / len(self._depths)

    def volumes(self, ratio: float) -> Volumes:
        depth, count = self._depth(ratio), len(self._depths)
        return Volumes(self._above(depth)[1] / count, self._below(depth)[1] / count)

    def core(self) -> Core:
        """From the least-squares line through the flattest 40 % of the curve; the highest, among equals."""
        depths, count = self._depths, len(self._depths)
        width = round(_CORE_WINDOW * count)
        if width < 2:
            raise Undefined("there are too few pixels for a material ratio curve")
        drops = depths[width - 1 :] - depths[: count - width + 1]
        start = int(np.argmax(drops <= drops.min() + _TIE))
        window = np.subtract(depths[start : start + width], depths[start], dtype=float)
        slope = window @ np.arange((1 - width) / 2, width / 2) / (width * (width**2 - 1) / 12)
        upper = depths[start] + window.mean() - slope * (start + width / 2)
        lower = upper + slope * count
        (peaks, material), (pits, void) = self._above(upper), self._below(lower)
        return Core(
            top=self._peak - self._step * upper,
            bottom=self._peak - self._step * lower,
            top_ratio=peaks / count,
            bottom_ratio=1 - pits / count,
            # The height of a triangle with the same base and area.
            peak_height=2 * material / max(peaks, 1),
            pit_depth=2 * void / max(pits, 1),
        )

    def _depth(self, ratio: float) -> float:
        place = min(max(ratio * len(self._depths) - 0.5, 0), len(self._depths) - 1)
        pair = self._depths[int(place) : int(place) + 2]
        return float(pair[0] + place % 1 * (pair[-1] - pair[0]))

    def _down_to(self, depth: float) -> int:
        """How many pixels lie no deeper. With a key of another type, NumPy would convert every depth."""
        return int(self._depths.searchsorted(np.uint32(min(depth, STEPS)), "right")) if depth >= 0 else 0

    def _above(self, depth: float) -> tuple[int, float]:
        """How many pixels lie above this depth, and the sum of their heights over it."""
        return self._apart(self._depths[: self._down_to(depth - _TIE)], depth)

    def _below(self, depth: float) -> tuple[int, float]:
        return self._apart(self._depths[self._down_to(depth + _TIE) :], depth)

    def _apart(self, part: Depths, depth: float) -> tuple[int, float]:
        return len(part), self._step * abs(int(part.sum(dtype=np.uint64)) - len(part) * depth)
