import numpy as np
import pytest

from kernels.covariance import FAMILIES, correlation, reach
from kernels.kriging import condition, fit
from tests.dense_kriging import dense_kriging, reference_kernel


@pytest.mark.parametrize("family", FAMILIES)
def test_correlations_are_those_of_scikit_learn(family):
    distances = np.linspace(0, 60, 500)
    expected = reference_kernel(family, 1.0)(np.zeros((1, 1)), distances[:, None])[0]
    np.testing.assert_allclose(correlation(family, distances), expected, rtol=1e-12, atol=1e-17)


def test_reach_inverts_the_correlation():
    assert reach("exponential", 0.05) == pytest.approx(np.log(20), abs=0.01)
    assert reach("squared_exponential", 1e-15) == pytest.approx(np.sqrt(2 * np.log(1e15)), abs=0.01)


@pytest.mark.parametrize("family", FAMILIES)
def test_mean_and_variance_equal_the_textbook_system(family):
    rng = np.random.default_rng(1)
    points, targets, values = rng.random((300, 2)), rng.random((4000, 2)), rng.normal(5, 1, 300)
    process = condition(points, values, family, 0.1, 0.02)
    mean, variance = process.predict(targets)
    expected, unexplained = dense_kriging(reference_kernel(family, 0.1), 0.02, points, values, targets)
    np.testing.assert_allclose(mean, expected, atol=1e-9)
    np.testing.assert_allclose(variance, process.variance * unexplained, atol=1e-8)


def test_fit_recovers_a_known_process():
    rng = np.random.default_rng(2)
    points = rng.random((250, 2))
    covariance = 4 * (reference_kernel("matern52", 0.17)(points) + 0.01 * np.eye(250))
    process = fit(points, 7 + np.linalg.cholesky(covariance) @ rng.standard_normal(250), "matern52")
    assert process.length == pytest.approx(0.17, rel=0.1)
    assert process.nugget == 0.01
    assert process.variance == pytest.approx(4, rel=0.25)
