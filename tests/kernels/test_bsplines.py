import numpy as np
from scipy.interpolate import LSQBivariateSpline

from kernels.bsplines import Lattice, least_squares, multilevel


def test_least_squares_matches_fitpack(monkeypatch):
    monkeypatch.setattr("kernels.bsplines._STIFFNESS", 0)
    rng = np.random.default_rng(0)
    xy, z, sigma = rng.uniform(0, (3, 1.8), (600, 2)), rng.normal(size=600), rng.uniform(1, 2, 600)
    lattice = Lattice.over(xy, 3)
    knots = [np.linspace(axis.min(), axis.max(), n + 1)[1:-1] for axis, n in zip(xy.T, (3, 2), strict=True)]
    expected = LSQBivariateSpline(*xy.T, z, *knots, w=1 / sigma).ev(*xy.T)
    spline = least_squares(lattice, xy, z, sigma)
    np.testing.assert_allclose(spline.at(xy), expected, atol=1e-6)
    # The leverages of a linear fit add up to the number of its coefficients.
    np.testing.assert_allclose(np.sum(spline.variance(xy) / sigma**2), 6 * 5, rtol=1e-6)


def test_enough_levels_interpolate():
    rng = np.random.default_rng(0)
    xy, z = rng.random((30, 2)), rng.normal(size=30)
    np.testing.assert_allclose(sum(level.at(xy) for level in multilevel(xy, z, xy, 9)), z, atol=1e-6)
