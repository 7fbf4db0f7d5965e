"""Telling spikes from the surface, and from its real defects."""

from dataclasses import dataclass

import numpy as np

from kernels.arrays import Array, readable
from kernels.cliffs import Slopes, corners, enclosed, median_slopes
from kernels.groups import Flags, Groups, Indices
from kernels.real_features import extended, skirted
from pipeline.cleaning.local.model import Model
from pipeline.cleaning.local.sample import Sample, robust_spread
from pipeline.scan import Heights

MOST_PIXELS = 22  # of a spike: two clusters that touch, but not a pit of 5 x 5
LONGEST = 7  # side of a spike's box
CLIFF = 2.5  # robust standard deviations of the steps that the slope does not explain
SIGNIFICANT = 5.5  # posterior standard deviations

# On a step or in a scratch the lowest cliff is everywhere, and only a higher one cuts a spike out whole.
_HIGHER_CLIFFS = (3, 9, 27, 81)
_COMMON = 1.3  # times the 95th percentile of normal steps is CLIFF again
_MOST_RAISED = 5  # on a scan that is full of spikes, that percentile is a spike
_FEWEST_STEPS = 8
_ROUNDS = 12


@dataclass(frozen=True, eq=False)
class Screen:
    """Finds suspects. It needs no model, so that training can leave them out."""

    slopes: Slopes
    cliff: float
    most: int
    suspects: Groups

    @classmethod
    def of(cls, sample: Sample) -> "Screen":
        slopes = median_slopes(sample.heights, *sample.tilt)
        unexplained = sample.steps([sample.width, 1]) - slopes.reshape(2, -1)[:, sample.pixels]
        sizes = np.abs(unexplained[~np.isnan(unexplained)])
        if len(sizes) < _FEWEST_STEPS:  # nothing says how high a cliff is
            return cls(slopes, np.inf, 0, Groups(np.empty(0, np.intp), np.zeros(1, np.intp)))
        least = CLIFF * float(robust_spread(unexplained).max())
        # A step as common as one in twenty is the texture's own, even if most of the scan is smoother.
        common = _COMMON * float(np.quantile(sizes, 0.95))
        cliff = max(least, min(common, _MOST_RAISED * least), 1.5 * sample.resolution)
        seeds = corners(sample.heights, slopes, cliff)
        most = min(MOST_PIXELS, max(1, len(sample.pixels) // 8))  # on a tiny scan, spikes are still the few
        return cls(slopes, cliff, most, enclosed(sample.heights, slopes, seeds, cliff, most, LONGEST))

    def within(self, earlier: Groups, heights: Heights, factor: float) -> Groups:
        """The suspects for a higher cliff. Each starts where an `earlier` one did."""
        seeds = earlier.pixels[earlier.starts[:-1]]
        return enclosed(readable(heights), self.slopes, seeds, factor * self.cliff, self.most, LONGEST)


def remove_spikes(sample: Sample, known: Heights, screen: Screen, model: Model) -> Indices:
    """`known` comes with NaN at the screen's suspects, and is left with NaN at the returned spikes."""
    suspects = screen.suspects
    found = [_confirm(sample.heights, known, suspects, model)]
    for factor in _HIGHER_CLIFFS:
        suspects = screen.within(suspects, known, factor)
        if not len(suspects.pixels):
            break
        known.ravel()[suspects.pixels] = np.nan
        found.append(_confirm(sample.heights, known, suspects, model))
    pixels, residuals = (np.concatenate(each) for each in zip(*found, strict=True))
    real = skirted(sample.heights, pixels, residuals, float(robust_spread(sample.bends).max()))
    known.ravel()[pixels[real]] = sample.heights.ravel()[pixels[real]]
    return pixels[~real]


def _confirm(heights: Heights, known: Heights, suspects: Groups, model: Model) -> tuple[Indices, Array]:
    """The spikes among the suspects, and their residuals. The others are given back to `known`."""
    measured = heights.ravel()[suspects.pixels]
    residuals = np.zeros(len(measured))

    def stand_out(chosen: Flags) -> Flags:
        groups, members = suspects.select(chosen), suspects.members(chosen)
        mean, deviation = model.predict(known, groups, deviation=True)
        residuals[members] = measured[members] - mean
        found = np.zeros_like(chosen)
        found[chosen] = np.abs(groups.sums(residuals[members] / deviation)) > SIGNIFICANT * groups.sizes
        return found

    spikes = stand_out(np.ones(len(suspects.sizes), bool))
    spikes &= suspects.sums(extended(heights, suspects.pixels, residuals, MOST_PIXELS, LONGEST)) == 0
    freed = ~spikes
    # What is given back may explain its neighbours, so a real feature returns from its flanks inwards.
    for remaining in reversed(range(_ROUNDS)):
        members = suspects.members(freed)
        known.ravel()[suspects.pixels[members]] = measured[members]
        if not (remaining and freed.any()):
            break
        pending = spikes & _near(suspects, suspects.pixels[members], known.shape)
        freed = pending & ~stand_out(pending)
        spikes &= ~freed
    members = suspects.members(spikes)
    return suspects.pixels[members], residuals[members]


def _near(groups: Groups, pixels: Indices, shape: tuple[int, ...]) -> Flags:
    """Which groups come within two rows and columns of these pixels."""
    marked = np.zeros(shape[0] * shape[1], bool)
    marked[np.add.outer(np.arange(-2, 3) * shape[1], np.arange(-2, 3)).reshape(-1, 1) + pixels] = True
    return groups.sums(marked[groups.pixels]) > 0
