"""Step 4: the Gaussian process, conditioned on the training points that are neither voids nor spikes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached
from scipy.spatial import KDTree

from kernels.covariance import Floats
from kernels.grid_kriging import System, convolve, inverse_system, kernel_spectrum
from kernels.kriging import condition
from pipeline.cleaning.outliers import outliers
from pipeline.cleaning.subsample.kernel import Kernel
from pipeline.cleaning.subsample.sample import Layout, Sample, neighbours
from pipeline.cleaning.training import Indices
from pipeline.scan import Heights, Mask

CACHE_BYTES = 450_000_000  # three kernels for 4000 points on 1000 x 1000 pixels

_EXACT = 1e-7  # of the heights' spread
_REFINEMENTS = 3
_SCREENINGS = 8
_NEAREST = 64  # training points that count towards a pixel's standard deviation


@dataclass(frozen=True, eq=False)
class Posterior:
    mean: Heights  # of every pixel, in the scan's own frame
    kept: Mask  # for each training point
    variance: float  # the kernel's, by restricted maximum likelihood


def _at_lags(layout: Layout, kernel: Kernel, down: Indices, across: Indices) -> Floats:
    return kernel.at(across * layout.dx, down * layout.dy)


def _inverse(layout: Layout, kernel: Kernel) -> Floats:
    rows, columns = np.divmod(layout.pixels, layout.shape[1])
    return inverse_system(rows, columns, partial(_at_lags, layout, kernel), kernel.nugget)


def _spectrum(layout: Layout, kernel: Kernel) -> Floats:
    x, y = kernel.reach(_EXACT * min(1, kernel.nugget))  # weights can be as large as 1 / nugget
    reach = math.ceil(y / layout.dy), math.ceil(x / layout.dx)
    return kernel_spectrum(layout.shape, partial(_at_lags, layout, kernel), reach)


@cached(LRUCache(CACHE_BYTES, getsizeof=lambda array: array.nbytes), lock=Lock())
def stored(make: Callable[[Layout, Kernel], Floats], layout: Layout, kernel: Kernel) -> Floats:
    return make(layout, kernel)


def predict(sample: Sample, kernel: Kernel) -> Posterior:
    layout, values = sample.layout, sample.values
    inverse = stored(_inverse, layout, kernel) if sample.fixed else _inverse(layout, kernel)
    # A spectrum takes up to 16 bytes a pixel; that of a huge scan would push the dearer inverse out.
    both_fit = sample.fixed and inverse.nbytes + 17 * math.prod(layout.shape) < CACHE_BYTES
    spectrum = stored(_spectrum, layout, kernel) if both_fit else _spectrum(layout, kernel)
    system = System(inverse, values)
    _screen(system, sample)
    kept, tolerance = system.kept, _EXACT * values[system.kept].std() + 1e-4 * sample.rounding
    # An explicit inverse loses digits on a long, smooth kernel, and so does dropping a wild spike.
    for _ in range(_REFINEMENTS):
        weights, level = system.weights, system.mean
        mean = convolve(layout.shape, layout.pixels, weights, spectrum)
        unmet = values - level - mean.ravel()[layout.pixels] - kernel.nugget * weights
        if np.abs(unmet[kept]).max() <= tolerance:
            break
        system.refine(unmet)
    offset, slope_x, slope_y = sample.plane
    mean += slope_x * layout.dx * np.arange(layout.shape[1])
    mean += offset + level + slope_y * layout.dy * np.arange(layout.shape[0])[:, None]
    variance = float(weights[kept] @ values[kept]) / max(1, kept.sum() - 1)
    return Posterior(mean, kept, max(0.0, variance))


def _screen(system: System, sample: Sample) -> None:
    """Drop spikes among the training points, which would hide themselves and drag their surroundings."""
    for _ in range(_SCREENINGS if system.kept.sum() >= 8 else 0):
        scores = system.leave_one_out()
        suspects = np.flatnonzero(outliers(scores, floor=sample.rounding))
        if not len(suspects):
            break
        # A spike makes its neighbours look wrong too, and a wild one makes distant points look so.
        sizes = np.nan_to_num(np.abs(scores))
        rivals = sizes[neighbours(sample.layout)[suspects]].max(axis=1, initial=sizes[suspects].max() / 30)
        system.drop(suspects[sizes[suspects] >= rivals])


def deviation_at(pixels: Indices, sample: Sample, kernel: Kernel, posterior: Posterior) -> Floats:
    """Posterior standard deviation, with the nugget, of the heights at flat indices.

    Each tile is conditioned on its nearest training points alone, which errs slightly on the large side.
    """
    layout = sample.layout
    points, targets = (
        np.column_stack(kernel.scaled(*layout.positions(each)))
        for each in (layout.pixels[posterior.kept], pixels)
    )
    columns, rows = ((each // (2 * layout.spacing)).astype(np.intp) for each in layout.positions(pixels))
    tiles = rows * (columns.max(initial=0) + 1) + columns
    order = np.argsort(tiles, kind="stable")
    tree, nearest = KDTree(points), range(1, min(_NEAREST, len(points)) + 1)
    unexplained = np.empty(len(pixels))
    for tile in np.split(order, np.flatnonzero(np.diff(tiles[order])) + 1) if len(pixels) else ():
        near = points[tree.query(targets[tile].mean(axis=0), nearest)[1]]
        local = condition(near, np.zeros(len(near)), kernel.family, 1.0, kernel.nugget)
        unexplained[tile] = replace(local, variance=1.0).predict(targets[tile])[1]
    return np.sqrt(posterior.variance * (unexplained + kernel.nugget))
