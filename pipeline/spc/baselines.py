"""The life of one baseline: begun, learned, frozen, and then mended or approved by an engineer."""

from collections.abc import Collection
from typing import Literal

from pipeline.spc import estimation, stability
from pipeline.spc.estimation import RefusedError
from pipeline.spc.settings import FEWEST_SAMPLES
from pipeline.spc.state import Baseline, Basis, Exclusion

_FALSE_CONCERNS = 0.05  # the chance that an honest stream has any provisional baseline


def begin(
    number: int,
    basis: Basis,
    fingerprint: str,
    needed: int,
    origin: str | None = None,
    follows: Literal["refusal", "new_processing"] | None = None,
) -> Baseline:
    baseline = Baseline(
        number=number, basis=basis, fingerprint=fingerprint, needed=needed, origin=origin, follows=follows
    )
    if basis.given is None:
        return baseline
    concerns = ("its mean and sigma were given for other processing",) if follows else ()
    status = "provisional" if concerns else "given"
    update = {"estimate": estimation.given(basis), "status": status, "concerns": concerns}
    return baseline.model_copy(update=update)


def freeze(baseline: Baseline, peers: int) -> Baseline:
    """`peers` is the number of baselines in the stream, which share the chance of a false concern."""
    estimate = estimation.estimate(baseline.basis, estimation.table(baseline.samples))
    concerns = tuple(stability.concerns(baseline.basis, baseline.samples, estimate, _FALSE_CONCERNS / peers))
    status = "provisional" if concerns or baseline.status == "provisional" else "frozen"
    return baseline.model_copy(
        update={"estimate": estimate, "concerns": concerns, "status": status, "approved_by": None}
    )


def exclude(baseline: Baseline, seqs: Collection[int], person: str, cause: str, peers: int) -> Baseline:
    """A part takes its whole subgroup with it. Gives the baseline itself if it holds none of them."""
    wanted = set(seqs)
    gone = [Exclusion(sample=s, person=person, cause=cause) for s in baseline.samples if wanted & set(s.seqs)]
    if not gone:
        return baseline
    kept = tuple(sample for sample in baseline.samples if not wanted & set(sample.seqs))
    smaller = baseline.model_copy(update={"samples": kept, "exclusions": (*baseline.exclusions, *gone)})
    if baseline.estimate is None:
        return smaller
    joint = len(baseline.basis.parameters) if baseline.basis.spread == "covariance" else 0
    if len(kept) < max(FEWEST_SAMPLES + joint, baseline.needed / 2):
        raise RefusedError(
            f"only {len(kept)} of its {baseline.needed} points would be left; restart it instead"
        )
    return freeze(smaller, peers)


def approve(baseline: Baseline, person: str) -> Baseline:
    status = "given" if baseline.basis.given else "frozen"
    return baseline.model_copy(update={"status": status, "approved_by": person})
