"""What to believe where aligned scans disagree. In doubt, the defect stays."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import ndimage

from kernels.threads import side_by_side
from pipeline.fusion import robust
from pipeline.fusion.discards import Pixels, around
from pipeline.scan import Heights, Mask

_LARGEST_SPIKE = 16  # pixels
_CHANCE = 0.02  # that unrelated spikes confirm each other
_TOUCHING = np.ones((3, 3), bool)


@dataclass(frozen=True, eq=False)
class Outliers:
    rejected: Mask  # the values of the stack to leave out
    # For each pixel, the furthest of them, which could have been a defect. NaN where there is none, and
    # where a value only gave way to a defect that is kept.
    discarded: Heights


def outliers(stack: Heights, noise: Heights, *, play: int = 1, settled: Mask | None = None) -> Outliers:
    """Of a stack of level maps. Every measured pixel keeps at least one value.

    `noise` is each map's standard deviation and `play` how many pixels the alignment may be off. Where
    `settled`, the first map already stands for a majority.
    """
    noise = np.maximum(noise, robust.resolution(stack[0]))
    fences = robust.FENCE * np.hypot(noise, np.sqrt(np.mean(noise**2)))
    found = Outliers(np.zeros(stack.shape, bool), np.full(stack.shape[1:], np.nan))
    pixels = np.nonzero(np.fmax.reduce(stack) - np.fmin.reduce(stack) > fences.min())
    if not pixels[0].size:
        return found
    values = stack[:, pixels[0], pixels[1]]
    low, high = middle_values(values)
    fence = np.sqrt(np.mean(fences**2))
    split = high - low > fence
    if settled is not None:
        low, high = (np.where(split & settled[pixels], values[0], side) for side in (low, high))
        split &= low != high
    plain = np.zeros(split.shape, bool)
    if split.any():
        low[split], high[split], plain[split] = _break_ties(
            stack, (pixels[0][split], pixels[1][split]), low[split], high[split], fence
        )
    centre = (low + high) / 2
    out = (np.abs(values - centre) > fences[:, None]) & (values != low) & (values != high)
    features = out & _in_every_map(stack, pixels, values - centre, play)
    extents = np.where(features, np.abs(values - centre), 0)
    features &= 2 * extents > extents.max(axis=0)  # a pit's flank must not fill its bottom
    out = np.where(features.any(axis=0), ~features & ~np.isnan(values), out)
    found.rejected[:, pixels[0], pixels[1]] = out
    furthest = np.nanargmax(np.abs(values - centre), axis=0), np.arange(len(centre))
    found.discarded[pixels] = np.where(out[furthest] & ~plain, values[furthest], np.nan)
    return found


def middle_values(values: Heights) -> tuple[Heights, Heights]:
    """The two values whose mean is the median along the first axis; NaN where there is none."""
    ordered, count = np.sort(values, axis=0), np.count_nonzero(~np.isnan(values), axis=0)[None]
    low, high = (np.take_along_axis(ordered, at, axis=0)[0] for at in ((count - 1) // 2, count // 2))
    return low, high


def _break_ties(
    stack: Heights, pixels: Pixels, low: Heights, high: Heights, fence: float
) -> tuple[Heights, Heights, Mask]:
    """With no majority, the surroundings decide: against a spike, but for anything larger.

    Also gives the pixels of larger patches whose losing side is level with its surroundings.
    """
    disputed = np.zeros(stack.shape[1:], bool)
    disputed[pixels] = True
    labels, count = ndimage.label(disputed, _TOUCHING)
    patch = labels[pixels]
    size = np.bincount(patch, minlength=count + 1)

    rows, columns = around(pixels, disputed.shape, 2)
    agreed = np.where(
        disputed[rows, columns], np.nan, np.mean(middle_values(stack[:, rows, columns]), axis=0)
    )
    level = np.mean(middle_values(agreed), axis=0)

    spike = size[patch] <= _LARGEST_SPIKE
    low_away, high_away = np.abs(low - level), np.abs(high - level)
    # A large patch is judged as a whole, by its rim. If both sides stand out alike, both count.
    rim_low, rim_high = (np.bincount(patch, np.nan_to_num(away))[patch] for away in (low_away, high_away))
    keep_low = np.where(spike, 2 * low_away < high_away, rim_low > rim_high)
    keep_high = np.where(spike, 2 * high_away < low_away, rim_low <= rim_high)
    rim = np.bincount(patch, ~np.isnan(level))[patch]
    plain = ~spike & (np.minimum(rim_low, rim_high) <= fence * rim)
    return np.where(keep_high, high, low), np.where(keep_low, low, high), plain


def _in_every_map(stack: Heights, pixels: Pixels, departure: Heights, play: int) -> Mask:
    """Sharp features that only look like spikes because each map has them a pixel or so apart."""
    excess = side_by_side([partial(robust.sharp, heights) for heights in stack])
    crowding = max(np.count_nonzero(each) for each in excess) / stack[0].size
    while play > 1 and (crowding * (2 * play + 1) ** 2) ** (len(stack) - 1) > _CHANCE:
        play -= 1
    own = np.array([each[pixels] for each in excess])
    found = departure * own > 0
    at = np.nonzero(found)
    height, rows, columns = own[at], pixels[0][at[1]], pixels[1][at[1]]
    # A feature that falls between pixels is spread over them: lower, but of the same volume.
    volumes = side_by_side([partial(ndimage.uniform_filter, each, 3, mode="constant") for each in excess])
    volume = np.array([each[pixels] for each in volumes])[at]
    witnesses, denials = np.zeros((2, len(height)), int)
    for heights, each, spread_out in zip(stack, excess, volumes, strict=True):
        seen = np.zeros(len(height), bool)
        for down, across in np.ndindex(2 * play + 1, 2 * play + 1):
            near = (
                (rows + down - play).clip(0, len(each) - 1),
                (columns + across - play).clip(0, each.shape[1] - 1),
            )
            seen |= _alike(each[near], height)
            if max(abs(down - play), abs(across - play)) <= 1:
                seen |= (each[near] * height > 0) & _alike(spread_out[near], volume)
        witnesses += seen
        denials += ~seen & ~np.isnan(heights[rows, columns])
    found[at] = (witnesses > 1) & (denials == 0)
    return found


def _alike(a: Heights, b: Heights) -> Mask:
    """Of one sign, and within a factor of two."""
    return (2 * a - b) * (2 * b - a) > 0
