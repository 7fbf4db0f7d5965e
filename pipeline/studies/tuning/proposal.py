"""A recipe from scans of good parts, with what was seen on the way."""

import statistics
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kernels.polynomial import fit_polynomial
from pipeline.judging.verdict import Judging
from pipeline.measurements.cleaning import shares
from pipeline.measurements.kind import Hidden
from pipeline.measurements.settings import Processing
from pipeline.pictures.preview import Difference, Preview, difference, preview, region_picture
from pipeline.recipe.measurement import Measurement
from pipeline.recipe.recipe import Gates, Recipe
from pipeline.regions.locating import Regions
from pipeline.result import CleaningFigures, Finding, Verdict
from pipeline.scan import Scan, ScanError
from pipeline.stages import Field, within
from pipeline.studies.tuning import field
from pipeline.studies.tuning.defects import tallest_feature
from pipeline.studies.tuning.diagnostics import Diagnostics, diagnose
from pipeline.studies.tuning.voids import excuse_voids
from pipeline.texture.catalogue import PARAMETERS
from pipeline.units import LENGTH, PERCENT, show_length

# The keys that a recipe to start from hands on. Its own limits are replaced.
KEPT = ("file_name", "sites", "input", "cleaning", *Processing.model_fields, "limits", "measurements")

_LIMITED = ("Sa", "Sq", "Sp", "Sv")
_MARGIN = 1.25
_MARGIN_OF_EXTREMES = 1.5  # they scatter more from part to part
_MARGIN_OF_AREA = 0.1  # a share, either way; edges are found to a few pixels
_USUAL = Gates()

Named = tuple[str, Scan]


@dataclass(frozen=True)
class Examined:
    file: str
    cleaning: CleaningFigures
    values: dict[str, float]  # by key, in published units
    breaches: list[str]  # of the limits that were kept
    curvature: float  # the share of the variance that a quadric would remove
    preview: Preview
    difference: Difference
    regions: dict[str, bytes]  # a picture to lay over the preview, by the words that describe it


@dataclass(frozen=True)
class Proposal:
    recipe: dict[str, Any]  # as it is written in YAML
    blind_spot: str  # of gates.max_patch, in words
    warnings: list[str]
    scans: list[Examined]
    diagnostics: Diagnostics  # of the first scan


def propose(
    files: Sequence[Named],
    given: Mapping[str, Any],
    track: Callable[[Sequence[Named]], Iterable[Named]] = iter,
) -> Proposal:
    """`given` holds written settings of KEPT. Raises ScanError, naming the file."""
    scans, written = [scan for _, scan in files], _processing(files, given)
    recipe = Recipe.model_validate(written)
    examined, gated, diagnostics = [], list[dict[str, float]](), None
    tallest: dict[str | None, list[float]] = {}
    for name, scan in track(files):
        with within(name):
            seen = Field(scan, recipe.measurements_for(name), recipe.cleaning)
            examined.append(_examined(name, seen, recipe))
        for each, subject in seen.subjects.items():
            if _lacks_a_defect_height(each) and (height := tallest_feature(subject)):
                tallest.setdefault(each.name, []).append(height)
        gated += map(shares, seen.every_maps)
        diagnostics = diagnostics or diagnose(seen.subjects[seen.main].maps, recipe.cleaning)
    assert diagnostics is not None
    written["gates"] = _gates(gated) | _pitch(files)
    if "form" in written:
        written["limits"] = {name: {"max": _limit(name, examined)} for name in _LIMITED}
    for key, heights in tallest.items():
        _add(written, key, {"defects": {"height": _beyond(heights, _MARGIN_OF_EXTREMES)}})
    for each in Recipe.model_validate(written).every_measurement:
        for area in each.remarks:
            if areas := [one.values[area.key] for one in examined if area.key in one.values]:
                limits = (written["measurements"][each.name] if each.name else written)["limits"]
                _add(written, each.name, {"limits": limits | {"area": _area_limit(areas)}})
    recipe = Recipe.model_validate(written)
    harmless, held = excuse_voids(files, recipe)
    if harmless:
        written["gates"]["harmless_voids"] = harmless
        recipe = Recipe.model_validate(written)
    warnings = list(_warnings(recipe, examined, held))
    if recipe.region and "region" not in given:
        warnings.append("The part does not fill the field, so only a region inside it is judged; check it.")
    coarsest = max(scans, key=lambda scan: scan.dx * scan.dy)
    return Proposal(
        written, recipe.gates.blind_spot(coarsest.dx, coarsest.dy), warnings, examined, diagnostics
    )


def _add(written: dict[str, Any], name: str | None, keys: dict[str, Any]) -> None:
    """To the named measurement, or to the recipe's own."""
    if name:
        keys = {"measurements": written["measurements"] | {name: written["measurements"][name] | keys}}
    written |= keys


def _processing(files: Sequence[Named], given: Mapping[str, Any]) -> dict[str, Any]:
    names, scans = zip(*files, strict=True)
    own = Recipe.model_validate(given).every_measurement[0].name is None
    written: dict[str, Any] = {"match": field.globs(names), "cleaning": {"method": "local"}}
    written |= {"form": "plane"} if own else {}
    written |= {key: value for key, value in given.items() if key != "limits"}
    if own and "region" not in given and (proposed := field.region(scans)):
        if proposed["center"] != "part" and (other := _of_another_pitch(files)):
            first, second = (f"{name} has pixels of {_pixel(scan)}" for name, scan in (files[0], other))
            raise ScanError(
                f"{first} and {second}. The part does not fill the field, so the two cannot be judged"
                " alike; tune a recipe for each objective"
            )
        written["region"] = proposed
    region, shape, fields = Recipe.model_validate(written).region, scans[0].heights.shape, []
    unstated = not all(scan.shape_confirmed for scan in scans)
    for name, scan in files:
        with within(name):
            if unstated and scan.heights.shape != shape:
                raise ScanError(f"its size is not that of {names[0]}; is one of them cut short?")
            fields.append(Regions(scan).area(region).cut(scan))
    if unstated:
        written["input"] = given.get("input", {}) | {"shape": {"rows": shape[0], "columns": shape[1]}}
    if own and "filters" not in given and (filters := field.filters(fields)):
        written["filters"] = filters
    return written


def _examined(name: str, seen: Field, recipe: Recipe) -> Examined:
    seen.filter()
    values, numbers = seen.values(), {}
    for key, found in values.items():
        if found.value is None:
            raise ScanError(f"{key} is undefined ({found.reason}), so this is not a scan of a good part")
        numbers[key] = found.value
    # A limit on defects is met once their height has been proposed.
    open_ended = {
        each.key
        for one in seen.subjects
        if _lacks_a_defect_height(one)
        for each in one.limits
        if each.hidden is Hidden.DEFECT
    }
    breaches = [
        each.reason
        for each in Judging(seen.subjects, recipe.gates).findings()
        if each.verdict is Verdict.FAIL and each.characteristic not in open_ended
    ]
    maps, whole, curvature = seen.subjects[seen.main].maps, seen.overview(), 0.0
    removed = difference(whole)
    if seen.main.name is None and not recipe.reference:
        curvature = float(
            1
            - np.nanvar(maps.after.heights - fit_polynomial(maps.after.heights, 2))
            / np.nanvar(maps.after.heights)
        )
        # The pictures are without the curvature, which would drown the texture in them.
        quadric = fit_polynomial(
            np.where(True if whole.focus is None else whole.focus, whole.after.heights, np.nan), 2
        )
        before, after = (scan.with_heights(scan.heights - quadric) for scan in (whole.before, whole.after))
        whole = replace(whole, before=before, after=after)
    regions = {
        _caption(each): region_picture(whole.voids.shape, *areas)
        for each, areas in seen.areas.items()
        if each.settings.region or each.settings.reference
    }
    return Examined(
        name, seen.cleaning_figures(), numbers, breaches, curvature, preview(whole), removed, regions
    )


def _caption(measurement: Measurement) -> str:
    region, reference = measurement.settings.region, measurement.settings.reference
    return f"{measurement.name or 'Region'}: {region or 'the field'}" + (
        f", over {reference}" if reference else ""
    )


def _lacks_a_defect_height(measurement: Measurement) -> bool:
    defects = measurement.settings.defects
    return (measurement.name is None or measurement.seeks_defects) and not (defects and defects.height)


def _limit(name: str, examined: Sequence[Examined]) -> str:
    margin = _MARGIN_OF_EXTREMES if PARAMETERS[name].extreme else _MARGIN
    return _beyond([each.values[name] * LENGTH.size for each in examined], margin)


def _area_limit(areas: Sequence[float]) -> dict[str, str]:
    """A level that the field cuts has another area in each scan, so their scatter counts too."""
    room = max(_MARGIN_OF_AREA * max(areas), 2 * statistics.pstdev(areas))
    return {"min": f"{max(min(areas) - room, 0):.3g} mm2", "max": f"{max(areas) + room:.3g} mm2"}


def _beyond(lengths: Sequence[float], margin: float) -> str:
    """Beyond the worst by the margin, and beyond their scatter."""
    values = [length / LENGTH.size for length in lengths]
    scatter = statistics.mean(values) + 4 * statistics.stdev(values) if len(values) > 1 else 0
    return field.written_length(field.rounded_up(max(max(values) * margin, scatter)) * LENGTH.size)


def _gates(figures: Sequence[Mapping[str, float]]) -> dict[str, object]:
    """The usual gates, with the shares widened only where a good scan comes near them."""

    def share(usual: float, worst: float) -> str:
        return f"{min(100, max(usual / PERCENT.size, field.rounded_up(_MARGIN * worst))):g} %"

    return {
        "max_voids": share(_USUAL.max_voids, max(each["void_share"] for each in figures)),
        "max_spikes": share(_USUAL.max_spikes, max(each["spike_share"] for each in figures)),
        "max_patch": _USUAL.max_patch,  # a blind spot, which only the user may widen
    }


def _of_another_pitch(files: Sequence[Named]) -> Named | None:
    """The first file whose pitch is not that of the first one."""
    pitches = np.array([(scan.dx, scan.dy) for _, scan in files])
    differs = np.abs(pitches / pitches[0] - 1).max(axis=1) > _USUAL.pitch_tolerance / 2
    return files[differs.argmax()] if differs.any() else None


def _pixel(scan: Scan) -> str:
    return " × ".join(dict.fromkeys(map(show_length, (scan.dx, scan.dy))))


def _pitch(files: Sequence[Named]) -> dict[str, object]:
    if _of_another_pitch(files):
        return {}
    _, scan = files[0]
    x, y = map(field.written_length, (scan.dx, scan.dy))
    return {"pitch": x} if x == y else {"pitch": x, "pitch_y": y}


def _warnings(recipe: Recipe, examined: Sequence[Examined], held: Sequence[Finding]) -> Iterator[str]:
    gates = recipe.gates
    if len(examined) < 3:
        yield "Fewer than three scans say little about how good parts scatter; tune again with more."
    if failed := [each for each in examined if each.breaches]:
        breach = f"in {failed[0].file}, {failed[0].breaches[0]}"
        yield f"{len(failed)} of {len(examined)} scans fail a limit that was kept: {breach}."
    if gates.pitch is None:
        yield "The scans differ in pitch, so no gate checks the objective; tune a recipe for each."
    if gates.harmless_voids:
        yield (
            f"These good parts pass only because gates.harmless_voids excuses {gates.harmless_voids}. A dark"
            " pit of that size will pass too. If that does harm, remove the key, and get more light back"
            " from the part or set a region."
        )
    if held:
        largest = max(each.cleaning.largest_patch for each in examined)
        yield (
            f"{len(held)} of {len(examined)} scans would be undecided: {held[0].reason}. Look at that place."
            f" If a defect of {largest} pixels does no harm, raise gates.max_patch to {largest}."
        )
    for key, what in (("max_voids", "were not measured"), ("max_spikes", "are spikes")):
        if getattr(gates, key) > 1.001 * getattr(_USUAL, key):
            yield f"gates.{key} was raised, because so many pixels {what}; check focus and light level."
    if not recipe.form.curved and (share := min(each.curvature for each in examined)) > 0.5:
        yield (
            f"Curvature makes up {100 * share:.0f} % of the variance. If the part is meant to be curved, set"
            " form to sphere, cylinder or {polynomial: 2} and tune again with --config."
        )
    if recipe.cleaning.method not in ("local", "interpolation", "none"):
        yield f"Cleaning by `{recipe.cleaning.method}` erases scratches and pits, so a bad part can pass."
