"""The training points of one scan, and robust statistics of the height differences that start at them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from kernels.arrays import Array, readable
from kernels.groups import Indices
from kernels.rim_kriging import BORDER
from pipeline.cleaning.settings import TrainingSettings
from pipeline.cleaning.training import MOST, sample_pixels, training_pixels
from pipeline.scan import Heights

_FEWEST = 1500  # measured training points; a variance is then known to about 5 %
_MOST_DRAWN = 100_000  # if even these hold too few, training takes what was measured
_FINEST = 1e-12  # metres; no instrument resolves less
_TIED = 1e-11  # metres; below any noise, so that spikes of one height are not taken for such steps
_KEPT = 0.85  # of the differences count towards a spread; the largest belong to spikes, defects and steps


@dataclass(frozen=True, eq=False)
class Sample:
    heights: Heights  # the whole scan, inside a border of NaN
    pixels: Indices  # flat indices of the training points, all of them measured

    @property
    def width(self) -> int:
        return self.heights.shape[1]

    def thinned(self, most: int) -> Indices:
        return self.pixels[:: math.ceil(len(self.pixels) / most)]

    def steps(self, offsets: ArrayLike) -> Array:
        """The rise from each training point (columns) to the pixel at each flat offset (rows)."""
        flat = self.heights.ravel()
        return flat[np.add.outer(offsets, self.pixels)] - flat[self.pixels]

    @cached_property
    def tilt(self) -> tuple[float, float]:
        """The median rise per row and per column."""
        steps = self.steps([self.width, 1])
        down, across = (np.median(each) if len(each := row[~np.isnan(row)]) else 0.0 for row in steps)
        return float(down), float(across)

    @cached_property
    def bends(self) -> Array:
        """Second differences down and across."""
        return self.steps([self.width, 1]) + self.steps([-self.width, -1])

    @cached_property
    def resolution(self) -> float:
        """The step in which the heights are quantised if it is coarse, else that of 32-bit numbers."""
        rounding = max(2.0**-23 * float(np.median(np.abs(self.heights.ravel()[self.pixels]))), _FINEST)
        # Second differences are whole numbers of steps, and many are tied, even with a form subtracted.
        bends = [np.abs(each - np.median(each)) for row in self.bends if len(each := row[~np.isnan(row)])]
        sizes = np.sort(np.concatenate([[], *bends]))
        steps = sizes[sizes > max(4 * rounding, _TIED)]
        if not 0.03 * len(sizes) < len(steps) < 0.9 * len(sizes):
            return rounding
        step = steps[len(steps) // 10]
        return float(step) if np.mean(np.abs(steps / step - 1) < 0.03) > 0.2 else rounding


def draw(heights: Heights, training: TrainingSettings) -> Sample:
    """The fixed subsample; a denser one of the same design where too few of its points were measured."""
    bordered = readable(np.pad(heights, BORDER, constant_values=np.nan))
    flat = heights.ravel()
    pixels = training_pixels(heights.shape, training)
    count = len(pixels)
    while len(pixels := pixels[~np.isnan(flat[pixels])]) < _FEWEST:
        count *= 2
        if count >= min(flat.size, _MOST_DRAWN):
            measured = np.flatnonzero(~np.isnan(flat))
            pixels = measured[:: math.ceil(len(measured) / MOST)]
            break
        pixels = sample_pixels(heights.shape, count, training.design, training.seed)
    rows, columns = np.divmod(pixels, heights.shape[1])
    return Sample(bordered, (rows + BORDER) * bordered.shape[1] + columns + BORDER)


def robust_spread(differences: Array) -> Array:
    """For each row, the standard deviation about zero from its smaller values; 0 if it has no finite one."""
    sizes = np.abs(differences)
    kept = np.ceil(_KEPT * np.count_nonzero(np.isfinite(sizes), axis=1)).astype(int)
    for row, count in zip(sizes, kept.tolist(), strict=True):
        row.partition(count - 1)
    squares = np.array([row[:count] @ row[:count] for row, count in zip(sizes, kept, strict=True)])
    edge = special.ndtri((1 + _KEPT) / 2)
    of_a_normal = 1 - edge * np.sqrt(2 / np.pi) * np.exp(-(edge**2) / 2) / _KEPT
    return np.sqrt(squares / np.maximum(kept, 1) / of_a_normal)
