import numpy as np

from kernels.differences import Stencils, differences


def test_differences_are_nan_where_they_reach_a_void_or_leave_the_map():
    heights = np.random.default_rng(0).normal(size=(19, 31))
    heights[9, 14] = np.nan
    terms = np.array([[0, 0, -1], [0, 3, 1], [-2, -1, 1], [0, 0, -2], [2, 1, 1]])
    framed = np.pad(heights, 3, constant_values=np.nan)
    moved = [
        weight * framed[3 + down : 22 + down, 3 + across : 34 + across] for down, across, weight in terms
    ]

    found = differences(heights, np.arange(heights.size), Stencils(terms, np.array([0, 2, 5])))

    np.testing.assert_allclose(found, [sum(moved[:2]).ravel(), sum(moved[2:]).ravel()], rtol=1e-12)
