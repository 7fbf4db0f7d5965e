"""The peaks or pits that are left after Wolf pruning."""

import numpy as np

from kernels.moments import Moments
from kernels.watershed import hills
from pipeline.scan import Scan
from pipeline.texture.settings import EvaluationSettings
from pipeline.texture.undefined import Undefined

# Of Sz: keeps rounding from deciding a tie with the threshold, and a level patch from counting as peaks.
_TIE = 1e-9


class Summits:
    """Pits are treated as the peaks of the surface turned over."""

    def __init__(self, scan: Scan, moments: Moments, settings: EvaluationSettings, *, pits: bool) -> None:
        self._kind = "pits" if pits else "peaks"
        heights = moments.mean - scan.heights if pits else scan.heights - moments.mean
        found = hills(heights, max(settings.pruning - _TIE, _TIE) * (moments.span or 1))
        counted = ~found.cut if settings.border_features == "drop" else slice(None)
        i, j = found.rows[counted], found.columns[counted]
        self._heights = heights[i, j]
        along = (2 * self._heights - heights[i, j - 1] - heights[i, j + 1]) / scan.dx**2
        down = (2 * self._heights - heights[i - 1, j] - heights[i + 1, j]) / scan.dy**2
        self._curvatures = (along + down) / 2
        self.density = len(i) / (moments.count * scan.dx * scan.dy)

    def curvature(self) -> float:
        if not len(self._heights):
            raise Undefined(f"no {self._kind} are left after pruning")
        return float(self._curvatures.mean())

    def five_point(self) -> float:
        if len(self._heights) < 5:
            raise Undefined(f"it takes five {self._kind}, and pruning leaves {len(self._heights)}")
        return float(np.sort(self._heights)[-5:].mean())
