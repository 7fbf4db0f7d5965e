"""The numerical path of one scan: regions, cleaning, and each measurement's form, filters and values."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import partial
from itertools import filterfalse

import numpy as np

from kernels.threads import Meanwhile, side_by_side
from pipeline.cleaning.settings import CleaningSettings
from pipeline.fusion.discards import Discards
from pipeline.measurements.characteristics import measure
from pipeline.measurements.cleaning import Cleaning
from pipeline.measurements.defects.survey import listed
from pipeline.measurements.subject import Maps, Subject
from pipeline.recipe.measurement import Measurement
from pipeline.regions.area import Area
from pipeline.regions.locating import Regions
from pipeline.repaired import Repaired, repair
from pipeline.result import CLEANING_UNITS, Cause, CleaningFigures, Defect, Value
from pipeline.scan import Scan, ScanError
from pipeline.texture.form import fit_form
from pipeline.texture.settings import FormSettings
from pipeline.texture.undefined import Remarked, Undefined

_LEVEL = FormSettings()
# Sides of a reference. Its form is carried to the region, and an error across it grows by as many times.
_FURTHEST = 10


@contextmanager
def within(name: str | None, cause: Cause | None = None) -> Iterator[None]:
    """Says where a fault was found, and gives it this cause."""
    try:
        yield
    except ScanError as error:
        raise ScanError(f"{name}: {error}" if name else str(error), cause or error.cause) from error


class Field:
    """One scan, as each of these measurements sees it. What they have in common is computed once."""

    def __init__(
        self,
        scan: Scan,
        measurements: Sequence[Measurement],
        cleaning: CleaningSettings,
        discards: Discards | None = None,
    ) -> None:
        """Raises ScanError."""
        if not measurements:
            raise ScanError(
                "no measurement of the recipe applies to this site; check the file's name", Cause.NAME
            )
        self._scan, self._cleaning, self._discards = scan, cleaning, discards
        self._regions = Regions(scan)
        self._whole = self._regions.area(None)
        self._repaired: dict[tuple[Area, FormSettings], Repaired] = {}
        self._take(measurements)

    def varied(self, measurements: Sequence[Measurement], cleaning: CleaningSettings) -> "Field":
        """The scan under other settings. Regions and repairs that still hold are kept. Raises ScanError."""
        other = copy(self)
        other._cleaning, other._repaired = (
            cleaning,
            dict(self._repaired) if cleaning == self._cleaning else {},
        )
        other._take(measurements)
        return other

    def _take(self, measurements: Sequence[Measurement]) -> None:
        locating = Meanwhile(lambda: {each: self._located(each) for each in measurements})
        for each in filterfalse(self._is_cleaned_alone, measurements):
            with within(each.name):
                self._repaired_in(self._whole, _LEVEL)
        self.areas = locating.result()  # the region, and the reference
        keys, ways = {}, dict[object, Callable[[], Maps]]()
        for each in measurements:
            with within(each.name):
                repaired, settings = self._repaired_for(each), each.settings
            keys[each] = repaired, settings.region, settings.reference, settings.form
            ways.setdefault(
                keys[each], within(each.name)(partial(repaired.maps, *self.areas[each], settings.form))
            )
        shared = dict(zip(ways, side_by_side(list(ways.values())), strict=True))
        self.subjects = {each: Subject(shared[key], each.settings) for each, key in keys.items()}

    @property
    def main(self) -> Measurement:
        """The one that stands for the scan: the recipe's own, or else that with the largest region."""
        return max(self.subjects, key=lambda each: (each.name is None, self.subjects[each].maps.pixels))

    @property
    def every_maps(self) -> set[Maps]:
        """Of each region and each reference."""
        return {maps for each in self.subjects.values() for maps in (each.maps, each.maps.reference) if maps}

    def filter(self) -> None:
        """Raises ScanError for a cut-off that the scan cannot support."""
        for measurement, subject in self.subjects.items():
            with within(measurement.name):
                subject.maps.filtered(subject.settings.filters)

    def filter_and_find_defects(self) -> tuple[Defect, ...]:
        """Side by side, as the search needs no filter and keeps only one thread busy. Raises ScanError."""
        if not any(each.seeks_defects for each in self.subjects):
            self.filter()
            return ()
        filtering, defects = Meanwhile(self.filter), self.defects()
        filtering.result()
        return defects

    def values(self, on_limited: Callable[[Measurement], object] = lambda _: None) -> dict[str, Value]:
        """All that the measurements ask for, by key. Raises ScanError.

        `on_limited` is called with each measurement as soon as its values that have a limit are known.
        """
        values = {}
        for measurement, subject in self.subjects.items():
            with within(measurement.name):
                measure(subject, measurement.limits)
                on_limited(measurement)
                found = measure(subject, measurement.wanted)
            subject.scratch.clear()
            for each, value in found.items():
                number, reason = (None, value.reason) if isinstance(value, Undefined) else (value, None)
                note = value.note if isinstance(value, Remarked) else measurement.remarks.get(each)
                values[each.key] = Value(value=number, unit=each.unit.symbol, reason=reason, note=note)
        return values

    def defects(self) -> tuple[Defect, ...]:
        """Of the measurements that look for them."""
        return listed({each.name: subject for each, subject in self.subjects.items() if each.seeks_defects})

    def cleaning_figures(self) -> CleaningFigures:
        subject = self.subjects[self.main]
        found = Cleaning().measure(subject, list(CLEANING_UNITS))
        figures = {name: value for name, value in found.items() if not isinstance(value, Undefined)}
        return CleaningFigures.model_validate(
            {"method": self._cleaning.method, "kernel": subject.maps.kernel} | figures
        )

    def overview(self) -> Maps:
        """The whole field for pictures, with every repair, and less the form of the main measurement."""
        scan, whole, main = self._scan, self._whole, self.main
        region, reference = self.areas[main]
        if region is whole:
            return self.subjects[main].maps
        before, after = scan.heights.copy(), scan.heights.copy()
        voids, spikes, focus, fitted = np.zeros((4, *whole.shape), bool)
        for each in sorted(self._repaired.values(), key=lambda each: -each.frame.pixels):
            cleaned = each.cleaned
            for target, source in zip(
                (before, after, voids, spikes),
                (each.measured.heights, cleaned.heights, cleaned.voids, cleaned.spikes),
                strict=True,
            ):
                each.frame.paste(target, source)
        for area in filter(None, (area for pair in self.areas.values() for area in pair)):
            area.paste(focus, True)
        (reference or region).paste(fitted, True)
        form = fit_form(scan.with_heights(np.where(fitted, after, np.nan)), main.settings.form)
        scans = scan.with_heights(before - form), scan.with_heights(after - form)
        return Maps(*scans, voids, spikes, self.subjects[main].maps.kernel, whole.pixels, focus=focus)

    def _located(self, measurement: Measurement) -> tuple[Area, Area | None]:
        with within(measurement.name, Cause.REGION):
            region = self._regions.area(measurement.settings.region)
            if measurement.settings.reference is None:
                return region, None
            with within("reference"):
                area = self._regions.area(measurement.settings.reference)
            form = measurement.settings.form
            if form.shape != "none" and form.degree and (sides := area.sides_to(region)) > _FURTHEST:
                raise ScanError(
                    f"the region lies {sides:.0f} times the reference's size from it, so the reference's"
                    " roughness would tilt the form there; make the reference larger, or put it nearer"
                )
        return region, area if area.middle is None else Area(*area.window, area.middle)

    def _is_cleaned_alone(self, measurement: Measurement) -> bool:
        """Else the whole field is, so that an edit of one measurement moves no value of another.

        A recipe's own measurement needs no more than its region. And all methods but `local` need a curved
        form taken off first, which holds only within its region.
        """
        needs_form = measurement.settings.form.curved and self._cleaning.method != "local"
        return measurement.settings.reference is None and (needs_form or measurement.name is None)

    def _repaired_for(self, measurement: Measurement) -> Repaired:
        if not self._is_cleaned_alone(measurement):
            return self._repaired_in(self._whole, _LEVEL)
        form = measurement.settings.form
        return self._repaired_in(self.areas[measurement][0], form if form.curved else _LEVEL)

    def _repaired_in(self, frame: Area, form: FormSettings) -> Repaired:
        if (frame, form) not in self._repaired:
            scan, ungated = frame.cut(self._scan), None
            cleaned = repair(scan, self._cleaning, form, inside=frame.inside)
            if self._discards:
                scan, cleaned, ungated = self._discards.within(*frame.window).added_to(scan, cleaned)
            self._repaired[frame, form] = Repaired(self._whole, frame, scan, cleaned, ungated)
        return self._repaired[frame, form]
