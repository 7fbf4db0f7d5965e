import math

import numpy as np
import pytest

from pipeline.analysis import analyze
from pipeline.export import Export
from pipeline.formats.x3p import write_x3p
from pipeline.judging import doubt
from pipeline.judging.repairs import repairs_in_doubt
from pipeline.measurements.subject import Maps
from pipeline.recipe.recipe import Gates, Recipe
from pipeline.scan import Scan
from pipeline.simulation import surfaces
from pipeline.simulation.optics import Interferometer
from pipeline.stages import Field

SHAPE, PITCH = (120, 150), surfaces.PITCH
ROW, COLUMN = np.indices(SHAPE)
METHODS = ["local", "subsample", "threshold", "median", "interpolation", "none"]
SV = {"Sv": {"max": "50 nm"}}


def judged(heights, limits=SV, **settings):
    export = Export.of("a.x3p", write_x3p(Scan(heights, PITCH, PITCH)))
    return analyze([export], "a", Recipe(limits=limits, **settings), max_pixels=10**6).result


def lapped(*patches, seed=1):
    """Each patch is its first row and column, its rows and columns, and what is added there."""
    heights = surfaces.surface("lapped", SHAPE, np.random.default_rng(seed)).heights
    for row, column, rows, columns, change in patches:
        heights[row : row + rows, column : column + columns] += change
    return heights


def dark(side, row=50, column=70):
    return row, column, side, side, np.nan


def disc(row, column, radius):
    return np.hypot(ROW - row, COLUMN - column) <= radius


def at(finding):
    """The row and column of its place."""
    return finding.y_um * 1e-6 / PITCH - 0.5, finding.x_um * 1e-6 / PITCH - 0.5


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "pit", [(3, 3, -5e-6), (3, 5, -5e-6), (2, 7, -5e-6), (1, 5, -5e-6), (3, 3, -1e-7), (4, 4, np.nan)]
)
def test_no_method_passes_a_sharp_or_dark_pit(method, pit):
    assert judged(lapped((50, 70, *pit)), cleaning=method).verdict in ("fail", "undecided")


@pytest.mark.parametrize("seed", range(20))
def test_no_defect_of_five_pixels_passes_whatever_its_shape_and_place_and_its_dark_pixels(seed):
    rng, heights = np.random.default_rng(seed), lapped(seed=seed)
    pixels = [tuple(rng.choice([0, size // 2, size - 1]) for size in SHAPE)]
    while len(set(pixels)) < 5:
        pixels.append(tuple(np.clip(pixels[-1] + rng.integers(-1, 2, 2), 0, np.subtract(SHAPE, 1))))
    sign, name = [(-1, "Sv"), (1, "Sp")][seed % 2]
    for pixel in set(pixels):
        heights[pixel] = np.nan if rng.random() < 0.4 else sign * 10 ** rng.uniform(-7, -5)
    assert judged(heights, {name: {"max": "50 nm"}}).verdict in ("fail", "undecided")


def test_only_pixels_that_go_the_same_way_and_as_far_make_a_defect():
    def verdict(*patches, **settings):
        return judged(lapped(*patches), cleaning="threshold", **settings).verdict

    four = (50, 70, 2, 2, -1e-6)
    assert verdict(four) == verdict(four, (52, 70, 2, 2, 1e-6)) == verdict(dark(2)) == "pass"
    assert verdict(four, (52, 70, 1, 1, -1e-6)) == verdict(four, dark(1, 52)) == "undecided"
    assert verdict(four, gates={"max_patch": "3"}) == "undecided"
    assert verdict(dark(4), gates={"max_patch": "16"}) == verdict((50, 70, 3, 3, 1e-6)) == "pass"


def test_what_the_cleaner_explains_raises_no_doubt():
    raw, flat = lapped((50, 20, 1, 60, 1e-6)), Scan(lapped(), PITCH, PITCH)
    spikes = raw != flat.heights
    maps = (flat.with_heights(raw), flat, np.zeros(SHAPE, bool), spikes, None, raw.size)
    assert repairs_in_doubt(Maps(*maps), Gates()).above == pytest.approx(np.full(60, 1e-6))
    assert repairs_in_doubt(Maps(*maps, explained=spikes), Gates()) is None


@pytest.mark.parametrize("method", ["local", "none"])
@pytest.mark.parametrize("side", [3, 4, 10, 45])
@pytest.mark.parametrize("name", ["Sp", "Sv", "raw_Sv"])
def test_a_void_hides_a_defect_as_deep_or_high_as_it_is_wide(method, side, name):
    for share, verdict in ((0.9, "undecided"), (1.05, "pass")):
        limits = {name: {"max": f"{share * side * PITCH:.3e} m"}}
        assert judged(lapped(dark(side)), limits, cleaning=method).verdict == verdict


@pytest.mark.parametrize("method", ["local", "none"])
@pytest.mark.parametrize(
    ("limits", "settings", "verdict"),
    [
        ({"Sz": {"min": "10 nm"}}, {}, "pass"),
        ({"Sz": {"min": "1 um"}}, {}, "fail"),
        ({"Sz": {"max": "2.3 um"}}, {}, "pass"),  # one void is not both a pit and a peak
        ({"Sz": {"max": "2.3 um", "guard_band": "0.2 um"}}, {}, "undecided"),
        ({"Sv": {"max": "1.5 um"}}, {}, "undecided"),
        ({"Sv": {"max": "1.5 um"}}, {"filters": {"s": "5 um"}}, "pass"),
        ({"Sv": {"max": "100 nm"}}, {"filters": {"s": "5 um", "l": "25 um", "edges": "trim"}}, "undecided"),
        ({"Sv": {"max": "1.5 um"}}, {"filters": {"l": "25 um", "l_type": "robust"}}, "undecided"),
        ({"Sq": {"max": "20 nm"}}, {}, "undecided"),
        ({"Sq": {"min": "1 nm", "max": "50 nm"}}, {}, "pass"),
        ({"Sa": {"max": "12 nm"}}, {}, "pass"),
        ({"Rz": {"max": "25 nm"}}, {}, "undecided"),
        ({"Rz": {"max": "50 nm"}}, {}, "pass"),
        ({"Ssk": {"min": "-2"}}, {}, "undecided"),
        ({"Ssk": {"max": "2"}}, {}, "undecided"),
        ({"Sk": {"min": "5 nm", "max": "40 nm"}}, {}, "pass"),
        (
            {"Smr": {"min": "1 %"}},
            {"evaluation": {"smr_height": "-40 nm", "smr_reference": "0 %"}},
            "undecided",
        ),
        ({"Smr": {"min": "1 %"}}, {"evaluation": {"smr_height": "-40 nm", "smr_reference": "1 %"}}, "pass"),
        ({"Smc": {"min": "-1 um"}}, {"evaluation": {"smc_ratio": "100 %"}}, "undecided"),
        ({"Sdc": {"max": "1 um"}}, {"evaluation": {"sdc_ratios": ["1 %", "99 %"]}}, "pass"),
        ({"Sxp": {"max": "1 um"}}, {"evaluation": {"sxp_ratios": ["0 %", "50 %"]}}, "undecided"),
        ({"S5v": {"max": "10 um"}}, {}, "undecided"),  # so deep a pit would prune the other four away
        ({"voids": {"max": "30"}}, {}, "pass"),
    ],
)
def test_each_kind_of_limit_beside_a_void_of_2_um(method, limits, settings, verdict):
    result = judged(lapped(dark(5)), limits, cleaning=method, **settings)
    assert result.verdict == verdict, result.reasons
    if verdict == "undecided":
        (finding,) = result.findings
        assert (finding.cause, finding.characteristic) == ("void", *limits)
        assert at(finding) == pytest.approx((52, 72), abs=0.01)


def test_two_repairs_can_span_what_neither_does_alone():
    for patches in ([dark(5), dark(5, 20, 20)], [dark(5), (20, 20, 3, 3, -2e-6)]):
        assert (
            judged(lapped(*patches), {"Sz": {"max": "3.5 um"}}, cleaning="threshold").verdict == "undecided"
        )


@pytest.mark.parametrize("seed", range(12))
def test_the_shortcut_never_changes_a_verdict(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    heights = lapped(*(dark(rng.integers(3, 9), *rng.choice([0, 1, 40, 112], 2)) for _ in range(2)))
    filters = [{}, {"s": "1.3 um"}, {"l": "8 um"}, {"s": "1.3 um", "l": "40 um"}][seed % 4]
    settings = {
        "cleaning": "interpolation",
        "filters": filters,
        "region": {"width": "64 um", "height": "51 um"},
    }
    names, bounds = ("Sp", "Sv", "Sz", "Rz", "Sa", "Sq", "Ra", "Rq"), {}

    def spy(each, *others):
        bounds[each.name] = most_added(each, *others)
        return math.inf

    most_added = doubt._most_added
    monkeypatch.setattr(doubt, "_most_added", spy)
    values = judged(heights, {name: {"max": "1 m"} for name in names}, **settings).parameters
    limits = {name: {"max": f"{values[name].value + bounds[name]:.9f} um"} for name in names}
    assert judged(heights, limits, **settings).verdict == "pass"


def test_repairs_that_cannot_matter_are_not_evaluated(monkeypatch):
    monkeypatch.delattr(doubt, "_reading")
    assert judged(lapped(dark(5)), {"Sz": {"max": "10 um"}, "Sq": {"max": "0.1 um"}}).verdict == "pass"


def test_each_doubt_that_could_break_the_limit_has_its_place_worst_first():
    heights = lapped(dark(5, 30, 40), dark(3, 60, 60), dark(7, 80, 100), (40, 90, 3, 3, -2e-6))
    region = {"width": "50 um", "height": "40 um", "center": ["35 um", "26 um"]}
    result = judged(heights, {"Sv": {"max": "1.5 um"}}, region=region, cleaning="threshold")
    assert [each.cause for each in result.findings] == ["void", "void", "removed"]
    assert np.array([at(each) for each in result.findings]) == pytest.approx(
        np.array([(83, 103), (32, 42), (41, 91)]), abs=1.01
    )
    assert result.findings[0].size_um == pytest.approx(0.429 * (6 * math.sqrt(2) + 1), abs=1e-4)
    assert result.reasons == (result.findings[0].reason,)
    assert "above the limit of 1.5 µm" in result.reasons[0]


@pytest.mark.parametrize("filters", [{}, {"l": "20 um", "edges": "trim"}])
def test_a_broken_extreme_has_its_place_and_its_size_at_half_height(filters):
    def bump(row, column):
        return 0.5 ** ((np.hypot(ROW - row, COLUMN - column) / 3.5) ** 2)

    heights = lapped() + 1e-6 * bump(40, 50) - 2e-6 * bump(80, 100)
    limits = {name: {"max": "0.5 um"} for name in ("Sp", "Sv", "Sz", "raw_Sp")} | {"Sq": {"max": "9 nm"}}
    *extremes, average = judged(heights, limits, filters=filters, cleaning="none").findings
    places = [(40, 50), (80, 100), (80, 100), (40, 50)]
    assert np.array([at(each) for each in extremes]) == pytest.approx(np.array(places), abs=0.01)
    assert [each.size_um for each in extremes] == pytest.approx([7 * 0.429] * 4, rel=0.1)
    assert (average.cause, average.x_um) == ("above", None)


@pytest.mark.parametrize(
    ("harmless", "patch", "verdict"),
    [
        ({"width": "2.2 um"}, dark(5), "pass"),
        ({"width": "2.1 um"}, dark(5), "undecided"),
        ({"width": "2.2 um"}, (50, 20, 2, 60, np.nan), "pass"),
        ({"width": "2.2 um", "length": "5 um"}, (50, 20, 2, 60, np.nan), "undecided"),
        ({"width": "2.2 um"}, (50, 70, 3, 3, -1e-6), "undecided"),
    ],
)
def test_a_recipe_can_excuse_a_kind_of_void_and_nothing_that_was_measured(harmless, patch, verdict):
    assert judged(lapped(patch), gates={"harmless_voids": harmless}, cleaning="threshold").verdict == verdict


@pytest.mark.parametrize("method", ["local", "none"])
@pytest.mark.parametrize(
    ("void", "verdict"),
    [
        (~disc(60, 75, 55), "pass"),
        ((ROW < 2) | (COLUMN > 140), "pass"),
        (ROW + COLUMN < 20, "pass"),
        (~disc(60, 75, 55) | disc(60, 130, 6), "undecided"),
        (~disc(60, 75, 55) | disc(60, 75, 2), "undecided"),
        (disc(0, 75, 25), "undecided"),
        (disc(0, 0, 25), "undecided"),
        ((ROW < 8) & (COLUMN < 8), "undecided"),
    ],
)
def test_what_lies_beside_the_part_is_no_void_but_a_chip_in_its_edge_is(method, void, verdict):
    heights = np.where(void, np.nan, lapped())
    assert judged(heights, cleaning=method, gates={"max_voids": "60 %"}).verdict == verdict


def test_all_of_a_region_is_the_part_and_nothing_outside_it():
    heights = np.where(COLUMN > 120, np.nan, lapped(dark(8, 12, 25)))
    assert judged(heights, region={"diameter": "38 um"}).verdict == "pass"
    assert judged(heights, region={"diameter": "44 um"}).verdict == "undecided"


def deepest_doubt(heights, **settings):
    """In pixels."""
    recipe = Recipe(**settings)
    (maps,) = Field(Scan(heights, PITCH, PITCH), recipe.every_measurement, recipe.cleaning).every_maps
    repairs = repairs_in_doubt(maps, Gates())
    return 0 if repairs is None else repairs.below[repairs.void].max(initial=0) / PITCH


ACROSS = COLUMN - 75 + 0.3 * (ROW - 60)
GROOVE = -2e-6 * np.exp(-((ACROSS / 8) ** 2))


@pytest.mark.parametrize("method", ["local", "none"])
@pytest.mark.parametrize("seed", range(2))
def test_the_walls_of_a_groove_explain_their_dark_stripes(method, seed):
    heights = Interferometer().measure(GROOVE + lapped(), np.random.default_rng(seed)).scan.heights
    assert np.isnan(heights).sum() > 4 * len(heights)
    assert deepest_doubt(heights, cleaning=method) == 0


@pytest.mark.parametrize("rise", [0, 0.05e-6, 0.12e-6, 0.5e-6])
@pytest.mark.parametrize("form", ["none", "plane"])
@pytest.mark.parametrize("lace", [0, 0.15])
def test_a_flank_that_was_measured_explains_no_dark_pit_on_it(rise, form, lace):
    heights = lapped() + rise * COLUMN.clip(60, 90)
    heights[(np.random.default_rng(1).random(SHAPE) < lace) & (abs(COLUMN - 75) < 13)] = np.nan
    if rise > 0.1e-6:
        assert deepest_doubt(heights, form=form, cleaning="interpolation") < 3
    heights[disc(60, 75, 3.6)] = np.nan
    assert deepest_doubt(heights, form=form, cleaning="interpolation") >= 7


def test_small_voids_show_too_how_often_a_slope_is_dark():
    heights = lapped() + 0.12e-6 * COLUMN.clip(60, 90)
    heights[disc(60, 75, 1.5)] = np.nan
    assert deepest_doubt(heights, cleaning="interpolation") >= 3
    heights[(ROW % 3 < 2) & (COLUMN % 3 < 2) & (abs(COLUMN - 75) < 13) & ~disc(60, 75, 3.5)] = np.nan
    assert deepest_doubt(heights, cleaning="interpolation") == 0


def test_a_wall_explains_its_dark_line_and_no_pit_that_widens_it():
    heights = np.where(abs(ACROSS) < 1, np.nan, lapped() + 3e-6 * (ACROSS > 0))
    assert deepest_doubt(heights, cleaning="none") == 0
    heights[disc(60, 75, 4.6)] = np.nan
    assert deepest_doubt(heights, cleaning="none") >= 9


@pytest.mark.parametrize("step", [1e-6, 5e-6])
@pytest.mark.parametrize("radius", [2.5, 4, 8])
def test_a_wall_that_was_measured_explains_no_dark_pit_across_it(step, radius):
    heights = np.where(disc(60, 75, radius), np.nan, lapped() + step * (COLUMN > 75))
    assert deepest_doubt(heights, cleaning="none") >= 2 * radius - 1


def test_a_flank_counts_with_its_form():
    heights = lapped() + 2e-9 * (COLUMN - 40.0) ** 2
    heights[(np.random.default_rng(1).random(SHAPE) < 0.4) & (abs(COLUMN - 120) < 15)] = np.nan
    assert deepest_doubt(heights, form={"polynomial": "2"}, cleaning="interpolation") == 0
