import numpy as np
import pytest
from scipy import ndimage, sparse

from kernels.arrays import readable
from kernels.real_features import (
    ALIKE,
    CLOSE,
    FAINT,
    IN_LINE,
    PLATEAU,
    SKIRT,
    SOLID,
    WIDE_VOID,
    extended,
    in_line,
    skirted,
)

SHAPE = (60, 60)
ROWS, COLUMNS = np.indices(SHAPE) - 30


def bordered(heights):
    return readable(np.pad(heights[3:-3, 3:-3], 3, constant_values=np.nan))


def naive_patches(heights, places, residuals, alike):
    """Places touch, or touch the same void pixel."""
    voids = np.argwhere(np.isnan(heights))
    at_void = (abs(places[:, None] - voids).max(axis=2) == 1).astype(float)
    touching = (abs(places[:, None] - places).max(axis=2) == 1) | (at_void @ at_void.T > 0)
    ratios = residuals[:, None] / residuals
    count, labels = sparse.csgraph.connected_components(touching & (np.minimum(ratios, ratios.T) > alike))
    return [labels == label for label in range(count)]


def naive_has_skirt(heights, shares, peak, noise):
    """`heights` and `shares` (the residuals) are in units of the peak's residual."""
    firsts, profiles, graded = [], [], 0
    for step in np.array([(-1, 0), (1, 0), (0, -1), (0, 1)]):
        line = [at for at in (tuple(peak + k * step) for k in range(60)) if min(at) >= 0 and max(at) < 60]
        edge = 0
        for k, at in enumerate(line[1:], 1):
            if shares[at] > PLATEAU and k - edge <= 4:
                edge = k
            elif not np.isnan(heights[at]):
                break
        three = line[edge + 1 : edge + 4]
        firsts.append(three[0])
        graded += shares[three[0]] > 2 * SKIRT
        if all(abs(shares[at]) < 0.5 for at in three[1:]) and not any(np.isnan(heights[at]) for at in three):
            profiles.append([heights[at] for at in three])
    if graded >= 3 or len(profiles) < 2:
        return graded >= 3
    bends, level = np.dot(profiles, [1, -2, 1]), np.dot(profiles, [0.75, 0, 0.25]).mean()
    box = heights[firsts[0][0] - 2 : firsts[1][0] + 3, firsts[2][1] - 2 : firsts[3][1] + 3]
    opposite = (box + box[::-1, ::-1]) / 2
    opposite[1:-1, 1:-1] = np.nan
    edge = np.pad(np.zeros(np.subtract(box.shape, 2), bool), 1, constant_values=True)
    unopposed = box[edge & np.isnan(box[::-1, ::-1])]
    if len(bends) == 2 and len(unopposed) >= WIDE_VOID and (unopposed > level).any():
        return False
    curved = (bends > SKIRT).sum() >= min(len(bends), 3)
    return (
        curved
        and (bends.clip(max=1) - FAINT).sum() >= 3 * noise * len(bends) ** 0.5
        and not (opposite > level).any()
    )


@pytest.mark.parametrize("seed", range(3))
def test_extended_patches_match_their_definition(seed):
    rng = np.random.default_rng(seed)
    heights = bordered(np.where(rng.random(SHAPE) < 0.03, np.nan, 0.0))
    suspect = (rng.random(SHAPE) < 0.15) | ndimage.maximum_filter(rng.random(SHAPE) < 0.004, 4)
    suspect &= ~np.isnan(heights)
    places, residuals = np.argwhere(suspect), rng.choice([-1, 0.3, *[1, 1.2] * 8], suspect.sum())
    expected = np.zeros(len(places), bool)
    for patch in naive_patches(heights, places, residuals, ALIKE):
        sides = np.ptp(places[patch], axis=0) + 1
        solid = sides.min() >= SOLID and sides.prod() - patch.sum() <= 1
        expected[patch] = solid or sides.max() > 7 or patch.sum() > 22
    assert 0 < expected.mean() < 1
    assert np.array_equal(extended(heights, np.flatnonzero(suspect), residuals, 22, 7), expected)


@pytest.mark.parametrize("seed", range(6))
def test_skirted_patches_match_their_definition(seed):
    rng = np.random.default_rng(seed)
    bumps = sum(
        ndimage.gaussian_filter(rng.normal(size=SHAPE) * (rng.random(SHAPE) < 0.006), blur) * size
        for blur, size in ((0, 100), (0.7, 300), (1.2, 600))
    )
    heights = bordered(np.where(rng.random(SHAPE) < 0.05, np.nan, bumps + rng.normal(size=SHAPE) + ROWS))
    suspect = (abs(bumps) > 25) & ~np.isnan(heights)
    places, residuals = np.argwhere(suspect), bumps[suspect]
    expected = np.zeros(len(places), bool)
    for patch in naive_patches(heights, places, residuals, 0):
        peak = np.argmax(abs(residuals) * patch)
        height = residuals[peak]
        expected[patch] = naive_has_skirt(
            heights / height, bumps * suspect / height, places[peak], 2.4 / abs(height)
        )
    assert 0 < expected.mean() < 1
    assert np.array_equal(skirted(heights, np.flatnonzero(suspect), residuals, 2.4), expected)


@pytest.mark.parametrize("angle", np.radians([0, 20, 35, 45]))
@pytest.mark.parametrize("side", [1, 2])
def test_a_spike_on_the_floor_of_a_scratch_has_no_skirt(angle, side):
    spike = (ROWS >= 0) & (side > ROWS) & (COLUMNS >= 0) & (side > COLUMNS)
    scratch = -30 * np.exp(-((ROWS * np.cos(angle) - COLUMNS * np.sin(angle)) ** 2) / 2)
    pixels = np.flatnonzero(spike)
    assert not skirted(bordered(scratch - 14 * spike), pixels, np.full(len(pixels), -14.0), 0.1).any()


@pytest.mark.parametrize("real", [False, True], ids=["spike in a scratch", "pit"])
def test_a_wide_void_lends_no_skirt_and_takes_none(real):
    scratch = -30 * np.exp(-((ROWS + COLUMNS) ** 2) / 4) - 20 * ((ROWS == 0) & (COLUMNS == 0))
    pit = -30 * np.exp(-(ROWS**2 + COLUMNS**2) / 1.2)
    heights = np.where((ROWS >= 0) & (COLUMNS <= 0) & (ROWS != COLUMNS), np.nan, pit if real else scratch)
    assert skirted(bordered(heights), np.array([30 * 60 + 30]), np.array([-20.0]), 0.1).tolist() == [real]


def test_pixels_in_line_match_their_definition():
    rng = np.random.default_rng(0)
    suspect, heights = rng.random(SHAPE) < 0.2, bordered(rng.normal(size=SHAPE))
    suspect &= ~np.isnan(heights)
    known, slopes = np.where(suspect, np.nan, heights), rng.normal(0, 0.3, (2, *SHAPE)).astype(np.float32)
    residuals = rng.normal(0, 4, suspect.sum())

    def carries_on(place, residual, way):
        height, near, far = heights[*place], known[*(place + way)], known[*(place + 2 * way)]
        sloped, margin = near - way @ slopes[:, *place], IN_LINE * abs(residual)
        ends = [sloped, 2 * near - far]
        close = np.abs([height - near, height - sloped, near - far]).max() < CLOSE * abs(residual)
        return close and np.min(ends) - margin < height < np.max(ends) + margin

    ways = np.argwhere(np.ones((3, 3))) - 1
    pairs = zip(np.argwhere(suspect), residuals, strict=True)
    expected = [any(carries_on(*pair, way) for way in ways) for pair in pairs]
    assert 0.2 < np.mean(expected) < 0.8
    assert in_line(known, slopes, np.flatnonzero(suspect), heights[suspect], residuals).tolist() == expected
