"""The fixed training subsample: where it lies depends on the scan's shape and the settings alone."""

import math
from functools import lru_cache

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pipeline.cleaning.settings import Design, TrainingSettings

Indices = NDArray[np.intp]

FEWEST = 64
MOST = 5000  # a factorisation takes n³ operations and 8n² bytes


def training_pixels(shape: tuple[int, ...], training: TrainingSettings) -> Indices:
    """Distinct flat indices, ascending and read-only. Some will fall on voids and spikes."""
    count = min(max(round(training.ratio * math.prod(shape)), FEWEST), MOST)
    return sample_pixels(shape, count, training.design, training.seed)


@lru_cache(maxsize=32)
def sample_pixels(shape: tuple[int, ...], count: int, design: Design, seed: int) -> Indices:
    """As `training_pixels`, for any count; every pixel if there are no more than that."""
    rows, columns = shape
    size, rng = rows * columns, np.random.default_rng(seed)
    count = min(count, size)
    if design == "random":
        pixels = np.sort(rng.choice(size, count, replace=False))
    else:
        unit = _latin_hypercube(count, rng) if design == "latin_hypercube" else _lattice(count, shape, rng)
        pixels = np.unique(np.ravel_multi_index((unit * shape).astype(np.intp).T, shape, mode="clip"))
        # Points that fell on one pixel are made up for at random.
        spare = rng.choice(size, count, replace=False)
        pixels = np.union1d(pixels, spare[~np.isin(spare, pixels)][: count - len(pixels)])
    pixels.flags.writeable = False
    return pixels


def _latin_hypercube(count: int, rng: Generator) -> NDArray[np.float64]:
    """One point in each of `count` strips of rows, and of columns (McKay et al. 1979)."""
    strips = np.column_stack([np.arange(count), rng.permutation(count)])
    return (strips + rng.random((count, 2))) / count


def _lattice(count: int, shape: tuple[int, ...], rng: Generator) -> NDArray[np.float64]:
    """A Fibonacci lattice at a random shift: evenly spread at any count, yet in step with no lay."""
    steps, (along, across) = np.arange(count), rng.random(2)
    unit = np.column_stack([(steps + along) / count, (steps * (math.sqrt(5) - 1) / 2 + across) % 1])
    return unit if shape[0] >= shape[1] else unit[:, ::-1]
