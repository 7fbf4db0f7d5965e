"""Average run lengths for a known mean and sigma, from a fresh start, by Nyström's method."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

_WIDEST = 100  # the span between the limits, in sigmas of one step, that the quadrature resolves


def shewhart(sigmas: float, shift: float) -> float:
    return 1 / max(float(ndtr(shift - sigmas) + ndtr(-shift - sigmas)), 1e-300)


def ewma(weight: float, sigmas: float, shift: float) -> float:
    """With fixed limits."""
    limit = sigmas * math.sqrt(weight / (2 - weight))
    if 2 * limit > _WIDEST * weight:
        return math.inf
    nodes, widths = _quadrature(-limit, limit)
    origins = np.r_[0, nodes][:, None]
    moves = _density((nodes - (1 - weight) * origins) / weight - shift) * widths / weight
    return _until_exit(np.c_[np.zeros(len(origins)), moves])


def cusum(k: float, h: float, shift: float) -> float:
    """Two-sided: the rates of the two sums add."""
    if h > _WIDEST:
        return math.inf
    nodes, widths = _quadrature(0, h)
    origins = np.r_[0, nodes][:, None]
    sides = (
        np.c_[ndtr(k - origins - s), _density(nodes - origins + k - s) * widths] for s in (shift, -shift)
    )
    return 1 / sum(1 / _until_exit(moves) for moves in sides)


def _quadrature(low: float, high: float) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    nodes, widths = np.polynomial.legendre.leggauss(2 * _WIDEST)
    return low + (nodes + 1) * (high - low) / 2, widths * (high - low) / 2


def _density(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.exp(-(scores**2) / 2) / math.sqrt(2 * math.pi)


def _until_exit(moves: NDArray[np.float64]) -> float:
    """From the first state. The leak keeps the system solvable when an exit is all but impossible."""
    return float(np.linalg.solve((1 + 1e-11) * np.eye(len(moves)) - moves, np.ones(len(moves)))[0])
