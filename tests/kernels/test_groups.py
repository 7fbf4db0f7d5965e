import numpy as np

from kernels.groups import Groups


def test_groups_are_selected_summed_and_measured():
    groups = Groups(np.array([0, 11, 32, 5, 7, 8]), np.array([0, 3, 4, 6]))
    chosen = groups.select(np.array([True, False, True]))
    assert (chosen.pixels.tolist(), chosen.starts.tolist()) == ([0, 11, 32, 7, 8], [0, 3, 5])
    assert groups.sums(groups.pixels).tolist() == [43, 5, 15]
    assert groups.sides(10).tolist() == [[4, 1, 1], [3, 1, 2]]
