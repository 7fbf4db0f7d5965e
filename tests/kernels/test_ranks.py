import numpy as np
import pytest

from kernels.moments import moments
from kernels.ranks import STEPS, sorted_depths


@pytest.mark.parametrize(("offset", "size"), [(0, 1e-9), (2e-3, 1e-9), (-5e-3, 1e-3)])
@pytest.mark.parametrize("shape", [(1, 2), (7, 5), (40, 33)])
def test_depths_are_the_sorted_heights_to_half_a_step_and_voids_go_last(shape, offset, size):
    rng = np.random.default_rng(5)
    heights = offset + size * rng.standard_normal(shape)
    heights[1:][rng.random(shape)[1:] < 0.2] = np.nan
    found = moments(heights)
    step = found.span / STEPS
    depths = sorted_depths(heights, found.mean, found.peak, step)
    measured, voids = np.split(depths, [found.count])
    expected = np.sort(np.nanmax(heights) - heights[~np.isnan(heights)]) / step
    np.testing.assert_allclose(measured, expected, atol=0.501, rtol=0)
    assert (measured[0], measured[-1]) == (0, STEPS)
    assert (voids > STEPS).all()
