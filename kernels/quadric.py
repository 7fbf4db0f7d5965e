"""True spheres and cylinders, fitted to a height map along z.

Both are written z = a + b x + c y + k d² / 2, where d is the distance from the origin (sphere) or from a line
through it (cylinder). Unlike a centre and a radius, these numbers stay finite as the surface turns flat.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from kernels.arrays import Array
from kernels.biweight import biweights, reweighted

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
    chosen = np.random.default_rng(0).choice(measured, min(_SAMPLE, len(measured)), replace=False)
    rows, columns = np.unravel_index(chosen, heights.shape)
    level, size = heights[rows, columns].mean(), max(np.ptp(columns) * dx, np.ptp(rows) * dy, dx)
    x = (np.arange(heights.shape[1]) - columns.mean()) * dx / size
    y = (np.arange(heights.shape[0]) - rows.mean()) * dy / size
    field = _Points(x, y[:, None], (heights - level) / size)
    sample = _Points(x[columns], y[rows], field.z[rows, columns])
    shape = _first_guess(sample, cylinder)

    def fit_sample(weights: Array | None) -> Array:
        nonlocal shape
        shape = _settled(shape, sample, 1.0 if weights is None else np.sqrt(weights))
        return _heights(shape, sample.x, sample.y)

    if robust:
        reweighted(sample.z, fit_sample)
    else:
        fit_sample(None)
    return level + size * _refined(shape, field, robust)


def _heights(shape: Array, x: Array, y: Array) -> Array:
    """`shape` is a, b, c, k and, for a cylinder, the direction of its axis seen from above."""
    a, b, c, k = shape[:4]
    squared, across, rise = x * x + y * y, 0.0, 0.0
    if len(shape) > 4:
        axis = np.array([np.cos(shape[4]), np.sin(shape[4]), b * np.cos(shape[4]) + c * np.sin(shape[4])])
        axis /= np.linalg.norm(axis)
        along, rise = axis[0] * x + axis[1] * y, axis[2]
        squared, across = squared - along * along, along * rise
    constant, linear = a + b * x + c * y + k / 2 * squared, 1 + k * across
    # The root of the quadratic in z that stays finite as k goes to zero. Past the outline there is none,
    # and the formula runs on continuously.
    root = np.sqrt(np.maximum(linear * linear - 2 * k * (1 - rise**2) * constant, 0))
    return 2 * constant / (linear + root)


def _first_guess(points: _Points, cylinder: bool) -> Array:
    """With the measured z in d² the fit is linear, given the direction of the axis."""
    x, y, z = points.x, points.y, points.z
    guesses = []
    for turn in np.linspace(0, np.pi, 24, endpoint=False)[:, None] if cylinder else np.empty((1, 0)):
        squared = (y * np.cos(turn) - x * np.sin(turn)) ** 2 if cylinder else x * x + y * y
        for term in (squared, squared + z * z):  # the first is safer where roughness rivals the field
            design = np.column_stack([np.ones_like(x), x, y, term / 2])
            guesses.append(np.append(np.linalg.lstsq(design, z)[0], turn))
    return min(guesses, key=lambda shape: float(np.square(_heights(shape, x, y) - z).sum()))


def _settled(shape: Array, points: _Points, factors: Array | float) -> Array:
    def residuals(trial: Array) -> Array:
        return factors * (_heights(trial, points.x, points.y) - points.z)

    # Without gtol, which is absolute, a nearly flat scan converges as far as a ball does.
    return least_squares(residuals, shape, x_scale="jac", gtol=None, xtol=1e-12, max_nfev=60).x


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
