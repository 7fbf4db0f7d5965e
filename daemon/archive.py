"""Copies of the exports, so that `replay` still has them after the instrument has used a name again."""

import os
import sqlite3
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from daemon.config.settings import ArchiveSettings
from daemon.exports import FileVersion
from daemon.store.database import Store, Transaction

_BATCH = 1000


def place_of(file: FileVersion) -> PurePosixPath:
    """Below the archive's folder. The file keeps its name, which chooses its recipe and holds its serial."""
    day = datetime.fromtimestamp(file.stamp.modified / 1e9, UTC).date().isoformat()
    return PurePosixPath(day, file.sha256[:16], file.name)


def note(tx: Transaction, file: FileVersion) -> None:
    tx.db.execute("REPLACE INTO copies VALUES (NULL, ?, ?)", (os.fsencode(place_of(file)), file.stamp.size))


def trim(store: Store, db: sqlite3.Connection, settings: ArchiveSettings) -> None:
    """Delete the oldest copies until the rest fit. Raises OSError."""
    excess = db.execute("SELECT total(size) FROM copies").fetchone()[0] - settings.max_size
    while excess > 0 and (
        oldest := db.execute("SELECT * FROM copies ORDER BY id LIMIT ?", (_BATCH,)).fetchall()
    ):
        settings.path.stat()  # while the folder is away, its copies must not be taken for deleted
        for id, place, size in oldest:
            if excess <= 0:
                break
            _delete(settings.path, Path(os.fsdecode(place)))
            excess, last = excess - size, id
        with store.writing() as tx:
            tx.db.execute("DELETE FROM copies WHERE id <= ?", (last,))


def _delete(archive: Path, place: Path) -> None:
    (archive / place).unlink(missing_ok=True)
    with suppress(OSError):  # stops at the first folder that is not empty
        for folder in place.parents[:-1]:
            (archive / folder).rmdir()
