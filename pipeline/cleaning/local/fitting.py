"""Training: a kernel of each family is fitted to variograms, and held-out pixels choose among them."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize, special

from kernels.arrays import Array
from kernels.covariance import FAMILIES, correlation
from kernels.groups import Groups, Indices
from pipeline.cleaning.local.model import Model
from pipeline.cleaning.local.sample import Sample, robust_spread
from pipeline.cleaning.settings import KernelSettings
from pipeline.cleaning.subsample.kernel import Kernel
from pipeline.scan import Heights

_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
_DISTANCES = (1, 2, 3, 5, 8, 13)
_ORDERS = ((1, 20), (2, 20), (4, 3))  # each order of difference, up to this distance
_LENGTHS = 0.7 * 2.0 ** np.arange(9)
_STRETCHES = (1 / 3, 1, 2.5, 8, 30)
_HELD_OUT = 100
_ANCHORS = 2000
W1 = 0.5


@dataclass(frozen=True, eq=False)
class Variograms:
    lags: Indices
    mixing: Array
    variances: Array
    weights: Array


def train(sample: Sample, known: Heights, dx: float, dy: float, settings: KernelSettings | None) -> Model:
    angle = _lay(sample, dx, dy)
    variograms = _measure(sample, known, angle, dx, dy)
    families = [settings.name] if settings else list(FAMILIES)
    models = [_fit(family, variograms, angle, sample, dx, dy) for family in families]
    return min(models, key=lambda model: _held_out_error(model, sample, known))


def _lay(sample: Sample, dx: float, dy: float) -> float:
    width = sample.heights.shape[1]
    ahead, behind = sample.steps([2 * width, 2]), sample.steps([-2 * width, -2])
    down, across = ahead - behind - 4 * np.array(sample.tilt)[:, None]
    doubled = (across / dx + 1j * down / dy) ** 2
    doubled = doubled[np.abs(doubled) > 0]
    if len(doubled) == 0:
        return 0.0
    sizes = np.abs(doubled)
    total = np.sum(doubled * np.minimum(1, np.quantile(sizes, 0.8) / sizes))
    return float(np.degrees(np.angle(-total)) / 2)


def _measure(sample: Sample, known: Heights, angle: float, dx: float, dy: float) -> Variograms:
    along = np.array([math.sin(math.radians(angle)) / dy, math.cos(math.radians(angle)) / dx])
    along /= np.abs(along).max()
    lags = {(d * down, d * across) for d in _DISTANCES for down, across in _DIRECTIONS}
    lags |= {(1, 2), (2, 1), (1, -2), (2, -1)}
    lags |= {max(lag := tuple(np.rint(d * along).astype(int)), (-lag[0], -lag[1])) for d in _DISTANCES}
    lags = np.array(sorted(lags))
    pixels = sample.pixels[:: math.ceil(len(sample.pixels) / _ANCHORS)]
    flat, width = known.ravel(), known.shape[1]
    columns = pixels % width
    rows, variances, weights = [], [], []
    mixing = []
    for number, (down, across) in enumerate(lags):
        distance = max(abs(down), abs(across))
        orders = [order for order, farthest in _ORDERS if distance <= farthest]
        half = max(orders) // 2
        steps = np.arange(-half, half + 1)[:, None]
        line = flat.take(pixels + steps * (down * width + across), mode="clip")
        line[(columns + steps * across).view(np.uintp) >= width] = np.nan
        for order in orders:
            d = np.diff(line[half - order // 2 :][: order + 1], order, axis=0)[0]
            rows.append(d - (order == 1) * (down * sample.tilt[0] + across * sample.tilt[1]))
            mix = np.zeros((len(lags), 5))
            k = np.arange(order + 1)
            mix[number, k] = (-1.0) ** k * special.comb(2 * order, order + k) * np.where(k, 2, 1)
            mixing.append(mix.ravel())
            weights.append(W1 if order == 1 else 1)
    rows = np.array(rows)
    counts = np.isfinite(rows).sum(axis=1)
    mixing = np.array(mixing)
    variances = np.maximum(robust_spread(rows) ** 2, mixing[:, ::5].sum(axis=1) * sample.resolution**2 / 12)
    multiples = (lags[:, None, :] * np.arange(5)[:, None]).reshape(-1, 2)
    return Variograms(multiples, mixing, variances, np.array(weights) * np.sqrt(counts / len(pixels)))


def _fit(family: str, variograms: Variograms, angle: float, sample: Sample, dx: float, dy: float) -> Model:
    pitch = math.sqrt(dx * dy)
    y, x = variograms.lags.T * np.array([[dy], [dx]])
    sizes = pitch * np.array([(length * stretch, length) for length in _LENGTHS for stretch in _STRETCHES])
    along, across = Kernel(family, 1, 1, 0, angle).scaled(x, y)
    shapes = correlation(
        family, np.sqrt((along[:, None] / sizes[:, 0]) ** 2 + (across[:, None] / sizes[:, 1]) ** 2)
    )
    design = variograms.mixing @ np.column_stack([shapes, (x == 0) & (y == 0)])
    design *= (variograms.weights / variograms.variances)[:, None]
    norms = np.linalg.norm(design, axis=0) + 1e-300
    variances = optimize.nnls(design / norms, variograms.weights, maxiter=5000)[0] / norms
    terms = tuple((float(v), Kernel(family, *size, 0, angle)) for v, size in zip(variances, sizes) if v > 0)
    noise = max(variances[-1], sample.resolution**2 / 12, 1e-10 * variances.sum())
    return Model(family, terms, noise, dx, dy, sample.tilt)


def _held_out_error(model: Model, sample: Sample, known: Heights) -> float:
    width = known.shape[1]
    centres = sample.pixels[:: math.ceil(len(sample.pixels) / _HELD_OUT)]
    hole = np.add.outer(np.arange(-1, 2) * width, np.arange(-1, 2)).ravel()
    pixels = centres[:, None] + hole
    pixels = pixels[~np.isnan(known.ravel()[pixels]).any(axis=1)]
    groups = Groups(pixels.ravel(), np.arange(len(pixels) + 1) * len(hole))
    errors = (
        replace(model, reach=24).predict(known, groups, deviation=False).mean - known.ravel()[groups.pixels]
    )
    return float(np.nansum(np.abs(errors)))
