"""Gaussian regression: round each pixel, the weighted least-squares polynomial's value at that pixel.

Degree 0 is the Gaussian filter divided by the weight that fell on data. Degree 1 is the same wherever the
kernel lies wholly on data, and elsewhere keeps a slope straight. Degree 2 is the filter of ISO 16610-71.
"""

from functools import cache, lru_cache
from math import log, pi, sqrt

import numpy as np
from numba import njit
from numpy.typing import NDArray

from kernels.arrays import REORDER, Array, readable, variable
from kernels.lanes import LANES, new_panels, read, unless_nan, write
from kernels.lean import lean
from kernels.local_fits import Axis, fit_at_nodes, solve
from kernels.threads import by_rows

# Standard deviation over cut-off, such that a sine at the cut-off keeps half its amplitude.
_SIGMA = sqrt(log(2) / 2) / pi
_SIGMA_QUADRATIC = sqrt(1.6783469900166605 / 2) / pi  # the number solves (1 + u) exp(-u) = 1/2
_REACH = 1 / _SIGMA  # standard deviations: one cut-off of the plain filter, where its weight is 7e-7

# A wide filter's result is smooth, so it is fitted exactly at nodes and interpolated between them.
_NODES_PER_SIGMA = 3
_STENCIL = 8  # nodes; with the spacing above, the error stays under 2e-5 of any sine's amplitude
_NARROW = 6  # pixels; with a smaller standard deviation there is nothing to skip
_BLOCK = 64  # pixels that are searched at once, on vectors
_ZERO = np.zeros(LANES)


def smooth(heights: Array, cutoffs: tuple[float, float], degree: int, weights: Array | None = None) -> Array:
    """The low-pass, with cut-offs in rows and in columns (0 for none). NaN is left out, and stays NaN."""
    sigmas = [cutoff * (_SIGMA_QUADRATIC if degree == 2 else _SIGMA) for cutoff in cutoffs]
    out = np.empty(heights.shape)  # by NumPy, which asks for huge pages, and not by Numba, which does not
    if degree < 2 and weights is None and max(sigmas) < _NARROW and heights.shape[1] >= LANES:
        taps_y, taps_x = (_taps(sigma, 1) for sigma in sigmas)
        by_rows(_smooth_narrow, out.shape, readable(heights), taps_y, taps_x, 1 + 2 * degree, out)
        return out
    down, across = (_axis(count, sigma, degree) for count, sigma in zip(heights.shape, sigmas, strict=True))
    nodes = fit_at_nodes(heights, weights, down, across)
    wide = nodes if across.step == 1 else np.empty((len(nodes), max(heights.shape[1], LANES)))
    if across.step > 1:
        by_rows(_interpolate_along, wide.shape, nodes, _stencils(across.step), wide)
    by_rows(_interpolate_down, out.shape, readable(wide), readable(heights), _stencils(down.step), out)
    return out


@lru_cache(maxsize=32)
def _taps(sigma: float, degree: int) -> Array:
    """The Gaussian times each power of the distance up to twice the degree, as [power, tap]."""
    radius = int(_REACH * sigma + 1e-9)
    distance = np.arange(-radius, radius + 1) / (sigma or 1)
    weight = np.exp(-(distance**2) / 2)
    return readable(weight / weight.sum() * distance ** np.arange(2 * degree + 1)[:, None])


def _axis(pixels: int, sigma: float, degree: int) -> Axis:
    step, taps = max(1, int(sigma / _NODES_PER_SIGMA)), _taps(sigma, degree)
    stencil = _stencils(step).shape[1]
    start = -((stencil - 1) // 2) * step - taps.shape[1] // 2
    return Axis((pixels - 1) // step + stencil, start, step, taps)


@cache
def _stencils(step: int) -> Array:
    """Lagrange's weights as [pixel between two nodes, node of the stencil]."""
    nodes = np.arange(_STENCIL if step > 1 else 1)
    place = np.arange(step)[:, None] / step + (len(nodes) - 1) // 2
    others = [np.delete(nodes, node) for node in nodes]
    weights = [((place - rest) / (node - rest)).prod(axis=1) for node, rest in enumerate(others)]
    return readable(np.transpose(weights))


@lean
def _combine(values: Array, start: int, stride: int, taps: Array, out: Array) -> None:
    """out[j] is the sum of taps[t] * values[start + j + t * stride]. `out` must be at least LANES long."""
    last = len(out) - LANES
    for block in range(0, len(out), 4 * LANES):  # past the end, the last lanes are computed again
        i, j = min(block, last), min(block + LANES, last)
        k, m = min(block + 2 * LANES, last), min(block + 3 * LANES, last)
        a, b = read(values, start + i) * taps[0], read(values, start + j) * taps[0]
        c, d = read(values, start + k) * taps[0], read(values, start + m) * taps[0]
        for t in range(1, len(taps)):
            at, tap = start + t * stride, taps[t]
            a, b = a + read(values, at + i) * tap, b + read(values, at + j) * tap
            c, d = c + read(values, at + k) * tap, d + read(values, at + m) * tap
        write(out, i, a)
        write(out, j, b)
        write(out, k, c)
        write(out, m, d)


@lean(nogil=True)
def _interpolate_along(first: int, end: int, nodes: Array, stencils: Array, wide: Array) -> None:
    columns, (step, count) = wide.shape[1], stencils.shape
    for i in range(first, end):
        for node in range((columns - 1) // step + 1):
            for j in range(min(step, columns - node * step)):
                total = 0.0
                for t in range(count):
                    total += stencils[j, t] * nodes[i, node + t]
                wide[i, node * step + j] = total


@njit(cache=True, nogil=True)
def _interpolate_down(first: int, end: int, wide: Array, heights: Array, stencils: Array, out: Array) -> None:
    values, width = wide.reshape(-1), wide.shape[1]
    smoothed = np.empty(width)
    for i in range(first, end):
        row, line = heights[i], out[i]
        _combine(values, i // len(stencils) * width, width, stencils[i % len(stencils)], smoothed)
        for j in range(len(line)):
            value = smoothed[j]
            line[j] = value if row[j] == row[j] else np.nan


@njit(cache=True, nogil=True)
def _smooth_narrow(
    first: int, end: int, heights: Array, down: Array, across: Array, terms: int, out: Array
) -> None:
    """A plain convolution gives NaN wherever it reached a void or the border; only there is a fit needed."""
    rows, columns = heights.shape
    above, beside = down.shape[1] // 2, across.shape[1] // 2
    values = heights.reshape(-1)
    padded, wanted = np.full(columns + 2 * beside, np.nan), np.empty(columns + 1, np.int64)
    sums, panels = np.zeros((5, columns + 2 * beside)), new_panels(variable(12), -(-columns // LANES))
    system = panels.reshape(4, 3, -1)
    system.fill(0)
    for i in range(first, end):
        row, line = heights[i], out[i]
        if above <= i < rows - above:
            _combine(values, (i - above) * columns, columns, down[0], padded[beside : beside + columns])
            _combine(padded, variable(0), variable(1), across[0], line)
        else:
            line.fill(np.nan)
        count = 0
        for block in range(0, columns, _BLOCK):
            fitted, measured, missing = line[block : block + _BLOCK], row[block : block + _BLOCK], 0
            for j in range(len(fitted)):
                missing += (fitted[j] != fitted[j]) & (measured[j] == measured[j])
            for j in range(len(fitted) if missing else 0):
                wanted[count] = block + j
                count += (fitted[j] != fitted[j]) & (measured[j] == measured[j])
        _fit_pixels(heights, i, wanted[:count], down, across, sums, system)
        solve(panels, terms, -(-count // LANES))
        for k in range(count):
            line[wanted[k]] = system[0, 0, k]


@lean(fastmath=REORDER)
def _fit_pixels(
    heights: Array, i: int, wanted: NDArray[np.int64], down: Array, across: Array, sums: Array, system: Array
) -> None:
    """The normal equations of a plane round the `wanted` pixels of row i.

    `sums` is room for the sums down each column, and stays zero on either side of the field.
    """
    rows, columns = heights.shape
    above, beside = down.shape[1] // 2, across.shape[1] // 2
    values, flat, width, done = heights.reshape(-1), sums.reshape(-1), sums.shape[1], 0
    for column in wanted:
        for start in range(max(column - beside, done), min(column + beside + 1, columns), LANES):
            left, done = min(start, columns - LANES), start + LANES
            a = b = c = d = e = read(_ZERO, 0)
            for t in range(max(above - i, 0), min(rows - i + above, 2 * above + 1)):
                lanes = read(values, (i - above + t) * columns + left)
                weight, weighted = unless_nan(lanes, 1.0), unless_nan(lanes, lanes)
                a, b, c = a + weight * down[0, t], b + weight * down[1, t], c + weight * down[2, t]
                d, e = d + weighted * down[0, t], e + weighted * down[1, t]
            for power, total in enumerate((a, b, c, d, e)):
                write(flat, power * width + beside + left, total)
    for k in range(len(wanted)):
        w = wx = wy = wxx = wxy = wyy = z = zx = zy = 0.0
        for t in range(2 * beside + 1):
            g, gx, gxx, j = across[0, t], across[1, t], across[2, t], np.uint64(wanted[k] + t)
            w, wx, wxx = w + g * sums[0, j], wx + gx * sums[0, j], wxx + gxx * sums[0, j]
            wy, wxy, wyy = wy + g * sums[1, j], wxy + gx * sums[1, j], wyy + g * sums[2, j]
            z, zx, zy = z + g * sums[3, j], zx + gx * sums[3, j], zy + g * sums[4, j]
        system[0, 0, k], system[1, 0, k], system[1, 1, k] = w, wx, wxx
        system[2, 0, k], system[2, 1, k], system[2, 2, k] = wy, wxy, wyy
        system[0, 1, k] = z  # the right-hand side of a single term
        system[3, 0, k], system[3, 1, k], system[3, 2, k] = z, zx, zy
