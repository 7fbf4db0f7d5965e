"""The autocorrelation and the angular spectrum of a height map.

Single precision halves the time. The heights are first centred and scaled to unit spread, so it costs the
autocorrelation about 1e-6.
"""

from math import pi
from typing import NamedTuple

import numpy as np
from numba import get_num_threads, njit
from numpy.typing import NDArray
from scipy import fft, ndimage

from kernels.arrays import Array, readable
from kernels.groups import Flags
from kernels.lean import lean
from kernels.moments import Moments
from kernels.threads import by_rows, in_parallel

Single = NDArray[np.float32]

_LEAST_OVERLAP = 0.05  # of the measured pixels; a shift that leaves fewer pairs says too little
_STRIP = 48  # columns that are transformed together, within the processor's cache
_RAYS = 1440  # over half a turn
_STRIDE = 0.5  # pixels along a ray
_LEAP = 8  # pixels along a ray, where the correlation is high all around
_BINS = 1800  # of the angular spectrum, over half a turn
_RINGS_PER_OCTAVE = 4
_RINGS = 28  # the last takes all from 128 cycles to the field upwards, where half a degree is resolved
_LINE = pi / 360  # radians on either side
_FAMILY = pi / 90  # radians, by which the grooves of one family scatter
_DISTINCT = 3  # times the power between two families; chance makes peaks of up to twice that
_WEAKEST = 0.02  # of the first family's power: grooves a seventh as deep
_COARSE = 16  # samples from the origin; further out, blurring alone finds a direction between them


def autocorrelation(heights: Array, moments: Moments, shifts: tuple[int, int]) -> Array:
    """For shifts of 0 to +rows and -columns to +columns; NaN where too few measured pixels overlap.

    Each value is the mean product over the pairs that were measured, without wrapping round.
    """
    (rows, columns), (down, across) = heights.shape, shifts
    padded = _standardised(heights, moments, fft.next_fast_len(columns + across, real=True))
    products = _correlated(padded, shifts)
    if moments.count == heights.size:
        products /= (rows - np.arange(down + 1.0))[:, None]
        products /= columns - abs(np.arange(-across, across + 1.0))
        return products
    np.equal(heights, heights, out=padded[:, :columns])
    pairs = _correlated(padded, shifts)
    return products / np.where(pairs > _LEAST_OVERLAP * moments.count, pairs, np.nan)


def _correlated(padded: Single, shifts: tuple[int, int]) -> Array:
    """The power is real, so the way back needs half a transform down, and one along for the wanted rows."""
    workers, (down, across) = get_num_threads(), shifts
    spectra, length = fft.rfft(padded, workers=workers), fft.next_fast_len(len(padded) + down, real=True)

    def there_and_back(first: int, end: int) -> None:
        for strip in range(first, end):
            part = spectra[:, strip * _STRIP : (strip + 1) * _STRIP]
            power = _power(fft.fft(part, length, axis=0))
            np.conjugate(fft.rfft(power, axis=0, norm="forward")[: down + 1], out=part[: down + 1])

    in_parallel(there_and_back, -(-spectra.shape[1] // _STRIP), 2)
    products = fft.irfft(spectra[: down + 1], padded.shape[1], workers=workers)
    return np.hstack([products[:, padded.shape[1] - across :], products[:, : across + 1]], dtype=np.float64)


def decay_lengths(correlation: Array, dx: float, dy: float, threshold: float) -> Array:
    """How far from the origin the autocorrelation first falls to the threshold, in a fan of directions.

    NaN for a direction in which it does not within the shifts given.
    """
    high = np.pad(correlation > threshold, [(0, -count % (_LEAP + 1)) for count in correlation.shape], "edge")
    for _ in high.shape:  # whether all of each block is high, along one axis in each pass
        high = np.logical_and.reduce(high.reshape(-1, _LEAP + 1, high.shape[1]), axis=1).T.copy()
    angles = pi * np.arange(_RAYS) / _RAYS
    down, across, lengths = np.sin(angles), np.cos(angles), np.empty(_RAYS)
    maps = readable(correlation), ndimage.minimum_filter(high, 3)
    in_parallel(_decay_lengths, _RAYS, _RAYS // 2, *maps, down, across, threshold, lengths)
    return lengths * np.hypot(down * dy, across * dx)


class AngularSpectrum(NamedTuple):
    """The power of the grooves in each direction, from x towards y over half a turn."""

    rings: Array  # [ring of wavelengths, direction]
    exact: Array  # of the long waves, whose directions were reassigned

    def lay(self) -> float:
        """The direction that holds the most power, in degrees."""
        return _strongest(self.rings, self.exact) * 180 / _BINS

    def crossing(self) -> float | None:
        """The smaller angle between the two strongest families of grooves; None without two."""
        # Short waves tell directions apart best, so they get more weight; that of slopes would favour noise.
        wavenumbers = 2 ** ((np.arange(_RINGS) + 0.5) / _RINGS_PER_OCTAVE)
        power = _blurred(self.rings * wavenumbers[:, None], np.maximum(1 / wavenumbers, _FAMILY))
        first = int(np.argmax(power))
        power = np.roll(power, -first)
        saddles = np.maximum(np.minimum.accumulate(power), np.minimum.accumulate(power[::-1])[::-1])
        second = int(np.argmax(power - saddles))
        if power[second] < max(_DISTINCT * saddles[second], _WEAKEST * power[0]):
            return None
        return min(second, _BINS - second) * 180 / _BINS


def angular_spectrum(heights: Array, moments: Moments, dx: float, dy: float) -> AngularSpectrum:
    field = _standardised(heights, moments, heights.shape[1])
    rows, columns = (fft.next_fast_len(n, real=True) for n in heights.shape)
    (down, across), coarse = _frequencies(field, rows, columns)
    field *= _hann(heights.shape[0])[0][:, None]
    field *= _hann(heights.shape[1])[0]
    power = _power(fft.rfft2(field, (rows, columns), workers=get_num_threads()))
    side = min(heights.shape[0] * dy, heights.shape[1] * dx)  # from here on, in cycles to the shorter side
    down *= np.float32(side / rows / dy)
    across *= np.float32(side / columns / dx)
    power[:, 0] /= 2  # the only column that holds both of each conjugate pair
    power[0, 0] = 0
    angles, squared = np.arctan2(down, across), np.square(down, out=down)
    squared += np.square(across, out=across)
    power[squared > (side / 2 / max(dx, dy)) ** 2] = 0  # the corners would favour the diagonals
    log_squares = np.log2(squared.clip(1, out=squared), out=squared)
    exact = _by_ring_and_angle(power[coarse], log_squares[coarse], angles[coarse]).sum(axis=0)
    return AngularSpectrum(_by_ring_and_angle(power, log_squares, angles), exact)


def _strongest(sums: Array, exact: Array) -> int:
    """The peak of the angular spectrum, from its parts in each ring, and the part that was reassigned."""
    line = int(np.argmax(_blurred(exact[None], np.array([_LINE]))))
    near = round(_LINE / pi * _BINS)
    if exact.take(range(line - near, line + near + 1), mode="wrap").sum() > sums.sum() / 4:
        return line  # regular grooves, whose direction is sharp however few they are
    # Each ring is blurred over the angle that it can resolve, or chance would decide among long waves.
    return int(np.argmax(_blurred(sums, 0.5 ** ((np.arange(_RINGS) + 0.5) / _RINGS_PER_OCTAVE))))


def _blurred(sums: Array, widths: Array) -> Array:
    """The sum of the rows, each smoothed round the half turn by a Gaussian of its own width in radians."""
    gains = np.exp(-2 * np.outer(widths, np.arange(_BINS // 2 + 1)) ** 2)
    return fft.irfft((fft.rfft(sums) * gains).sum(axis=0))


def _hann(count: int) -> Single:
    """The window, without which the borders would add a cross to the spectrum, and its derivative over 2π."""
    phase = pi * (np.arange(count) + 0.5) / count
    return np.array([np.sin(phase) ** 2, np.sin(2 * phase) / (2 * count)], np.float32)


def _frequencies(field: Single, rows: int, columns: int) -> tuple[Single, tuple[NDArray[np.intp], ...]]:
    """Down and across, in samples, for each sample of the field's spectrum when padded to this size.

    Near the origin the samples lie many degrees apart. There each is moved to the frequency that its power
    comes from, which a transform under the window's derivative tells (the reassignment method). The
    second result indexes those samples.
    """
    frequencies = np.empty((2, rows, columns // 2 + 1), np.float32)
    frequencies[0], frequencies[1] = fft.fftfreq(rows, 1 / rows)[:, None], np.arange(columns // 2 + 1)
    reach = min(_COARSE, (rows - 1) // 2, columns // 2)
    i, j = np.arange(-reach, reach + 1), np.arange(reach + 1)
    down, across = (
        _hann(count)[:, None] * np.exp(np.outer(cycles, np.arange(count) * (-2j * pi))).astype(np.complex64)
        for count, cycles in zip(field.shape, (i / rows, j / columns), strict=True)
    )
    # As real pairs, so that the field need not be made complex.
    along, along_x = ((field @ waves.T.copy().view(np.float32)).view(np.complex64) for waves in across)
    plain = down[0] @ along + 1e-20
    coarse = np.ix_(i, j)
    frequencies[0][coarse] -= rows * (down[1] @ along / plain).imag
    frequencies[1][coarse] -= columns * (down[0] @ along_x / plain).imag
    return frequencies, coarse


def _standardised(heights: Array, moments: Moments, columns: int) -> Single:
    """Padded to so many columns. Voids and padding become zero."""
    padded = np.empty((len(heights), columns), np.float32)
    by_rows(_scale, padded.shape, readable(heights), moments.mean, moments.rms, padded)
    return padded


@lean(nogil=True)
def _scale(first: int, end: int, heights: Array, mean: float, spread: float, padded: Single) -> None:
    scale = 1 / spread
    for i in range(first, end):
        line, filled = padded[i], heights.shape[1]
        for j in range(filled):
            height = heights[i, j]
            line[j] = (height - mean) * scale if height == height else 0.0
        for j in range(filled, len(line)):
            line[j] = 0


@njit(cache=True, nogil=True)
def _power(spectrum: NDArray[np.complex64]) -> Single:
    power = np.empty(spectrum.shape, np.float32)
    for i in range(len(spectrum)):
        for j in range(spectrum.shape[1]):
            power[i, j] = spectrum[i, j].real ** 2 + spectrum[i, j].imag ** 2
    return power


@njit(cache=True)
def _by_ring_and_angle(power: Single, log_squares: Single, angles: Single) -> Array:
    sums = np.zeros((_RINGS, _BINS))
    for i in range(len(power)):
        for j in range(power.shape[1]):
            ring = min(int(log_squares[i, j] * _RINGS_PER_OCTAVE / 2), _RINGS - 1)
            # The lay is a quarter turn on from the wave; another half turn keeps the number positive.
            sums[ring, int((angles[i, j] / pi + 1.5) * _BINS + 0.5) % _BINS] += power[i, j]
    return sums


@lean(forceinline=True)
def _bilinear(correlation: Array, row: float, column: float) -> float:
    rows, columns = correlation.shape
    if row > rows - 1 or not 0 <= column <= columns - 1:
        return np.nan
    i, j = min(int(row), rows - 2), min(int(column), columns - 2)
    upper = correlation[i, j] + (column - j) * (correlation[i, j + 1] - correlation[i, j])
    lower = correlation[i + 1, j] + (column - j) * (correlation[i + 1, j + 1] - correlation[i + 1, j])
    return upper + (row - i) * (lower - upper)


@lean(nogil=True)
def _decay_lengths(
    first: int,
    end: int,
    correlation: Array,
    high: Flags,
    down: Array,
    across: Array,
    threshold: float,
    lengths: Array,
) -> None:
    """In pixels. `high` flags the blocks from which a leap cannot reach the threshold."""
    origin = correlation.shape[1] // 2
    for ray in range(first, end):
        far, value, row, column = 0.0, 1.0, 0.0, float(origin)
        while value > threshold:
            far += _LEAP if high[int(row) // (_LEAP + 1), int(column) // (_LEAP + 1)] else _STRIDE
            row, column = far * down[ray], origin + far * across[ray]
            value = _bilinear(correlation, row, column)
        lengths[ray] = far - _STRIDE / 2 if value <= threshold else np.nan
    # All rays are bisected in step, so that the processor need not wait for one.
    for halving in range(16):
        step = _STRIDE / (4 << halving)
        for ray in range(first, end):
            value = _bilinear(correlation, lengths[ray] * down[ray], origin + lengths[ray] * across[ray])
            lengths[ray] += step * (2 * (value > threshold) - 1)
