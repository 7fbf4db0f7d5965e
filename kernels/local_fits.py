"""Weighted least-squares polynomials round the nodes of a grid, and their values at those nodes.

The sums of the normal equations are convolutions, first down the columns and then along the rows. Each lane
holds one row of nodes.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from kernels.arrays import REORDER, Array, readable, variable
from kernels.groups import Flags
from kernels.lanes import LANES, entry, inverse, load, new_panels, store
from kernels.lean import lean
from kernels.moments import row_totals
from kernels.threads import in_parallel

# A term is dropped where the data cannot tell it from the earlier ones, as on a single line of pixels.
_SINGULAR = 1e-11
_POWERS_Y = (0, 0, 1, 0, 1, 2)
_POWERS_X = (0, 1, 0, 2, 1, 0)
_ROWS = 24  # of pixels that are read side by side; the processor cannot fetch ahead in more
_CHUNK = 12  # columns of nodes whose equations are solved together, within the fastest cache
_ZERO = np.zeros((1, 1, LANES))


class Axis(NamedTuple):
    nodes: int
    start: int  # the first pixel that the first node reaches; before the field
    step: int  # pixels from node to node
    taps: Array  # [power of the distance, pixel], up to twice the polynomial's degree


def fit_at_nodes(heights: Array, weights: Array | None, down: Axis, across: Axis) -> Array:
    """NaN is left out. The result may have more rows and columns than were asked for."""
    uneven = row_totals(heights)[0] < heights.shape[1] if weights is None else np.ones(len(heights), bool)
    if uneven.any():
        both, given = np.empty((2, heights.size)), readable(() if weights is None else weights).ravel()
        in_parallel(_weigh, heights.size, 100_000, readable(heights).ravel(), given, *both)
        heights, weights = both[0].reshape(heights.shape), both[1]
    powers, width = down.taps.shape
    band = new_panels(powers, width + (LANES - 1) * down.step)
    band.fill(0)
    for lane in range(LANES):
        band[:, lane * down.step : lane * down.step + width, lane] = down.taps
    batches = -(-down.nodes // LANES)
    nodes = np.empty((batches * LANES, -(-across.nodes // _CHUNK) * _CHUNK))
    maps = readable(heights).ravel(), readable(() if weights is None else weights).ravel(), uneven
    fewest = max(1, 50_000 // (LANES * down.step * heights.shape[1]))
    in_x = _even_sums(across, nodes.shape[1], heights.shape[1])
    in_parallel(_fit, batches, fewest, *maps, band, down, across, in_x, nodes)
    return nodes


@njit(cache=True, fastmath=REORDER)
def _even_sums(axis: Axis, nodes: int, pixels: int) -> Array:
    """Of the taps that fall on the field, as [power, node]."""
    sums = np.empty((len(axis.taps), nodes))
    for power in range(len(axis.taps)):
        for node in range(nodes):
            left = axis.start + node * axis.step
            sums[power, node] = axis.taps[power, max(-left, 0) : max(pixels - left, 0)].sum()
    return sums


@lean(nogil=True)
def _weigh(first: int, end: int, heights: Array, given: Array, weighted: Array, weights: Array) -> None:
    """Both are zero where a height is NaN."""
    for i in range(np.uintp(first), np.uintp(end)):
        height, weight = heights[i], given[i] if len(given) else 1.0
        weighted[i], weights[i] = (weight * height, weight) if height == height else (0.0, 0.0)


@njit(cache=True, nogil=True)
def _fit(
    first: int,
    end: int,
    weighted: Array,
    weights: Array,
    uneven: Flags,
    band: Array,
    down: Axis,
    across: Axis,
    in_x: Array,
    nodes: Array,
) -> None:
    """`uneven` flags the rows whose weights are not all one. Elsewhere their sums are simple products."""
    rows, columns, (powers, width) = len(uneven), len(weighted) // len(uneven), across.taps.shape
    degree, taps, zero, one = powers // 2, across.taps.reshape(-1), variable(0), variable(1)
    terms = (degree + 1) * (degree + 2) // 2
    # For each power of y, the sums of the weights; and after them, those of the weighted heights.
    lines = new_panels(2 * powers, max(nodes.shape[1] * across.step + width, columns - across.start))
    sums = new_panels(2 * powers * powers, variable(_CHUNK))
    system = new_panels((terms + 1) * terms, variable(_CHUNK))
    in_y = np.zeros((1, powers, LANES))
    for batch in range(first, end):
        top = down.start + batch * LANES * down.step
        low, high, even = max(top, 0), min(top + band.shape[1], rows), True
        in_y.fill(0)
        for row in range(low, high):
            even &= not uneven[row]
            for p in range(powers):
                store(in_y, 0, p, load(in_y, 0, p) + load(band, p, row - top))
        # Where the weights are symmetric, a plane's slope does not move its centre.
        level = even and degree < 2 and high - low == band.shape[1]
        for line in range(powers if even else 0, powers + degree + 1):
            lines[line].fill(0)
            source = weights if line < powers else weighted
            for row in range(low, low if level and line > powers else high, _ROWS):
                _add_products(
                    (band, line % powers, row - top, zero),
                    (source, row * columns, one, columns),
                    min(_ROWS, high - row),
                    (lines, line, -across.start, columns),
                )
        for node in range(0, nodes.shape[1], _CHUNK):
            left = node * across.step
            plain = level and 0 <= across.start + left <= columns - width - (_CHUNK - 1) * across.step
            for line in range(powers if plain else 0, powers + 1 if plain else powers + degree + 1):
                for q in range(
                    1 if plain else powers - line if line < powers else degree + 1 + powers - line
                ):
                    if even and line < powers:
                        for k in range(_CHUNK):
                            store(sums, line * powers + q, k, load(in_y, 0, line) * in_x[q, node + k])
                    else:
                        for k in range(_CHUNK):
                            store(sums, line * powers + q, k, load(_ZERO, 0, 0))
                        _add_products(
                            (lines, line, left, across.step),
                            (taps, q * width, zero, one),
                            width,
                            (sums, line * powers + q, zero, variable(_CHUNK)),
                        )
            for p in range(0 if plain else terms + 1):
                for q in range(min(p + 1, terms)):
                    y, x = (_POWERS_Y[p], _POWERS_X[p]) if p < terms else (powers, 0)
                    source_panel = (y + _POWERS_Y[q]) * powers + x + _POWERS_X[q]
                    for k in range(_CHUNK):
                        store(system, p * terms + q, k, load(sums, source_panel, k))
            if not plain:
                solve(system, terms, variable(_CHUNK))
            for lane in range(LANES):
                for k in range(_CHUNK):
                    value = entry(sums, powers * powers, k, lane) if plain else entry(system, 0, k, lane)
                    nodes[batch * LANES + lane, node + k] = value


@njit(forceinline=True)
def _add_products(
    vectors: tuple[Array, int, int, int],
    numbers: tuple[Array, int, int, int],
    length: int,
    totals: tuple[Array, int, int, int],
) -> None:
    """Adds to each of several totals the sum of `length` products of a vector and a number.

    The vectors are rows of a panel, from a first one on, and begin so many rows apart for each total.
    The numbers begin at a first place, so far apart for each total, and lie a stride from each other.
    The totals are rows of a panel, from a first one on, and so many. Six at once keep the processor busy.
    """
    (lanes, panel, row, rows_apart), (values, place, apart, stride) = vectors, numbers
    out, line, start, count = totals
    for i in range(0, count, 6):
        # Past the end, the last one is computed again.
        j, k, m = min(i + 1, count - 1), min(i + 2, count - 1), min(i + 3, count - 1)
        n, o = min(i + 4, count - 1), min(i + 5, count - 1)
        a, b, c = load(out, line, start + i), load(out, line, start + j), load(out, line, start + k)
        d, e, f = load(out, line, start + m), load(out, line, start + n), load(out, line, start + o)
        for t in range(length):
            at = place + t * stride
            a = a + load(lanes, panel, row + t + i * rows_apart) * values[np.uintp(at + i * apart)]
            b = b + load(lanes, panel, row + t + j * rows_apart) * values[np.uintp(at + j * apart)]
            c = c + load(lanes, panel, row + t + k * rows_apart) * values[np.uintp(at + k * apart)]
            d = d + load(lanes, panel, row + t + m * rows_apart) * values[np.uintp(at + m * apart)]
            e = e + load(lanes, panel, row + t + n * rows_apart) * values[np.uintp(at + n * apart)]
            f = f + load(lanes, panel, row + t + o * rows_apart) * values[np.uintp(at + o * apart)]
        for total, at in ((a, i), (b, j), (c, k), (d, m), (e, n), (f, o)):
            store(out, line, start + at, total)


@lean
def solve(system: Array, terms: int, rows: int) -> None:
    """The constant terms of the fits in all lanes of the first rows. They are left in the first panel.

    Panel `p * terms + q` holds the lower triangle of their normal equations, with the right-hand side as
    `p = terms`.
    """
    side = terms * terms
    for p in range(terms):
        for k in range(rows):
            pivot = load(system, p * terms + p, k)
            # The inverse of the first pivot is stored by now; before that, the test is for any weight at all.
            usable = pivot * load(system, 0, k) - _SINGULAR if p else pivot
            store(system, p * terms + p, k, inverse(pivot, usable))
        for q in range(p + 1, terms + 1):
            for r in range(p + 1, min(q + 1, terms)):
                for k in range(rows):
                    factor = load(system, q * terms + p, k) * load(system, p * terms + p, k)
                    rest = load(system, q * terms + r, k) - factor * load(system, r * terms + p, k)
                    store(system, q * terms + r, k, rest)
    for p in range(terms - 1, -1, -1):
        for k in range(rows):
            rest = load(system, side + p, k)
            for q in range(p + 1, terms):
                rest = rest - load(system, q * terms + p, k) * load(system, side + q, k)
            store(system, side + p if p else 0, k, rest * load(system, p * terms + p, k))
