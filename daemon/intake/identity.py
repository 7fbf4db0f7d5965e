"""What a file is to us: known, a copy, another attempt, or a new scan. Its identity is its SHA-256."""

import os
import sqlite3
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from daemon.exports import FileVersion
from daemon.intake import fragments, recording
from daemon.store import ledger, results
from daemon.store.database import Transaction
from pipeline.export import printable

# The files of current results and of open groups.
_SOURCES = """
    SELECT sources.id, seq, name, size, modified, sha256, verdict IS 'invalid', part IS NOT NULL
    FROM sources LEFT JOIN results USING (seq) WHERE superseded_by IS NULL AND """


@dataclass(frozen=True)
class _Source:
    id: int
    seq: int | None
    name: str
    size: int
    modified: int
    sha256: str
    invalid: bool
    grouped: bool


@dataclass(frozen=True)
class Known:
    """These bytes have been dealt with under this name, so there is no new result."""

    seq: int | None = None
    moved: int | None = None  # the source that is now in another subfolder
    left_alone: bool = False
    supersedes: tuple[int, ...] = ()  # what was made of the file while it was being written again

    def note(self, tx: Transaction, file: FileVersion) -> None:
        tx.db.execute("UPDATE sources SET name = ? WHERE id = ?", (os.fsencode(file.name), self.moved))
        if self.left_alone:
            ledger.leave_alone(tx, [(file.name, file.stamp)])
        if self.seq and self.supersedes:
            recording.reinstate(tx, self.seq, *self.supersedes)


@dataclass(frozen=True)
class New:
    supersedes: tuple[int, ...] = ()
    duplicate: str | None = None  # why it is invalid, if another file has the same bytes


@dataclass(frozen=True)
class Probes:
    """The questions that need the share, or the file's bytes."""

    still_holds: Callable[[str, int, int], bool]  # a name, a size and a modification time
    continues: Callable[[Sequence[fragments.Sample]], bool]


def recognise(
    db: sqlite3.Connection, file: FileVersion, probes: Probes, *, leaves_alone: bool
) -> Known | New:
    entry = ledger.entry(db, file.name)
    again = entry is not None and entry.again
    same = _same_under_this_name(db, file)
    if same and not (again and same.invalid):
        return Known(same.seq, supersedes=_unfinished(db, file, probes) if same.seq else ())
    if not file.sha256:
        return New(_seqs(same) or _unfinished(db, file, probes))
    if entry and entry.sha256 == file.sha256 and not again and not _latest(db, file.name):
        return Known()  # its result has been deleted by `retention`
    former = _former_self(db, file, probes)
    if former and _base(former.name) == _base(file.name) and not same:
        return Known(former.seq, moved=former.id)
    if leaves_alone and _was_left_alone(db, file, probes):
        return Known(left_alone=True)
    renamed = former if former and former.invalid and not former.grouped else None
    supersedes = {*_seqs(same), *_seqs(renamed), *_unfinished(db, file, probes)}
    return New(tuple(sorted(supersedes)), _duplicate(db, file, probes))


def _find(db: sqlite3.Connection, where: str, *values: object) -> list[_Source]:
    rows = db.execute(_SOURCES + where, values)
    return [_Source(id, seq, os.fsdecode(name), *rest) for id, seq, name, *rest in rows]


def _seqs(source: _Source | None) -> tuple[int, ...]:
    return (source.seq,) if source and source.seq else ()


def _base(name: str) -> str:
    return PurePosixPath(name).name


def _same_under_this_name(db: sqlite3.Connection, file: FileVersion) -> _Source | None:
    found = _find(
        db, "sha256 = ? AND name = ? ORDER BY sources.id DESC LIMIT 1", file.sha256, os.fsencode(file.name)
    )
    # Of an unreadable file, only the stamp is known.
    return next((each for each in found if file.sha256 or (each.size, each.modified) == file.stamp[:2]), None)


def _latest(db: sqlite3.Connection, name: str) -> _Source | None:
    newest = "sources.id = (SELECT max(id) FROM sources WHERE name = ?)"
    return next(iter(_find(db, newest, os.fsencode(name))), None)


def _unfinished(db: sqlite3.Connection, file: FileVersion, probes: Probes) -> tuple[int, ...]:
    """The invalid result of this file while it was incomplete, but not of an earlier part of this name."""
    last = _latest(db, file.name)
    if not last or not last.seq or not last.invalid or last.grouped:
        return ()
    if last.sha256 == file.sha256:
        return ()
    result = results.by_seq(db, last.seq)
    unreadable = result is not None and result.scan is None
    if not (file.sha256 and last.sha256):  # locked by its writer, so only the sizes can be compared
        return (last.seq,) if unreadable and last.size <= file.stamp.size else ()
    incomplete = unreadable or last.size < file.stamp.size
    return (last.seq,) if incomplete and probes.continues(fragments.kept(db, last.seq)) else ()


def _former_self(db: sqlite3.Connection, file: FileVersion, probes: Probes) -> _Source | None:
    """The same bytes and modification time, under a name that no longer has them."""
    where = "sha256 = ? AND modified = ? AND name != ? ORDER BY sources.id DESC LIMIT 10"
    alike = _find(db, where, file.sha256, file.stamp.modified, os.fsencode(file.name))
    return next((each for each in alike if not probes.still_holds(each.name, each.size, each.modified)), None)


def _was_left_alone(db: sqlite3.Connection, file: FileVersion, probes: Probes) -> bool:
    """Whether this is a file from before the first start, moved to another subfolder."""
    names = (name for name in ledger.left_alone_like(db, file.name, file.stamp) if name != file.name)
    return any(not probes.still_holds(name, *file.stamp[:2]) for name in names)


def _duplicate(db: sqlite3.Connection, file: FileVersion, probes: Probes) -> str | None:
    where = (
        "sha256 = ? AND name != ? AND NOT duplicate ORDER BY verdict IS 'invalid', sources.id DESC LIMIT 1"
    )
    original = next(iter(_find(db, where, file.sha256, os.fsencode(file.name))), None)
    if original is None:
        return None
    twin = printable(original.name) + (f" (result {original.seq})" if original.seq else "")
    if not original.invalid:
        return f"the same bytes as {twin}, so it may be an old scan saved for a new part; scan the part again"
    if not probes.still_holds(original.name, original.size, original.modified):
        return None
    result = results.by_seq(db, original.seq or 0)
    return f"the same bytes as {twin}, which is invalid: {'; '.join(result.reasons if result else ())}"
