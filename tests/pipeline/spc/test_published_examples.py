import numpy as np
import pytest
from pytest import approx

from pipeline.result import Tolerance
from pipeline.spc import charts, estimation
from pipeline.spc.capability import capability, normal_indices
from pipeline.spc.constants import range_moments, stdev_moments
from pipeline.spc.state import Basis, Memory
from tests.pipeline.spc import published
from tests.pipeline.spc.feeding import feed, flagged, points, settings

RING_LIMITS = Tolerance(min=-50, max=50)


def learn_and_chart(spc, values):
    """As the books do: the baseline's own points are charted too."""
    state = feed(spc, values[: spc.baseline])[-1].state
    return feed(spc, values, state.model_copy(update={"memories": {"Ssk": Memory()}}))


def band(point):
    return point.lower, point.center, point.upper


@pytest.mark.parametrize(
    ("size", "d2", "d3", "c4"),
    [
        (2, 1.128379, 0.852502, 0.797885),
        (3, 1.692569, 0.888368, 0.886227),
        (4, 2.058751, 0.879808, 0.921318),
        (5, 2.325929, 0.864082, 0.939986),
        (6, 2.534413, 0.848040, 0.951533),
        (7, 2.704357, 0.833205, 0.959369),
        (8, 2.847201, 0.819831, 0.965030),
        (9, 2.970026, 0.807834, 0.969311),
        (10, 3.077505, 0.797051, 0.972659),
    ],
)
def test_constants(size, d2, d3, c4):
    assert (*range_moments(size), stdev_moments(size)[0]) == approx((d2, d3, c4), abs=2e-6)


def test_nist_individuals():
    spc = settings(baseline=10, charts={"Ssk": ["individuals", "moving_range"]})
    steps = learn_and_chart(spc, published.FLOW_RATE)
    single, ranges = points(steps, "individuals"), points(steps, "moving_range")
    assert band(single[0]) == approx((45.817588, 50.81, 55.802412), abs=1e-5)
    assert band(ranges[0]) == approx((0, 16.9 / 9, 6.133821), abs=1e-5)
    assert [point.value for point in ranges] == approx(np.abs(np.diff(published.FLOW_RATE)))
    assert not flagged(single + ranges)
    # The handbook rounds d2 to 1.128.
    rounded = (single[0].upper - 50.81) * range_moments(2)[0] / 1.128
    assert (50.81 - rounded, 50.81 + rounded) == approx((45.8159, 55.8041), abs=1e-4)


def test_nist_ewma():
    chart = {"ewma": {"weight": 0.3, "limits": "fixed"}}
    spc = settings(charts={"Ssk": chart}, given={"Ssk": {"mean": 50, "sigma": 2.0539}})
    charted = points(feed(spc, published.EWMA_DATA), "ewma")
    assert [point.value for point in charted] == approx(published.EWMA_PRINTED, abs=0.006)
    assert [point.value for point in charted] == approx(published.EWMA_EXACT, abs=1e-5)
    assert band(charted[0]) == band(charted[-1]) == approx((47.411568, 50, 52.588432), abs=1e-5)
    assert not flagged(charted)


def test_nist_cusum():
    sigma = 0.635
    spc = settings(
        charts={"Ssk": {"cusum": {"h": 4.1959 / sigma}}}, given={"Ssk": {"mean": 325, "sigma": sigma}}
    )
    charted = points(feed(spc, published.CUSUM_DATA), "cusum")
    upper, lower = np.array([(point.upper_sum, point.lower_sum) for point in charted]).T * sigma
    assert upper == approx(published.CUSUM_UPPER_PRINTED, abs=0.006)
    assert lower == approx(published.CUSUM_LOWER_PRINTED, abs=0.006)
    assert upper == approx(published.CUSUM_UPPER, abs=1e-5)
    assert lower == approx(published.CUSUM_LOWER, abs=1e-5)
    assert flagged(charted) == list(range(14, 21))
    assert [point.shift_start for point in charted] == [None] * 13 + [13] * 7


@pytest.mark.parametrize(
    ("chart", "spread", "sigma", "limits", "spread_band"),
    [
        ("xbar_r", "range", 9.785039, (-11.95201, 1.176, 14.30401), (0, 22.76, 48.12533)),
        ("xbar_s", "stdev", 9.829977, (-12.0123, 1.176, 14.3643), (0, 9.240037, 19.302417)),
    ],
)
def test_piston_ring_subgroups(chart, spread, sigma, limits, spread_band):
    steps = learn_and_chart(
        settings(baseline=125, charts={"Ssk": {chart: {"run_length": 7}}}), published.RINGS
    )
    means, spreads = points(steps, "xbar"), points(steps, spread)
    # qcc rounds d2 to 2.326.
    assert steps[0].state.baselines["Ssk"].estimate.sigma == approx((sigma,), abs=2e-3)
    assert band(means[0]) == approx(limits, abs=2e-3)
    assert band(spreads[0]) == approx(spread_band, abs=2e-3)
    rings = np.reshape(published.RINGS, (40, 5))
    expected = np.ptp(rings, axis=1) if spread == "range" else rings.std(axis=1, ddof=1)
    assert [point.value for point in spreads] == approx(expected)
    assert (flagged(means), flagged(means, "run_on_one_side"), flagged(spreads)) == ([37, 38, 39], [40], [])


def test_piston_ring_ewma_and_cusum():
    given = {"Ssk": {"mean": 1.176, "sigma": 9.785038693}}
    steps = feed(settings(charts={"Ssk": ["xbar_r", "ewma", "cusum"]}, given=given), published.RINGS)
    averages, sums = points(steps, "ewma"), points(steps, "cusum")
    assert [point.value for point in averages] == approx(published.RINGS_EWMA, abs=1e-5)
    assert [point.lower for point in averages] == approx(published.RINGS_EWMA_LOWER, abs=1e-5)
    assert [point.upper for point in averages] == approx(published.RINGS_EWMA_UPPER, abs=1e-5)
    assert [point.upper_sum for point in sums] == approx(published.RINGS_UPPER_SUM, abs=1e-5)
    assert [point.lower_sum for point in sums] == approx(published.RINGS_LOWER_SUM, abs=1e-5)
    assert flagged(averages) == flagged(sums) == [37, 38, 39, 40]
    assert sums[-1].shift_start == 151  # the first ring of subgroup 31


def test_piston_ring_capability_with_the_conventions_of_qcc():
    """It takes 124 degrees of freedom for a sigma from ranges, and gives one side a 90 % interval."""
    found = normal_indices(1.176, 9.785038693, 125, 124, RING_LIMITS)
    # For Cpm its degrees of freedom lack a factor of 1 + offset² that Boyles's have.
    found["pm"] = normal_indices(1.176, 9.785038693, 125, 125 / (1 + (1.176 / 9.785) ** 2) - 1, RING_LIMITS)[
        "pm"
    ]
    for name, expected, narrowing in (
        ("p", (1.703281, 1.491411, 1.914826), 1),
        ("pk", (1.663219, 1.448129, 1.878310), 1),
        ("pm", (1.691111, 1.480113, 1.901786), 1),
        ("pl", (1.743342, 1.554765, 1.931919), 1.644854 / 1.959964),
        ("pu", (1.663219, 1.482710, 1.843729), 1.644854 / 1.959964),
    ):
        index = found[name]
        ends = (index.value + (end - index.value) * narrowing for end in (index.lower, index.upper))
        assert (index.value, *ends) == approx(expected, abs=1e-4), name


def test_piston_ring_capability_and_performance():
    found = capability(published.RINGS[:125], RING_LIMITS, Basis(parameters=("Ssk",), spread="range", size=5))
    shown = {name: (index.value, index.lower, index.upper) for name, index in found.indices.items()}
    assert (found.method, found.stdev) == ("normal", approx(10.069968, abs=1e-5))
    assert (shown["Cp"][0], shown["Cpk"][0], shown["Cpm"][0]) == approx(
        (1.703281, 1.663219, 1.691111), abs=1e-4
    )
    assert shown["Pp"] == approx((1.655086, 1.449211, 1.860646), abs=1e-5)
    assert shown["Ppk"] == approx((1.616159, 1.406699, 1.825618), abs=1e-5)


def test_boiler_t2():
    names, rows = ["Sa", "Sq", "Ssk", "Sku", "Sp", "Sv", "Sdq", "Sdr"], np.reshape(published.BOILER, (25, 8))
    spc = settings(baseline=25, t2={"burners": {"parameters": names, "alpha": 0.001}})
    charted = points(feed(spc, [dict(zip(names, row, strict=True)) for row in rows] * 2), "t2")
    assert [point.value for point in charted] == approx(published.BOILER_T2, rel=1e-6)
    assert charted[0].upper == approx(70.0294325, rel=1e-6)
    limit = charts.t2_baseline_limit(8, 25, 0.001)
    assert limit == approx(17.4170466, rel=1e-6)
    assert [number for number, point in enumerate(charted, 1) if point.value > limit] == [9]


@pytest.mark.parametrize(
    ("spread", "size", "count"), [("moving_range", 1, 30), ("range", 5, 8), ("stdev", 4, 8)]
)
def test_sigma_is_unbiased_and_as_variable_as_its_degrees_of_freedom(spread, size, count):
    tables = np.random.default_rng(0).standard_normal((5000, count, size))
    sigmas = [estimation.within_sigma(spread, rows) for rows in tables]
    mean, deviation = stdev_moments(estimation.freedom(spread, size, count) + 1)
    assert np.mean(sigmas) == approx(1, abs=0.01)
    assert np.std(sigmas) == approx(deviation / mean, rel=0.04)
