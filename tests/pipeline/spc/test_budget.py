"""Whole simulated lines: each learns its own baseline, and nobody resets a chart."""

from collections import Counter

import numpy as np
import pytest

from pipeline.spc import design, forecast
from pipeline.spc.plan import lay_out
from pipeline.spc.state import State
from tests.pipeline.spc.feeding import STANDARD, feed, settings, take


def flagged_share(spc, lines, parts):
    """The share of parts with any signal, and the signals for each part by chart or rule."""
    random, count, signals = np.random.default_rng(11), 0, Counter()
    for _ in range(lines):
        state, first = State(), 0 if spc.given else spc.baseline
        for seq, row in enumerate(random.standard_normal((first + parts, len(spc.names))).tolist()):
            state, points, *_ = take(state, spc, dict(zip(spc.names, row, strict=True)), seq)
            count += any(point.signals for point in points)
            signals.update(
                point.chart if s == "beyond_limits" else s for point in points for s in point.signals
            )
    return count / (lines * parts), {name: n / (lines * parts) for name, n in signals.items()}


@pytest.mark.parametrize(
    "written",
    [
        {"baseline": 50, "charts": {"Ssk": ["individuals", "ewma"]}, "false_alarms": "1 in 1000"},
        {
            "baseline": 50,
            "charts": {"Ssk": ["individuals", "moving_range", "cusum"], "Sq": ["xbar_r", "ewma"]},
            "t2": {"shape": ["Ssk", "Sq"]},
            "rules": "nelson",
            "false_alarms": "1 in 200",
        },
    ],
    ids=["plain", "every kind"],
)
def test_200_learned_baselines_stay_within_the_budget(written):
    spc = settings(**written)
    share, _ = flagged_share(spc, 200, round(0.6 / spc.false_alarms) + 100)
    assert spc.false_alarms / 5 < share <= spc.false_alarms
    assert spc.false_alarms / 3 < forecast.false_alarm_rate(spc) <= spc.false_alarms


@pytest.mark.parametrize(
    ("written", "lines", "parts"),
    [
        ({"charts": {"Ssk": ["individuals", "moving_range", "ewma", "cusum"]}, "given": STANDARD}, 1, 60_000),
        ({"charts": {"Ssk": ["individuals", "moving_range", "ewma"]}, "baseline": 25}, 600, 200),
        ({"charts": {"Ssk": "xbar_r", "Sq": "xbar_s"}, "baseline": 16, "subgroup": 2, "rules": ()}, 600, 40),
    ],
    ids=["given", "learned", "subgroups"],
)
def test_the_forecast_of_each_test_matches_the_line(written, lines, parts):
    spc = settings(**{"rules": "nelson"} | written)
    _, found = flagged_share(spc, lines, parts)
    expected = Counter()
    for series in lay_out(spc):
        for test, size in series.tests:
            count = None if spc.given else series.needed
            expected[test] += design.chance(series, test, size, count) / series.basis.size
    for test, chance in expected.items():
        # Signals come in runs, so they vary more than a Poisson count.
        assert found.get(test, 0) == pytest.approx(
            chance, rel=0.25, abs=6 * (chance / lines / parts) ** 0.5
        ), test


def test_a_budget_never_makes_a_rule_keener_than_the_textbook():
    spc = settings(charts={"Ssk": "individuals"}, rules="nelson_2", given=STANDARD, false_alarms="1 in 20")
    assert design.sizes(lay_out(spc)[0], None)["run_on_one_side"] == 9


def test_a_budgeted_line_still_finds_a_drift():
    spc = settings(baseline=50, charts={"Ssk": ["individuals", "ewma"]}, false_alarms="1 in 1000")
    values = np.random.default_rng(1).standard_normal(65) + np.r_[np.zeros(50), np.full(15, 2)]
    assert any(point.signals for each in feed(spc, values) for point in each.points)


def test_check_says_what_to_expect():
    lines = forecast.describe(settings(charts={"Ssk": "individuals"}, given=STANDARD))
    assert "finds a shift of 1 sigma in about 44 parts" in lines[1]
    assert "1 in 370 parts" in lines[-1]


def test_check_says_when_a_budget_leaves_the_charts_blind():
    spc = settings(baseline=5, charts={"Ssk": ["individuals", "ewma", "cusum"]}, false_alarms="1 in 10000000")
    assert all("too wide" in line for line in forecast.describe(spc)[1:4])
