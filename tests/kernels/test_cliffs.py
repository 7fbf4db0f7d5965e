from itertools import product

import numpy as np
import pytest
from scipy import sparse

from kernels.arrays import readable
from kernels.cliffs import corners, enclosed, median_slopes

TILT = (0.25, -0.5)


def disturbed(seed, voids):
    rng = np.random.default_rng(seed)
    rows, columns = np.indices((24, 31))
    heights = TILT[0] * rows + TILT[1] * columns + rng.normal(size=rows.shape)
    heights += 30 * (rng.random(rows.shape) < 0.05) + 20 * ((rows == 5) & (columns < 9))
    heights[rng.random(rows.shape) < voids] = np.nan
    return readable(np.pad(heights, 3, constant_values=np.nan))


def naive_median(values, usual):
    present = [value for value in values if not np.isnan(value)]
    return np.median(present if len(present) % 2 else [*present, usual])


def naive_slope(heights, axis, row, column):
    steps = np.diff(heights, axis=axis, append=np.nan)[row - 2 : row + 3, column - 2 : column + 3]
    medians = [naive_median(each, TILT[axis]) for each in steps.T if np.isfinite(each).sum() >= 2]
    return naive_median(medians if len(medians) >= 2 else [], TILT[axis])


def naive_links(heights, slopes, cliff):
    """Pairs of neighbours, the earlier first, whose step the mean slope along it explains."""
    for (r, c), (y, x) in product(np.argwhere(~np.isnan(heights)), ((0, 1), (1, -1), (1, 0), (1, 1))):
        down = y * (slopes[0, r, c] + slopes[0, r, c + x]) / 2
        across = x * (slopes[1, r, min(c, c + x)] + slopes[1, r + y, min(c, c + x)]) / 2
        if abs(heights[r + y, c + x] - heights[r, c] - down - across) <= cliff:
            yield np.ravel_multi_index(([r, r + y], [c, c + x]), heights.shape)


@pytest.mark.parametrize("voids", [0, 0.1, 0.7])
def test_slopes_are_medians_of_the_steps_that_were_measured(voids):
    heights = disturbed(1, voids)
    slopes = median_slopes(heights, *TILT)
    for axis, row, column in product((0, 1), range(2, 27), range(2, 34)):
        assert slopes[axis, row, column] == pytest.approx(naive_slope(heights, axis, row, column), rel=1e-6)


@pytest.mark.parametrize(("voids", "cliff"), [(0, 4.0), (0.1, 1.0), (0.5, 2.0)])
def test_enclosed_groups_are_the_small_components_of_the_links(voids, cliff):
    heights = disturbed(2, voids)
    slopes = median_slopes(heights, *TILT)
    earlier, later = np.transpose(list(naive_links(heights, slopes, cliff)))
    graph = sparse.coo_array((np.ones(len(earlier)), (earlier, later)), shape=(heights.size,) * 2)
    labels = sparse.csgraph.connected_components(graph, directed=False)[1]
    measured = np.flatnonzero(~np.isnan(heights))
    components = (np.flatnonzero(labels == label) for label in np.unique(labels[measured]))
    small = [
        set(each)
        for each in components
        if len(each) <= 10 and np.ptp(np.unravel_index(each, heights.shape), axis=1).max() < 4
    ]

    seeds = corners(heights, slopes, cliff)
    groups = enclosed(heights, slopes, seeds, cliff, 10, 4)

    assert set(seeds) == set(measured) - set(later)
    assert len(small) > 10
    assert [set(each) for each in np.split(groups.pixels, groups.starts[1:-1])] == small
