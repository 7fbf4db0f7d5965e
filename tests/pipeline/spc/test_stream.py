import math

import numpy as np
import pytest
from pydantic import ValidationError
from pytest import approx

from pipeline.spc.state import State
from pipeline.spc.stream import stream_name
from tests.pipeline.spc.feeding import STANDARD, feed, flagged, points, settings, take

PLAIN = settings(baseline=50, charts={"Ssk": ["individuals", "ewma"]})


def noise(*shape, seed=1):
    return np.random.default_rng(seed).standard_normal(shape)


def named(names, rows):
    return [dict(zip(names, row, strict=True)) for row in rows.tolist()]


def baseline_of(values, spc=PLAIN, name="Ssk"):
    return feed(spc, values)[-1].state.baselines[name]


def test_limits_freeze_and_do_not_follow_a_drift():
    steps = feed(PLAIN, [*noise(50), *np.linspace(0, 8, 100)])
    assert [each.active for each in steps] == [False] * 50 + [True] * 100
    charted = points(steps, "individuals")
    assert len(charted) == 100 and len({point.upper for point in charted}) == 1
    assert flagged(charted)[-1] == 100


def test_the_state_survives_json_at_every_step_and_stays_bounded():
    spc = settings(
        baseline=20,
        subgroup=3,
        rules="nelson",
        log="Sq",
        charts={"Ssk": ["individuals", "moving_range", "ewma", "cusum"], "Sq": ["xbar_s", "cusum"]},
        t2={"shape": ["Ssk", "Sq"]},
    )
    values = named(["Ssk", "Sq"], noise(400, 2) + 10 + np.linspace(0, 3, 400)[:, None])
    state, sizes = State(), []
    for seq, (value, unbroken) in enumerate(zip(values, feed(spc, values), strict=True), 1):
        taken = take(state, spc, value, seq)
        assert taken == unbroken
        sizes.append(len(text := taken.state.model_dump_json()))
        state = State.model_validate_json(text)
    assert max(sizes[40:]) < 1.1 * sizes[40]


@pytest.mark.parametrize("values", [[0.0] * 50, [0.1 + 0.2, 0.3] * 25], ids=["constant", "rounding"])
def test_zero_spread_is_refused_and_learning_begins_again(values):
    steps = feed(PLAIN, [*values, *noise(50)])
    assert "zero spread" in steps[49].events[0] and not steps[49].state.active
    assert steps[-1].state.baselines["Ssk"].status == "frozen"


def test_a_t2_set_with_a_dependent_member_is_refused():
    rows = noise(30, 2) @ np.array([[1, 0, 2], [0, 1, 1]])
    last = feed(settings(baseline=30, t2={"set": ["Sa", "Sq", "Ssk"]}), named(["Sa", "Sq", "Ssk"], rows))[-1]
    assert "follows from the others" in last.events[0] and not last.state.active


def _correlated(shocks, phi):
    values = [shocks[0]]
    for shock in shocks[1:]:
        values.append(phi * values[-1] + shock)
    return values


@pytest.mark.parametrize(
    ("values", "concern"),
    [
        (noise(50) + 7 * (np.arange(50) == 20), "parts stand out (seq 21)"),
        (1.0 * (np.arange(50) == 20), "parts stand out (seq 21)"),
        (noise(50) + 5 * (np.arange(50) >= 25), "shifts or drifts around seq 26"),
        (noise(50) + np.linspace(0, 4, 50), "shifts or drifts"),
        (_correlated(noise(50), 0.8), "autocorrelated (+"),
        (noise(50) + 1.5 * (-1) ** np.arange(50), "autocorrelated (-"),
    ],
)
def test_a_doubtful_baseline_is_provisional(values, concern):
    baseline = baseline_of(values)
    assert baseline.status == "provisional" and concern in "; ".join(baseline.concerns)


def test_a_wild_subgroup_or_t2_point_makes_a_baseline_provisional():
    values = noise(50)
    values[10:15] = [-9, 9, 0, -9, 9]
    grouped = baseline_of(values, settings(baseline=50, charts={"Ssk": "xbar_s"}))
    assert "subgroups stand out (seq 11)" in grouped.concerns[0]
    rows = noise(50, 2) @ np.array([[1, 1], [0, 0.1]])
    rows[7] = 1, -1
    joint = baseline_of(named(["Sa", "Sq"], rows), settings(baseline=50, t2={"set": ["Sa", "Sq"]}), "set")
    assert "parts stand out (seq 8)" in joint.concerns[0]


def test_a_failed_part_makes_a_baseline_provisional():
    state = feed(PLAIN, noise(49))[-1].state
    assert take(state, PLAIN, 0.0, 50, failed=True).state.baselines["Ssk"].concerns == (
        "it holds failed parts (seq 50)",
    )


@pytest.mark.parametrize(
    "written",
    [
        {"baseline": 10, "charts": {"Sq": "individuals"}},
        {"baseline": 50, "charts": {"Sq": "individuals"}},
        {
            "baseline": 30,
            "charts": {"Sq": "individuals", "Sa": "xbar_r", "Sz": "ewma"},
            "t2": {"set": ["Sa", "Sq"]},
        },
    ],
)
def test_an_honest_stream_is_seldom_provisional(written):
    spc = settings(**written)
    lines = (named(spc.names, rows) for rows in noise(300, spc.baseline, len(spc.names)))
    states = [feed(spc, values)[-1].state for values in lines]
    assert np.mean([any(b.concerns for b in state.baselines.values()) for state in states]) <= 0.05


@pytest.mark.parametrize("value", [None, math.nan, math.inf])
def test_an_undefined_value_signals_and_moves_no_chart(value):
    values = noise(60).tolist()
    steps = feed(PLAIN, [*values[:10], value, *values[10:55], value, *values[55:]])
    assert [(point.value, point.signals) for point in steps[56].points] == [(None, ("undefined",))]
    assert points(steps, "ewma") == points(feed(PLAIN, values), "ewma")


def test_a_baseline_that_gets_no_values_says_so():
    last = feed(settings(baseline=10, log="Sq", charts={"Sq": "individuals"}), [{"Sq": 0.0}] * 10)[-1]
    assert "Sq was undefined, or zero under `log`, in 10 scans" in last.events[0]


def test_a_logged_parameter_is_published_in_its_own_unit():
    logs = noise(60) / 4
    spc = settings(baseline=50, log="Sz", charts={"Sz": ["individuals", "moving_range", "ewma"]})
    plain = feed(settings(baseline=50, charts={"Ssk": ["individuals", "moving_range", "ewma"]}), logs)[
        -1
    ].points
    logged = feed(spc, [{"Sz": value} for value in np.exp(logs)])[-1].points
    assert [point.unit for point in logged] == ["um", "", "um"]
    for ours, twin in zip(logged, plain, strict=True):
        assert np.log([ours.value, ours.lower, ours.upper]) == approx([twin.value, twin.lower, twin.upper])


def test_a_given_mean_and_sigma_carry_units_also_under_log():
    written = {"charts": {"Sq": "individuals"}, "given": {"Sq": {"mean": "8 nm", "sigma": "2 nm"}}}
    (point,) = take(State(), settings(**written), {"Sq": 0.015}, 1).points
    assert (point.lower, point.upper, point.signals) == (approx(0.002), approx(0.014), ("beyond_limits",))
    estimate = take(State(), settings(**written, log="Sq"), {"Sq": 0.015}, 1).state.baselines["Sq"].estimate
    values = np.exp(estimate.mean[0] + estimate.sigma[0] * noise(100_000))
    assert (values.mean(), values.std()) == approx((0.008, 0.002), rel=0.01)


def test_a_direction_does_not_jump_where_it_wraps():
    directions = [{"Std": value % 180} for value in [*noise(70), 20]]
    charted = points(feed(settings(baseline=50, charts={"Std": "individuals"}), directions), "individuals")
    assert flagged(charted) == [21]


def test_t2_names_the_parameter_that_broke_the_correlation():
    names = ["Sa", "Sq", "Ssk", "Sku"]
    rows = noise(101, 4) * 0.2 + noise(101, 1, seed=2)
    rows[100] = 1, 1, -0.5, 1  # each within its own limits, and Ssk the nearest to its mean
    (point,) = feed(settings(t2={"shape": names}), named(names, rows))[-1].points
    assert (point.signals, point.driver) == (("beyond_limits",), "Ssk")


def test_a_falling_cusum_is_negative_and_dates_its_shift():
    point = feed(settings(charts={"Ssk": "cusum"}, given=STANDARD), [0, 0, -2, -2, -2, -2])[-1].points[0]
    assert (point.value, point.lower, point.shift_start) == (-6, -5, 3)


def test_new_processing_starts_new_baselines_and_doubts_given_ones():
    spc = settings(baseline=50, charts={"Sq": "individuals", "Ssk": "ewma"}, given=STANDARD)
    state = feed(spc, named(spc.names, noise(60, 2)))[-1].state
    taken = take(state, spc, {"Sq": 1, "Ssk": 0}, 61, fingerprint="b")
    assert [baseline.status for baseline in taken.state.baselines.values()] == ["learning", "provisional"]
    assert all("processing changed" in event for event in taken.events) and len(taken.events) == 2


@pytest.mark.parametrize(
    ("edit", "kept"),
    [
        ({"charts": {"Sq": ["individuals", "cusum"], "Sa": "ewma"}}, True),
        ({"baseline": 200}, True),
        ({"rules": "nelson", "false_alarms": "1 in 500"}, True),
        ({"log": "Sq"}, False),
        ({"charts": {"Sq": "xbar_r"}}, False),
        ({"given": {"Sq": {"mean": "9 um", "sigma": "1 um"}}}, False),
    ],
)
def test_an_edit_of_the_spc_block_keeps_a_baseline_that_still_describes_its_series(edit, kept):
    written = {"baseline": 50, "charts": {"Sq": "individuals"}}
    state = feed(settings(**written), named(["Sq"], noise(60, 1) + 9))[-1].state
    taken = take(state, settings(**written | edit), {"Sq": 9, "Sa": 7}, 61)
    assert (taken.state.baselines["Sq"] == state.baselines["Sq"]) == kept
    assert any(event.startswith("Sq: a new baseline") for event in taken.events) != kept


def test_stream_names_cannot_collide():
    spc = settings(charts={"Sq": "ewma"}, per=["site", "lot"])
    assert stream_name("cu", spc, {"site": "A", "serial": "1"}) == "cu/lot=/site=A"
    assert stream_name("cu", spc, {"lot": "1/site=A"}) != stream_name(
        "cu", spc, {"lot": "1", "site": "A/site="}
    )


@pytest.mark.parametrize(
    ("edit", "remedy"),
    [
        ({"charts": {}}, "nothing to chart"),
        ({"charts": {"Sq": []}}, "at least one chart"),
        ({"charts": {"Sq": ["ewmaa"]}}, "did you mean 'ewma'"),
        ({"charts": {"Sqq": "ewma"}}, "Sq"),
        ({"charts": {"Sq": ["individuals", "xbar_r"]}}, "choose one"),
        ({"charts": {"Sq": "xbar_r"}, "baseline": 20}, "at least 25 scans"),
        ({"charts": {"Sq": "ewma"}, "rules": "nelson"}, "run rules apply to"),
        ({"charts": {"Sq": {"cusum": {"h": 4}}}, "false_alarms": "1 in 100"}, "remove either"),
        ({"charts": {"Ssk": "ewma"}, "log": "Ssk"}, "can be negative"),
        ({"rules": "nelsen"}, "did you mean 'nelson'"),
        ({"false_alarms": "0.001"}, "like '1 in 1000'"),
        ({"given": {"Sq": {"mean": "8", "sigma": "1 nm"}}}, "has no unit"),
        ({"given": {"Sq": {"mean": "8 nm", "sigma": "0 nm"}}}, "greater than 0"),
        ({"given": {"Sa": {"mean": "8 nm", "sigma": "1 nm"}}}, "Sa has no chart"),
        ({"t2": {"set": ["Sp", "Sv", "Sz"]}}, "leave one out"),
        ({"t2": {"Sq": ["Sa", "Sz"]}}, "name of its own"),
        ({"per": "serial"}, "'site'"),
    ],
)
def test_a_wrong_block_is_refused_with_the_remedy(edit, remedy):
    with pytest.raises(ValidationError, match=remedy):
        settings(**{"charts": {"Sq": "individuals"}} | edit)
