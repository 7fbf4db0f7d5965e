from math import log, pi, sqrt

import numpy as np
import pytest
from scipy import ndimage

from kernels.regression import smooth
from pipeline.scan import ScanError
from pipeline.texture.filters import apply_filters
from pipeline.texture.settings import FilterSettings
from tests.pipeline.texture.helpers import grid, holed, rough, scan_of

pytestmark = pytest.mark.filterwarnings("error")

SIGMA = sqrt(log(2) / 2) / pi


def filtered(heights, dx=1.0, dy=None, **settings):
    return 1e6 * apply_filters(scan_of(heights, dx, dy), FilterSettings.model_validate(settings)).heights


@pytest.mark.parametrize("cutoff", [6, 20, 80])
def test_transmission(cutoff, within):
    """ISO 16610-61: a sine of wavelength w keeps 2^-(cutoff / w)² in the low-pass, whatever its direction."""
    x, y = grid((260, 330), 0.8, 1)
    middle = (abs(x) < 25) & (abs(y) < 25)
    for ratio in (0.3, 1, 1.5):
        wave, kept = np.cos(2 * pi * ratio / cutoff * (0.6 * x + 0.8 * y)), 0.5 ** (ratio**2)
        low, high = (filtered(wave, 0.8, 1, **{key: f"{cutoff} um"}) for key in "sl")
        within("S", abs(low - kept * wave)[middle].max(), 0, "1e-4")
        within("L", abs(high - (1 - kept) * wave)[middle].max(), 0, "1e-4")


@pytest.mark.parametrize("cutoff", [6, 20, 80])
def test_against_scipy(cutoff, within):
    heights = rough((170, 210), 0)
    sigmas = (SIGMA * cutoff, SIGMA * cutoff / 0.8)
    expected = heights - ndimage.gaussian_filter(heights, sigmas, mode="reflect", truncate=7)
    found = filtered(heights, 0.8, 1, l=f"{cutoff} um", edges="reflect")
    within("reflect", abs(found - expected).max(), 0, "1e-4")
    heights = holed(heights)
    total, weight = (
        ndimage.gaussian_filter(each, sigmas, mode="constant", truncate=7)
        for each in (np.nan_to_num(heights), 1.0 * ~np.isnan(heights))
    )
    found = filtered(heights, 0.8, 1, l=f"{cutoff} um", edges="renormalize")
    within("renormalize", np.nanmax(abs(found - heights + total / weight.clip(1e-30))), 0, "1e-4")


@pytest.mark.parametrize("cutoff", [3, 20, 80])
def test_a_slope_leaves_no_false_edge(cutoff, within):
    x, y = grid((170, 210))
    heights = np.where(np.hypot(x, y) < 95, holed(0.01 * x - 0.03 * y), np.nan)
    left = filtered(heights, l=f"{cutoff} um")
    assert (np.isnan(left) == np.isnan(heights)).all()
    within("regression", 1000 * np.nanmax(abs(left)), 0, "0.001 nm")


def test_s_then_l():
    heights = holed(rough((90, 100), 0))
    in_turn = filtered(filtered(heights, s="4 um"), l="50 um")
    np.testing.assert_allclose(filtered(heights, s="4 um", l="50 um"), in_turn, atol=1e-12)


def test_trim_drops_half_a_cutoff_from_each_edge():
    heights = rough((90, 100), 0)
    whole = filtered(heights, 1, 2, l="40 um")
    np.testing.assert_array_equal(filtered(heights, 1, 2, l="40 um", edges="trim"), whole[10:-10, 20:-20])


@pytest.mark.parametrize("cutoff", [10, 50])
def test_second_degree_transmission(cutoff, within):
    """The linear part of ISO 16610-71 keeps half of a sine at the cut-off."""
    x, y = grid((200, 200))
    wave = np.cos(2 * pi / cutoff * (0.6 * x + 0.8 * y))
    within("robust", abs(smooth(wave, (cutoff, cutoff), 2) - wave / 2)[90:110, 90:110].max(), 0, "1e-3")


def test_the_robust_filter_stays_on_the_plateau(within):
    x, y = grid((200, 240))
    valleys = -3.0 * ((x + 0.3 * y) % 50 < 3)
    texture = holed(valleys + 0.01 * rough(x.shape, 0, 0))
    heights = texture + 1e-4 * x * x - 2e-4 * x * y
    assert np.nanmax(abs(filtered(heights, l="80 um") - texture)) > 0.2
    robust = filtered(heights, l="80 um", l_type="robust")
    within("robust", 1000 * np.nanmax(abs(robust - texture)), 0, "5 nm")


def test_the_robust_filter_copes_with_no_noise_at_all():
    heights = np.zeros((60, 70))
    assert not filtered(heights, l="40 um", l_type="robust").any()
    heights[30, 30] = -1
    np.testing.assert_allclose(filtered(heights, l="40 um", l_type="robust"), heights, atol=1e-9)


@pytest.mark.parametrize("kind", ["gaussian", "robust"])
def test_a_scan_without_data_stays_so(kind):
    assert np.isnan(filtered(np.full((50, 50), np.nan), s="3 um", l="40 um", l_type=kind)).all()


def test_a_robust_s_filter_removes_a_spike():
    heights = 0.01 * rough((40, 40), 0, 0)
    heights[20, 20] = 5
    assert abs(filtered(heights, s="8 um", s_type="robust")).max() < 0.03


def test_a_wide_step_does_not_throw_the_robust_filter():
    x, _ = grid((150, 200))
    heights = holed(1.0 * (x > 0) + 0.001 * rough(x.shape, 0, 0))
    left = filtered(heights, l="40 um", l_type="robust")
    assert np.nanmax(abs(left)) < 1.05
    assert np.nanmax(abs(left[abs(x) > 40])) < 0.01


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"s": "2.5 um"}, "`filters.s` is 2.5 µm, under 3 pixels of 1.9 µm; raise it to 5.7 µm"),
        ({"l": "0.25 um"}, "`filters.l` is 250 nm, under 3 pixels"),
        ({"l": "0.8 mm"}, "`filters.l` is 800 µm, longer than the field of 95 µm; lower it"),
        ({"l": "95 um", "edges": "trim"}, "nothing is left after trimming"),
    ],
)
def test_a_cutoff_that_the_scan_cannot_support_is_refused(settings, message):
    with pytest.raises(ScanError, match=message):
        filtered(np.zeros((50, 100)), 1.6, 1.9, **settings)
