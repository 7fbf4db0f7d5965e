"""Telling spikes from the surface, and from its real defects."""

import numpy as np

from kernels.arrays import readable
from kernels.cliffs import enclosed, median_slopes
from kernels.groups import Flags, Groups, Indices
from kernels.real_features import real_features
from pipeline.cleaning.local.model import Model
from pipeline.cleaning.local.sample import Sample, robust_spread
from pipeline.scan import Heights

MOST_PIXELS = 22  # of a spike
LONGEST = 7  # side of a spike's box
CLIFF = 2.5  # robust standard deviations of the steps that the slope does not explain
SIGNIFICANT = 5.5  # posterior standard deviations
_ROUNDS = 12


def find_suspects(sample: Sample) -> Groups:
    heights, width = sample.heights, sample.heights.shape[1]
    slopes = median_slopes(heights)
    unexplained = sample.steps([width, 1]) - slopes.reshape(2, -1)[:, sample.pixels]
    cliff = max(CLIFF * float(robust_spread(unexplained).max()), 1.5 * sample.resolution)
    return enclosed(heights, slopes, cliff, MOST_PIXELS, LONGEST)


def confirm(heights: Heights, known: Heights, suspects: Groups, model: Model) -> Indices:
    """The spikes among the suspects. `known` is NaN at every suspect, and gets the others back."""
    flat, width = known.ravel(), known.shape[1]
    measured = heights.ravel()[suspects.pixels]
    residuals = np.zeros(len(measured))

    def stand_out(chosen: Flags) -> Flags:
        groups, members = suspects.select(chosen), suspects.members(chosen)
        mean, deviation = model.predict(known, groups, deviation=True)
        residuals[members] = measured[members] - mean
        found = np.zeros_like(chosen)
        found[chosen] = np.abs(groups.sums(residuals[members] / deviation)) > SIGNIFICANT * groups.sizes
        return found

    def give_back(chosen: Flags) -> None:
        members = suspects.members(chosen)
        flat[suspects.pixels[members]] = measured[members]

    pending = np.ones(len(suspects.sizes), bool)
    spikes = stand_out(pending)
    real = real_features(heights, suspects.pixels, readable(residuals), MOST_PIXELS, LONGEST)
    spikes &= suspects.sums(real) == 0
    freed = ~spikes
    for _ in range(_ROUNDS):
        give_back(freed)
        pending = spikes & near(suspects, freed, known.shape)
        freed = pending & ~stand_out(pending)
        spikes &= ~freed
        if not freed.any():
            break
    give_back(freed)
    spikes |= stand_out(~spikes & near(suspects, np.ones_like(spikes), known.shape))
    pixels = suspects.pixels[suspects.members(spikes)]
    flat[pixels] = np.nan
    return pixels


def near(groups, chosen, shape):
    owner = np.zeros(shape[0] * shape[1], np.int32)
    labels = np.repeat(np.arange(1, len(chosen) + 1, dtype=np.int32), groups.sizes)
    m = groups.members(chosen)
    owner[groups.pixels[m]] = labels[m]
    ring = np.add.outer(np.arange(-2, 3) * shape[1], np.arange(-2, 3)).ravel()
    seen = owner[ring[:, None] + groups.pixels]
    return groups.sums(((seen != 0) & (seen != labels)).any(axis=0)) > 0
