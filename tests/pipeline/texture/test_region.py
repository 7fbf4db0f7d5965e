from dataclasses import replace

import numpy as np
import pytest

from pipeline.scan import Header, ScanError
from pipeline.texture.region import crop
from pipeline.texture.settings import RegionSettings
from tests.pipeline.texture.helpers import rough, scan_of

SCAN = replace(scan_of(rough((100, 300), 0), 0.5, 1), header=Header(origin=(1e-3, 2e-3)))


def cropped(**written):
    return crop(SCAN, RegionSettings.model_validate(written))


def test_a_rectangle_keeps_its_place_on_the_stage():
    scan, inside = cropped(width="20 um", height="10 um", center=["30 um", "15 um"])
    np.testing.assert_array_equal(scan.heights, SCAN.heights[10:20, 40:80])
    assert inside is None
    assert scan.header.origin == pytest.approx((1.02e-3, 2.01e-3))


def test_the_whole_field_is_a_region():
    np.testing.assert_array_equal(cropped(width="150 um", height="100 um")[0].heights, SCAN.heights)


def test_a_circle_is_round_on_oblong_pixels():
    scan, inside = cropped(diameter="80 um")
    np.testing.assert_array_equal(scan.heights, np.where(inside, SCAN.heights[10:90, 70:230], np.nan))
    np.testing.assert_array_equal(inside, inside[::-1, ::-1])
    assert inside.sum() * 0.5 == pytest.approx(np.pi * 40**2, rel=0.005)
    assert not np.isnan(SCAN.heights).any()


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"diameter": "120 um"}, "from -10 µm to 110 µm in y, but the field from 0 to 100 µm"),
        ({"diameter": "20 um", "center": ["145 um", "50 um"]}, "to 155 µm in x"),
        ({"diameter": "0.1 um"}, "under two pixels"),
    ],
)
def test_a_region_that_does_not_fit_is_refused(written, message):
    with pytest.raises(ScanError, match=message):
        cropped(**written)
