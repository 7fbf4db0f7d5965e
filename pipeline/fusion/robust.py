"""Statistics that spikes and voids do not move."""

import numpy as np
from numpy.typing import NDArray

from kernels.alignment import sharp_excess
from pipeline.scan import Heights, Mask

_SAMPLE = 100_000
_RESOLUTION = 2e-7  # of float32, in which most instruments store heights


def _sample(values: NDArray) -> Heights:
    measured = values[~np.isnan(values)]
    return measured[:: len(measured) // _SAMPLE | 1]


def spread(values: NDArray) -> float:
    """The standard deviation without outliers; 0 if there are no values."""
    sample = _sample(values)
    if not sample.size:
        return 0.0
    away = np.abs(sample - np.median(sample))
    sigma = 1.4826 * np.median(away) or away.std()  # coarsely quantised heights mostly tie
    for _ in range(2):
        sigma = np.sqrt(np.mean(away[away <= 4 * sigma] ** 2))
    return float(sigma)


def resolution(heights: Heights) -> float:
    """Differences below this are rounding."""
    sample = np.abs(_sample(heights))
    return max(_RESOLUTION * float(np.quantile(sample, 0.9)) if sample.size else 0.0, 1e-18)


def graininess(heights: Heights) -> Heights:
    """The finest detail, scaled so that white noise keeps its spread."""
    return np.diff(np.diff(heights, axis=0), axis=1) / 2


def white_noise(heights: Heights) -> float:
    """The most white noise that the map can hold."""
    return max(spread(graininess(heights)), resolution(heights))


def sharp(heights: Heights) -> Heights:
    """How far spikes, and real features as narrow, stand out; 0 elsewhere."""
    return sharp_excess(heights, 6 * white_noise(heights))


def plane_terms(x: NDArray, y: NDArray) -> Heights:
    return np.column_stack([np.ones(len(x)), x, y])


def fit_plane(terms: Heights, values: Heights) -> tuple[Heights, Mask]:
    """Least squares without the outliers, and which values those are not."""
    centre = np.append(0.0, terms[:, 1:].mean(axis=0))
    centred = terms - centre
    residual, share = values - np.median(values), 2.0
    for _ in range(5):
        kept = np.abs(residual - np.median(residual)) <= share * spread(residual) + resolution(values) * 1e-3
        rows = centred[kept]
        plane = np.linalg.lstsq(rows.T @ rows, rows.T @ values[kept])[0]
        residual, share = values - centred @ plane, min(share + 1, 4.5)
    plane[0] -= centre @ plane
    return plane, kept


def measured_sample(heights: Heights) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Rows and columns of enough measured pixels to fit a plane."""
    measured = np.flatnonzero(~np.isnan(heights))
    if len(measured) > _SAMPLE:
        measured = measured[np.random.default_rng(0).choice(len(measured), _SAMPLE, replace=False)]
    return np.divmod(measured, heights.shape[1])


def plane_on(shape: tuple[int, ...], plane: Heights) -> Heights:
    """Piston, rise for each column and rise for each row, as a map."""
    return np.add.outer(plane[0] + plane[2] * np.arange(shape[0]), plane[1] * np.arange(shape[1]))


def plane_of(heights: Heights) -> Heights:
    rows, columns = measured_sample(heights)
    return fit_plane(plane_terms(columns, rows), heights[rows, columns])[0]


def levelled(heights: Heights) -> Heights:
    return heights - plane_on(heights.shape, plane_of(heights))
