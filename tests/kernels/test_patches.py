import numpy as np
import pytest
from scipy import ndimage

from kernels.patches import largest_patch


@pytest.mark.parametrize("share", [0, 0.02, 0.3, 0.45, 1])
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (37, 1), (60, 83)])
def test_the_largest_patch_is_that_of_scipy(shape, share):
    mask = np.random.default_rng(3).random(shape) < share
    before = mask.copy()
    labels, _ = ndimage.label(mask, np.ones((3, 3)))
    assert largest_patch(mask) == np.bincount(labels[mask], minlength=1).max()
    assert (mask == before).all()


def test_a_patch_does_not_wrap_from_one_row_to_the_next():
    mask = np.zeros((4, 5), bool)
    mask[1, -1] = mask[2, 0] = True
    assert largest_patch(mask) == 1
