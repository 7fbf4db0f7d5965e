"""One area of a scan after cleaning, and the maps that a measurement takes from it."""

from dataclasses import dataclass, replace

import numpy as np

from kernels.threads import Meanwhile
from pipeline.cleaning.methods import clean
from pipeline.cleaning.record import Cleaned
from pipeline.cleaning.settings import CleaningSettings
from pipeline.measurements.geometry import spans_a_plane
from pipeline.measurements.subject import Maps
from pipeline.regions.area import Area
from pipeline.result import Cause
from pipeline.scan import Heights, Mask, Scan, ScanError
from pipeline.texture.form import fit_form, fit_shape
from pipeline.texture.settings import FormSettings


def repair(
    scan: Scan,
    cleaning: CleaningSettings,
    form: FormSettings,
    *,
    inside: Mask | None = None,
    deviation: bool = False,
) -> Cleaned:
    """Clean the scan in its own frame."""
    if scan.is_empty:
        raise ScanError("no pixel was measured; check focus, light level and scan range", Cause.UNMEASURED)
    if not form.curved:  # each method levels for itself
        return clean(scan, cleaning, inside=inside, deviation=deviation)
    shape = fit_form(scan, form)
    flat = clean(scan.with_heights(scan.heights - shape), cleaning, inside=inside, deviation=deviation)
    return replace(flat, heights=np.where(flat.voids | flat.spikes, flat.heights + shape, scan.heights))


@dataclass(frozen=True, eq=False)
class Repaired:
    whole: Area  # the field
    frame: Area  # what was cleaned of it
    measured: Scan  # that area, before cleaning
    cleaned: Cleaned
    ungated: Mask | None  # spikes from fusion that do not count towards their share

    def maps(self, region: Area, reference: Area | None, settings: FormSettings) -> Maps:
        """The form is fitted after cleaning, so that spikes cannot tilt it."""
        fitted = reference.widened(region) if reference else region
        cleaned = self._cut(fitted, self.cleaned.heights)
        if reference and not spans_a_plane(cleaned.heights):
            raise ScanError(
                "too little of the reference was measured to fit a form; does it miss the part?", Cause.REGION
            )
        form, quadric = fit_shape(cleaned, settings)
        if not (quadric.converged if quadric else not reference or settings.shape in ("none", "plane")):
            where = "reference" if reference else "region"
            raise ScanError(f"the fit of a {settings.shape} to the {where} did not converge; is it one?")
        maps = replace(self._levelled(fitted, cleaned, form), quadric=quadric)
        if reference:
            cleaned, form = self._cut(region, self.cleaned.heights), form[region.within(fitted).window]
            maps = replace(self._levelled(region, cleaned, form), reference=maps)
        if np.count_nonzero(maps.voids) == maps.pixels:
            raise ScanError("no pixel of the region was measured; does it miss the part?", Cause.REGION)
        return maps

    def _levelled(self, area: Area, cleaned: Scan, form: Heights) -> Maps:
        found = self.cleaned
        before = Meanwhile(lambda: self._cut(area, self.measured.heights).heights - form)
        return Maps(
            after=cleaned.with_heights(cleaned.heights - form),
            before=cleaned.with_heights(before.result()),
            voids=self._flags(area, found.voids),
            spikes=self._flags(area, found.spikes),
            kernel=found.kernel,
            pixels=area.pixels,
            explained=None if found.explained is None else self._flags(area, found.explained),
            form=form,
            corner=None if area is self.whole else area.corner,
            field_shape=self.whole.shape,
            ungated=0 if self.ungated is None else int(np.count_nonzero(self._flags(area, self.ungated))),
            middle=area.middle,
            face=area.face,
        )

    def _cut(self, area: Area, heights: Heights) -> Scan:
        scan = self.measured.with_heights(heights)
        return scan if area is self.frame else area.within(self.frame).cut(scan)

    def _flags(self, area: Area, mask: Mask) -> Mask:
        return mask if area is self.frame else area.within(self.frame).flags(mask)
