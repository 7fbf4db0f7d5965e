"""What the daemon asks of its worker process.

An export is parsed only in that process, so a damaged file cannot hurt the daemon. The daemon imports this
module to name its functions, so the analysis is imported inside them.
"""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from daemon.model.files import FileVersion, Marks, Stamp
from daemon.runtime import garbage, numerics
from daemon.runtime.file_ids import file_id
from daemon.runtime.files import read_bounded, write_whole
from daemon.runtime.sharing import open_shared
from daemon.worker import fragments
from daemon.worker.process import DiskError, WorkerKilledError
from daemon.worker.signature import Signature
from pipeline.export import Export, printable
from pipeline.recipe import naming
from pipeline.recipe.recipe import Recipe
from pipeline.result import Finding, Result, Source
from pipeline.scan import Scan, ScanError

if TYPE_CHECKING:
    from pipeline.pictures.preview import Preview
    from pipeline.stages import Field

NO_SAMPLE = -1  # which no checksum is


@dataclass(frozen=True)
class Look:
    """What the worker has made of a file."""

    result: Result | None = None  # None for a file of a group
    part: dict[str, str] = field(default_factory=dict)  # empty unless its recipe can trace it
    heights: Signature | None = None
    marks: Marks = field(default_factory=Marks)
    unreadable: bool = False  # as a half-written file is
    fault: Finding | None = None  # why it cannot join a group
    stages: Mapping[str, float] = field(default_factory=dict)  # seconds


@dataclass
class _Held:
    export: Export | None = None
    field: "Field | None" = None


_held = _Held()


def _export() -> Export:
    if _held.export is None:
        raise WorkerKilledError("the worker process was replaced after it had read the file")
    return _held.export


def load(path: Path, source: Source) -> None:
    """From the spool."""
    _held.export = _held.field = None
    _held.export = Export(source.file, path.read_bytes(), source.sha256)


def answers(folder: Path) -> bool:
    try:
        os.scandir(folder).close()
    except OSError:
        return False
    return True


def still_holds(path: Path, stamp: Stamp, folder: Path) -> bool | None:
    """None while the watched folder is away."""
    try:
        return Stamp.of(path.stat())[:2] == stamp[:2]
    except OSError as error:
        # A file that cannot be asked counts as there. The other is then a copy, and not a rename.
        return not isinstance(error, FileNotFoundError | NotADirectoryError) if answers(folder) else None


def save(spooled: Path, target: Path, modified: int) -> None:
    """Copy the export, whole or not at all, so that it is there after a power cut."""
    try:
        write_whole(target, spooled.read_bytes(), modified=modified)
    except OSError as error:
        raise DiskError(f"cannot write the copy: {error.strerror}") from error


def identify(recipe: Recipe | None, max_pixels: int) -> Look:
    """Reads the loaded export, and does not judge it."""
    from pipeline import analysis

    export, scans, part, fault = _export(), list[Scan](), {}, None
    _held.export = None
    try:
        part = analysis.identify(export, recipe or Recipe(), max_pixels=max_pixels, was_read=scans.append)
    except ScanError as error:
        fault = Finding.untrusted(printable(str(error)), error.cause)
    return replace(_look(export, scans, part if recipe else {}), fault=fault)


def samples(paths: Sequence[Path]) -> list[int]:
    """Of old files in the watched folder."""

    def sample(path: Path) -> int:
        with suppress(OSError), open_shared(path) as file:
            return fragments.sample(file)
        return NO_SAMPLE

    return list(map(sample, paths))


def survey(path: Path, name: str, recipe: Recipe | None, max_pixels: int) -> tuple[FileVersion, Look] | None:
    """An old file in the watched folder. None if it has gone. Raises ScanError if it cannot be read."""
    try:
        stamp, id = Stamp.of(path.stat()), file_id(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ScanError(str(error.strerror)) from error
    _held.export = export = Export.of(name, read_bounded(path, max_pixels))
    return FileVersion(name, stamp, export.source.sha256, id), identify(recipe, max_pixels)


def judge(name: str, recipe: Recipe, max_pixels: int, saved: Sequence[tuple[Source, Path]] = ()) -> Look:
    """The loaded export, or a group's `saved` ones."""
    from pipeline.analysis import analyze

    stages: dict[str, float] = {}
    began, scans = time.perf_counter(), list[Scan]()

    def finished(stage: str) -> None:
        stages[stage] = time.perf_counter() - began - sum(stages.values())

    exports = [_restored(source, path, max_pixels) for source, path in saved] or [_export()]
    analysis = analyze(
        exports,
        name,
        recipe,
        max_pixels=max_pixels,
        unattended=True,
        finished=finished,
        was_read=scans.append,
    )
    _held.export, _held.field = None, analysis.field
    result = analysis.result
    result.model_dump_json()  # what cannot be stored should fail here, where it costs only this file
    traced = not recipe.file_name or naming.fields_in(result.file, recipe.file_name) is not None
    return replace(_look(exports[0], scans, result.part if traced else {}), result=result, stages=stages)


def _look(export: Export, scans: Sequence[Scan], part: Mapping[str, str]) -> Look:
    heights, head = Signature.of(scans[0].heights) if scans else None, fragments.head(export.data)
    marks = Marks(head, heights.packed(), heights.keys) if heights else Marks(head)
    fields = {name: printable(text) for name, text in part.items()}
    return Look(part=fields, heights=heights, marks=marks, unreadable=not scans)


def picture() -> "Preview | None":
    """Of the scan that was just judged, if it came as far as cleaning."""
    from pipeline.pictures.preview import preview

    field, _held.field = _held.field, None
    return preview(field.overview()) if field else None


def warm_up(recipes: Sequence[Recipe], cache: Path | None) -> None:
    if cache:
        numerics.configure(cache=cache)
    from daemon.worker.warm_up import run_through

    for recipe in recipes:
        run_through(recipe)
    garbage.set_aside()


def _restored(source: Source, path: Path, max_pixels: int) -> Export:
    export = Export.of(source.file, read_bounded(path, max_pixels))
    if export.source != source:
        raise ScanError(f"the copy of {source.file} in state_dir is damaged; run `surfwatch retry`")
    return export
