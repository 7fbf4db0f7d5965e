"""Training: each family is fitted to the variograms, and held-out pixels choose among the families."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import optimize

from kernels.arrays import Array, readable
from kernels.covariance import FAMILIES
from kernels.groups import Groups
from kernels.rim_kriging import predict
from kernels.threads import Meanwhile
from pipeline.cleaning.local.model import Model, Term, correlations
from pipeline.cleaning.local.sample import Sample
from pipeline.cleaning.local.variograms import Variograms, measure
from pipeline.cleaning.settings import KernelSettings
from pipeline.cleaning.subsample.kernel import Kernel
from pipeline.scan import Heights

# The kernels that a fit may add up: lengths across the lay, in pixels, and along it as multiples of those.
_LENGTHS = 0.7 * 2.0 ** np.arange(9)
_STRETCHES = (1 / 3, 1, 2.5, 8, 30)
_LEAST_NUGGET = 1e-10  # of the variance; less could not be factorised
_HOLES = 100
_HOLE_LAGS = 24  # enough for the rim of a hole; a full table for each family would take longer than the test


def train(sample: Sample, known: Heights, dx: float, dy: float, settings: KernelSettings | None) -> Model:
    """`known` is the sample's heights without the suspects."""
    variograms = measure(sample, known, dx, dy)

    def model(terms: tuple[Term, ...], noise: float) -> Model:
        return Model(terms, max(noise, _least_noise(terms, sample)), dx, dy, sample.tilt)

    if settings and settings.length:
        return model(*_scaled(settings, variograms))
    families = [settings.name] if settings else FAMILIES
    candidates = (model(*_fitted(family, variograms, math.sqrt(dx * dy))) for family in families)
    if settings:
        return next(candidates)
    holes = _holes(sample, known)
    errors = {  # each is tested while the next is fitted
        each: Meanwhile(partial(_held_out_error, each.tabulated(_HOLE_LAGS), sample, known, holes))
        for each in candidates
    }
    return min(errors, key=lambda each: errors[each].result())


def _least_noise(terms: tuple[Term, ...], sample: Sample) -> float:
    return max(sample.resolution**2 / 12, _LEAST_NUGGET * sum(term.variance for term in terms))


def _fitted(family: str, variograms: Variograms, pitch: float) -> tuple[tuple[Term, ...], float]:
    """Non-negative least squares on relative errors: it has one minimum, and uses only a few kernels."""
    lengths = pitch * np.array([(length * stretch, length) for length in _LENGTHS for stretch in _STRETCHES])
    found = correlations(family, lengths, variograms.lay, variograms.x, variograms.y)
    design = np.vstack([found @ variograms.mixing, variograms.of_noise]).T
    design *= (variograms.weights / variograms.variances)[:, None]
    norms = np.linalg.norm(design, axis=0) + np.finfo(float).tiny
    *variances, noise = optimize.nnls(design / norms, variograms.weights, maxiter=10_000)[0] / norms
    # The largest comes first, and is there even if it is zero.
    used = np.argsort(variances, kind="stable")[::-1][: max(1, np.count_nonzero(variances))]
    kernels = (Kernel(family, float(lengths[i, 0]), float(lengths[i, 1]), 0, variograms.lay) for i in used)
    return tuple(Term(float(variances[i]), k) for i, k in zip(used, kernels, strict=True)), float(noise)


def _scaled(settings: KernelSettings, variograms: Variograms) -> tuple[tuple[Term, ...], float]:
    """The recipe's kernel, with the variance that suits the shortest lags best."""
    first = Kernel.frozen(settings)
    assert first
    terms = [Term(1.0, first)] + [
        Term(each.share, replace(first, length=each.length, length_across=each.length_across or each.length))
        for each in settings.nested
    ]
    covariances = sum(share * kernel.at(variograms.x, variograms.y) for share, kernel in terms)
    noise = max(settings.nugget, _LEAST_NUGGET)
    expected = covariances @ variograms.mixing + noise * variograms.of_noise
    weights = variograms.weights / variograms.spans**2
    variance = (
        math.exp(weights @ np.log(variograms.variances / expected) / weights.sum()) if weights.any() else 0
    )
    return tuple(Term(variance * share, kernel) for share, kernel in terms), variance * noise


def _holes(sample: Sample, known: Heights) -> Groups:
    """The known pixels of 3 x 3 squares around some of the training points."""
    square = np.add.outer(np.arange(-1, 2) * sample.width, np.arange(-1, 2)).ravel()
    pixels = sample.thinned(_HOLES)[:, None] + square
    present = ~np.isnan(known.ravel()[pixels])
    return Groups(pixels[present], np.unique(np.append(0, np.cumsum(present.sum(axis=1)))))


def _held_out_error(table: Array, sample: Sample, known: Heights, holes: Groups) -> float:
    """Absolute, not squared, so that a hole on a step or a scratch does not decide alone."""
    predicted = predict(readable(known), holes, table, sample.tilt, deviation=False, filling=False).mean
    return float(np.nansum(np.abs(predicted - known.ravel()[holes.pixels])))
