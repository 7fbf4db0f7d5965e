import numpy as np
import pytest

from kernels.moments import added_area, moments, rms_gradient
from tests.pipeline.texture.helpers import holed, rough

HEIGHTS = holed(np.exp(rough((23, 37), 0, 1)))


def test_moments():
    measured = HEIGHTS[~np.isnan(HEIGHTS)]
    e = measured - measured.mean()
    powers = (abs(e).mean(), e.std(), (e**3).mean(), (e**4).mean())
    assert moments(HEIGHTS) == pytest.approx((len(e), measured.mean(), *powers, e.max(), -e.min()), rel=1e-12)


def test_gradient():
    squares = np.nanmean((np.diff(HEIGHTS, axis=1) / 2) ** 2) + np.nanmean(
        (np.diff(HEIGHTS, axis=0) / 3) ** 2
    )
    assert rms_gradient(HEIGHTS, 2, 3) == pytest.approx(np.sqrt(squares), rel=1e-12)


def test_area_is_that_of_the_triangles():
    rows, columns = np.indices(HEIGHTS.shape)
    points = np.stack([2 * columns, 3 * rows, HEIGHTS], axis=-1)
    cell = [points[:-1, :-1], points[:-1, 1:], points[1:, 1:], points[1:, :-1]]
    areas = [
        np.linalg.norm(np.cross(cell[k - 1] - cell[k], cell[k - 3] - cell[k]), axis=-1) for k in range(4)
    ]
    assert added_area(HEIGHTS, 2, 3) == pytest.approx(np.nanmean(areas) / 6 - 1, rel=1e-6)
