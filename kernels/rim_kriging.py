"""Ordinary kriging of groups of pixels, each from the known pixels around it (Cressie 1993, section 3.2).

One factorisation serves a whole group. The process's variance is estimated again from each rim, which
makes it a Student-t process. Where a rim is much rougher than the kernel expects, a real feature lies
there, and a term for it is added to the kernel if that makes the rim more likely.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from kernels.arrays import REORDER, Array, variable
from kernels.cholesky import back_substitute, eliminate, log_determinant
from kernels.groups import Groups, Indices
from kernels.lanes import LANES, entry, load, new_panels, store, take
from kernels.pieces import LONGEST
from kernels.rims import MOST, RING, gather, steepest
from kernels.threads import in_parallel

BORDER = 3  # rows and columns of NaN that the heights must have on every side
LAGS = 80  # a covariance table that goes this far each way serves any of `pieces`

PRIOR = 6.0  # the trained variance weighs as much as this many pixels of a rim
ROUGH = 2.5  # a rim with this many times the trained variance is tried for a feature
# Lengths of a feature across and along its direction, in pixels: a pit, a bend, a scratch or step.
FEATURES = ((4.0, 4.0), (2.5, 8.0), (2.5, 40.0))
BOWL = 3.0  # the bottom of a pit may lie this many times as deep as its rim
HIDDEN = 0.06  # of a feature's height is unknown for each pixel, up to four, from the rim
JAGGED = 1e-5  # a feature's own nugget, as a share of its variance

# The panels after those of the factor: for the rim's values and ones, for the covariances with the pixels
# that are predicted, and for scratch work.
_DATA, _CROSS, _ROOM = range(MOST // LANES, MOST // LANES + 3)
_FIRST = np.eye(2, LANES)[None]  # a one in the first lane, and in the second

# A Cauchy kernel v / (1 + a x² + b x y + c y²), as (v, a, b, c).
Feature = tuple[float, float, float, float]


class Prediction(NamedTuple):
    """For each pixel of the groups; NaN where no known pixel is within reach."""

    mean: Array
    deviation: Array  # with the nugget; NaN unless asked for


def predict(
    known: Array, groups: Groups, table: Array, tilt: tuple[float, float], *, deviation: bool, filling: bool
) -> Prediction:
    """`known` is NaN where it is not to be used; a group's own pixels never are.

    `table` is the covariance by lag, with the nugget at its centre, and `tilt` the rise per row and column.
    Rims are sought up to half the table's longest lag from a group's centre; two rings must fit in that.
    For `filling`, the mean at a feature cannot overshoot, and its deviation allows for what the gap hides.
    Otherwise the variance is at least the trained one, as a rim that is smooth by chance would make a spike.
    """
    found = Prediction(np.empty(len(groups.pixels)), np.empty(len(groups.pixels)))
    in_parallel(
        _predict, len(groups.starts) - 1, 100, known, *groups, table, *tilt, deviation, filling, *found
    )
    return found


@njit(cache=True, nogil=True, error_model="numpy")
def _predict(
    first_group: int,
    end_group: int,
    known: Array,
    pixels: Indices,
    starts: Indices,
    square: Array,
    per_row: float,
    per_column: float,
    wanted: bool,
    filling: bool,
    mean: Array,
    deviation: Array,
) -> None:
    side, table = len(square), square.reshape(-1)
    lines = np.empty(LONGEST + 8, np.int64)
    # Of the rim, then of the group: the row, the column, and the step in the flat table.
    places = np.zeros((3, MOST + LONGEST**2 + LANES), np.intp)
    values, weights = np.zeros(MOST), np.zeros(MOST)
    own = new_panels(variable(_ROOM + 1), variable(MOST))
    spare, shared = new_panels(len(own), variable(MOST)), new_panels(len(own), len(RING))
    plain = (0.0, 0.0, 0.0, 0.0)
    # Most groups are one pixel with both rings whole, and these share a factorisation.
    n = variable(len(RING))
    for i in range(n):
        places[0, i], places[1, i] = RING[i]
        places[2, i] = places[0, i] * side + places[1, i]
    _condition(table, plain, places, values, n, variable(1), shared)
    for group in range(first_group, end_group):
        first, size = starts[group], starts[group + 1] - starts[group]
        n, row, column = gather(known, pixels, first, size, side // 4, lines, places)
        if n == 0:
            for target in range(first, first + size):
                mean[target] = deviation[target] = np.nan
            continue
        level = spread = 0.0
        for i in range(n):
            down, across = places[0, i], places[1, i]
            values[i] = known[row + down, column + across] - per_row * down - per_column * across
            level += values[i]
            places[2, i] = down * side + across
        for i in range(MOST, MOST + size):
            places[2, i] = places[0, i] * side + places[1, i]
        level /= n
        for i in range(n):
            values[i] -= level
            spread += values[i] ** 2

        usual = size == 1 and n == len(RING) and (places[0, n - 1], places[1, n - 1]) == RING[-1]
        feature, panels = plain, shared if usual else own
        whitened = size <= LANES  # for few pixels, that is less work than to solve for the weights
        if usual:
            _load(values, n, panels)
            eliminate(panels, n, np.bool_(True), variable(_DATA), variable(_CROSS))
        else:
            _condition(table, feature, places, values, n, size, panels)
        offset, precision, variance = _estimates(n, panels)
        low, high, at_feature = -np.inf, np.inf, variance > ROUGH
        if at_feature and filling:
            low, high = _bounds(places, values, n, size)
        if at_feature:
            angle = steepest(known, row, column, places, n, per_row, per_column)
            feature, panels = _likeliest_feature(
                table, 2 * spread / n, angle, places, values, n, size, (panels, spare, own)
            )
            offset, precision, variance = _estimates(n, panels)

        for i in range(n):
            weights[i] = entry(panels, _DATA, i, 0) - offset * entry(panels, _DATA, i, 1)
        if not whitened:
            back_substitute(panels, n, weights)
        prior = table[len(table) // 2] + (1 + JAGGED) * feature[0]
        for batch in range(0, size, LANES):
            if not whitened:
                _covariances(table, feature, places, n, MOST + batch, panels, variable(_CROSS))
            heights = load(panels, _CROSS, 0) * weights[0]
            for i in range(1, n):
                heights = heights + load(panels, _CROSS, i) * weights[i]
            store(panels, _ROOM, 0, heights + offset)
            if wanted and not whitened:
                eliminate(panels, n, np.bool_(True), variable(_CROSS), variable(_ROOM))
            for lane in range(min(LANES, size - batch)):
                target, height = batch + lane, min(max(panels[_ROOM, 0, lane], low), high)
                down, across = places[0, MOST + target], places[1, MOST + target]
                mean[first + target] = height + level + per_row * down + per_column * across
                deviation[first + target] = np.nan
                if wanted:
                    share = _unexplained(panels, n, lane, prior, precision)
                    hidden = _hidden(places, n, down, across) ** 2 if filling and at_feature else 0.0
                    scale = variance if filling else max(variance, 1.0)
                    deviation[first + target] = math.sqrt(scale * share + feature[0] * hidden)


@njit(cache=True, error_model="numpy")
def _covariances(
    table: Array, feature: Feature, places: Indices, n: int, first: int, panels: Array, panel: int
) -> None:
    """Between the first n places, and those from `first` on that fill the lanes of one panel."""
    at = places[2, first:]
    steps = at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7]
    for i in range(n):
        store(panels, panel, i, take(table, len(table) // 2 - places[2, i], steps))
    if feature[0]:
        for lane in range(LANES):
            panels[_ROOM, 0, lane], panels[_ROOM, 1, lane] = places[0, first + lane], places[1, first + lane]
        rows, columns = load(panels, _ROOM, 0), load(panels, _ROOM, 1)
        for i in range(n):
            y, x = rows - float(places[0, i]), columns - float(places[1, i])
            added = feature[0] / (1.0 + x * (feature[1] * x + feature[2] * y) + feature[3] * y * y)
            store(panels, panel, i, load(panels, panel, i) + added)


@njit(cache=True)
def _condition(
    table: Array, feature: Feature, places: Indices, values: Array, n: int, size: int, panels: Array
) -> None:
    """Factorise the rim's covariances. Whiten its values, and its covariances with a group of few pixels."""
    for panel in range(-(-n // LANES)):
        first, end = panel * LANES, min((panel + 1) * LANES, n)
        _covariances(table, feature, places, end, first, panels, panel)
        for i in range(first, end if feature[0] else first):
            panels[panel, i, i - first] += JAGGED * feature[0]
    _load(values, n, panels)
    if size <= LANES:
        _covariances(table, feature, places, n, variable(MOST), panels, variable(_CROSS))
    eliminate(panels, n, np.bool_(False), variable(_DATA), _CROSS + (size <= LANES))


@njit(forceinline=True)
def _load(values: Array, n: int, panels: Array) -> None:
    for i in range(n):
        store(panels, _DATA, i, load(_FIRST, 0, 0) * values[i] + load(_FIRST, 0, 1))


@njit(cache=True, error_model="numpy", fastmath=REORDER)
def _estimates(n: int, panels: Array) -> tuple[float, float, float]:
    """The rim's mean, that mean's precision, and its variance as a multiple of the kernel's."""
    precision = product = misfit = 0.0
    for i in range(n):
        precision += entry(panels, _DATA, i, 1) ** 2
        product += entry(panels, _DATA, i, 1) * entry(panels, _DATA, i, 0)
    offset = product / precision
    for i in range(n):
        misfit += (entry(panels, _DATA, i, 0) - offset * entry(panels, _DATA, i, 1)) ** 2
    return offset, precision, (PRIOR + misfit) / (PRIOR + n - 1)


@njit(cache=True)
def _likeliest_feature(
    table: Array,
    variance: float,
    angle: float,
    places: Indices,
    values: Array,
    n: int,
    size: int,
    rooms: tuple[Array, Array, Array],
) -> tuple[Feature, Array]:
    """Of this variance and steepest at `angle`, or none; and the panels that are conditioned on it.

    The first of the `rooms` is conditioned on none. The last may be the same one.
    """
    panels, room, other = rooms
    cos, sin, best, least = math.cos(angle), math.sin(angle), (0.0, 0.0, 0.0, 0.0), _deviance(panels, n)
    for width, length in FEATURES:
        a, b = 1 / width**2, 1 / length**2
        feature = (variance, a * cos**2 + b * sin**2, 2 * (a - b) * cos * sin, a * sin**2 + b * cos**2)
        _condition(table, feature, places, values, n, size, room)
        deviance = _deviance(room, n)
        if deviance < least:
            best, least, panels = feature, deviance, room
            room, other = other, panels
    return best, panels


@njit(cache=True)
def _deviance(panels: Array, n: int) -> float:
    """Minus twice the rim's restricted log likelihood, up to a constant."""
    _, precision, variance = _estimates(n, panels)
    return math.log(precision) + (PRIOR + n - 1) * math.log(variance) + log_determinant(panels, n)


@njit(cache=True, error_model="numpy")
def _unexplained(panels: Array, n: int, lane: int, prior: float, precision: float) -> float:
    """The kriging variance of one pixel, from its whitened covariances."""
    explained, of_the_mean = 0.0, 1.0
    for i in range(n):
        explained += entry(panels, _CROSS, i, lane) ** 2
        of_the_mean -= entry(panels, _CROSS, i, lane) * entry(panels, _DATA, i, 1)
    return max(prior - explained + of_the_mean**2 / precision, 1e-13 * prior)


@njit(cache=True)
def _bounds(places: Indices, values: Array, n: int, size: int) -> tuple[float, float]:
    """The range of the rim's `values`, whose mean is zero; wider for a pit's bottom or a peak's top."""
    low = high = 0.0
    sunken = raised = True
    for i in range(n):
        low, high = min(low, values[i]), max(high, values[i])
        # Only a pixel that would end one of the two needs the search for a neighbour.
        for j in range(
            MOST, MOST + size if (sunken and values[i] >= 0) or (raised and values[i] <= 0) else 0
        ):
            if abs(places[0, i] - places[0, j]) + abs(places[1, i] - places[1, j]) == 1:
                sunken, raised = sunken and values[i] < 0, raised and values[i] > 0
    return low * (BOWL if sunken else 1), high * (BOWL if raised else 1)


@njit(cache=True)
def _hidden(places: Indices, n: int, down: int, across: int) -> float:
    """A smooth fill takes a step inside a void for a ramp. This share of the feature allows for it."""
    nearest = 16
    for i in range(n):
        nearest = min(nearest, (places[0, i] - down) ** 2 + (places[1, i] - across) ** 2)
    return HIDDEN * math.sqrt(nearest)
