"""Telling spikes from the surface, and from its real defects."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kernels.arrays import Array, readable
from kernels.cliffs import Slopes, corners, enclosed, median_slopes
from kernels.groups import Flags, Groups, Indices
from kernels.real_features import extended, in_line, patches_of, skirted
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
_THIN = 3  # a pixel of a line has at most this many suspects and voids around it
_LARGE = 12  # pixels; a repair of this size may be the most of a pit
_DISPLACED = 0.4  # by this share of its height, a pixel beside such a repair belongs to it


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
    first = _confirm(sample, known, suspects, screen.slopes, model)
    found = [first]
    for factor in _HIGHER_CLIFFS:
        suspects = screen.within(suspects, known, factor)
        # Judged by itself, the deepest pixel of a ragged floor would pass for a spike.
        suspects = suspects.select(suspects.sums(np.isin(suspects.pixels, first.sharp)) == 0)
        if not len(suspects.pixels):
            break
        known.ravel()[suspects.pixels] = np.nan
        found.append(_confirm(sample, known, suspects, screen.slopes, model))
    pixels, residuals, _ = (np.concatenate(each) for each in zip(*found, strict=True))
    real = skirted(sample.heights, pixels, residuals, float(robust_spread(sample.bends).max()))
    known.ravel()[pixels[real]] = sample.heights.ravel()[pixels[real]]
    margins = _margins(sample, known, pixels[~real], residuals[~real], model)
    known.ravel()[margins] = np.nan
    return np.append(pixels[~real], margins)


class _Findings(NamedTuple):
    spikes: Indices
    residuals: Array  # of the spikes
    sharp: Indices  # pixels that stand out as spikes do, and stay as part of a thin scratch or a small pit


def _confirm(sample: Sample, known: Heights, suspects: Groups, slopes: Slopes, model: Model) -> _Findings:
    """Suspects that are not spikes are given back to `known`."""
    measured = sample.heights.ravel()[suspects.pixels]
    residuals = np.zeros(len(measured))

    def stand_out(chosen: Flags) -> Flags:
        groups, members = suspects.select(chosen), suspects.members(chosen)
        mean, deviation = model.predict(known, groups, deviation=True)
        residuals[members] = own = measured[members] - mean
        found = np.zeros_like(chosen)
        far = np.abs(groups.sums(own / deviation)) > SIGNIFICANT * groups.sizes
        continued = in_line(known, slopes, groups.pixels, measured[members], own)
        found[chosen] = far & (groups.sums(continued) < groups.sizes)
        return found

    spikes = stand_out(np.ones(len(suspects.sizes), bool))
    shaped = extended(sample.heights, suspects.pixels, residuals, MOST_PIXELS, LONGEST)
    kept = shaped & suspects.members(spikes)
    sharp = _sharp(sample, known, suspects.pixels[kept], residuals[kept])
    spikes &= suspects.sums(shaped) == 0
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
    return _Findings(suspects.pixels[members], residuals[members], sharp)


def _sharp(sample: Sample, known: Heights, pixels: Indices, residuals: Array) -> Indices:
    """Those of thin or compact features. Among the suspects of a wide, blurred one there can be a spike."""
    _, patches, compact = _compact(sample, pixels, residuals)
    thin = _unknown_around(known, patches.pixels) <= _THIN
    return patches.pixels[thin | patches.members(compact)]


def _compact(sample: Sample, pixels: Indices, residuals: Array) -> tuple[Array, Groups, Flags]:
    """The residuals patch by patch, the patches, and which have the size of a small pit."""
    order, starts = patches_of(sample.heights, pixels, residuals)
    patches = Groups(pixels[order], starts)
    return (
        residuals[order],
        patches,
        (patches.sizes >= _LARGE) & (patches.sides(sample.width).max(axis=0) <= LONGEST),
    )


def _margins(sample: Sample, known: Heights, spikes: Indices, residuals: Array, model: Model) -> Indices:
    """Pixels inside a large repair, and those beside it that are displaced by too little to be cut off.

    Left in place they would bend the fill, and make a repaired pit count for less than its size.
    """
    residuals, patches, large = _compact(sample, spikes, residuals)
    if not large.any():
        return spikes[:0]
    members = (patches.pixels[patches.starts[i] : patches.starts[i + 1]] for i in np.flatnonzero(large))
    wider = [np.unique(_around(each, sample.width)) for each in members]
    wider = [each[~np.isnan(sample.heights.ravel()[each])] for each in wider]  # so none is on the border
    groups = Groups(np.concatenate(wider), np.cumsum([0, *map(len, wider)]))
    heights = np.abs(patches.sums(residuals) / patches.sizes)[large]
    offsets = known.ravel()[groups.pixels] - model.predict(known, groups, deviation=False).mean
    displaced = np.abs(offsets) > _DISPLACED * np.repeat(heights, groups.sizes)
    surrounded = (_unknown_around(known, groups.pixels) >= 7) & ~np.isnan(offsets)
    return np.unique(groups.pixels[displaced | surrounded])


def _unknown_around(known: Heights, pixels: Indices) -> Indices:
    return np.isnan(known.ravel()[_around(pixels, known.shape[1])]).sum(axis=1)


def _around(pixels: Indices, width: int) -> Indices:
    """The eight neighbours (columns) of each pixel (rows)."""
    return pixels[:, None] + np.array([-width - 1, -width, 1 - width, -1, 1, width - 1, width, width + 1])


def _near(groups: Groups, pixels: Indices, shape: tuple[int, ...]) -> Flags:
    """Which groups come within two rows and columns of these pixels."""
    marked = np.zeros(shape[0] * shape[1], bool)
    marked[np.add.outer(np.arange(-2, 3) * shape[1], np.arange(-2, 3)).reshape(-1, 1) + pixels] = True
    return groups.sums(marked[groups.pixels]) > 0
