"""Is the part good? Each limit of each measurement, under the repaired heights and under the worst."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain

from kernels.threads import Meanwhile, side_by_side
from pipeline.judging import places
from pipeline.judging.doubt import MOST_PLACES, RepairsOf, doubts
from pipeline.judging.repairs import repairs_in_doubt
from pipeline.measurements.characteristics import Characteristic, measure
from pipeline.measurements.subject import Subject
from pipeline.recipe.limits import Limit
from pipeline.recipe.measurement import Measurement
from pipeline.recipe.recipe import Gates
from pipeline.result import Cause, Finding, Verdict
from pipeline.texture.undefined import Undefined


class Judging:
    """Of one field. What needs no value, or only some, is done by another thread while they are computed."""

    def __init__(self, subjects: Mapping[Measurement, Subject], gates: Gates) -> None:
        sought = cache(lambda maps: Meanwhile(partial(repairs_in_doubt, maps, gates)))
        for measurement, subject in subjects.items():
            if measurement.open_to_doubt:
                sought(subject.maps)
        self._subjects, self._begun = subjects, dict[Measurement, Meanwhile[list[Finding]]]()
        self._repairs: RepairsOf = lambda maps: sought(maps).result()

    def begin(self, measurement: Measurement) -> Meanwhile[list[Finding]]:
        """Measure its limited values first: only the measuring thread may use the subject's scratch."""
        if measurement not in self._begun:
            work = partial(_judged, measurement, self._subjects[measurement], self._repairs)
            self._begun[measurement] = Meanwhile(work)
        return self._begun[measurement]

    def findings(self) -> list[Finding]:
        """Failures first."""
        found = side_by_side([self.begin(each).result for each in self._subjects])
        return sorted(chain(*found), key=lambda finding: finding.verdict is not Verdict.FAIL)


def _judged(measurement: Measurement, subject: Subject, repairs: RepairsOf) -> list[Finding]:
    findings, met = [], {}
    for each, value in measure(subject, measurement.limits).items():
        limit = measurement.limits[each]
        if not (found := list(_against(each, value, limit))) and not isinstance(value, Undefined):
            met[each] = value
        elif not isinstance(value, Undefined) and limit.breach(value) == "above":
            wheres = places.of_excess(each, limit.bound("above") - limit.guard_band, subject)[:MOST_PLACES]
            found = [finding.model_copy(update=where) for finding in found for where in wheres or [{}]]
        findings += found
    return [*findings, *doubts(subject, met, measurement, repairs)]


def conclusion(findings: Sequence[Finding], otherwise: Verdict) -> dict[str, object]:
    """The fields of a result that follow from its findings, of which the gravest is first."""
    return {
        "verdict": findings[0].verdict if findings else otherwise,
        "reasons": tuple(dict.fromkeys(finding.reason for finding in findings)),
        "findings": tuple(findings),
    }


def _against(each: Characteristic, measured: float | Undefined, limit: Limit) -> Iterator[Finding]:
    """ISO 14253-1: uncertainty counts against whoever wants to prove something."""

    def finding(verdict: Verdict, cause: Cause, text: str) -> Finding:
        return Finding(verdict=verdict, cause=cause, characteristic=each.key, reason=f"{each.key} {text}")

    if isinstance(measured, Undefined):
        text = f"is undefined ({measured.reason}), so it cannot meet its limit"
        yield finding(Verdict.FAIL, Cause.UNDEFINED, text)
    elif side := limit.breach(measured):
        bound = limit.bound(side)
        shown, bound_shown = each.unit.show_apart(measured, bound)
        if abs(measured - bound) > limit.guard_band:
            yield finding(Verdict.FAIL, Cause(side), f"{shown} is {side} the limit of {bound_shown}")
        else:
            text = f"{shown} is within {each.unit.show(limit.guard_band)} of the limit of {bound_shown}"
            yield finding(Verdict.UNDECIDED, Cause.GUARD_BAND, text)
