"""Two maps compared by their heights: for what curvature cannot show, or noise drowns in it."""

import numpy as np
from numpy.typing import NDArray

from kernels.alignment import Lags
from pipeline.fusion import robust
from pipeline.fusion.offsets import MIN_SHARED, Offset
from pipeline.scan import Heights

_SIGNIFICANT = 6.0  # standard deviations of a chance agreement
_REJECTED = 2.0  # the deviance up to which the nominal offset stands
_SHARPNESS = 6.0  # deviance for each standard deviation of the misfit
# What two scans of one part may differ by, beyond their noise.
REPEATABLE = 1e-9  # metres RMS
_GAIN = 0.01  # of the heights
_DISTORTION = 0.05  # pixels


def compare(
    a: Heights, b: Heights, lags: tuple[NDArray[np.int_], ...], least: float
) -> tuple[Heights, Heights, Heights]:
    """For each lag: the pixels in common, the variance of a - b, and the sum of those of a and b.

    Variances are about the overlap's own plane. They are NaN where it has under `least` of the largest count.
    """
    sums, in_b = Lags(a.shape, b.shape, *lags), 0 * b + 1
    down, across = np.indices(b.shape) / max(b.shape) - 0.5
    of_a = [sums.spectrum(each) for each in (0 * a + 1, a, a * a)]
    count = np.rint(sums.sums(of_a[0], sums.spectrum(in_b)))
    tried = count >= max(1, least * count.max())

    def mean(power: int, of_b: Heights) -> Heights:
        return sums.sums(of_a[power], sums.spectrum(in_b * of_b))[tried] / count[tried]

    # Covariances of row, column, b and a, from which row and column are then swept out.
    terms = [(0, down), (0, across), (0, b), (1, in_b)]
    means = [mean(*term) for term in terms]
    c = np.empty((4, 4, tried.sum()))
    for i, j in zip(*np.triu_indices(4), strict=True):
        c[i, j] = c[j, i] = mean(terms[i][0] + terms[j][0], terms[i][1] * terms[j][1]) - means[i] * means[j]
    for k in (0, 1):
        c = c - c[:, k, None] * c[None, k] / (c[k, k] + 1e-12)
    misfit, relief = np.full((2, *count.shape), np.nan)
    relief[tried] = np.abs(c[2, 2] + c[3, 3])
    misfit[tried] = relief[tried] - 2 * c[2, 3]
    return count, misfit, relief


def locate(
    a: Heights, b: Heights, nominal: NDArray, reach: int, stage: float, side: int
) -> tuple[Offset, Heights, float] | None:
    """The likeliest whole offset, its covariance and the correlation; None without relief in common.

    The maps are means over `side` pixels, in units of their rounding. `stage` is the standard deviation of
    the offset about `nominal`, before they are seen.
    """
    steps = np.arange(-reach, reach + 1)
    count, misfit, relief = compare(a, b, tuple(at + steps for at in nominal), 0.2)
    if count.max() < MIN_SHARED:
        return None
    misfit = np.where(np.isnan(misfit), np.inf, misfit.clip(1))
    best = np.unravel_index(misfit.argmin(), misfit.shape)
    unshared, samples = misfit[best] / max(relief[best], 1), count[best] / side**2
    if -np.log(unshared) * np.sqrt(samples) < _SIGNIFICANT:
        return None
    moves = np.stack(np.meshgrid(steps, steps, indexing="ij"), axis=-1).reshape(-1, 2)
    # Both maps are noisy, so the misfit itself varies by about 1 / sqrt(samples) from lag to lag.
    worse = np.log(misfit / misfit[best]).ravel() * np.sqrt(samples)
    deviance = _SHARPNESS * worse + (moves**2).sum(axis=1) / stage**2
    deviance -= deviance.min()
    weights = np.exp(-deviance / 2)
    mean = np.average(moves, 0, weights)
    # A sphere fits at any offset, and a grating at any along its lines. There the nominal one stands.
    learnt = np.average((moves - mean) ** 2, 0, weights) < (0.6 * stage) ** 2
    move = np.rint(mean) * learnt * (deviance[len(moves) // 2] > _REJECTED)
    away = moves - move
    return nominal + move, away.T * weights @ away / weights.sum() + np.eye(2) / 12, float(1 - unshared)


def holds_texture(difference: Heights, heights: Heights) -> bool:
    """Whether two aligned scans differ as two parts of one design do, whose steps, grating or form match.

    Noise and the errors of resampling are as large over 3 pixels as over 27, while texture grows. Second
    differences leave out the slow bending by which repeats of one part differ most.
    """
    noise = max(_detail(difference, 3), _detail(difference.T, 3))
    for apart, own in ((difference, heights), (difference.T, heights.T)):
        lag = min(27, len(own) // 4)
        if lag < 9 or (texture := _detail(apart, lag)) <= max(2 * noise, REPEATABLE):
            continue
        slope = max(_detail(np.diff(own, axis=axis), lag) for axis in (0, 1))
        if texture > max(_GAIN * _detail(own, lag), _DISTORTION * slope):
            return True
    return False


def second_differences(heights: Heights, lag: int) -> Heights:
    """Down the columns."""
    return heights[2 * lag :] - 2 * heights[lag:-lag] + heights[: -2 * lag]


def _detail(heights: Heights, lag: int) -> float:
    """Scaled so that white noise keeps its spread."""
    return robust.spread(second_differences(heights[:, :: heights.size // 100_000 + 1], lag)) / np.sqrt(6)
