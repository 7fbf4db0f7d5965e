"""The least-squares polynomial over a whole height map."""

import numpy as np
from numba import njit
from numpy.polynomial.chebyshev import chebvander
from numpy.typing import ArrayLike

from kernels.arrays import REORDER, Array, readable
from kernels.lean import lean
from kernels.threads import by_rows


def fit_polynomial(heights: Array, degree: int, weights: Array | None = None) -> Array:
    """The fit of this total degree at every pixel. NaN is left out; at least one height must be a number.

    The basis is Chebyshev's. As T_a T_b = (T_(a+b) + T_|a-b|) / 2, the normal equations follow from the sums
    of the weights against single polynomials of up to twice the degree, which takes one pass.
    """
    # High degrees stay well conditioned only if the data fill the interval from -1 to 1.
    measured = ~np.isnan(heights) if degree > 2 else None
    down, across = (
        chebvander(_axis(count, None if measured is None else measured.any(axis=1 - axis)), 2 * degree)
        for axis, count in enumerate(heights.shape)
    )
    given = np.empty((0, 0)) if weights is None else weights
    by_row = np.empty((len(heights), 3 * degree + 2))
    by_rows(_row_sums, heights.shape, readable(heights), readable(given), readable(across.T), by_row)
    sums, terms = down.T @ by_row, 2 * degree + 1
    a, b = np.array([(a, b) for a in range(degree + 1) for b in range(degree + 1 - a)]).T
    products_a, products_b = ((np.add.outer(n, n), abs(np.subtract.outer(n, n))) for n in (a, b))
    normal = sum(sums[p, q] for p in products_a for q in products_b) / 4
    coefficients = np.zeros((degree + 1, degree + 1))
    coefficients[a, b] = np.linalg.lstsq(normal, sums[a, terms + b], rcond=1e-13)[0]
    return down[:, : degree + 1] @ coefficients @ across[:, : degree + 1].T


def _axis(count: int, measured: ArrayLike | None) -> Array:
    first, last = (0, count - 1) if measured is None else np.flatnonzero(measured)[[0, -1]]
    return (2 * np.arange(count) - first - last) / max(last - first, 1)


@lean(fastmath=REORDER)
def _dot(first: Array, second: Array) -> float:
    total = 0.0
    for j in range(len(first)):
        total += first[j] * second[j]
    return total


@njit(cache=True, nogil=True)
def _row_sums(first: int, end: int, heights: Array, weights: Array, basis: Array, sums: Array) -> None:
    """For each row the sums of w against every basis function, then those of w z against the lower half."""
    terms, columns = basis.shape
    weight, weighted = np.empty(columns), np.empty(columns)
    for i in range(first, end):
        row = heights[i]
        for j in range(columns):
            weight[j] = 1.0 if row[j] == row[j] else 0.0
            weighted[j] = row[j] if row[j] == row[j] else 0.0
        if len(weights):
            for j in range(columns):
                weight[j] *= weights[i, j]
                weighted[j] *= weights[i, j]
        for k in range(terms):
            sums[i, k] = _dot(weight, basis[k])
        for k in range(terms // 2 + 1):
            sums[i, terms + k] = _dot(weighted, basis[k])
