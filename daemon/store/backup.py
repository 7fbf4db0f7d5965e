"""A consistent copy of the store. The main file alone is not one: recent commits are still in its log."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from daemon.errors import UsageError, UserError
from daemon.store.database import reading


def back_up(state_dir: Path, target: Path) -> int | None:
    """The newest seq in the copy. The copy appears whole and checked, or not at all."""
    if target.exists():
        raise UsageError(f"{target} exists, and a backup never replaces a file; give a new name, or a folder")
    partial = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        with reading(state_dir) as db:
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                last = _copy(db, partial)
                partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)
    except (OSError, sqlite3.Error) as error:
        raise UserError(f"cannot back the store up to {target}: {error}") from error
    return last


def _copy(db: sqlite3.Connection, path: Path) -> int | None:
    with closing(sqlite3.connect(path)) as copy:
        db.backup(copy)  # in one step; in several, each commit of the daemon would start it again
        copy.execute("PRAGMA journal_mode = DELETE")  # so that it is one file, also on a share
        (verdict,) = copy.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise sqlite3.DatabaseError(f"it is damaged ({verdict})")
        return copy.execute("SELECT max(seq) FROM results").fetchone()[0]
