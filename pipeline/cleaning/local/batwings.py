"""Wrong heights along steps and steep flanks.

All are replaced, but only a line between broad levels can be explained, and so raise no doubt. Light errs
alike wherever a step is alike, while a crack is in one place: so a line is explained if it is common at this
scan's walls, or if it is exactly one fringe off. The others count as spikes.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from kernels.arrays import Array
from kernels.batwings import MIXING, WALL, WAVELENGTH, overshoots
from kernels.groups import Flags, Groups, Indices
from kernels.real_features import patches_of
from kernels.rim_kriging import BORDER
from kernels.threads import side_by_side
from pipeline.cleaning.local.sample import Sample

# Where its levels cancel, an edge has batwings wherever it crosses the middle third of a pixel. So they are
# common along it, even if only a third of the scan's steps are of that height. A crack or a burr is rare.
_COMMON = 1 / 10
_FRINGE_TOLERANCE = 50e-9  # metres; effective wavelengths lie between 0.5 and 0.7 µm


class Batwings(NamedTuple):
    """Those that are not explained could be real: a line a scratch, and another the edge of a small pore."""

    lines: Indices
    explained: Indices  # of the lines
    others: Indices
    across: Indices  # for each of the others, the flat step that crosses it

    @classmethod
    def of(cls, sample: Sample, cliff: float, widest: int, longest: int) -> "Batwings":
        least = max(cliff, MIXING)
        sharp = _both_ways(sample, cliff, MIXING)
        clear = _both_ways(sample, least, MIXING) if sharp.size and least > cliff else sharp
        found = _lines(sample, clear, widest, longest, least)
        lines, (walls, fringes) = found[0].pixels, _explained(sample, *found, cliff)
        others = clear[:, ~np.isin(clear[0], lines)]
        if len(lines):
            # This scan mixes light, so fainter batwings hide in its texture, where each level is known only
            # to within a cliff. They matter only where they set an extreme, so they are sought in
            # as large a share of the highest and lowest pixels as the clear ones have of all.
            faint = _both_ways(sample, 0.0, MIXING - 2 * cliff)
            share = len(np.unique(clear[0])) / np.count_nonzero(~np.isnan(sample.heights))
            others = np.hstack([others, faint[:, _extreme(sample, faint[0], share)]])
        edge = _at_the_edge(sample, longest, least) if len(walls) else walls
        # Away from a quarter of a wavelength batwings are low, and only a wall tells them from texture.
        low = _explained(sample, *_lines(sample, sharp, widest, longest, least), cliff)[0]
        explained = np.unique(np.concatenate([walls, fringes, edge, low]))
        return cls(np.union1d(lines, explained), explained, *others)

    def apart_from(self, wrong: Flags) -> Indices:
        """The others whose step is the surface's own, and not the side of these wrong heights."""
        sides = self.others + np.outer([-2, -1, 1, 2], self.across)
        return self.others[~wrong.ravel()[sides].any(axis=0)]


def _both_ways(sample: Sample, least: float, gap: float) -> Indices:
    """The pixels [0] that overshoot down or across, and the flat step [1] of that direction."""
    steps = sample.width, 1
    ways = zip(steps, sample.tilt, strict=True)
    found = side_by_side([partial(overshoots, sample.heights, *each, least, gap) for each in ways])
    return np.array([np.concatenate(found), np.repeat(steps, list(map(len, found)))])


def _runs(sample: Sample, pixels: Indices) -> tuple[Indices, Groups, Indices]:
    """The order that puts touching pixels together, those groups, and their lengths."""
    order, starts = patches_of(sample.heights, pixels, np.ones(len(pixels)), 0.0)
    runs = Groups(pixels[order], starts)
    return order, runs, runs.sides(sample.width).max(axis=0)


def _lines(sample: Sample, found: Indices, widest: int, longest: int, least: float) -> tuple[Groups, Indices]:
    """Runs that are longer than a spike is wide, between broad levels; and the step across each pixel."""
    distinct, firsts = np.unique(found[0], return_index=True)
    order, runs, lengths = _runs(sample, distinct)
    across = found[1, firsts[order]]
    broad = _between_broad_levels(sample, runs.pixels, across, longest, least)
    chosen = (lengths > widest) & (2 * runs.sums(broad) > runs.sizes)
    return runs.select(chosen), across[runs.spread(chosen)]


def _explained(sample: Sample, lines: Groups, across: Indices, cliff: float) -> tuple[Indices, Indices]:
    """Of the lines, the pixels that this scan's walls account for, and those that are just one fringe off."""
    heights, out = sample.heights.ravel(), np.arange(1, 4)[:, None, None] * np.array([[-1], [1]])
    own, rise = heights[lines.pixels], np.where(across == 1, *sample.tilt[::-1])
    first, second, third = heights[lines.pixels + out * across] - out * rise  # pixels out, on each side

    def mostly(flags: Flags) -> Flags:
        return lines.spread(2 * lines.sums(flags) > lines.sizes)

    # A slope shifts the envelope, which may then pick the next fringe. Only a quiet scan shows that.
    fringe = np.abs(np.abs(own - first.mean(axis=0)) - WAVELENGTH / 2) < _FRINGE_TOLERANCE
    fringe &= ~np.isin(lines.pixels + out[0] * across, lines.pixels).any(axis=0)  # judged by sound neighbours
    fringe &= mostly(fringe) & (cliff < MIXING)
    # The first pixel out may be the other half of a pair, so it only stands in for a missing second.
    low, high = np.sort(np.where(np.isnan(second), first, second), axis=0)
    wall = mostly(high - low > WALL * np.nansum(np.abs(third - second), axis=0))
    beyond = np.maximum(own - high, low - own)
    common = wall & (beyond <= _highest_usual(sample, beyond[wall], cliff))
    return lines.pixels[common], lines.pixels[fringe]


def _highest_usual(sample: Sample, beyond: Array, cliff: float) -> float:
    """The highest overshoot that is like those which are common at this scan's steps, if any are."""
    if not len(beyond) or len(beyond) <= (rank := int(_COMMON * _length_of_steps(sample, cliff))):
        return -np.inf
    return max(float(np.sort(beyond)[-1 - rank]) + 2 * cliff, MIXING)  # each is known to within a cliff


def _length_of_steps(sample: Sample, cliff: float) -> float:
    """In pixels. Four differences over four pixels span each step, and a flank counts as many steps."""
    heights, count = sample.heights.ravel(), 0
    for step, rise in zip((sample.width, 1), sample.tilt, strict=True):
        change = heights[4 * step :] - heights[: -4 * step] - 4 * rise
        count += int(np.count_nonzero(np.abs(change, out=change) > max(cliff, MIXING)))
    return count / 4


def _at_the_edge(sample: Sample, longest: int, least: float) -> Indices:
    """Long lines in the outermost rows and columns, where the step's other level is out of sight."""
    (rows, width), heights, found = sample.heights.shape, sample.heights.ravel(), []
    for step, rise, count, along in (
        (width, sample.tilt[0], rows, np.arange(width)),
        (1, sample.tilt[1], width, np.arange(rows) * width),
    ):
        for edge, way in ((BORDER, 1), (count - 1 - BORDER, -1)):
            pixels = along + (edge + way * np.arange(3)[:, None]) * step
            jump, next_jump = np.abs(np.diff(heights[pixels], axis=0) - way * rise)
            found.append(pixels[0, (next_jump < least) & (least < jump) & (jump <= WAVELENGTH)])
    _, runs, lengths = _runs(sample, np.unique(np.concatenate(found)))
    return runs.select(lengths > 2 * longest).pixels  # as far as a line's levels must reach, both ways


def _between_broad_levels(
    sample: Sample, pixels: Indices, across: Indices, reach: int, within: float
) -> Flags:
    """Whether the height on each side is met again `reach` pixels along the line, one way or the other.

    The floor of a pore is not. Two pixels out is beyond the other half of a pair.
    """
    along, rise = np.where(across == 1, sample.width, 1), np.where(across == 1, *sample.tilt)
    sides, ways = pixels + np.outer([-2, 2], across), np.array([-reach, reach])[:, None, None]
    heights = sample.heights.ravel()
    changes = heights.take(sides + ways * along, mode="clip") - ways * rise - heights[sides]
    return ~(np.fmin.reduce(np.abs(changes)) > within).any(axis=0)


def _extreme(sample: Sample, pixels: Indices, share: float) -> Flags:
    """Whether they are in this highest or lowest share of the scan, above the training points' plane."""
    both, count = np.append(sample.pixels, pixels), len(sample.pixels)
    design = np.column_stack([np.ones(len(both)), *np.divmod(both, sample.width)])
    heights = sample.heights.ravel()[both]
    level = heights - design @ np.linalg.lstsq(design[:count], heights[:count])[0]
    low, high = np.quantile(level[:count], [share, 1 - share])
    return (level[count:] < low) | (level[count:] > high)
