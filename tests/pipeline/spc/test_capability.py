import numpy as np
import pytest
from pytest import approx
from scipy import stats

from pipeline.result import Tolerance
from pipeline.spc.capability import capability
from pipeline.spc.state import Basis

PLAIN, LOGGED = Basis(parameters=("Sz",)), Basis(parameters=("Sz",), logged=("Sz",))
CASES = {
    "normal": (stats.norm(10, 1), PLAIN),
    "lognormal": (stats.lognorm(0.3, scale=5), LOGGED),
    "pearson": (stats.gamma(4), PLAIN),
}


def true_upper_index(distribution, limit):
    median, high = distribution.ppf([0.5, 0.99865])
    return (limit - median) / (high - median)


@pytest.mark.parametrize("method", CASES)
def test_a_large_sample_gives_the_true_index(method):
    distribution, basis = CASES[method]
    found = capability(distribution.rvs(100_000, random_state=1), Tolerance(max=15), basis)
    assert found.method == method
    assert set(found.indices) == {"Cpu", "Cpk", "Ppu", "Ppk"}
    assert found.indices["Ppk"].value == approx(true_upper_index(distribution, 15), rel=0.02)


@pytest.mark.parametrize("method", CASES)
def test_intervals_cover_the_true_index(method):
    distribution, basis = CASES[method]
    truth, samples = true_upper_index(distribution, 15), distribution.rvs((150, 200), random_state=2)
    found = [capability(values, Tolerance(max=15), basis).indices for values in samples]
    for name in ("Ppk", "Cpk") if method != "pearson" else ("Ppk",):
        assert 0.89 < np.mean([each[name].lower < truth < each[name].upper for each in found]) < 1, name


def test_a_left_skew_mirrors_a_right_one():
    values = stats.gamma(4).rvs(500, random_state=3)
    right = capability(values, Tolerance(min=0, max=15), PLAIN).indices
    left = capability(-values, Tolerance(min=-15, max=0), PLAIN).indices
    assert [left[name].value for name in ("Pp", "Ppl", "Ppu")] == approx(
        [right[n].value for n in ("Pp", "Ppu", "Ppl")]
    )


def test_a_stray_value_on_the_far_side_does_not_flatter_the_index():
    values = np.r_[np.random.default_rng(4).normal(10, 1, 200), -10]
    assert values.max() > 11.5
    assert capability(values, Tolerance(max=11.5), PLAIN).indices["Ppk"].value < 1


def test_a_drift_lowers_ppk_and_is_remarked():
    values = np.random.default_rng(5).normal(10, 1, 200) + np.linspace(0, 6, 200)
    found = capability(values, Tolerance(max=20), PLAIN)
    assert found.indices["Ppk"].upper < found.indices["Cpk"].lower and "not stable" in found.note


@pytest.mark.parametrize(
    ("values", "note"), [([], "too few values"), ([1, 2], "too few values"), ([3] * 40, "zero spread")]
)
def test_no_index_without_a_spread(values, note):
    found = capability(values, Tolerance(max=5), PLAIN)
    assert (found.indices, found.note) == ({}, note)


def test_the_interval_of_a_sample_with_a_part_out_of_tolerance_stays_modest():
    values = [*np.random.default_rng(0).normal(8, 0.2, 26), 9.1, 9.4, 9.5, 9.8, 13.4]
    found = capability(values, Tolerance(max=12), Basis(parameters=("Sq",)))
    assert found.method == "pearson" and found.indices["Ppk"].value < 1
    assert found.indices["Ppk"].upper < 3
