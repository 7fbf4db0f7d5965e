"""Several measurements of one scan."""

import tracemalloc

import numpy as np
import pytest

from pipeline import repaired
from pipeline.measurements import subject
from pipeline.recipe.recipe import Recipe
from pipeline.regions import locating
from tests.shapes import (
    SEAL_RING,
    SHAPE,
    SITES,
    TILT,
    X,
    Y,
    analysed,
    judged,
    ring,
    seal_ring,
    speckled,
    texture,
)

RECIPE = SITES | {"measurements": SEAL_RING}
FACE = {"face": SEAL_RING["face"]}


def test_a_good_ring_passes_with_the_values_and_limits_of_its_site():
    outer, inner = (
        judged(speckled(seal_ring()), f"SR_1_{site}.x3p", **RECIPE) for site in (" OUTER", "inner")
    )
    assert (outer.verdict, inner.verdict) == ("pass", "pass")
    assert list(outer.limits) == ["face.Sa", "flat.FLTt", "pad.height"]
    assert list(inner.limits) == ["face.Sa", "pad.height"]
    assert all(list(each.parameters) == [*each.limits, "pad.area"] for each in (outer, inner))
    assert outer.parameters["pad.height"].value == pytest.approx(1, abs=0.002)


def test_each_broken_limit_is_named_with_its_measurement_and_placed_in_the_field():
    bump = 0.6 * np.exp(-((X - 230) ** 2 + (np.indices(SHAPE)[0] - 115) ** 2) / 150)
    result = judged(seal_ring(height=3) + bump, **RECIPE)
    found = {each.characteristic: each for each in result.findings}
    assert result.verdict == "fail" and {"flat.FLTt", "pad.height"} <= set(found)
    assert found["pad.height"].reason.startswith("pad.height 3")
    assert (found["flat.FLTt"].x_um, found["flat.FLTt"].y_um) == pytest.approx((230, 115), abs=2)


def test_what_the_measurements_share_is_done_once(monkeypatch):
    calls = []
    steps = {
        "clean": repaired,
        "fit_shape": repaired,
        "apply_filters": subject,
        "two_levels": locating,
        "part_centre": locating,
    }
    for name, module in steps.items():
        step = getattr(module, name)
        monkeypatch.setattr(
            module,
            name,
            lambda *given, _name=name, _step=step, **keys: calls.append(_name) or _step(*given, **keys),
        )
    judged(seal_ring(), **SITES, measurements=SEAL_RING | {"again": SEAL_RING["face"]})
    assert [calls.count(name) for name in steps] == [1, 2, 3, 1, 1]


@pytest.mark.parametrize(
    "own", [{}, {"region": {"diameter": "30 um"}}, {"form": "sphere", "filters": {"s": "5 um"}}]
)
def test_no_measurement_moves_a_value_of_another_or_inherits_its_keys(own):
    heights, own = speckled(seal_ring()), own | {"parameters": ["Sq", "spikes"]}
    together = judged(heights, **own, **RECIPE).values()
    alone = (
        judged(heights, **own).values()
        | judged(heights, measurements=FACE).model_copy(update={"cleaning": None}).values()
    )
    assert {key: together[key] for key in alone} == alone


@pytest.mark.parametrize(("method", "cleanings"), [("local", 1), ("threshold", 2)])
def test_a_named_ball_is_cleaned_as_well_as_a_recipes_own(method, cleanings, monkeypatch):
    heights = speckled(texture() + np.sqrt(300**2 - (X - 150) ** 2 - (Y - 120) ** 2))
    ball, calls, clean = {"form": "sphere", "parameters": ["Sq", "Sz"]}, [], repaired.clean
    own = judged(heights, cleaning=method, **ball).values()
    monkeypatch.setattr(repaired, "clean", lambda *given, **keys: calls.append(1) or clean(*given, **keys))
    named = judged(heights, cleaning=method, measurements={"ball": ball, "other": {}}).values()
    assert (named["ball.Sq"], named["ball.Sz"]) == pytest.approx((own["Sq"], own["Sz"]), rel=0.005)
    assert len(calls) == cleanings


def test_a_bore_is_no_void_and_the_gates_hold_within_each_region():
    heights = np.where(ring(), seal_ring(), np.nan)
    result = judged(heights, measurements=FACE)
    assert (result.verdict, result.cleaning.voids) == ("pass", 0)
    spot = {"region": {"diameter": "30 um", "center": "part", "offset": ["70 um", "0 um"]}}
    heights[ring(230, 115, 0, 8)] = np.nan
    result = judged(heights, measurements=FACE | {"spot": spot})
    assert result.verdict == "invalid" and result.reasons[0].startswith("spot: 2")


@pytest.mark.parametrize(
    ("measurement", "gate", "cause"),
    [
        ({"region": {"diameter": "60 um"}}, "100 %", "it: no pixel of the region was measured"),
        (
            {"region": {"diameter": "60 um"}, "form": "sphere"},
            "100 %",
            "it: no pixel of the region was measured",
        ),
        ({"region": {"diameter": "120 um"}}, "20 %", "were not measured"),
        ({"region": {"diameter": "235 um", "center": "part"}}, "100 %", "it: the region runs from"),
        ({"region": {"level": "upper"}}, "100 %", "it: `level` needs two levels"),
        ({"reference": {"diameter": "60 um"}}, "100 %", "it: too little of the reference"),
        (FACE["face"] | {"reference": {"diameter": "120 um"}}, "20 %", "it: reference: "),
        ({"filters": {"s": "2 um"}}, "100 %", "it: `filters.s` is 2 µm"),
    ],
)
def test_a_measurement_that_misses_the_part_makes_the_scan_invalid(measurement, gate, cause):
    heights = np.where(ring(), TILT + texture(), np.nan)
    result = judged(heights, measurements=FACE | {"it": measurement}, gates={"max_voids": gate})
    assert (result.verdict, result.parameters) == ("invalid", {})
    assert cause in result.reasons[0]


def test_a_scan_to_which_no_limit_applies_does_not_pass():
    flat, unlimited = {"flat": SEAL_RING["flat"]}, {"look": {}}
    assert judged(seal_ring(), "SR_1_inner.x3p", **SITES, measurements=flat | unlimited).verdict == "measured"
    result = judged(seal_ring(), "SR_1_inner.x3p", **SITES, measurements=flat)
    assert result.verdict == "invalid" and "no measurement" in result.reasons[0]


@pytest.mark.parametrize(
    ("settings", "keys"),
    [
        ({}, "face.Sa"),
        ({"parameters": ["face.Sq"], "spc": {"charts": {"face.Sv": "ewma"}}}, "face.Sa face.Sq face.Sv"),
        ({"parameters": ["Sq"]}, "Sq face.Sa"),
        ({"limits": {"Sz": {"max": "1 um"}}}, "Sa Sq Ssk Sku Sp Sv Sz face.Sa"),
        ({"spc": {"charts": {"Sq": "ewma"}}}, "Sa Sq Ssk Sku Sp Sv Sz face.Sa"),
    ],
)
def test_the_recipes_own_measurement_is_made_if_the_recipe_speaks_of_it(settings, keys):
    assert list(Recipe(measurements=FACE, **settings).fingerprints()) == keys.split()


@pytest.mark.parametrize("settings", [{"measurements": FACE}, {"region": FACE["face"]["region"]}])
def test_the_pictures_show_the_whole_field_with_the_repairs(settings):
    heights = seal_ring()
    heights[115, 230] += 2
    maps = analysed(heights, **settings).field.overview()
    assert maps.spikes[115, 230] and maps.before.heights[115, 230] == pytest.approx(2e-6, abs=5e-8)
    np.testing.assert_allclose(maps.after.heights * 1e6, ring() - 1.0, atol=0.06)
    assert maps.focus.sum() == pytest.approx(ring(inner=50, outer=90).sum(), rel=0.01)


def test_no_measurement_keeps_its_sorted_heights_or_traces():
    def held(count):
        measurements = {f"m{number}": {"parameters": ["Sk", "Rz"]} for number in range(count)}
        tracemalloc.start()
        try:
            found = analysed(heights, measurements=measurements)
            assert len(found.result.parameters) == 2 * count
            return tracemalloc.get_traced_memory()[0]
        finally:
            tracemalloc.stop()

    heights = seal_ring()
    held(1)  # loads the kernels
    assert held(6) - held(1) < 3 * 8 * SHAPE[0] * SHAPE[1]


def test_of_two_faulty_measurements_the_first_is_named_though_it_has_no_limit():
    long = {"evaluation": {"profile": {"cutoff": "90 mm"}}}
    measurements = {"a": long | {"parameters": ["Ra"]}, "b": long | {"limits": {"Ra": {"max": "1 um"}}}}
    assert judged(seal_ring(), measurements=measurements).reasons[0].startswith("a: ")
