"""Statistics that spikes and voids do not move."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from kernels.alignment import sharp_excess
from kernels.biweight import reweighted
from pipeline.scan import Heights

FENCE = 4.5  # standard deviations, which normal noise exceeds once in 150,000 values

_SAMPLE = 20_000  # values, which give a spread to 0.5 %
_RESOLUTION = 2e-7  # of float32, in which most instruments store heights
_GOLDEN = (5**0.5 - 1) / 2


@lru_cache(maxsize=32)
def _spaced(count: int, most: int) -> NDArray[np.intp]:
    """Indices that cover a range evenly, without a period that could beat with a texture or a row."""
    at = np.arange(min(count, most))
    if count > most:
        steps = at * _GOLDEN
        at = ((at + steps - np.floor(steps)) * (count / most)).astype(np.intp)
    at.flags.writeable = False  # every caller gets this same array
    return at


def measured_sample(values: NDArray, most: int = _SAMPLE) -> tuple[NDArray[np.intp], ...]:
    """The indices, one array for each axis, of up to `most` measured values."""
    return np.unravel_index(_measured(values.ravel(), most), values.shape)


def _measured(values: NDArray, most: int) -> NDArray[np.intp]:
    at = _spaced(len(values), most)
    at = at[~np.isnan(values[at])]
    if 2 * len(at) < most < len(values):  # mostly voids, so it pays to look at every value
        at = np.flatnonzero(~np.isnan(values))
        return at[_spaced(len(at), most)]
    return at


def _sample(values: NDArray) -> Heights:
    values = values.ravel()
    return values[_measured(values, _SAMPLE)]


def _quantile(sample: Heights, share: float) -> float:
    """NumPy sorts on vectors, several times as fast as its `median` and `quantile` select."""
    place = share * (len(sample) - 1)
    pair = np.sort(sample)[int(place) : int(place) + 2]
    return float((1 - place % 1) * pair[0] + place % 1 * pair[-1] if place % 1 else pair[0])


def middle(values: NDArray) -> float:
    """The median; 0 if there are no values."""
    sample = _sample(values)
    return _quantile(sample, 0.5) if sample.size else 0.0


def spread(values: NDArray) -> float:
    """The standard deviation without outliers; 0 if there are no values."""
    sample = _sample(values)
    if not sample.size:
        return 0.0
    away = np.abs(sample - _quantile(sample, 0.5))
    sigma = 1.4826 * _quantile(away, 0.5) or away.std()  # coarsely quantised heights mostly tie
    for _ in range(2):
        sigma = np.sqrt(np.mean(away[away <= 4 * sigma] ** 2))
    return float(sigma)


def resolution(heights: Heights) -> float:
    """Differences below this are rounding."""
    sample = np.abs(_sample(heights))
    return max(_RESOLUTION * _quantile(sample, 0.9) if sample.size else 0.0, 1e-18)


def graininess(heights: Heights) -> Heights:
    """The finest detail, scaled so that white noise keeps its spread."""
    return np.diff(np.diff(heights, axis=0), axis=1) / 2


def white_noise(heights: Heights) -> float:
    """The most white noise that the map can hold."""
    rows = _spaced(len(heights) - 1, 4 * _SAMPLE // heights.shape[1] + 1)
    grain = np.diff(heights[rows + 1] - heights[rows], axis=1) / 2
    return max(spread(grain), resolution(heights))


def sharp(heights: Heights) -> Heights:
    """How far spikes, and real features as narrow, stand out; 0 elsewhere."""
    return sharp_excess(heights, 6 * white_noise(heights))


def plane_terms(x: NDArray, y: NDArray) -> Heights:
    return np.column_stack([np.ones(len(x)), x, y])


def fit_plane(terms: Heights, values: Heights) -> Heights:
    """Under Tukey's biweight, as a recipe's `robust plane` is, but for scattered points."""
    centre = np.append(0.0, terms[:, 1:].mean(axis=0))
    centred, plane = np.ascontiguousarray((terms - centre).T), np.zeros(3)

    def fit(weights: Heights | None) -> Heights:
        weighted = centred if weights is None else centred * weights
        plane[:] = np.linalg.lstsq(weighted @ centred.T, weighted @ values)[0]
        return plane @ centred

    reweighted(values, fit)
    plane[0] -= centre @ plane
    return plane


def plane_on(shape: tuple[int, ...], plane: Heights) -> Heights:
    """Piston, rise for each column and rise for each row, as a map."""
    return np.add.outer(plane[0] + plane[2] * np.arange(shape[0]), plane[1] * np.arange(shape[1]))


def plane_of(heights: Heights) -> Heights:
    rows, columns = measured_sample(heights)
    return fit_plane(plane_terms(columns, rows), heights[rows, columns])


def levelled(heights: Heights) -> Heights:
    return heights - plane_on(heights.shape, plane_of(heights))
