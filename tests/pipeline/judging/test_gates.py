import numpy as np

from pipeline.judging.gates import is_constant


def test_one_other_height_in_any_row_makes_a_scan_not_constant():
    heights = np.ones((50, 4))
    heights[:20, :] = np.nan
    assert is_constant(heights)
    for row in range(len(heights)):
        other = heights.copy()
        other[row, 2] = 2
        assert not is_constant(other)
