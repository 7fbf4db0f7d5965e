"""Ordinary kriging as the textbook has it, with scikit-learn's kernels: the reference for ours."""

import numpy as np
from sklearn.gaussian_process.kernels import Matern

SMOOTHNESS = {"exponential": 0.5, "matern32": 1.5, "matern52": 2.5, "squared_exponential": np.inf}


def reference_kernel(family, length):
    return Matern(length, nu=SMOOTHNESS[family])


def dense_kriging(kernel, nugget, points, values, targets):
    """The mean at each target, and its variance as a share of the kernel's."""
    count = len(points)
    system = np.ones((count + 1, count + 1))
    system[:count, :count] = kernel(points) + nugget * np.eye(count)
    system[count, count] = 0
    sides = np.vstack([kernel(points, targets), np.ones(len(targets))])
    weights = np.linalg.solve(system, sides)
    return values @ weights[:count], 1 - (weights * sides).sum(axis=0)
