"""The autocorrelation and the angular spectrum of a height map.

Single precision halves the time. The heights are first centred and scaled to unit spread, so it costs the
autocorrelation about 1e-6.
"""

from math import cos, pi, sin

import numpy as np
from numba import get_num_threads, njit, prange
from numpy.typing import NDArray
from scipy import fft

from kernels.arrays import Array, readable
from kernels.moments import Moments

Single = NDArray[np.float32]

_LEAST_OVERLAP = 0.05  # of the measured pixels; a shift that leaves fewer pairs says too little
_RAYS = 1440  # over half a turn
_STRIDE = 0.5  # pixels along a ray
_BINS = 1800  # of the angular spectrum, over half a turn
_RINGS_PER_OCTAVE = 4
_RINGS = 28  # the last takes all from 128 cycles to the field upwards, where half a degree is resolved


def autocorrelation(heights: Array, moments: Moments, shifts: tuple[int, int]) -> Array:
    """For shifts of 0 to +rows and -columns to +columns; NaN where too few measured pixels overlap.

    Each value is the mean product over the pairs that were measured, without wrapping round.
    """
    shape = [fft.next_fast_len(n + shift, real=True) for n, shift in zip(heights.shape, shifts, strict=True)]
    padded = _standardised(readable(heights), moments.mean, moments.rms, *shape)
    products = _correlated(padded, shifts)
    (rows, columns), (down, across) = heights.shape, shifts
    if moments.count == heights.size:
        return products / np.outer(rows - np.arange(down + 1), columns - abs(np.arange(-across, across + 1)))
    np.equal(heights, heights, out=padded[:rows, :columns])
    pairs = _correlated(padded, shifts)
    return products / np.where(pairs > _LEAST_OVERLAP * moments.count, pairs, np.nan)


def _correlated(padded: Single, shifts: tuple[int, int]) -> Array:
    """The power is real, so the way back needs half a transform down, and one along for the wanted rows."""
    workers, (down, across) = get_num_threads(), shifts
    power = _power(fft.rfft2(padded, workers=workers))
    wanted = fft.rfft(power, axis=0, norm="forward", workers=workers)[: down + 1].conj()
    products = fft.irfft(wanted, padded.shape[1], workers=workers)
    return products[:, np.arange(-across, across + 1)].astype(np.float64)


def decay_lengths(correlation: Array, dx: float, dy: float, threshold: float) -> Array:
    """How far from the origin the autocorrelation first falls to the threshold, in a fan of directions.

    NaN for a direction in which it does not within the shifts given.
    """
    return _decay_lengths(readable(correlation), dx, dy, threshold)


def lay(heights: Array, moments: Moments, dx: float, dy: float) -> float:
    """Degrees from x towards y, at right angles to the direction that holds the most power."""
    rows, columns = heights.shape
    tapered = _standardised(readable(heights), moments.mean, moments.rms, rows, columns)
    for count, axis in (
        (rows, (-1, 1)),
        (columns, (-1,)),
    ):  # Hann: the borders would add a cross to the spectrum
        tapered *= np.hanning(count + 2)[1:-1].astype(np.float32).reshape(axis)
    shape = [fft.next_fast_len(n, real=True) for n in heights.shape]
    power = _power(fft.rfft2(tapered, shape, workers=get_num_threads()))
    # Frequencies are counted in cycles to the shorter side. The corners of the spectrum would favour diagonals.
    side = min(rows * dy, columns * dx)
    down = (side * fft.fftfreq(shape[0], dy)).astype(np.float32)[:, None]
    across = (side * fft.rfftfreq(shape[1], dx)).astype(np.float32)
    squared = down**2 + across**2
    power[squared > (side / 2 / max(dx, dy)) ** 2] = power[0, 0] = 0
    power[:, 0] /= 2  # the only column that holds both of each conjugate pair
    rings = np.log2(squared.clip(1)) * np.float32(_RINGS_PER_OCTAVE / 2)
    sums = _by_ring_and_angle(power, rings, np.arctan2(down, across))
    # A frequency sample spans a wider angle the nearer it is to the origin; each ring is blurred to match.
    widths = 0.5 ** ((np.arange(_RINGS) + 0.5) / _RINGS_PER_OCTAVE)
    blur = np.exp(-2 * np.outer(widths, np.arange(_BINS // 2 + 1)) ** 2)
    return float(np.argmax(fft.irfft((fft.rfft(sums) * blur).sum(axis=0)))) * 180 / _BINS


@njit(cache=True, parallel=True)
def _standardised(heights: Array, mean: float, spread: float, rows: int, columns: int) -> Single:
    """Padded to the size given. Voids and padding are zero."""
    padded, scale = np.empty((rows, columns), np.float32), 1 / spread
    for i in prange(rows):
        line, filled = padded[i], heights.shape[1] if i < len(heights) else 0
        for j in range(filled):
            height = heights[i, j]
            line[j] = (height - mean) * scale if height == height else 0.0
        line[filled:] = 0
    return padded


@njit(cache=True)
def _power(spectrum: NDArray[np.complex64]) -> Single:
    power = np.empty(spectrum.shape, np.float32)
    for i in range(len(spectrum)):
        for j in range(spectrum.shape[1]):
            power[i, j] = spectrum[i, j].real ** 2 + spectrum[i, j].imag ** 2
    return power


@njit(cache=True)
def _by_ring_and_angle(power: Single, rings: Single, angles: Single) -> Array:
    sums = np.zeros((_RINGS, _BINS))
    for i in range(len(power)):
        for j in range(power.shape[1]):
            turned = int((angles[i, j] / pi + 0.5) * _BINS + 0.5) % _BINS  # the lay is a quarter turn on
            sums[min(int(rings[i, j]), _RINGS - 1), turned] += power[i, j]
    return sums


@njit(cache=True)
def _bilinear(correlation: Array, row: float, column: float) -> float:
    rows, columns = correlation.shape
    if row > rows - 1 or not 0 <= column <= columns - 1:
        return np.nan
    i, j = min(int(row), rows - 2), min(int(column), columns - 2)
    upper = correlation[i, j] + (column - j) * (correlation[i, j + 1] - correlation[i, j])
    lower = correlation[i + 1, j] + (column - j) * (correlation[i + 1, j + 1] - correlation[i + 1, j])
    return upper + (row - i) * (lower - upper)


@njit(cache=True)
def _decay_lengths(correlation: Array, dx: float, dy: float, threshold: float) -> Array:
    lengths, origin = np.full(_RAYS, np.nan), correlation.shape[1] // 2
    for ray in range(_RAYS):
        down, across = sin(pi * ray / _RAYS), cos(pi * ray / _RAYS)
        far, value = 0.0, 1.0
        while value > threshold:
            far += _STRIDE
            value = _bilinear(correlation, far * down, origin + far * across)
        if value <= threshold:
            near = far - _STRIDE
            for _ in range(16):
                middle = (near + far) / 2
                if _bilinear(correlation, middle * down, origin + middle * across) > threshold:
                    near = middle
                else:
                    far = middle
            lengths[ray] = (near + far) / 2 * np.hypot(down * dy, across * dx)
    return lengths
