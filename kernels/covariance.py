"""Stationary correlation functions (Rasmussen and Williams 2006, section 4.2)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def _exponential(distance: Floats) -> Floats:
    return np.exp(-distance)


def _matern32(distance: Floats) -> Floats:
    scaled = np.sqrt(3) * distance
    return (1 + scaled) * np.exp(-scaled)


def _matern52(distance: Floats) -> Floats:
    scaled = np.sqrt(5) * distance
    return (1 + scaled * (1 + scaled / 3)) * np.exp(-scaled)


def _squared_exponential(distance: Floats) -> Floats:
    return np.exp(-0.5 * distance**2)


# From the roughest to the smoothest.
FAMILIES: dict[str, Callable[[Floats], Floats]] = {
    "exponential": _exponential,
    "matern32": _matern32,
    "matern52": _matern52,
    "squared_exponential": _squared_exponential,
}


def correlation(family: str, distance: Floats) -> Floats:
    """`distance` is in units of the kernel's length."""
    # Far beyond any effect, but short of the subnormal numbers that would slow a factorisation.
    return FAMILIES[family](np.minimum(distance, 10 if family == "squared_exponential" else 40))


def reach(family: str, level: float) -> float:
    """The distance, in lengths, at which the correlation has fallen to `level` (at least 1e-16)."""
    distances = np.arange(4001) / 100
    return float(distances[np.argmax(correlation(family, distances) <= level)])
