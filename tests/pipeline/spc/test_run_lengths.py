"""Average run lengths of the product's charts, against those of the R package spc 0.6.7 (Knoth)."""

import math
from statistics import fmean

import numpy as np
import pytest

from pipeline.spc import charts, design, rules, run_length
from pipeline.spc.plan import lay_out
from pipeline.spc.state import Average, State, Sums
from tests.pipeline.spc.feeding import STANDARD, settings, take

SHIFTS = (0, 0.5, 1, 2, 3)
SHEWHART = {
    "beyond_limits": [370.3983, 155.2242, 43.8947, 6.303, 2.0],
    "two_of_three": [225.4384, 77.7245, 20.005, 3.6464, 1.6758],
    "four_of_five": [166.0545, 46.1813, 12.6644, 3.6801, 1.8865],
    "western_electric_4": [152.7301, 44.2801, 14.5781, 4.8907, 1.9923],
}
EWMA = {  # by weight, sigmas and limits
    (0.1, 2.7, "fixed"): [368.9937, 28.1905, 9.73, 4.1786, 2.7593],
    (0.1, 2.7, "exact"): [356.0951, 25.3276, 7.5413, 2.4954, 1.4438],
    (0.1, 2.7, "steady"): [361.7292, 27.4799, 9.5239, 4.1246, 2.742],
    (0.1, 2.814, "fixed"): [499.5796, 31.2974, 10.3307, 4.3623, 2.868],
    (0.1, 2.814, "exact"): [486.4293, 28.5124, 8.157, 2.644, 1.5047],
    (0.1, 2.814, "steady"): [491.8439, 30.5733, 10.1195, 4.3067, 2.847],
    (0.1, 3, "fixed"): [842.1498, 37.4133, 11.384, 4.6695, 3.0475],
    (0.1, 3, "exact"): [828.6255, 34.7612, 9.2503, 2.9031, 1.6135],
    (0.1, 3, "steady"): [833.6647, 36.6697, 11.166, 4.6121, 3.0211],
    (0.2, 2.86, "fixed"): [371.1033, 36.2026, 9.8015, 3.5928, 2.3086],
    (0.2, 2.86, "exact"): [365.856, 34.7508, 8.7946, 2.7132, 1.5312],
    (0.2, 2.86, "steady"): [367.3477, 35.5889, 9.6025, 3.5384, 2.2738],
    (0.2, 2.962, "fixed"): [499.7351, 41.7644, 10.5417, 3.7434, 2.3809],
    (0.2, 2.962, "exact"): [494.3857, 40.3394, 9.5545, 2.86, 1.5914],
    (0.2, 2.962, "steady"): [495.7935, 41.1416, 10.3392, 3.6882, 2.35],
    (0.2, 3, "fixed"): [559.8741, 44.1274, 10.8359, 3.8009, 2.4083],
    (0.2, 3, "exact"): [554.4875, 42.7124, 9.8566, 2.9165, 1.6148],
    (0.2, 3, "steady"): [555.8644, 43.5015, 10.6323, 3.7453, 2.3787],
}
CUSUM = {  # by h, for k = 0.5
    (4, "both"): [167.6838, 26.6302, 8.3831, 3.3428, 2.1945],
    (4, "upper"): [335.3676, 26.6792, 8.3832, 3.3428, 2.1945],
    (4, "head start"): [148.6956, 20.064, 5.2869, 2.0144, 1.3254],
    (5, "both"): [465.4435, 37.9961, 10.376, 4.0089, 2.5733],
    (5, "upper"): [930.887, 38.0096, 10.376, 4.0089, 2.5733],
    (5, "head start"): [430.3908, 28.6658, 6.3469, 2.3623, 1.5396],
}
DESIGNS = [  # a run length, and the limits that give it: Shewhart, EWMA at 0.1 and at 0.2, CUSUM
    (370.4, 3.0, 2.7015, 2.8593, 4.7749),
    (1000, 3.2905, 3.0586, 3.1866, 5.7574),
    (10000, 3.8906, 3.7491, 3.8344, 8.053),
]


def scores(shift, seed=7):
    random = np.random.default_rng(seed)
    while True:
        yield from random.normal(shift, 1, 10_000).tolist()


def assert_run_length(run, shift, expected, points=250_000):
    """Within four standard errors. `run` takes scores until its chart signals, and says how many."""
    runs, stream = max(50, min(2000, round(points / expected))), scores(shift)
    assert fmean(run(stream) for _ in range(runs)) == pytest.approx(expected, rel=4 / math.sqrt(runs))


def shewhart_run(stream, rule):
    runs, patterns = rules.Runs(), rules.NAMED[rule]
    for count, score in enumerate(stream, 1):
        runs = rules.extend(runs, score)
        if abs(score) > 3 or rules.completed(runs, patterns):
            return count
    raise AssertionError


def ewma_run(stream, weight, sigmas, kind, calm=None):
    def signals(average):
        return abs(average.value) > charts.ewma_limit(average, weight, sigmas, exact=kind == "exact")

    average, quiet = Average(), 0
    while kind == "steady" and quiet < 2 / weight:  # in control, and without a signal, before the shift
        average, quiet = charts.ewma(average, next(calm), weight), quiet + 1
        if signals(average):
            average, quiet = Average(), 0
    for count, score in enumerate(stream, 1):
        if signals(average := charts.ewma(average, score, weight)):
            return count
    raise AssertionError


def cusum_run(stream, h, kind):
    sums = Sums(h / 2, h / 2) if kind == "head start" else Sums(0, 0)
    for count, score in enumerate(stream, 1):
        sums = charts.cusum(sums, score, 0.5, count)
        if sums.upper > h or (sums.lower > h and kind != "upper"):
            return count
    raise AssertionError


@pytest.mark.parametrize("rule", SHEWHART)
def test_shewhart_with_one_rule(rule):
    for shift, expected in zip(SHIFTS, SHEWHART[rule], strict=True):
        assert_run_length(lambda stream: shewhart_run(stream, rule), shift, expected)


@pytest.mark.parametrize(("rule", "expected"), [("western_electric", 91.4), ("nelson", 73.0)])
def test_shewhart_with_a_family_of_rules(rule, expected):
    """These two come from an independent simulation of 20,000 runs."""
    assert_run_length(lambda stream: shewhart_run(stream, rule), 0, expected)


@pytest.mark.parametrize("case", EWMA, ids=str)
def test_ewma(case):
    calm = scores(0, seed=8)
    for shift, expected in zip(SHIFTS, EWMA[case], strict=True):
        assert_run_length(lambda stream: ewma_run(stream, *case, calm), shift, expected)
        if case[2] == "fixed":
            assert run_length.ewma(*case[:2], shift) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("case", CUSUM, ids=str)
def test_cusum(case):
    for shift, expected in zip(SHIFTS, CUSUM[case], strict=True):
        assert_run_length(lambda stream: cusum_run(stream, *case), shift, expected)
        if case[1] == "both":
            assert run_length.cusum(0.5, case[0], shift) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("wanted", "sigmas", "light", "heavy", "h"), DESIGNS)
def test_designs_for_a_run_length(wanted, sigmas, light, heavy, h):
    found = (
        run_length.shewhart(sigmas, 0),
        run_length.ewma(0.1, light, 0),
        run_length.ewma(0.2, heavy, 0),
        run_length.cusum(0.5, h, 0),
    )
    assert found == pytest.approx([wanted] * 4, rel=5e-4)
    budget = settings(charts={"Ssk": "individuals"}, given=STANDARD, false_alarms=f"10 in {wanted * 10:.0f}")
    assert design.sizes(lay_out(budget)[0], None)["individuals"] == pytest.approx(sigmas, abs=2e-4)
    assert_run_length(lambda stream: ewma_run(stream, 0.1, light, "fixed"), 0, wanted)
    assert_run_length(lambda stream: ewma_run(stream, 0.2, heavy, "fixed"), 0, wanted)
    assert_run_length(lambda stream: cusum_run(stream, h, "both"), 0, wanted)


@pytest.mark.parametrize(
    ("chart", "expected"),
    [
        ("individuals", SHEWHART["beyond_limits"][3]),
        ({"individuals": {"rules": "nelson_5"}}, SHEWHART["two_of_three"][3]),
        ({"ewma": {"weight": 0.1, "sigmas": 2.7}}, EWMA[0.1, 2.7, "exact"][3]),
        ({"ewma": {"weight": 0.1, "sigmas": 2.7, "limits": "fixed"}}, EWMA[0.1, 2.7, "fixed"][3]),
        ({"cusum": {"h": 4}}, CUSUM[4, "both"][3]),
        ({"cusum": {"head_start": True}}, CUSUM[5, "head start"][3]),
    ],
    ids=str,
)
def test_from_the_recipe_to_the_published_signal(chart, expected):
    spc = settings(charts={"Ssk": chart}, given=STANDARD)

    def run(stream):
        state = State()
        for count, score in enumerate(stream, 1):
            state, points, *_ = take(state, spc, score, count)
            if points[0].signals:
                return count
        raise AssertionError

    assert_run_length(run, 2, expected, points=5000)
