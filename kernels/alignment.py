"""Shifting, blending and correlating maps that have voids and spikes."""

import numpy as np
from numba import get_num_threads, njit
from numpy.typing import NDArray
from scipy import fft

from kernels.lean import lean
from kernels.threads import by_rows

Map = NDArray[np.float64]

_TAPS = 4  # on each side of an interpolated point
_HAMPEL = 3 * 1.4826  # three standard deviations, in median absolute deviations


def sharp_excess(heights: Map, threshold: float) -> Map:
    """Height above the median of the 5 x 5 pixels around, where that is sharp, and 0 elsewhere.

    Sharp is beyond `threshold` and beyond Hampel's fence of those pixels, which spares slopes and edges.
    """
    padded = np.pad(np.asarray(heights, np.float64, order="C"), 2, constant_values=np.nan)
    by_rows(_excess, heights.shape, padded, threshold, excess := np.empty(heights.shape))
    return excess


@njit(cache=True)
def _median(values: Map, count: int) -> float:
    for i in range(1, count):
        value, j = values[i], i
        while j > 0 and values[j - 1] > value:
            values[j] = values[j - 1]
            j -= 1
        values[j] = value
    return 0.5 * (values[(count - 1) // 2] + values[count // 2])


@njit(cache=True, nogil=True)
def _excess(first: int, end: int, padded: Map, threshold: float, excess: Map) -> None:
    for row in range(first, end):
        window, own = np.empty(25), padded[row + 2, 2:-2]
        # Counting shows that most pixels are near their median, without a sort. For each pixel, these are
        # twice the neighbours far below it, and far above it, less all that were measured.
        below, above = np.zeros(len(own)), np.zeros(len(own))
        for i in range(25):
            others = padded[row + i // 5, i % 5 :]
            for column in range(len(own)):
                value, height = others[column], own[column]
                measured = 1.0 if value == value else 0.0
                below[column] += (2.0 if value < height - threshold else 0.0) - measured
                above[column] += (2.0 if value > height + threshold else 0.0) - measured
        for column, height in enumerate(own):
            excess[row, column] = 0.0
            if np.isnan(height) or max(below[column], above[column]) < 0:
                continue
            count = 0
            for i in range(25):
                window[count] = padded[row + i // 5, column + i % 5]
                count += window[count] == window[count]
            median = _median(window, count)
            for i in range(count):
                window[i] = abs(window[i] - median)
            if abs(height - median) > max(threshold, _HAMPEL * _median(window, count)):
                excess[row, column] = height - median


def shift(heights: Map, down: float, across: float) -> Map:
    """The map moved by at most half a pixel each way, by Lagrange interpolation. Voids do not grow."""
    if across:
        heights = _shifted(heights, across)
    if down:
        heights = _shifted(heights.T, down).T
    return np.ascontiguousarray(heights)


def _shifted(heights: Map, by: float) -> Map:
    moved = np.empty(heights.shape)
    by_rows(_shift_rows, heights.shape, np.array(heights, np.float64, order="C"), float(by), moved)
    return moved


@njit(cache=True)
def _weight(node: int, first: int, last: int, at: float) -> float:
    weight = 1.0
    for other in range(first, last + 1):
        if other != node:
            weight *= (at - other) / (node - other)
    return weight


@njit(cache=True, nogil=True)
def _shift_rows(first: int, end: int, heights: Map, by: float, moved: Map) -> None:
    # One set of weights for each unbroken run of measured pixels to the left and right. A lopsided stencil
    # amplifies noise, so neither side gets more than one node beyond the other.
    weights = np.empty((_TAPS + 1, _TAPS + 1, 2 * _TAPS + 1))
    for left in range(_TAPS + 1):
        for right in range(_TAPS + 1):
            for node in range(-left, right + 1):
                weights[left, right, node + left] = _weight(node, -left, right, -by)
    columns = heights.shape[1]
    for row in range(first, end):
        # The whole stencil first, which vector instructions can take. It gives NaN beside a void or an edge.
        inner = moved[row, _TAPS : max(_TAPS, columns - _TAPS)]
        for column in range(columns):
            moved[row, column] = 0.0 if _TAPS <= column < columns - _TAPS else np.nan
        for node in range(2 * _TAPS + 1):
            weight, source = weights[_TAPS, _TAPS, node], heights[row, node:]
            for column in range(len(inner)):
                inner[column] += weight * source[column]
        for column in range(columns):
            if not np.isnan(moved[row, column]):
                continue
            left = right = 0
            while left < min(_TAPS, column) and not np.isnan(heights[row, column - left - 1]):
                left += 1
            while right < min(_TAPS, columns - 1 - column) and not np.isnan(heights[row, column + right + 1]):
                right += 1
            left, right = min(left, right + 1), min(right, left + 1)
            total = 0.0
            for node in range(left + right + 1):
                total += weights[left, right, node] * heights[row, column - left + node]
            moved[row, column] = total


def blend(
    tile: Map, corner: NDArray[np.int_], plane: Map, covariance: Map, sums: tuple[Map, Map, Map]
) -> None:
    """Adds a tile and a plane to the sums of weighted heights, weights and variances, from `corner` on.

    The weight falls towards each edge. The variance is that of unit noise, and of the fitted piston and
    tilts whose `covariance` is given. Neighbours' planes err together, so that part is not averaged down.
    """
    by_rows(_blend, tile.shape, tile, corner, plane, covariance, sums)


@lean(nogil=True)
def _blend(
    first: int, end: int, tile: Map, corner: NDArray[np.int_], plane: Map, c: Map, sums: tuple[Map, Map, Map]
) -> None:
    rows, columns = tile.shape
    for y in range(first, end):
        row, left = corner[0] + y, corner[1]
        total, weight, variance = sums[0][row, left:], sums[1][row, left:], sums[2][row, left:]
        level, rise, fading = plane[0] + plane[2] * y, plane[1], float(min(y + 1, rows - y))
        constant, linear, square = (
            c[0, 0] + y * (2 * c[0, 2] + c[2, 2] * y),
            2 * (c[0, 1] + c[1, 2] * y),
            c[1, 1],
        )
        for x in range(columns):
            if not np.isnan(tile[y, x]):
                share, of_plane = fading * min(x + 1, columns - x), constant + x * (linear + square * x)
                total[x] += share * (tile[y, x] + level + rise * x)
                variance[x] += share * (share + of_plane * (2 * weight[x] + share))
                weight[x] += share


class Lags:
    """Sums of a[i] * b[i - lag] for a rectangle of lags, by FFT (Padfield's masked correlation, 2012)."""

    def __init__(self, a_shape: tuple[int, ...], b_shape: tuple[int, ...], *lags: NDArray[np.int_]) -> None:
        self._size = [
            fft.next_fast_len(int(max(a, b, a - lag[0], b + lag[-1])), real=True)
            for a, b, lag in zip(a_shape, b_shape, lags, strict=True)
        ]
        self._window = np.ix_(*(lag % size for lag, size in zip(lags, self._size, strict=True)))

    def spectrum(self, values: NDArray) -> NDArray[np.complex128]:
        """Of one map or a stack; NaN counts as 0."""
        return fft.rfft2(np.where(np.isnan(values), 0.0, values), self._size, workers=get_num_threads())

    def sums(self, a: NDArray[np.complex128], b: NDArray[np.complex128]) -> Map:
        """From two spectra. The layers of a stack are added up."""
        product = (a * b.conj()).reshape(-1, *a.shape[-2:]).sum(axis=0)
        return fft.irfft2(product, self._size, workers=get_num_threads())[self._window]
