import numpy as np
import pytest
from scipy import ndimage
from skimage.segmentation import watershed

from kernels.watershed import hills
from tests.pipeline.texture.helpers import holed, rough

EIGHT = np.ones((3, 3), bool)


def naive(heights, least):
    """A peak is kept if it is the highest point of the land that stays dry `least` below it."""
    filled = np.nan_to_num(heights, nan=-np.inf)
    inner = ndimage.binary_erosion(~np.isnan(heights), EIGHT)
    kept = set()
    for i, j in np.argwhere(inner & (filled == ndimage.maximum_filter(filled, 3))):
        land = ndimage.label(filled > filled[i, j] - least, EIGHT)[0]
        if filled[land == land[i, j]].max() == filled[i, j]:
            kept.add((i, j))
    return kept


def places(found, chosen=slice(None)):
    return set(zip(found.rows[chosen], found.columns[chosen], strict=True))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("blur", "least"), [(0, 1e-9), (0, 1.5), (1.5, 0.3), (1.5, 1)])
def test_against_flooding(seed, blur, least):
    heights = rough((50, 61), seed, blur)
    heights = holed(heights, seed) if seed else heights
    assert places(hills(heights, least)) == naive(heights, least)


def test_cut_hills_are_those_that_scikit_image_runs_to_the_border():
    heights = rough((60, 70), 0)
    found, basins = hills(heights, 1e-9), watershed(-heights, connectivity=2)
    cut = np.concatenate([basins[0], basins[-1], basins[:, 0], basins[:, -1]])
    assert 0 < found.cut.sum() < len(found.cut)
    np.testing.assert_array_equal(found.cut, np.isin(basins[found.rows, found.columns], cut))


def test_a_level_top_is_one_peak():
    heights = np.zeros((12, 12))
    heights[3:9, 3:9] = 1
    heights[5:9, 5:7] = 0  # two arms, each with a last pixel of its own
    assert len(hills(heights, 0.1).rows) == 1


def test_an_island_of_data_counts_only_if_it_has_relief():
    heights = np.full((5, 11), np.nan)
    heights[1:4, 1:4] = heights[1:4, 7:10] = 0
    heights[2, 2], heights[2, 8] = 1, 0.1
    assert places(hills(heights, 0.5)) == {(2, 2)}


def test_the_densest_peaks_fit():
    heights = np.zeros((201, 201))
    heights[1::2, 1::2] = 1
    assert len(hills(heights, 0.5).rows) == 100 * 100
