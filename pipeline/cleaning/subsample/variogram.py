"""Matheron's estimator of the variogram, over pairs that begin at a training point."""

from dataclasses import dataclass

import numpy as np

from kernels.covariance import Floats
from pipeline.cleaning.outliers import fences, outliers
from pipeline.cleaning.subsample.sample import Sample
from pipeline.cleaning.training import Indices
from pipeline.scan import Heights

_DIRECTIONS = np.array([(0, 1), (1, 1), (1, 0), (1, -1)])  # one step, in rows and columns
_FEWEST_PAIRS = 8
_MOST_SPIKES = 0.05  # of the pairs


@dataclass(frozen=True, eq=False)
class Variogram:
    """Each array is indexed [direction, lag]: along x, a diagonal, along y, the other diagonal."""

    x: Floats
    y: Floats
    semivariance: Floats  # half the mean squared difference; NaN with too few pairs

    @property
    def distance(self) -> Floats:
        return np.hypot(self.x, self.y)

    def omnidirectional(self) -> tuple[Floats, Floats]:
        """Distance and semivariance, each averaged over the directions that have pairs."""
        known = ~np.isnan(self.semivariance)
        some = known.any(axis=0)
        distance, semivariance = (
            each[:, some].mean(axis=0, where=known[:, some]) for each in (self.distance, self.semivariance)
        )
        return distance, semivariance


def matheron(heights: Heights, sample: Sample, distances: Floats) -> Variogram:
    """Of the levelled heights, at the whole steps nearest to `distances`. Pairs with a spike are left out."""
    layout = sample.layout
    step = np.hypot(_DIRECTIONS[:, 0] * layout.dy, _DIRECTIONS[:, 1] * layout.dx)
    steps = np.rint(distances / step[:, None]).clip(1).astype(np.intp)
    down, across = _DIRECTIONS[:, :1] * steps, _DIRECTIONS[:, 1:] * steps
    x, y = across * layout.dx, down * layout.dy
    tilt = sample.plane[1] * x + sample.plane[2] * y
    flat, (height, width) = heights.ravel(), layout.shape
    rows, columns = np.divmod(layout.pixels, width)
    starts = flat[layout.pixels]

    def semivariance(down: Indices, across: Indices, tilt: float) -> float:
        within = (rows < height - down) & (columns >= -across) & (columns < width - across)
        rise = flat[layout.pixels[within] + (down * width + across)] - starts[within] - tilt
        rise = _without_spikes(rise[~np.isnan(rise)], sample.rounding)
        return float(rise @ rise) / (2 * len(rise)) if len(rise) >= _FEWEST_PAIRS else np.nan

    return Variogram(x, y, np.vectorize(semivariance, otypes=[float])(down, across, tilt))


def _without_spikes(rise: Floats, rounding: float) -> Floats:
    wild = outliers(rise, floor=rounding)
    if wild.sum() > _MOST_SPIKES * len(
        rise
    ):  # these cross the edges of a pattern; spikes stand out among them
        wild = np.abs(rise) > fences(np.abs(rise[wild]), floor=rounding)[1]
    return rise[~wild]
