"""Limits that hold for the repaired heights, judged again for the worst that could really be there."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Literal

import numpy as np

from kernels.arrays import Array
from kernels.moments import row_totals
from pipeline.judging import places
from pipeline.measurements.characteristics import Characteristic, measure
from pipeline.measurements.kind import Hidden, Reach
from pipeline.measurements.subject import Maps, Repairs, Subject
from pipeline.recipe.limits import Limit
from pipeline.recipe.measurement import Measurement
from pipeline.result import Cause, Finding, Verdict
from pipeline.texture.undefined import Undefined
from pipeline.units import LENGTH

MOST_PLACES = 10  # for each limit

Way = Literal["pits", "peaks", "both"]
_WAYS: dict[Hidden, tuple[Way, ...]] = {Hidden.PEAK: ("peaks",), Hidden.PIT: ("pits",)}
_EVERY_WAY: tuple[Way, ...] = ("both", "pits", "peaks")
# The most that one Gaussian filter magnifies a change of heights: a high-pass subtracts a mean of them,
# whose weights add up to 1, and in size to under 2 where it extends a slope to the edge of the data.
_GAIN = 3


RepairsOf = Callable[[Maps], Repairs | None]


def doubts(
    subject: Subject, met: Mapping[Characteristic, float], measurement: Measurement, repairs_of: RepairsOf
) -> Iterator[Finding]:
    """`met` holds the values that meet their limits."""
    limits = {each: limit for each, limit in measurement.open_to_doubt.items() if each in met}
    for each in list(limits):
        if (reach := each.kind.at_most(subject, each.name)) and _breaks(each, limits[each], reach.value):
            yield _left_open(each, limits.pop(each), reach, subject.maps)
    for each in [each for each in limits if each.hidden is Hidden.FIT]:
        yield from _of_a_fit(each, limits.pop(each), met[each], subject, repairs_of)
    if not limits or (repairs := repairs_of(subject.maps)) is None:
        return
    for each in [each for each in limits if each.hidden is Hidden.DEFECT]:
        limit, (most, weights) = limits.pop(each), each.kind.at_worst(subject, each.name, repairs)
        if _breaks(each, limit, most):
            yield from _findings(each, limit, met[each], most, weights, repairs, subject.maps)
    limits = {
        each: limit
        for each, limit in limits.items()
        if each.hidden is Hidden.ANYTHING or limit.breach(met[each] + _most_added(each, repairs, subject))
    }
    for way in _EVERY_WAY:
        # One reading at a time, and only for limits that no earlier one has broken.
        if not (asked := [each for each in limits if way in _WAYS.get(each.hidden, _EVERY_WAY)]):
            continue
        shift, reading = _reading(way, repairs, subject)
        for each, worst in measure(reading, asked).items():
            if isinstance(worst, Undefined) or _breaks(each, limits[each], worst):
                weights = _weights(each, repairs, shift, reading, subject)
                yield from _findings(each, limits.pop(each), met[each], worst, weights, repairs, subject.maps)


def _left_open(each: Characteristic, limit: Limit, reach: Reach, maps: Maps) -> Finding:
    reason = f"{each.key} could break the limit of {each.unit.show(limit.bound('above'))}, as {reach.why}"
    where = places.place(maps, *reach.place)
    return Finding(
        verdict=Verdict.UNDECIDED, cause=Cause.GUARD_BAND, characteristic=each.key, reason=reason, **where
    )


def _of_a_fit(
    each: Characteristic, limit: Limit, value: float, subject: Subject, repairs_of: RepairsOf
) -> Iterator[Finding]:
    """A fit is linear in the heights, so each pixel of region and reference goes its own worst way."""
    moved, largest = {1: 0.0, -1: 0.0}, dict[int, tuple[Array, Repairs, Maps]]()
    for maps in (subject.maps, subject.maps.reference):
        if maps is None or (repairs := repairs_of(maps)) is None:
            continue
        leverage = each.kind.leverage(subject, each.name, maps, repairs.patches.pixels)
        for way in moved:
            moves = _moves(way * leverage, repairs)
            if (total := float(moves.sum())) >= moved[way]:
                largest[way] = moves, repairs, maps
            moved[way] += total
            worst = max(value + way * moved[way], 0 if each.quantity.positive else -math.inf)
            if limit.breach(worst):
                yield from _findings(each, limit, value, worst, *largest[way])
                return


def _moves(leverage: Array, repairs: Repairs) -> Array:
    """The most that each pixel could add to the value."""
    if len(leverage) > 1:
        return np.linalg.norm(leverage, axis=0) * np.maximum(repairs.above, repairs.below)
    return np.maximum(leverage[0] * repairs.above, -leverage[0] * repairs.below)


def _breaks(each: Characteristic, limit: Limit, value: float) -> bool:
    side = limit.breach(value)
    return side == "above" or (side == "below" and each.hidden is Hidden.ANYTHING)


def _most_added(each: Characteristic, repairs: Repairs, subject: Subject) -> float:
    """A bound that takes no filtering, in µm; infinite where none is known."""
    filters, profile = subject.settings.filters, subject.settings.evaluation.profile
    is_profile = each.quantity.traced
    if (
        "robust" in (filters.s_type, filters.l_type)
        or np.isnan(subject.maps.after.heights.ravel()[repairs.patches.pixels]).any()
    ):
        return math.inf
    cutoffs = (filters.s, filters.l, *((profile.short_cutoff, profile.cutoff) if is_profile else ()))
    gain = _GAIN ** sum(map(bool, cutoffs))
    shift = np.maximum(repairs.below, repairs.above)
    if each.hidden is not Hidden.MEAN or (is_profile and profile.traces != "mean"):
        return 2 * gain * shift.max() / LENGTH.size  # a value spans two heights, and each may move
    # By the triangle inequality, the RMS of the change bounds what it does to an RMS or to a mean size.
    count = row_totals(subject.surface.heights)[0].sum()
    return gain * math.sqrt(shift @ shift / count) / LENGTH.size


def _reading(way: Way, repairs: Repairs, subject: Subject) -> tuple[Array, Subject]:
    """The map with a defect in every repair, and how far that shifts each of their pixels."""
    shift = -repairs.below if way == "pits" else repairs.above if way == "peaks" else _both_ways(repairs)
    heights = subject.maps.after.heights.copy()
    heights.ravel()[repairs.patches.pixels] = repairs.level + shift
    return shift, subject.supposing(heights)


def _both_ways(repairs: Repairs) -> Array:
    """Removed pixels are as measured. Of the voids, the two that would span most are a peak and a pit."""
    found = repairs.patches
    tops = found.each(np.maximum, repairs.level + repairs.above)
    bottoms = found.each(np.minimum, repairs.level - repairs.below)
    highest, lowest = np.argsort(-tops)[:2], np.argsort(bottoms)[:2]
    pairs = [(peak, pit) for peak in highest for pit in lowest if peak != pit]
    peak, pit = max(pairs, key=lambda pair: tops[pair[0]] - bottoms[pair[1]], default=(0, 0))
    rises = tops > -bottoms  # the others go away from the mean plane
    rises[peak], rises[pit] = True, False
    rising = np.where(repairs.void, found.spread(rises), repairs.above > 0)
    return np.where(rising, repairs.above, -repairs.below)


def _weights(
    each: Characteristic, repairs: Repairs, shift: Array, reading: Subject, subject: Subject
) -> Array:
    """How much each pixel of the repairs does to the value, on a scale of its own."""
    if not each.quantity.placed:
        return np.abs(shift)
    maps, heights = subject.maps, places.taken_from(each, reading).heights
    first = maps.after if each.quantity.raw else subject.surface
    at = np.divmod(repairs.patches.pixels, maps.voids.shape[1])
    row, column = np.subtract(at, np.reshape(places.margins(maps, first), (2, 1)))
    found = heights[row.clip(0, heights.shape[0] - 1), column.clip(0, heights.shape[1] - 1)]
    beyond = np.fmax(found - np.fmax.reduce(first.heights, None), np.fmin.reduce(first.heights, None) - found)
    weights = np.where((beyond > 0) & (shift != 0), beyond, 0)
    return weights if weights.any() else np.abs(shift)


def _findings(
    each: Characteristic,
    limit: Limit,
    value: float,
    worst: float | Undefined,
    weights: Array,
    repairs: Repairs,
    maps: Maps,
) -> Iterator[Finding]:
    """One for the repair that does most, and for each other that would do enough in its place."""
    found, scan = repairs.patches, maps.after
    effects = found.each(np.maximum if each.quantity.placed else np.add, weights)
    if isinstance(worst, Undefined):
        outcome, enough = "undefined", 1.0
    else:
        side = limit.breach(worst)
        assert side is not None
        shown, bound = each.unit.show_apart(worst, limit.bound(side))
        beyond = abs(worst - limit.bound(side)) > limit.guard_band
        outcome = f"{shown}, {side if beyond else 'too near'} the limit of {bound},"
        enough = (abs(limit.bound(side) - value) - limit.guard_band) / abs(worst - value)
    ranked = np.argsort(-effects, kind="stable")[:MOST_PLACES]
    ranked, reason = ranked[effects[ranked] >= min(enough, 1) * effects.max()], None
    named = np.isin(np.arange(len(effects)), ranked)
    lengths = found.select(named).lengths(scan.heights.shape[1], scan.dx, scan.dy)
    for index in ranked:
        own = slice(*found.starts[index : index + 2])
        tips = own.start + np.flatnonzero(weights[own] == weights[own].max())
        tip = tips[0] if repairs.void[tips[0]] else tips[len(tips) // 2]
        row, column = divmod(int(found.pixels[tip]), scan.heights.shape[1])
        place = places.place(maps, row, column, lengths[np.count_nonzero(named[:index])])
        cause = Cause.VOID if repairs.void[tip] else Cause.REMOVED
        reason = reason or f"{each.key} could be {outcome} if {_supposing(cause, place)}"
        yield Finding(verdict=Verdict.UNDECIDED, cause=cause, characteristic=each.key, reason=reason, **place)


def _supposing(cause: Cause, place: Mapping[str, float]) -> str:
    where = f"{LENGTH.show(place['size_um'])} across at x {place['x_um']:.1f} µm, y {place['y_um']:.1f} µm"
    if cause is Cause.VOID:
        return f"voids hide defects; the worst is {where}"
    return f"heights that were removed as spikes are real; the worst patch is {where}"
