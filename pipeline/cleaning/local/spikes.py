"""Telling spikes from the surface, and from its real defects.

A spike is too small for the optics to resolve, has a cliff on every side, and lies far from what the
surface around it predicts.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from kernels.arrays import Array, readable
from kernels.batwings import WAVELENGTH
from kernels.cliffs import Slopes, corners, enclosed, median_slopes
from kernels.groups import Flags, Groups, Indices
from kernels.real_features import patches_of, skirted
from kernels.threads import Meanwhile
from pipeline.cleaning.local.batwings import Batwings
from pipeline.cleaning.local.model import Model
from pipeline.cleaning.local.sample import Sample, robust_spread
from pipeline.scan import Heights

WIDEST = 3  # pixels; the blur of one bad point of light covers no more
MOST_PIXELS = 22  # of a spike: two clusters that touch, but not a pit of 5 x 5
CLIFF = 2.5  # standard deviations; so few steps are higher that sound pixels are seldom cut off on all sides
SIGNIFICANT = 5.5  # posterior standard deviations; one normal pixel in 25 million exceeds it
ALIKE = 0.4  # the floor of one defect varies less: no residual is below this share of its neighbour's

_LONGEST = 2 * WIDEST + 1
# On a step or in a scratch the lowest cliff is everywhere, and only a higher one cuts a spike out whole.
_HIGHER_CLIFFS = (3, 9, 27, 81)
_MOST_RAISED = 5  # times; on a scan that is full of spikes, even a common step is a spike's
_FEWEST_STEPS = 8  # to estimate a spread from; also how many pixels a scan needs for each one of a spike


@dataclass(frozen=True, eq=False)
class Screen:
    """Finds batwings and suspects. It needs no model, so that training can leave them out."""

    slopes: Slopes
    cliff: float
    most: int
    batwings: Batwings
    suspects: Groups

    @classmethod
    def of(cls, sample: Sample) -> "tuple[Screen, Heights]":
        """Also the sample's heights, with NaN at lines and suspects."""
        sloping = Meanwhile(partial(median_slopes, sample.heights, *sample.tilt))
        known, rounding = sample.heights.copy(), 1.5 * sample.resolution  # rounding gives one step
        slopes = sloping.result()
        cliff = max(_cliff(sample, slopes), rounding)
        most = min(MOST_PIXELS, max(1, len(sample.pixels) // _FEWEST_STEPS)) if cliff < np.inf else 0

        def cut_off(heights: Heights) -> Groups:
            return enclosed(heights, slopes, corners(heights, slopes, cliff), cliff, most, _LONGEST)

        # Most scans have no lines of batwings. For the others this is thrown away.
        without_lines = Meanwhile(partial(cut_off, sample.heights))
        batwings = Batwings.of(sample, cliff, WIDEST, _LONGEST)
        known.ravel()[batwings.lines] = np.nan
        suspects = cut_off(readable(known)) if len(batwings.lines) else without_lines.result()
        known.ravel()[suspects.pixels] = np.nan
        return cls(slopes, cliff, most, batwings, suspects), known

    def within(self, earlier: Groups, heights: Heights, factor: float) -> Groups:
        """The suspects for a higher cliff. Each starts where an `earlier` one did."""
        seeds = earlier.pixels[earlier.starts[:-1]]
        return enclosed(readable(heights), self.slopes, seeds, factor * self.cliff, self.most, _LONGEST)


def _cliff(sample: Sample, slopes: Slopes) -> float:
    """The least step beyond the local slope that is rare on this scan."""
    unexplained = sample.steps([sample.width, 1]) - slopes.reshape(2, -1)[:, sample.pixels]
    sizes = np.abs(unexplained[~np.isnan(unexplained)])
    if len(sizes) < _FEWEST_STEPS:
        return np.inf
    spread = float(robust_spread(unexplained).max())
    # A step as common as one in twenty is the texture's own, even if most of the scan is smoother.
    common = min(float(np.quantile(sizes, 0.95)) / 1.96, _MOST_RAISED * spread)
    return CLIFF * max(spread, common)


def remove_spikes(sample: Sample, known: Heights, screen: Screen, model: Model) -> Indices:
    """`known` comes with NaN at the screen's suspects, and is left with NaN at the returned spikes."""
    suspects = screen.suspects
    found = [_confirm(sample, known, suspects, model, screen.cliff)]
    for factor in _HIGHER_CLIFFS:
        suspects = screen.within(suspects, known, factor)
        if not len(suspects.pixels):
            break
        known.ravel()[suspects.pixels] = np.nan
        found.append(_confirm(sample, known, suspects, model, screen.cliff))
    pixels, residuals = (np.concatenate(each) for each in zip(*found, strict=True))
    real = skirted(sample.heights, pixels, residuals, float(robust_spread(sample.bends).max()))
    known.ravel()[pixels[real]] = sample.heights.ravel()[pixels[real]]
    return pixels[~real]


def _confirm(
    sample: Sample, known: Heights, suspects: Groups, model: Model, cliff: float
) -> tuple[Indices, Array]:
    """The spikes and their residuals. The other suspects are given back to `known`."""
    measured = sample.heights.ravel()[suspects.pixels]
    residuals = np.zeros(len(measured))
    # Among voids the fringes are barely there, and a height may be that of the wrong fringe, or of noise.
    voids = np.isnan(sample.heights.ravel()[_around(suspects.pixels, sample.width, 1)])
    dim = suspects.sums(voids.sum(axis=0)) >= 2 * suspects.sizes

    def stand_out(chosen: Flags) -> Flags:
        groups, members = suspects.select(chosen), suspects.spread(chosen)
        mean, deviation = model.predict(known, groups, deviation=True)
        residuals[members] = own = measured[members] - mean
        found = np.zeros_like(chosen)
        found[chosen] = np.abs(groups.sums(own / deviation)) > SIGNIFICANT * groups.sizes
        found[chosen] |= dim[chosen] & (np.abs(groups.sums(own)) > (WAVELENGTH / 4 + cliff) * groups.sizes)
        return found

    spikes = stand_out(np.ones(len(suspects.sizes), bool))
    spikes &= dim | (suspects.sums(_resolved(sample, suspects.pixels, residuals)) == 0)
    freed = ~spikes
    # What is given back may explain its neighbours, so a real feature returns from its flanks inwards.
    while freed.any():
        members = suspects.spread(freed)
        known.ravel()[suspects.pixels[members]] = measured[members]
        pending = spikes & _near(suspects, suspects.pixels[members], known.shape)
        freed = pending & ~stand_out(pending)
        spikes &= ~freed
    members = suspects.spread(spikes)
    return suspects.pixels[members], residuals[members]


def _resolved(sample: Sample, pixels: Indices, residuals: Array) -> Flags:
    """Flag the patches of alike residuals that are wider than a spike, or larger than two that touch."""
    order, starts = patches_of(sample.heights, pixels, residuals, ALIKE)
    patches = Groups(pixels[order], starts)
    sides = patches.sides(sample.width)
    solid = (sides.min(axis=0) > WIDEST) & (patches.sizes >= sides.prod(axis=0) - 1)
    real = np.empty(len(pixels), bool)
    real[order] = patches.spread(solid | (sides.max(axis=0) > _LONGEST) | (patches.sizes > MOST_PIXELS))
    return real


def _near(groups: Groups, pixels: Indices, shape: tuple[int, ...]) -> Flags:
    """Which groups come within two rows and columns of these pixels."""
    marked = np.zeros(shape[0] * shape[1], bool)
    marked[_around(pixels, shape[1], 2)] = True
    return groups.sums(marked[groups.pixels]) > 0


def _around(pixels: Indices, width: int, reach: int) -> Indices:
    """The square of pixels (rows) about each of these (columns)."""
    steps = np.arange(-reach, reach + 1)
    return np.add.outer(steps * width, steps).reshape(-1, 1) + pixels
