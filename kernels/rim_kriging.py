"""Ordinary kriging of groups of pixels, each from the known pixels around it (Cressie 1993, section 3.2).

One factorisation serves a whole group. The process's variance is estimated again from each rim, which
makes it a Student-t process. Where a rim is much rougher than the kernel expects, a real feature lies
there, and a term for it is added to the kernel if that makes the rim more likely.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from kernels import rim_systems
from kernels.arrays import Array
from kernels.groups import Groups, Indices
from kernels.lanes import LANES, entry
from kernels.lean import lean
from kernels.rim_systems import MEAN, SIZE, UNEXPLAINED, VARIANCE, Systems, put, put_feature, put_height
from kernels.rims import MOST, Gathered, gather, new_room, steepest
from kernels.threads import in_parallel

BORDER = 3  # rows and columns of NaN that the heights must have on every side
LAGS = 80  # a covariance table that goes this far each way serves any of `pieces`

ROUGH = 2.5  # a rim with this many times the trained variance is tried for a feature
# Lengths of a feature across and along its direction, in pixels: a pit, a bend, a scratch or step.
FEATURES = ((4.0, 4.0), (2.5, 8.0), (2.5, 40.0))
BOWL = 3.0  # the bottom of a pit may lie this many times as deep as its rim
HIDDEN = 0.06  # of a feature's height is unknown for each pixel, up to four, from the rim
_PLAIN = -1  # in place of a feature


class Prediction(NamedTuple):
    """For each pixel of the groups; NaN where no known pixel is within reach."""

    mean: Array
    deviation: Array  # with the nugget; NaN unless asked for


class _Task(NamedTuple):
    tilt: tuple[float, float]
    deviation: bool
    filling: bool
    found: Prediction


def predict(
    known: Array, groups: Groups, table: Array, tilt: tuple[float, float], *, deviation: bool, filling: bool
) -> Prediction:
    """`known` is NaN where it is not to be used; a group's own pixels never are.

    `table` is the covariance by lag, with the nugget at its centre, and `tilt` the rise per row and column.
    Rims are sought up to half the table's longest lag from a group's centre; two rings must fit in that.
    For `filling`, the mean at a feature cannot overshoot, and its deviation allows for what the gap hides.
    Otherwise the variance is at least the trained one, as a rim that is smooth by chance would make a spike.
    """
    found = Prediction(*np.full((2, len(groups.pixels)), np.nan))
    # Groups of like size have like rims. Each takes a time that goes with its size.
    order = np.argsort(-groups.sizes.astype(np.int16), kind="stable")
    ends = np.cumsum(groups.sizes[order])

    def some(*pixels: int) -> None:
        chosen = order[slice(*ends.searchsorted(pixels, "right"))]
        _predict(chosen, known, *groups, table, _Task(tilt, deviation, filling, found))

    in_parallel(some, len(groups.pixels), 500)
    return found


@njit(cache=True, nogil=True, error_model="numpy")
def _predict(
    chosen: Indices, known: Array, pixels: Indices, starts: Indices, table: Array, task: _Task
) -> None:
    gathered, systems, done = new_room(), rim_systems.new_systems(table), 0
    rims, best = gathered.rims, np.empty(LANES, np.bool_)
    trials = np.empty((len(FEATURES) * len(rims), 2), np.intp)
    while done < len(chosen):
        more, count = gather(known, pixels, starts, chosen[done:], len(table) // 4, task.tilt, gathered)
        ranked, done, rough = _by_length(rims[:count]), done + more, 0
        for trial in range(count):
            trials[trial, 0], trials[trial, 1] = ranked[trial], _PLAIN
        _krige(trials[:count], gathered, systems, best, task)
        for index in ranked:
            if rims[index]["deviance"] < np.inf:
                rims[index]["angle"] = steepest(known, gathered.places, rims[index], task.tilt)
                for feature in range(len(FEATURES)):
                    trials[rough, 0], trials[rough, 1], rough = index, feature, rough + 1
        _krige(trials[:rough], gathered, systems, best, task)


@njit(cache=True)
def _by_length(rims: NDArray[np.void]) -> Indices:
    """A counting sort."""
    starts, order = np.zeros(MOST + 2, np.intp), np.empty(len(rims), np.intp)
    for index in range(len(rims)):
        starts[rims[index]["n"] + 1] += 1
    for n in range(MOST):
        starts[n + 1] += starts[n]
    for index in range(len(rims)):
        order[starts[rims[index]["n"]]] = index
        starts[rims[index]["n"]] += 1
    return order


@lean
def _krige(
    trials: Indices, gathered: Gathered, systems: Systems, best: NDArray[np.bool_], task: _Task
) -> None:
    """Each trial is a rim and one of the FEATURES, or _PLAIN. The longest rims come last."""
    rims, places, before = gathered.rims, gathered.places, 0
    for batch in range(0, len(trials), LANES):
        some = trials[batch : batch + LANES]
        n, largest = (rims[some[-1, 0]]["n"] + 1) // 2 * 2, 0
        # Most groups are one pixel with both rings whole, and these share a factorisation.
        if not (_enter(some, n, gathered, systems) and n == before):
            rim_systems.prepare(systems, n)
        rim_systems.condition(systems, n)
        for lane in range(len(some)):
            rim = rims[some[lane, 0]]
            best[lane] = _is_best(rim, some[lane, 1] == _PLAIN, gathered, systems, lane, task.filling)
            largest = max(largest, rim["size"] * best[lane])
        for first in range(0, largest, 2):
            pair = min(2, largest - first)
            for lane in range(LANES):
                rim = rims[some[min(lane, len(some) - 1), 0]]
                for k in range(pair):
                    at = np.uintp(rim["start"] + min(first + k - rim["size"], -1))
                    put(systems, MOST + k, lane, places[0, at], places[1, at], np.bool_(True))
            rim_systems.predict(systems, n, pair, task.deviation)
            for lane in range(len(some)):
                rim = rims[some[lane, 0]]
                for k in range(min(pair, rim["size"] - first) * best[lane]):
                    _report(rim, first + k, places, systems, lane, task)
        before = n


@lean(forceinline=True)
def _enter(trials: Indices, n: int, gathered: Gathered, systems: Systems) -> bool:
    """One in each lane, padded to n places. Returns whether the covariances stay as they were."""
    (rims, places, heights, _), same = gathered, trials[0, 1] == _PLAIN
    for lane in range(LANES):
        trial = min(lane, len(trials) - 1)
        rim, feature = rims[trials[trial, 0]], trials[trial, 1]
        start, count = rim["start"], rim["n"]
        for i in range(n):
            at = np.uintp(start + min(i, count - 1))
            same &= put(systems, i, lane, places[0, at], places[1, at], i < count)
            put_height(systems, i, lane, heights[at] if i < count else 0.0)
        if feature == _PLAIN:
            systems.figures[0, SIZE, lane] = 0
        else:
            width, length = FEATURES[feature]
            put_feature(systems, lane, 2 * rim["spread"] / count, rim["angle"], width, length)
    return same


@lean(forceinline=True)
def _is_best(
    rim: np.void, plain: bool, gathered: Gathered, systems: Systems, lane: int, filling: bool
) -> bool:
    """Whether this trial makes the rim more likely than all earlier ones. Only rough rims get a deviance."""
    if plain and entry(systems.figures, 0, VARIANCE, lane) <= ROUGH:
        return True
    if plain and filling:
        rim["low"], rim["high"] = _bounds(
            gathered.places, gathered.heights, rim["start"], rim["size"], rim["n"]
        )
    deviance = rim_systems.deviance(systems, rim["n"], lane)
    if not (plain or deviance < rim["deviance"]):
        return False
    rim["deviance"] = deviance
    return True


@lean(forceinline=True)
def _report(rim: np.void, pixel: int, places: Indices, systems: Systems, lane: int, task: _Task) -> None:
    """Write down what the lane predicts for one pixel of its group."""
    at, target = np.uintp(rim["start"] - rim["size"] + pixel), np.uintp(rim["first"] + pixel)
    down, across, figures = places[0, at], places[1, at], systems.figures
    height = min(max(entry(figures, 0, MEAN + (pixel & 1), lane), rim["low"]), rim["high"])
    task.found.mean[target] = height + rim["level"] + task.tilt[0] * down + task.tilt[1] * across
    if not task.deviation:
        return
    size, variance = entry(figures, 0, SIZE, lane), entry(figures, 0, VARIANCE, lane)
    rounding = 1e-13 * (systems.table[len(systems.table) // 2] + size)
    share = max(entry(figures, 0, UNEXPLAINED + (pixel & 1), lane), rounding)
    hidden = _hidden(places, rim["start"], rim["n"], down, across) if task.filling and size else 0.0
    scale = variance if task.filling else max(variance, 1.0)
    task.found.deviation[target] = math.sqrt(scale * share + size * hidden**2)


@lean
def _bounds(places: Indices, heights: Array, start: int, size: int, n: int) -> tuple[float, float]:
    """The range of the rim's heights, whose mean is zero; wider for a pit's bottom or a peak's top."""
    low = high = 0.0
    sunken = raised = True
    for i in range(start, start + n):
        low, high = min(low, heights[i]), max(high, heights[i])
        # Only a pixel that would end one of the two needs the search for a neighbour.
        if (sunken and heights[i] >= 0) or (raised and heights[i] <= 0):
            for j in range(start - size, start):
                if abs(places[0, i] - places[0, j]) + abs(places[1, i] - places[1, j]) == 1:
                    sunken, raised = sunken and heights[i] < 0, raised and heights[i] > 0
    return low * (BOWL if sunken else 1), high * (BOWL if raised else 1)


@lean
def _hidden(places: Indices, start: int, n: int, down: int, across: int) -> float:
    """A smooth fill takes a step inside a void for a ramp. This share of the feature allows for it."""
    nearest = 16
    for i in range(start, start + n):
        nearest = min(nearest, (places[0, i] - down) ** 2 + (places[1, i] - across) ** 2)
    return HIDDEN * math.sqrt(nearest)
