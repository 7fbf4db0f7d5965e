"""Phase I: is this baseline fit to judge other parts by?

Three-sigma limits would flag one honest baseline of 100 points in four, and nearly all with ten
parameters. So each test here is given a chance of a false concern for the baseline as a whole.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtri, ndtri, stdtrit

from pipeline.spc import charts, estimation
from pipeline.spc.estimation import Table
from pipeline.spc.settings import FEWEST_SAMPLES
from pipeline.spc.state import Basis, Estimate, Sample

_HARMLESS_CORRELATION = 0.2
_MOST_LISTED = 10


def concerns(basis: Basis, samples: Sequence[Sample], estimate: Estimate, alpha: float) -> Iterator[str]:
    """A baseline that is in control and normal raises a concern with a chance of about `alpha` at most."""
    rows, alpha = estimation.table(samples), alpha / 3  # strays, a shift, and correlation
    if failed := [seq for sample in samples for seq in sample.failed]:
        yield f"it holds failed parts ({_listing(failed)})"
    if basis.spread == "covariance":
        limit = charts.t2_baseline_limit(rows.shape[1], len(rows), alpha / len(rows))
        strays = {i for i, row in enumerate(rows.tolist()) if charts.hotelling(estimate, row)[0] > limit}
        columns = dict(zip(basis.parameters, rows.T, strict=True))
    else:
        share = alpha if basis.size == 1 else alpha / 2
        strays = {*_stray_means(basis, rows, share), *_stray_spreads(rows, share)}
        columns = {basis.parameters[0]: rows.ravel()}
    seqs = [seq for sample in samples for seq in sample.seqs]
    shifts = {
        name: start for name, values in columns.items() if (start := _shift(values, alpha / len(columns)))
    }
    for name, start in shifts.items():
        yield f"it is unstable: {name} shifts or drifts around seq {seqs[start]}"
    if strays and not shifts:  # about a level that moves, excluding those that stand out would mend nothing
        firsts = [samples[index].seqs[0] for index in sorted(strays)]
        yield f"it is unstable: {'parts' if basis.size == 1 else 'subgroups'} stand out ({_listing(firsts)})"
    for name, values in columns.items():
        if _correlated(values, alpha / len(columns)):
            yield f"{name} is autocorrelated ({estimation.lag_one(values):+.2f} from one part to the next)"


def _stray_means(basis: Basis, rows: Table, alpha: float) -> Iterator[int]:
    """The worst sample is judged by the others alone, so it cannot hide in the sigma that it inflates."""
    kept = np.arange(len(rows))
    while len(kept) >= FEWEST_SAMPLES and len(rows) - len(kept) < _MOST_LISTED:
        means = rows[kept].mean(axis=1)
        worst = kept[np.argmax(np.abs(means - means.mean()))]
        kept = kept[kept != worst]
        sigma = estimation.within_sigma(basis.spread, rows[kept]) * math.sqrt(
            (1 + 1 / len(kept)) / basis.size
        )
        quantile = -stdtrit(estimation.freedom(basis.spread, basis.size, len(kept)), alpha / 2 / len(rows))
        if abs(rows[worst].mean() - rows[kept].mean()) <= quantile * sigma:
            return
        yield int(worst)


def _stray_spreads(rows: Table, alpha: float) -> list[int]:
    """Cochran's test: each subgroup's variance against that of the others."""
    count, size = rows.shape
    if size == 1:
        return []
    variances = rows.var(axis=1)
    others = (variances.sum() - variances) / (count - 1)
    ratio = fdtri(size - 1, (size - 1) * (count - 1), 1 - alpha / count)
    return np.flatnonzero(variances > ratio * others).tolist()


def _shift(values: NDArray[np.float64], alpha: float) -> int | None:
    """Where the level changes. In control, the running sum is a Brownian bridge (Kolmogorov's bound)."""
    bridge = np.abs(np.cumsum(values - values.mean()))[:-1] / (values.std(ddof=1) * math.sqrt(len(values)))
    return int(bridge.argmax()) + 1 if bridge.max() > math.sqrt(-math.log(alpha / 2) / 2) else None


def _correlated(values: NDArray[np.float64], alpha: float) -> bool:
    """Positive correlation makes the limits too tight; negative, as from two spindles in turn, too wide."""
    unbiased = estimation.lag_one(values) + 1 / len(values)
    return abs(unbiased) > max(_HARMLESS_CORRELATION, -ndtri(alpha / 2) / math.sqrt(len(values)))


def _listing(seqs: Sequence[int]) -> str:
    more = f" and {len(seqs) - _MOST_LISTED} more" if len(seqs) > _MOST_LISTED else ""
    return f"seq {', '.join(map(str, seqs[:_MOST_LISTED]))}{more}"
