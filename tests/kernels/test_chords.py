import math

import numpy as np
import pytest

from kernels.chords import DIRECTIONS, chords
from kernels.patches import patches


def naive(gaps, heights, row, column, dx, dy):
    """Walks out from one pixel, both ways along each direction."""
    depths, rises = [], [0]
    known = {pixel: heights[pixel] for pixel in np.ndindex(gaps.shape) if not gaps[pixel]}
    for down, across in DIRECTIONS:
        steps, ends = [], []
        for sign in (-1, 1):
            i, j, count = row, column, 0
            while 0 <= i < len(gaps) and 0 <= j < gaps.shape[1] and gaps[i, j]:
                i, j, count = i + sign * down, j + sign * across, count + 1
            steps.append(count)
            ends.append([known.get((i + out * down, j + out * across), np.nan) for out in (0, sign)])
        width = sum(steps) - 1
        depths.append(width * math.hypot(down * dy, across * dx) * min(steps) / math.ceil(width / 2))
        rises.extend(abs(np.subtract(*ends)) / (width + 1, width + 3) / math.hypot(down, across))
    return min(depths), np.nanmax(rises)


@pytest.mark.parametrize("shape", [(1, 9), (9, 1), (12, 15)])
@pytest.mark.parametrize("share", [0.2, 0.7])
@pytest.mark.parametrize("order", "CF")
def test_depth_and_rise_are_those_of_a_walk_from_each_pixel(shape, share, order):
    rng = np.random.default_rng(1)
    gaps, (heights, form) = rng.random(shape) < share, rng.normal(size=(2, *shape))
    found = chords(np.flatnonzero(gaps), gaps.copy(order), heights, form, 2, 3)
    expected = [naive(gaps, heights + form, *pixel, 2, 3) for pixel in np.argwhere(gaps)]
    assert np.column_stack([found.depth, found.rise]) == pytest.approx(np.reshape(expected, (-1, 2)))


@pytest.mark.parametrize("side", [1, 3, 4, 7])
def test_a_square_in_a_plane_is_as_deep_as_it_is_wide_and_lies_in_the_plane(side):
    plane, gaps = np.add.outer(np.arange(12.0), 2 * np.arange(12.0)), np.zeros((12, 12), bool)
    gaps[2 : 2 + side, 3 : 3 + side] = True
    found = chords(np.flatnonzero(gaps), gaps, np.where(gaps, np.nan, plane), 0 * plane, 1, 1)
    assert found.depth.max() == side
    assert found.level == pytest.approx(plane[gaps])


def test_a_gap_has_the_same_chords_whichever_others_are_asked_for():
    rng = np.random.default_rng(2)
    gaps, (heights, form) = rng.random((20, 25)) < 0.25, rng.normal(size=(2, 20, 25))
    every = patches(gaps)
    large = every.sizes > 2
    some, whole = (chords(each.pixels, gaps, heights, form, 2, 3) for each in (every.select(large), every))
    assert 0 < large.mean() < 1
    np.testing.assert_array_equal(some, np.array(whole)[:, every.spread(large)])
