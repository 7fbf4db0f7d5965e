import numpy as np
import pytest

from kernels.grid_kriging import System, convolve, inverse_system, kernel_spectrum
from tests.dense_kriging import dense_kriging, reference_kernel


def slanted(down, across):
    return np.exp(-np.hypot((across + down) / 3, (across - down) / 1.5))


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (7, 1), (2, 2), (33, 70), (150, 131)])
def test_convolution_is_the_plain_sum(shape):
    rng = np.random.default_rng(3)
    size = np.prod(shape)
    pixels = np.unique([0, size - 1, *rng.integers(size, size=20)])
    weights, (rows, columns) = rng.standard_normal(len(pixels)), np.indices(shape)
    places = zip(weights, *np.divmod(pixels, shape[1]), strict=True)
    expected = sum(weight * slanted(rows - row, columns - column) for weight, row, column in places)
    found = convolve(shape, pixels, weights, kernel_spectrum(shape, slanted, (60, 60)))
    np.testing.assert_allclose(found, expected, atol=1e-13)


def test_leave_one_out_scores_after_drops_are_those_of_refitting():
    rng = np.random.default_rng(4)
    rows, columns = np.divmod(rng.choice(2500, 90, replace=False), 50)
    values = rng.normal(3, 1, 90)
    values[::9] = np.nan
    inverse = inverse_system(rows, columns, lambda down, across: np.exp(-np.hypot(down, across) / 6), 0.05)
    stored = inverse.copy()
    system = System(inverse, values)
    system.drop(np.array([1, 50]))
    system.drop(np.array([89]))
    points, kept = np.column_stack([rows, columns]), np.flatnonzero(system.kept)
    assert len(kept) == 77
    for point in kept[::7]:
        others = kept[kept != point]
        kernel = reference_kernel("exponential", 6)
        mean, variance = dense_kriging(kernel, 0.05, points[others], values[others], points[[point]])
        expected = (values[point] - mean[0]) / np.sqrt(variance[0] + 0.05)
        assert system.leave_one_out()[point] == pytest.approx(expected, abs=1e-10)
    np.testing.assert_array_equal(inverse, stored)
