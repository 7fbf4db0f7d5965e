import numpy as np
import pytest
from pydantic import ValidationError
from scipy.spatial import KDTree

from pipeline.cleaning.settings import CleaningSettings, TrainingSettings
from pipeline.cleaning.training import sample_pixels, training_pixels


@pytest.mark.parametrize("design", ["random", "latin_hypercube", "space_filling"])
@pytest.mark.parametrize(
    ("shape", "ratio", "count"),
    [
        ((1000, 1000), "0.4 %", 4000),
        ((4000, 3000), "0.4 %", 5000),
        ((40, 50), "0.4 %", 64),
        ((40, 50), "90 %", 1800),
        ((1, 500), "100 %", 500),
        ((3, 4), "0.4 %", 12),
    ],
)
def test_points_are_distinct_and_as_many_as_asked_within_the_caps(design, shape, ratio, count):
    pixels = training_pixels(shape, TrainingSettings(ratio=ratio, design=design))
    assert len(pixels) == count
    assert (np.diff(pixels) > 0).all()
    assert 0 <= pixels[0] <= pixels[-1] < np.prod(shape)


@pytest.mark.parametrize("design", ["random", "latin_hypercube", "space_filling"])
def test_the_seed_alone_decides(design):
    first = sample_pixels((200, 300), 100, design, 1)
    sample_pixels.cache_clear()
    np.testing.assert_array_equal(sample_pixels((200, 300), 100, design, 1), first)
    assert len(np.intersect1d(sample_pixels((200, 300), 100, design, 2), first)) < 10


def test_a_latin_hypercube_has_one_point_in_every_strip():
    rows, columns = np.divmod(sample_pixels((200, 300), 100, "latin_hypercube", 0), 300)
    assert sorted(rows // 2) == sorted(columns // 3) == list(range(100))


@pytest.mark.parametrize("shape", [(500, 500), (200, 1250), (1250, 200)])
def test_space_filling_points_keep_apart(shape):
    points = np.column_stack(np.divmod(sample_pixels(shape, 1000, "space_filling", 0), shape[1]))
    assert KDTree(points).query(points, [2])[0].min() > 0.75 * np.sqrt(250)


def test_shorthands():
    assert CleaningSettings.model_validate("none").method == "none"
    assert CleaningSettings.model_validate({"kernel": "auto"}).kernel is None


@pytest.mark.parametrize(
    ("written", "remedy"),
    [
        ({"kernel": {"name": "matern32", "nugget": "1 %"}}, "needs `length`"),
        ({"kernel": {"name": "matern32", "length": "3"}}, "has no unit"),
        ({"kernel": {"name": "matern32", "length": "3 um", "angle": "5 deg"}}, "needs `length_across`"),
        ({"training": {"ratio": "0 %"}}, "usual ratio"),
        ({"method": "median", "window": "4"}, "write 3 or 5"),
        ({"method": "threshold", "kernel": "matern32"}, "leave it out"),
        ({"window": "5"}, "is for median"),
    ],
)
def test_settings_that_cannot_work_are_refused(written, remedy):
    with pytest.raises(ValidationError, match=remedy):
        CleaningSettings.model_validate(written)
