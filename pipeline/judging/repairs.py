"""The worst that could really be there, where cleaning has repaired a map or left it empty."""

import numpy as np

from kernels.arrays import Array
from kernels.chords import chords
from kernels.groups import Groups
from kernels.patches import area_opening
from pipeline.judging.flanks import on_flanks
from pipeline.measurements.subject import Maps, Repairs
from pipeline.recipe.recipe import Gates, HarmlessVoids
from pipeline.regions.outline import background


def repairs_in_doubt(maps: Maps, gates: Gates) -> Repairs | None:
    """A removed pixel could be as it was measured, and a void a defect as deep or high as it is wide.

    That defect is a V, because a flat floor or top would have returned light. Either counts only as far
    as more than `gates.max_patch` connected pixels go the same way.
    """
    gaps = maps.gaps.select(maps.gaps.sizes > gates.max_patch)
    if not len(gaps.pixels):
        return None
    pixels, shape = gaps.pixels, maps.voids.shape
    void, level = maps.voids.ravel()[pixels], maps.after.heights.ravel()[pixels]
    depth = np.zeros(len(pixels))
    if (void | np.isnan(level)).any():
        depth, rim = _void_depths(maps, gaps, gates.harmless_voids)
        level = np.where(np.isnan(level), rim, level)
    removed = np.nan_to_num(maps.before.heights.ravel()[pixels] - level)
    if maps.explained is not None:
        removed[maps.explained.ravel()[pixels]] = 0
    # In sizing a patch, a void pixel goes as far as any other: the optics could not resolve the V's tip.
    dark = np.where(depth > 0, np.inf, 0)
    mixed = gaps.spread(gaps.each(np.minimum, depth) == 0)  # the others count in full

    def reach(way: Array) -> Array:
        opened = area_opening(pixels, np.where(mixed, dark + way, 0), shape, gates.max_patch)
        return np.minimum(depth + way, np.where(mixed, opened, np.inf))

    below, above = reach(np.maximum(-removed, 0)), reach(np.maximum(removed, 0))
    doubted = below + above > 0
    if not doubted.any():
        return None
    kept = gaps.each(np.add, doubted)
    found = Groups(pixels[doubted], np.append(0, np.cumsum(kept[kept > 0])))
    return Repairs(found, void[doubted], level[doubted], below[doubted], above[doubted])


def void_sizes(maps: Maps) -> tuple[Array, Array]:
    """The width and the length of each void that nothing explains, as `gates.harmless_voids` takes them."""
    gaps = maps.gaps
    widths, lengths = _sizes(maps, gaps, _void_depths(maps, gaps, None)[0])
    return widths[widths > 0], lengths[widths > 0]


def _sizes(maps: Maps, gaps: Groups, depth: Array) -> tuple[Array, Array]:
    scan = maps.after
    return gaps.each(np.maximum, depth), gaps.lengths(scan.heights.shape[1], scan.dx, scan.dy)


def _void_depths(maps: Maps, gaps: Groups, harmless: HarmlessVoids | None) -> tuple[Array, Array]:
    """How deep a defect each pixel could hide, and the height that the rim gives it."""
    scan = maps.after
    form = np.zeros(scan.heights.shape) if maps.form is None else maps.form
    found = chords(gaps.pixels, maps.repaired, scan.heights, form, scan.dx, scan.dy)
    unexplained = maps.voids.ravel()[gaps.pixels] & ~on_flanks(maps, form, gaps, found)
    if maps.corner is None:  # a region says that all of it is the part
        unexplained &= ~background(maps.voids, gaps)
    depth = np.where(unexplained, found.depth, 0)
    if harmless:
        width, length = _sizes(maps, gaps, depth)
        depth[gaps.spread((width <= harmless.width) & (length <= (harmless.length or np.inf)))] = 0
    return depth, np.nan_to_num(found.level)
