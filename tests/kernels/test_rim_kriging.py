import numpy as np
import pytest
from scipy import ndimage

from kernels.arrays import readable
from kernels.groups import Groups
from kernels.pieces import pieces
from kernels.rim_kriging import BOWL, FEATURES, HIDDEN, LAGS, ROUGH, predict
from kernels.rim_systems import JAGGED, PRIOR
from tests.dense_kriging import dense_kriging, reference_kernel

KERNEL, NUGGET, TILT = reference_kernel("matern32", [3.0, 7.0]), 0.01, (0.3, -0.2)
SHAPE = (70, 70)
ROWS, COLUMNS = np.indices(SHAPE)
PLANE = TILT[0] * ROWS + TILT[1] * COLUMNS


@pytest.fixture(scope="module")
def table():
    lags = np.indices((2 * LAGS + 1,) * 2).reshape(2, -1).T - LAGS
    covariances = KERNEL(lags, [[0, 0]])[:, 0] + NUGGET * ~lags.any(axis=1)
    return covariances.reshape(2 * LAGS + 1, -1)


def naive_rim(known, gap):
    usable = ~np.isnan(known) & ~gap
    rim = usable & (ndimage.distance_transform_edt(~gap) < 2.3)
    if rim.sum() >= max(12, 2.5 * gap.sum()):
        return rim
    targets = np.argwhere(gap)
    centre, beyond = (targets.min(axis=0) + targets.max(axis=0)) // 2, 3 + np.ptp(targets, axis=0).max() // 4
    for turn in np.arange(16) * np.pi / 8:
        ray = centre + np.rint(np.outer(range(41), [np.sin(turn), np.cos(turn)])).astype(int)
        met = [
            i
            for i, at in enumerate(ray)
            if (at >= 0).all() and (at < SHAPE).all() and not np.isnan(known[*at])
        ]
        for i in met[:2] + [i for i in met[2:] if i >= met[1] + beyond][:1]:
            rim[*ray[i]] = usable[*ray[i]]
    return rim


def naive_fit(kernel, nugget, points, values):
    """The Student-t variance, and the deviance."""
    covariance = kernel(points) + nugget * np.eye(len(points))
    inverse = np.linalg.inv(covariance)
    centred = values - inverse.sum(axis=0) @ values / inverse.sum()
    freedom = PRIOR + len(points) - 1
    variance = (PRIOR + centred @ inverse @ centred) / freedom
    return variance, np.linalg.slogdet(covariance)[1] + np.log(inverse.sum()) + freedom * np.log(variance)


def with_feature(size, steepest, width, length):
    def kernel(a, b=None):
        lags = a[:, None] - (a if b is None else b)
        across, along = lags @ steepest, lags @ [steepest[1], -steepest[0]]
        return KERNEL(a, b) + size / (1 + (across / width) ** 2 + (along / length) ** 2)

    return kernel


def naive_predict(known, gap, filling):
    flat, rim = known - PLANE, naive_rim(known, gap)
    points, values, targets = np.argwhere(rim), flat[rim], np.argwhere(gap)
    candidates, rough = [(KERNEL, 0)], naive_fit(KERNEL, NUGGET, points, values)[0] > ROUGH
    if rough:
        cells = np.array([flat[r : r + 2, c : c + 2] for r, c in points])
        gradients = np.column_stack([np.diff(cells, axis=axis).mean(axis=(1, 2)) for axis in (1, 2)])
        gradients = gradients[~np.isnan(gradients).any(axis=1)]
        steepest, size = np.linalg.eigh(gradients.T @ gradients)[1][:, 1], 2 * values.var()
        candidates += [(with_feature(size, steepest, *lengths), size) for lengths in FEATURES]
    fits = [naive_fit(kernel, NUGGET + JAGGED * size, points, values) for kernel, size in candidates]
    best = np.argmin([deviance for _, deviance in fits])
    kernel, size = candidates[best]
    mean, unexplained = dense_kriging(kernel, NUGGET + JAGGED * size, points, values, targets)
    variance = max(fits[best][0], not filling) * (unexplained + NUGGET + (1 + JAGGED) * size)
    if filling and rough:
        centred, touching = values - values.mean(), ndimage.binary_dilation(gap)[rim]
        low = centred.min() * (BOWL if (centred[touching] < 0).all() else 1)
        high = centred.max() * (BOWL if (centred[touching] > 0).all() else 1)
        mean = mean.clip(values.mean() + low, values.mean() + high)
        variance += size * (HIDDEN * ndimage.distance_transform_edt(~rim)[gap].clip(max=4)) ** 2
    return mean + PLANE[gap], np.sqrt(variance), rough


GAPS = {
    "single": (ROWS == 35) & (COLUMNS == 35),
    "corner": (ROWS == 3) & (COLUMNS == 3),
    "square": (abs(ROWS - 35) < 2) & (abs(COLUMNS - 35) < 2),
    "oval": np.hypot(ROWS - 35, (COLUMNS - 33) / 2) < 5,
}
RELIEFS = {
    "plain": np.zeros(SHAPE),
    "step": 40 * np.tanh(ROWS - 35 + 0.4 * (COLUMNS - 35)),
    "pit": -200 * np.exp(-((ROWS - 35) ** 2 + (COLUMNS - 35) ** 2) / 10),
}


@pytest.mark.parametrize("filling", [False, True])
@pytest.mark.parametrize("relief", RELIEFS)
@pytest.mark.parametrize("gap", GAPS)
def test_a_group_is_kriged_from_its_rim(table, gap, relief, filling):
    rng = np.random.default_rng(4)
    known = PLANE + RELIEFS[relief] + ndimage.gaussian_filter(rng.normal(size=SHAPE), 2) + 50
    known[(rng.random(SHAPE) < 0.1) | ~np.pad(np.ones((64, 64), bool), 3)] = np.nan
    known[GAPS[gap]] = np.nan
    pixels = np.flatnonzero(GAPS[gap])
    groups = Groups(pixels, np.array([0, len(pixels)]))

    found = predict(readable(known), groups, table, TILT, deviation=True, filling=filling)

    mean, deviation, rough = naive_predict(known, GAPS[gap], filling)
    assert rough == (relief != "plain" and gap != "corner")
    np.testing.assert_allclose(found.mean, mean, rtol=0, atol=1e-6)
    np.testing.assert_allclose(found.deviation, deviation, rtol=1e-6)


@pytest.mark.parametrize("filling", [False, True])
def test_a_group_gets_the_same_bits_alone_as_among_others(table, filling):
    rng, inside = np.random.default_rng(5), np.pad(np.ones((64, 64), bool), 3)
    known = PLANE + RELIEFS["step"] + ndimage.gaussian_filter(rng.normal(size=SHAPE), 2)
    gaps = inside & ((rng.random(SHAPE) < 0.012) | GAPS["square"] | (np.hypot(ROWS - 15, COLUMNS - 20) < 2.5))
    known[gaps | ~inside] = np.nan
    groups = pieces(gaps)

    def kriged(some):
        return predict(readable(known), some, table, TILT, deviation=True, filling=filling)

    alone = [kriged(groups.select(only)) for only in np.eye(len(groups.sizes), dtype=bool)]
    assert len(alone) > 32
    assert np.array_equal(kriged(groups), np.hstack(alone))


def test_a_group_does_not_see_itself_and_is_not_predicted_from_nothing(table):
    known = np.full(SHAPE, np.nan)
    known[30, 30] = 1.0
    groups = Groups(np.array([30 * 70 + 30]), np.array([0, 1]))
    found = predict(readable(known), groups, table, TILT, deviation=True, filling=False)
    assert np.isnan(found).all()
