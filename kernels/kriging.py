"""Dense ordinary kriging of up to a thousand or so scattered points (Cressie 1993, section 3.2)."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.spatial.distance import cdist

from kernels.covariance import Floats, correlation

_CHUNK = 2**20  # entries of the cross-correlation matrix that are held at once


@dataclass(frozen=True, eq=False)
class Kriging:
    """A process of unknown constant mean, conditioned on points. Made by `condition` or `fit`."""

    points: Floats
    family: str
    length: float
    nugget: float
    mean: float
    variance: float  # of the process, by restricted maximum likelihood
    factor: Floats  # lower Cholesky factor of the correlation matrix
    ones: Floats  # the factor's inverse times a vector of ones
    innovations: Floats  # the factor's inverse times the values less their mean

    def predict(self, targets: Floats) -> tuple[Floats, Floats]:
        """Posterior mean and variance of the process, without its noise, at (m, d) targets."""
        mean, unexplained = np.empty((2, len(targets)))
        step = max(1, _CHUNK // len(self.points))
        for start in range(0, len(targets), step):
            part = slice(start, start + step)
            cross = correlation(self.family, cdist(targets[part], self.points) / self.length)
            white = solve_triangular(self.factor, cross.T, lower=True, check_finite=False)
            mean[part] = self.mean + self.innovations @ white
            of_the_mean = (1 - self.ones @ white) ** 2 / (self.ones @ self.ones)
            unexplained[part] = 1 - np.einsum("ij,ij->j", white, white) + of_the_mean
        return mean, self.variance * unexplained.clip(0)

    @property
    def deviance(self) -> float:
        """Minus twice the restricted log likelihood, up to a constant."""
        spread = (len(self.points) - 1) * np.log(max(self.variance, np.finfo(float).tiny))
        return float(spread + 2 * np.log(self.factor.diagonal()).sum() + np.log(self.ones @ self.ones))


def condition(points: Floats, values: Floats, family: str, length: float, nugget: float) -> Kriging:
    """Points are (n, d). The nugget is the variance of the noise over that of the process, and above 0."""
    matrix = correlation(family, cdist(points, points) / length) + nugget * np.eye(len(points))
    factor = cholesky(matrix, lower=True, check_finite=False)
    ones, white = (
        solve_triangular(factor, side, lower=True, check_finite=False)
        for side in (np.ones(len(points)), values)
    )
    mean = float(ones @ white / (ones @ ones))
    innovations = white - mean * ones
    variance = float(innovations @ innovations) / max(1, len(points) - 1)
    return Kriging(points, family, length, nugget, mean, variance, factor, ones, innovations)


def fit(points: Floats, values: Floats, family: str) -> Kriging:
    """With the likeliest length and nugget of a grid: 48 factorisations, so for a few hundred points."""
    extent = float(np.linalg.norm(np.ptp(points, axis=0))) or 1.0
    grid = product(extent * 2.0 ** np.arange(-6, 2), (1e-6, 1e-3, 1e-2, 1e-1, 1.0, 10.0))
    return min((condition(points, values, family, *each) for each in grid), key=lambda k: k.deviance)
