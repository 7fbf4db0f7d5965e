import numpy as np
import pytest

from kernels.moments import moments
from kernels.spectra import autocorrelation, decay_lengths
from tests.pipeline.texture.helpers import holed, rough


@pytest.mark.parametrize("voids", [False, True])
@pytest.mark.parametrize("shifts", [(2, 3), (18, 21)])
def test_autocorrelation_is_the_mean_product_of_measured_pairs(voids, shifts):
    heights = 1e4 + rough((37, 43), 0, (1, 3))
    heights = holed(heights) if voids else heights
    standard, (down, across) = (heights - np.nanmean(heights)) / np.nanstd(heights), shifts
    framed = np.pad(standard, ((0, down), (across, across)), constant_values=np.nan)
    expected = [
        [np.nanmean(standard * framed[i : i + 37, j : j + 43]) for j in range(2 * across + 1)]
        for i in range(down + 1)
    ]
    np.testing.assert_allclose(autocorrelation(heights, moments(heights), shifts), expected, atol=2e-6)


def test_decay_lengths_stop_at_the_first_crossing():
    y, x = np.mgrid[0:81, -80:81]
    lengths = decay_lengths(np.cos(np.hypot(2 * x, 3 * y) / 30), 2, 3, 0.2)  # it rises again further out
    np.testing.assert_allclose(lengths, 30 * np.arccos(0.2), rtol=1e-3)


def test_a_direction_without_a_crossing_is_nan():
    _, x = np.mgrid[0:21, -20:21]
    lengths = decay_lengths(1 - abs(x) / 10, 1, 1, 0.2)
    assert lengths[0] == pytest.approx(8, rel=1e-5)
    assert np.isnan(lengths[len(lengths) // 2])


@pytest.mark.parametrize("dip", [0.0, np.nan])
@pytest.mark.parametrize("distance", range(20, 38))
def test_a_dip_of_one_pixel_is_not_leapt_over(distance, dip):
    correlation = np.ones((41, 81))
    correlation[distance, 40] = correlation[0, 40 + distance] = dip
    lengths = decay_lengths(correlation, 1, 1, 0.2)
    np.testing.assert_allclose(lengths[[0, len(lengths) // 2]], distance - 0.2 + dip, rtol=1e-5)
