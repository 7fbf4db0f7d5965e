"""Asking for invalid scans to be taken again."""

import os
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import ClassVar

from daemon.config.settings import Config
from daemon.control import Action
from daemon.errors import UserError
from daemon.store.database import Transaction

_INVALID = """
    SELECT seq, name, ledger.sha256 IS sources.sha256 OR sources.sha256 = '' AS there
    FROM results JOIN sources USING (seq) LEFT JOIN ledger USING (name)
    WHERE verdict = 'invalid' AND superseded_by IS NULL"""


class Retry(Action):
    """With neither `files` nor `seqs`, every scan whose current result is invalid."""

    path: ClassVar[str] = "retry"

    files: tuple[str, ...] = ()  # globs, on a file's name or on its path below the watched folder
    seqs: tuple[int, ...] = ()

    def apply(self, tx: Transaction, config: Config) -> str:
        rows = tx.db.execute(_INVALID).fetchall()
        if others := set(self.seqs) - {row["seq"] for row in rows}:
            raise UserError(
                f"result {min(others)} is not a current `invalid` one, and only those are taken again"
            )
        chosen = {row["seq"] for row in rows if self._chooses(row["seq"], os.fsdecode(row["name"]))}
        if not chosen and self.files:
            raise UserError(f"no invalid scan is called {' or '.join(self.files)}")
        overwritten = {row["seq"] for row in rows if row["seq"] in chosen and not row["there"]}
        taken = chosen - overwritten
        names = [(row["name"],) for row in rows if row["seq"] in taken]
        tx.db.executemany("UPDATE ledger SET again = 1 WHERE name = ?", names)
        said = f"{len(taken)} invalid scan{'s' * (len(taken) != 1)} will be taken again"
        return said + (
            f"; {len(overwritten)} cannot be, as the name has been used since" if overwritten else ""
        )

    def _chooses(self, seq: int, name: str) -> bool:
        spellings = (name.casefold(), PurePosixPath(name).name.casefold())
        globs = [glob.casefold() for glob in self.files]
        named = any(each == glob or fnmatchcase(each, glob) for each in spellings for glob in globs)
        return named or seq in self.seqs or not (self.files or self.seqs)
