"""Surfaces in micrometres, for tests to read like a textbook."""

import numpy as np
from scipy import ndimage

from pipeline.scan import Scan
from pipeline.texture.evaluation import evaluate
from pipeline.texture.form import fit_form
from pipeline.texture.settings import EvaluationSettings


def scan_of(heights, dx=1.0, dy=None):
    return Scan(np.array(heights, dtype=float, order="C") * 1e-6, dx * 1e-6, (dy or dx) * 1e-6)


def grid(shape, dx=1.0, dy=None):
    """x and y of each pixel, from the middle of the field."""
    rows, columns = np.indices(shape)
    return (columns - (shape[1] - 1) / 2) * dx, (rows - (shape[0] - 1) / 2) * (dy or dx)


def rough(shape, seed, blur=2.0):
    """Gaussian heights of unit spread."""
    heights = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(shape), blur, mode="wrap")
    return heights / heights.std()


def holed(heights, seed=0, share=0.03):
    """With scattered voids and one large one."""
    heights = np.where(np.random.default_rng(seed).random(heights.shape) < share, np.nan, heights)
    rows, columns = heights.shape
    heights[rows // 3 : rows // 2, columns // 4 : columns // 2] = np.nan
    return heights


def measure(scan, names, **settings):
    names = names.split() if isinstance(names, str) else names
    return evaluate(scan, names, EvaluationSettings.model_validate(settings))


def remove_form(scan, form):
    return scan.with_heights(scan.heights - fit_form(scan, form))
