import numpy as np
import pytest
from scipy import ndimage

from kernels.pieces import LONGEST, pieces


def as_sets(groups):
    return [set(each) for each in np.split(groups.pixels, groups.starts[1:-1])]


def test_small_gaps_are_the_connected_components():
    gaps = np.pad(np.random.default_rng(0).random((60, 70)) < 0.1, 1)
    labels, count = ndimage.label(gaps, np.ones((3, 3)))
    assert as_sets(pieces(gaps)) == [set(np.flatnonzero(labels == label + 1)) for label in range(count)]


@pytest.mark.parametrize(("share", "blur"), [(0.42, 0), (0.6, 0), (0.5, 4), (1, 0)])
def test_large_gaps_are_cut_so_that_each_pixel_is_in_one_short_piece(share, blur):
    noise = ndimage.gaussian_filter(np.random.default_rng(1).random((150, 170)), blur)
    gaps = np.pad(noise <= np.quantile(noise, share), 1)
    groups = pieces(gaps)
    assert np.array_equal(np.sort(groups.pixels), np.flatnonzero(gaps))
    assert groups.sizes.min() > 0
    assert groups.sides(gaps.shape[1]).max() <= LONGEST


def test_the_far_tips_of_a_gap_are_not_one_piece_however_few_their_pixels():
    gaps = np.zeros((130, 80), bool)
    gaps[5:125, 5] = gaps[5, 5:12] = gaps[124, 5:12] = gaps[60, 5:75] = True
    assert pieces(gaps).sides(80).max() <= LONGEST


def test_a_round_void_of_thirty_pixels_across_stays_whole():
    gaps = np.hypot(*np.ogrid[-20:20, -20:20]) < 15
    assert pieces(gaps).sizes.tolist() == [gaps.sum()]
