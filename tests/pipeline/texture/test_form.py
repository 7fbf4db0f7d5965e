import numpy as np
import pytest
from scipy.optimize import least_squares

from pipeline.texture.form import fit_form
from pipeline.texture.settings import FormSettings
from tests.pipeline.texture.helpers import grid, holed, rough, scan_of

pytestmark = pytest.mark.filterwarnings("error")

X, Y = grid((150, 200), 1, 1.3)


def fitted(heights, form):
    return 1e6 * fit_form(scan_of(heights, 1, 1.3), FormSettings.model_validate(form))


def worst(difference):
    """In nanometres."""
    return 1000 * np.nanmax(abs(difference))


def sphere(radius, x=12.0, y=-7.0, z=300.0):
    """A cap, or with a negative radius a dish, as far as an instrument could see it."""
    share = ((X - x) ** 2 + (Y - y) ** 2) / radius**2
    return np.where(share < 0.9, z - radius * share / (1 + np.sqrt(abs(1 - share))), np.nan)


def cylinder(radius, degrees, rise):
    """Where vertical lines come within `radius` of an axis that rises at the angle `rise`."""
    turn = np.radians(degrees)
    along, across = X * np.cos(turn) + Y * np.sin(turn), Y * np.cos(turn) - X * np.sin(turn) - 9
    share = (across / radius) ** 2
    drop = radius * share / (1 + np.sqrt(abs(1 - share)))
    return np.where(share < 0.9, along * np.tan(rise) - drop / np.cos(rise), np.nan)


@pytest.mark.parametrize("degree", [0, 1, 2, 5, 12])
def test_polynomial(degree, within):
    rng = np.random.default_rng(degree)
    terms = [(X / 100) ** a * (Y / 100) ** b for a in range(degree + 1) for b in range(degree + 1 - a)]
    truth = 5000 + sum(rng.normal() * term for term in terms)
    heights = np.where(np.hypot(X - 30, Y) < 60, holed(truth), np.nan)
    within("polynomial", worst(fitted(heights, {"polynomial": degree}) - heights), 0, "0.001 nm")


@pytest.mark.parametrize("radius", [60, -150, 2e3, 1e6, -1e9])
def test_sphere(radius, within):
    heights = holed(sphere(radius))
    form = fitted(heights, "sphere")
    assert np.isfinite(form).all()
    within("sphere", worst(form - heights), 0, "0.001 nm")


@pytest.mark.parametrize("radius", [20, -150, 1e6])
@pytest.mark.parametrize(("degrees", "rise"), [(0, 0), (90, 0.01), (37, 0.3), (135, -0.1)])
def test_cylinder(radius, degrees, rise, within):
    heights = holed(cylinder(radius, degrees, rise))
    form = fitted(heights, "cylinder")
    assert np.isfinite(form).all()
    within("cylinder", worst(form - heights), 0, "0.001 nm")


def test_a_rough_ball_gets_the_least_squares_sphere_of_all_its_pixels(within):
    heights = holed(sphere(400) + rough(X.shape, 0) / 5)
    best = least_squares(lambda p: np.nan_to_num(sphere(*p) - heights).ravel(), [400, 12, -7, 300])
    within("sphere", worst(fitted(heights, "sphere") - sphere(*best.x)), 0, "0.1 nm")


@pytest.mark.parametrize("shape", ["sphere", "cylinder"])
@pytest.mark.parametrize("seed", range(4))
def test_a_nearly_flat_scan_lands_between_plane_and_paraboloid(shape, seed):
    heights = 50 + 0.002 * X + 0.005 * rough(X.shape, seed, 6)
    left = [np.std(heights - fitted(heights, form)) for form in ({"polynomial": 2}, shape, "plane")]
    assert left == sorted(left)


@pytest.mark.parametrize(
    ("form", "truth"),
    [
        ({"shape": "plane"}, 0.01 * X - 0.02 * Y),
        ({"polynomial": 3}, 1e-6 * X**3 + 1e-4 * X * Y),
        ({"shape": "sphere"}, sphere(500)),
        ({"shape": "cylinder"}, cylinder(-300, 25, 0.02)),
    ],
    ids=["plane", "polynomial", "sphere", "cylinder"],
)
def test_a_robust_form_ignores_pores(form, truth, within):
    pores = (rough(X.shape, 1) > 0.8) & (X > -30)
    heights = holed(truth + 0.01 * rough(X.shape, 2, 0) - 2 * pores)
    assert worst(fitted(heights, form) - truth) > 300
    within("robust form", worst(fitted(heights, form | {"robust": True}) - truth), 0, "2 nm")


def test_none_takes_nothing_off():
    assert not fitted(X + 5, "none").any()
