"""True spheres and cylinders, fitted to a height map along z.

Each is given by its height, slopes and curvature at the middle of the data. Unlike a centre and a radius,
these stay finite as the surface turns flat.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from kernels.arrays import Array
from kernels.biweight import biweights, reweighted
from kernels.polynomial import fit_polynomial

_SAMPLE = 5000  # points that find the shape, before all of them refine it
_BLOCK = 1 << 15  # points at a time, which stay in the cache
_REFINEMENTS = 8
_STEP = 1e-7  # for derivatives, in units of the field


@dataclass(frozen=True, eq=False)
class _Points:
    x: Array
    y: Array
    z: Array


def fit_quadric(heights: Array, dx: float, dy: float, *, cylinder: bool, robust: bool) -> Array:
    """The fit at every pixel. NaN is left out; at least one height must be a number."""
    measured = np.flatnonzero(~np.isnan(heights))
    if len(measured) < 5:  # too few for a cylinder, let alone for texture
        return fit_polynomial(heights, 1)
    chosen = np.random.default_rng(0).choice(measured, min(_SAMPLE, len(measured)), replace=False)
    rows, columns = np.unravel_index(chosen, heights.shape)
    level, size = heights[rows, columns].mean(), max(np.ptp(columns) * dx, np.ptp(rows) * dy, dx)
    x = (np.arange(heights.shape[1]) - columns.mean()) * dx / size
    y = (np.arange(heights.shape[0]) - rows.mean()) * dy / size
    field = _Points(x, y[:, None], (heights - level) / size)
    sample = _Points(x[columns], y[rows], field.z[rows, columns])
    shape = _first_fit(sample, cylinder)

    def fit_sample(weights: Array | None) -> Array:
        nonlocal shape
        if weights is not None:
            shape = _settled(shape, sample, np.sqrt(weights))
        return _heights(shape, sample.x, sample.y)

    if robust:
        reweighted(sample.z, fit_sample)
    return level + size * _refined(shape, field, robust)


def _heights(shape: Array, x: Array, y: Array) -> Array:
    """`shape` is height, slope along x and y, curvature and, for a cylinder, the heading of its axis."""
    level, slope_x, slope_y, curvature = shape[:4]
    if len(shape) == 4:
        return level + _arc(slope_x * x + slope_y * y + curvature / 2 * (x * x + y * y), curvature)
    cos, sin = np.cos(shape[4]), np.sin(shape[4])
    rise, lean, across = slope_x * cos + slope_y * sin, slope_y * cos - slope_x * sin, y * cos - x * sin
    section = _arc(across * (lean + curvature / 2 * across), curvature)
    # An upright cut through a rising cylinder is a circle stretched along z.
    return level + rise * cos * x + rise * sin * y + np.hypot(1, rise) * section


def _arc(parabola: Array, curvature: float) -> Array:
    """The root of z = parabola + curvature z² / 2. Past the outline there is none, and this runs on."""
    return 2 * parabola / (1 + np.sqrt(np.maximum(1 - 2 * curvature * parabola, 0)))


def _first_fit(points: _Points, cylinder: bool) -> Array:
    """Starts from a paraboloid. A cylinder's axis is near one of its two principal directions."""
    x, y, z = points.x, points.y, points.z
    starts: list[tuple[Array, list[float]]] = [(x * x + y * y, [])]
    if cylinder:
        design = np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y])
        xx, xy, yy = np.linalg.lstsq(design, z)[0][3:]
        headings = np.arctan2(xy, xx - yy) / 2 + np.array([0, np.pi / 2])
        starts = [((y * np.cos(heading) - x * np.sin(heading)) ** 2, [heading]) for heading in headings]
    fits = []
    for squared, heading in starts:
        guess = np.linalg.lstsq(np.column_stack([np.ones_like(x), x, y, squared / 2]), z)[0]
        fits.append(_settled(np.append(guess, heading), points, 1.0))
    return min(fits, key=lambda shape: float(np.square(_heights(shape, x, y) - z).sum()))


def _settled(shape: Array, points: _Points, factors: Array | float) -> Array:
    def residuals(trial: Array) -> Array:
        return factors * (_heights(trial, points.x, points.y) - points.z)

    return least_squares(residuals, shape, method="lm", x_scale="jac", max_nfev=400).x


def _blocks(field: _Points) -> Iterator[slice]:
    rows = max(1, _BLOCK // len(field.x))
    return (slice(top, top + rows) for top in range(0, len(field.y), rows))


def _surface(shape: Array, field: _Points) -> Array:
    return np.concatenate([_heights(shape, field.x, field.y[rows]) for rows in _blocks(field)])


def _refined(shape: Array, field: _Points, robust: bool) -> Array:
    """Gauss-Newton steps over every pixel, for as long as they pay."""
    fitted = _surface(shape, field)
    weights = np.broadcast_to(1.0, fitted.shape)
    for _ in range(_REFINEMENTS):
        if robust:
            weights = biweights(field.z, fitted)[0]
        products = np.zeros((len(shape) + 1,) * 2)
        for rows in _blocks(field):
            nudged = (_heights(shape + _STEP * unit, field.x, field.y[rows]) for unit in np.eye(len(shape)))
            design = np.stack([*nudged, field.z[rows]]) - fitted[rows]
            missing = np.isnan(design[-1])
            design[-1, missing] = 0
            design = (design * np.sqrt(np.where(missing, 0, weights[rows]))).reshape(len(design), -1)
            products += design @ design.T
        scale = np.sqrt(products.diagonal()[:-1]).clip(1e-150)
        step = np.linalg.lstsq(products[:-1, :-1] / np.outer(scale, scale), products[:-1, -1] / scale, 1e-10)[
            0
        ]
        shape = shape + _STEP * step / scale
        trial, before = _surface(shape, field), products[-1, -1]
        after = np.nansum(weights * (field.z - trial) ** 2)
        if after < before:
            fitted = trial
        # What is left after a step is a small part of what the step gained.
        if not after < before * (1 - (1e-5 if robust else 1e-2)):
            break
    return fitted
