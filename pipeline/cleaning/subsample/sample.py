"""Step 1: the training points of one scan, levelled."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.spatial import KDTree

from kernels.covariance import Floats
from pipeline.cleaning.outliers import outliers, rounding
from pipeline.cleaning.settings import TrainingSettings
from pipeline.cleaning.training import FEWEST, Indices, sample_pixels, training_pixels
from pipeline.scan import Scan

_NEIGHBOURS = 12


@dataclass(frozen=True)
class Layout:
    """Where training points lie. It is the key to all that scans of one shape and pitch share."""

    shape: tuple[int, ...]
    dx: float
    dy: float
    packed: bytes  # the flat indices, hashable

    @property
    def pixels(self) -> Indices:
        return np.frombuffer(self.packed, np.intp)

    def positions(self, pixels: Indices) -> tuple[Floats, Floats]:
        """x and y of flat indices."""
        rows, columns = np.divmod(pixels, self.shape[1])
        return columns * self.dx, rows * self.dy

    @property
    def spacing(self) -> float:
        """The side of the square that each point would have, if they covered the field."""
        return math.sqrt(math.prod(self.shape) * self.dx * self.dy / len(self.pixels))


@lru_cache(maxsize=8)
def neighbours(layout: Layout) -> Indices:
    """For each point, the nearest others."""
    points = np.column_stack(layout.positions(layout.pixels))
    return KDTree(points).query(points, range(1, min(_NEIGHBOURS + 1, len(points)) + 1))[1][:, 1:]


@dataclass(frozen=True, eq=False)
class Sample:
    layout: Layout
    fixed: bool  # False if the layout follows this scan's voids, so that no other scan will share it
    values: Floats  # heights above the plane; NaN on voids
    plane: tuple[float, float, float]  # its height at pixel [0, 0], and its slopes in x and y
    rounding: float  # height differences up to this mean nothing


def draw(scan: Scan, training: TrainingSettings) -> Sample:
    """The scan has at least one measured pixel."""
    heights = scan.heights.ravel()
    pixels = training_pixels(scan.heights.shape, training)
    measured = ~np.isnan(heights[pixels])
    # With this many voids, a new factorisation of the rest is cheaper than taking them out of the stored one.
    fixed = bool(measured.mean() >= 0.6)
    if not fixed:
        pixels = pixels[measured]
        if len(pixels) < FEWEST // 2:
            choices = np.flatnonzero(~np.isnan(heights))
            pixels = choices[sample_pixels((1, len(choices)), FEWEST, "random", training.seed)]
    layout = Layout(scan.heights.shape, scan.dx, scan.dy, pixels.astype(np.intp).tobytes())
    values, (x, y) = heights[pixels], layout.positions(pixels)
    floor = rounding(values)
    offset, slope_x, slope_y = plane = _plane(x, y, values, floor)
    return Sample(layout, fixed, values - (offset + slope_x * x + slope_y * y), plane, floor)


def _plane(x: Floats, y: Floats, values: Floats, floor: float) -> tuple[float, float, float]:
    """Least squares, again without the outliers, so that a wild spike does not tilt it."""
    used = measured = ~np.isnan(values)
    for _ in range(3):
        centre = np.array([x[used].mean(), y[used].mean()])
        lever, level = np.column_stack([x, y]) - centre, values[used].mean()
        slopes = np.linalg.lstsq(lever[used], values[used] - level, rcond=1e-9)[0]
        used = measured & ~outliers(values - level - lever @ slopes, floor=floor)
    return float(level - centre @ slopes), float(slopes[0]), float(slopes[1])
