"""Exact ordinary kriging of a whole image from a fixed set of its pixels.

For one kernel the inverse of the kriging system serves every image: points that an image lacks are taken
out of it by a Schur complement. The posterior mean is the weights convolved with the kernel.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import get_num_threads
from numpy.typing import NDArray
from scipy import fft
from scipy.linalg import blas, cholesky, lapack

from kernels.covariance import Floats
from kernels.threads import Meanwhile, in_parallel

Indices = NDArray[np.intp]
# The correlation at lags in rows and in columns, which broadcast against each other.
ByLag = Callable[[Indices, Indices], Floats]

_BLOCK = 32  # lines that are worked on together, so that they stay in the processor's cache
_COLUMNS = 512  # of the inverse, likewise


def inverse_system(rows: Indices, columns: Indices, correlation: ByLag, nugget: float) -> Floats:
    """The inverse of [[R + nugget I, 1], [1', 0]], in Fortran order."""
    count = len(rows)
    inverse = np.zeros((count + 1, count + 1), order="F")
    for part in _blocks(count):
        lags = (each[part, None] - each[part.start :] for each in (rows, columns))
        inverse[part.start : count, part] = correlation(*lags).T
    inverse[np.diag_indices(count)] += nugget
    # A lone 1 in the border's corner lets LAPACK invert R in place; the border then is a rank-one update.
    inverse[count, count] = 1
    inverse, failed = lapack.dpotrf(inverse, lower=True, overwrite_a=True, clean=False)
    if failed:
        raise np.linalg.LinAlgError("the correlation matrix is not positive definite")
    inverse, _ = lapack.dpotri(inverse, lower=True, overwrite_c=True)
    inverse[count, count] = 0
    border = blas.dsymv(1, inverse, np.ones(count + 1), lower=True)
    total, border[count] = border.sum(), -1
    inverse = blas.dsyr(-1 / total, border, a=inverse, lower=True, overwrite_a=True)
    for part in _blocks(count + 1):  # mirrored, so that a dropped point's row is read in one piece
        inverse[part, part] = np.tril(inverse[part, part]) + np.tril(inverse[part, part], -1).T
        inverse[: part.start, part] = inverse[part, : part.start].T
    return inverse


class _Drop(NamedTuple):
    """A block of a Cholesky elimination."""

    points: Indices
    undo: Floats  # the inverse of its factor
    rows: Floats


class System:
    """The solved kriging system of the points that are still `kept`. It only reads the stored inverse."""

    def __init__(self, inverse: Floats, values: Floats) -> None:
        """Points whose value is NaN are dropped at once."""
        self.kept = np.ones(len(values), bool)
        self._inverse = inverse
        self._diagonal = inverse.diagonal().copy()
        self._drops: list[_Drop] = []
        whole = Meanwhile(lambda: np.nan_to_num(values) @ inverse[:-1])  # it mostly waits for memory
        self._take_out(np.flatnonzero(np.isnan(values)))
        self._solution = _eliminated(whole.result(), self._drops)

    @property
    def weights(self) -> Floats:
        return np.where(self.kept, self._solution[:-1], 0)

    @property
    def mean(self) -> float:
        return float(self._solution[-1])

    def leave_one_out(self) -> Floats:
        """Each point's error when the others predict it, over that error's spread (Dubrule 1983)."""
        return self.weights / np.sqrt(np.where(self.kept, self._diagonal[:-1], np.nan))

    def drop(self, points: Indices) -> None:
        """At least one point must stay."""
        before = len(self._drops)
        self._take_out(points)
        self._solution = _eliminated(self._solution, self._drops[before:])

    def refine(self, unmet: Floats) -> None:
        """A step of iterative refinement, given what the solution leaves of each kept point's value."""
        self._solution += _eliminated(np.where(self.kept, unmet, 0) @ self._inverse[:-1], self._drops)

    def _take_out(self, points: Indices) -> None:
        if not len(points):
            return
        rows, earlier = self._inverse.T[points], [(each.rows[:, points].T, each.rows) for each in self._drops]
        corner = rows[:, points] - sum(shares @ shares.T for shares, _ in earlier)
        # SciPy's triangular solvers hold the GIL, whereas products can be shared between threads.
        undo, _ = lapack.dtrtri(cholesky(corner, lower=True, check_finite=False), lower=True)

        def eliminate(columns: slice) -> None:
            found = rows[:, columns]
            for shares, others in earlier:
                found -= shares @ others[:, columns]
            for part in reversed(_blocks(len(points))):
                found[part] = undo[part, : part.stop] @ found[: part.stop]
            self._diagonal[columns] -= np.einsum("ij,ij->j", found, found)

        _in_blocks(eliminate, len(self._inverse), _COLUMNS)
        self._drops.append(_Drop(points, undo, rows))
        self.kept[points] = False


def _eliminated(solution: Floats, drops: list[_Drop]) -> Floats:
    for points, undo, rows in drops:
        solution = solution - undo @ solution[points] @ rows
    return solution


def _padded(length: int, reach: int) -> int:
    """A circle long enough that nothing within `reach` wraps around."""
    least = length + min(reach, length - 1)
    power_of_two = 1 << (least - 1).bit_length()
    size = power_of_two if power_of_two < 1.08 * least else 2 * fft.next_fast_len(-(-least // 2), real=True)
    return max(2, size)


def kernel_spectrum(shape: tuple[int, ...], correlation: ByLag, reach: tuple[int, int]) -> Floats:
    """Indexed [column frequency, row frequency]. Beyond `reach` rows or columns the kernel counts as zero."""
    down, across = (fft.ifftshift(np.arange(n) - n // 2) for n in map(_padded, shape, reach))
    spectrum = np.empty((len(across) // 2 + 1, len(down)), complex)
    for part in _blocks(len(down)):
        spectrum[:, part] = fft.rfft(correlation(down[part, None], across)).T
    return fft.fft(spectrum, overwrite_x=True, workers=get_num_threads()).real.copy()  # the kernel is even


def convolve(shape: tuple[int, ...], pixels: Indices, weights: Floats, spectrum: Floats) -> Floats:
    """The sum of one weighted kernel at each flat index, over the whole image."""
    rows, columns = shape
    width, height = 2 * (len(spectrum) - 1), spectrum.shape[1]
    image, half = np.empty(shape), np.empty((rows, len(spectrum)), complex)
    row, column = np.divmod(pixels, columns)

    def along(part: slice) -> None:
        lines, here = np.zeros((part.stop - part.start, width)), (part.start <= row) & (row < part.stop)
        lines[row[here] - part.start, column[here]] = weights[here]
        np.fft.rfft(lines, out=half[part])

    def down(part: slice) -> None:
        full = fft.fft(half[:, part].T, height)
        full *= spectrum[part]
        half[:, part] = fft.ifft(full, overwrite_x=True)[:, :rows].T

    def back(part: slice) -> None:
        image[part] = fft.irfft(half[part], width)[:, :columns]

    # One axis at a time, so that the rows of padding are never transformed.
    for step, count in ((along, rows), (down, len(spectrum)), (back, rows)):
        _in_blocks(step, count)
    return image


def _in_blocks(work: Callable[[slice], object], count: int, size: int = _BLOCK) -> None:
    blocks = _blocks(count, size)

    def some(first: int, end: int) -> None:
        for part in blocks[first:end]:
            work(part)

    in_parallel(some, len(blocks), 1)


def _blocks(count: int, size: int = _BLOCK) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
