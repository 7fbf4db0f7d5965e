"""From the files of one part to its result. `analyze` and the daemon both come here."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from kernels.threads import Meanwhile
from pipeline.export import Export, refused
from pipeline.formats.reading import read_scan
from pipeline.fusion.discards import Discards
from pipeline.judging import gates, verdict
from pipeline.recipe import naming
from pipeline.recipe.recipe import Recipe
from pipeline.result import Cause, Result, ScanFacts, Verdict
from pipeline.scan import Header, Scan, ScanError
from pipeline.stages import Field, within
from pipeline.units import LENGTH


@dataclass(frozen=True)
class Analysis:
    result: Result
    field: Field | None  # None if the scan was refused before cleaning
    scan: Scan | None  # as read, or as fused from a group; None if it could not be


def analyze(
    exports: Sequence[Export],
    name: str,
    recipe: Recipe,
    *,
    max_pixels: int,
    unattended: bool = False,
    finished: Callable[[str], None] = lambda stage: None,
    was_read: Callable[[Scan], None] = lambda scan: None,
) -> Analysis:
    """One export, or all those of a recipe's group. `finished` hears of each stage as it ends.

    A refusal keeps what was learned on the way.
    """
    exports = sorted(exports, key=lambda export: export.file)
    # The files are hashed while they are read.
    blank = Meanwhile(lambda: refused([export.source for export in exports], name, recipe))
    learned: dict[str, object] = {}
    field, scan, in_header = None, None, dict[str, str]()
    try:
        scans = [_read(export, recipe, max_pixels, named=len(exports) > 1) for export in exports]
        was_read(scans[0])
        header = scans[0].header
        learned["measured_at"], in_header = header.measured_at, _header_fields(header)
        scan, discards = _fused(scans, exports, recipe, max_pixels)
        learned["scan"] = _facts(scan)
        finished("read")
        for export, each in zip(exports, scans, strict=True):
            _refuse(_input_faults(export, each, recipe, unattended))
        field = Field(scan, recipe.measurements_for(exports[0].file), recipe.cleaning, discards)
        cleaning = learned["cleaning"] = field.cleaning_figures()
        finished("clean")
        if recipe.every_limit or recipe.spc:
            _refuse(gates.range_faults(field.subjects[field.main].maps.after, cleaning))
        for measurement, subject in field.subjects.items():
            with within(measurement.name):
                _refuse(gates.cleaning_faults(subject.maps, recipe.gates))
        judging = verdict.Judging(field.subjects, recipe.gates)
        defects = field.filter_and_find_defects()
        finished("filter")
        values, findings = field.values(judging.begin), judging.findings()
        finished("parameters")
    except ScanError as error:
        learned |= verdict.conclusion([error.finding], Verdict.INVALID)
    else:
        learned |= {"parameters": values, "defects": defects}
        learned |= verdict.conclusion(findings, Verdict.PASS if blank.result().limits else Verdict.MEASURED)
    result = blank.result()
    return Analysis(result.model_copy(update=learned | {"part": in_header | result.part}), field, scan)


def identify(
    export: Export, recipe: Recipe, *, max_pixels: int, was_read: Callable[[Scan], None] = lambda scan: None
) -> dict[str, str]:
    """The part's fields, by which the files of a group find each other. Raises ScanError."""
    named = naming.fields_in(export.file, recipe.file_name) if recipe.file_name else None
    was_read(scan := _read(export, recipe, max_pixels, named=False))
    part = _header_fields(scan.header) | (named or {})
    if "serial" not in part:
        raise ScanError(
            "a group is found by serial number, and neither the header nor `file_name` gives one",
            Cause.SERIAL,
        )
    return part


def _read(export: Export, recipe: Recipe, max_pixels: int, *, named: bool) -> Scan:
    with within(export.file if named else None):
        return read_scan(export.data, recipe.input, max_pixels=max_pixels)


def _fused(
    scans: Sequence[Scan], exports: Sequence[Export], recipe: Recipe, max_pixels: int
) -> tuple[Scan, Discards | None]:
    if recipe.group is None:
        (scan,) = scans
        return scan, None
    from pipeline.fusion.group import fuse_group  # slow to import, and most recipes do without it

    names = [export.file for export in exports]
    with within(None, Cause.GROUP):
        fused = fuse_group(scans, names, recipe.group, max_pixels=max_pixels)
    return fused.scan, fused.discards


def _header_fields(header: Header) -> dict[str, str]:
    fields = {"serial": header.serial, "part_number": header.part_number}
    return {key: text for key, text in fields.items() if text}


def _facts(scan: Scan) -> ScanFacts:
    rows, columns = scan.heights.shape
    dx, dy = (float(f"{pitch / LENGTH.size:.12g}") for pitch in (scan.dx, scan.dy))
    header = scan.header
    return ScanFacts(
        rows=rows,
        columns=columns,
        dx_um=dx,
        dy_um=dy,
        format=header.format,
        objective=header.objective,
        instrument=header.instrument,
    )


def _input_faults(export: Export, scan: Scan, recipe: Recipe, unattended: bool) -> Iterator[ScanError]:
    if recipe.file_name and naming.fields_in(export.file, recipe.file_name) is None:
        yield ScanError(
            f'the name does not fit file_name "{recipe.file_name}", so the part cannot be traced', Cause.NAME
        )
    if not scan.shape_confirmed and (unattended or recipe.every_limit):
        yield ScanError(
            "the file does not state its size, so a cut one would look whole; give the recipe `input.shape`"
        )
    yield from gates.pitch_faults(_facts(scan), recipe.gates)
    yield from gates.slope_faults(scan)
    if (recipe.every_limit or recipe.spc) and gates.is_constant(scan.heights):
        yield ScanError("every height is the same, which no instrument measures; export the scan again")


def _refuse(faults: Iterator[ScanError]) -> None:
    if found := list(faults):
        raise ScanError("; ".join(map(str, found)), found[0].cause)
