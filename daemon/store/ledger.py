"""What has been seen under each name in the watched folder."""

import os
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from daemon.exports import FileVersion, Stamp
from daemon.store.database import Transaction


@dataclass(frozen=True)
class Entry:
    stamp: Stamp
    sha256: str | None  # None if it was left alone
    again: bool


def entry(db: sqlite3.Connection, name: str) -> Entry | None:
    query = "SELECT size, modified, changed, sha256, again FROM ledger WHERE name = ?"
    row = db.execute(query, (os.fsencode(name),)).fetchone()
    return Entry(Stamp(*row[:3]), row["sha256"], bool(row["again"])) if row else None


def stamps(db: sqlite3.Connection, names: Sequence[str], *, left_alone: bool) -> dict[str, tuple[int, int]]:
    """Size and modification time of those of a few hundred names that are known."""
    query = f"SELECT name, size, modified FROM ledger WHERE name IN ({','.join('?' * len(names))})"
    rows = db.execute(
        query + ("" if left_alone else " AND sha256 IS NOT NULL"), list(map(os.fsencode, names))
    )
    return {os.fsdecode(name): (size, modified) for name, size, modified in rows}


def note(tx: Transaction, file: FileVersion) -> None:
    tx.db.execute(
        "REPLACE INTO ledger VALUES (?, ?, ?, ?, ?, 0)", (os.fsencode(file.name), *file.stamp, file.sha256)
    )


def leave_alone(tx: Transaction, files: Iterable[tuple[str, Stamp]]) -> None:
    rows = ((os.fsencode(name), *stamp) for name, stamp in files)
    tx.db.executemany("REPLACE INTO ledger VALUES (?, ?, ?, ?, NULL, 0)", rows)


def left_alone_like(db: sqlite3.Connection, name: str, stamp: Stamp) -> list[str]:
    """The files that were left alone and have this size, time and name, in whatever subfolder."""
    query = "SELECT name FROM ledger WHERE sha256 IS NULL AND modified = ? AND size = ?"
    names = (os.fsdecode(found) for (found,) in db.execute(query, (stamp.modified, stamp.size)))
    return [found for found in names if found.rpartition("/")[2] == name.rpartition("/")[2]]


def asked_again(db: sqlite3.Connection) -> dict[str, Stamp]:
    rows = db.execute("SELECT name, size, modified, changed FROM ledger WHERE again")
    return {os.fsdecode(name): Stamp(*stamp) for name, *stamp in rows}


def withdraw_request(tx: Transaction, name: str) -> bool:
    """Whether `retry` had asked for the file."""
    return bool(
        tx.db.execute("UPDATE ledger SET again = 0 WHERE name = ? AND again", (os.fsencode(name),)).rowcount
    )


def recent_names(db: sqlite3.Connection, count: int) -> set[str]:
    rows = db.execute("SELECT name FROM sources ORDER BY id DESC LIMIT ?", (count,))
    return {os.fsdecode(name) for (name,) in rows}


def note_start(tx: Transaction, launched: int) -> None:
    """`launched` is in nanoseconds, as a file's times are."""
    tx.db.execute("INSERT OR IGNORE INTO facts VALUES ('first start', ?)", (launched,))


def unlisted_since(db: sqlite3.Connection) -> int | None:
    """When the very first start was, if the folder has never been listed."""
    facts = dict(
        db.execute("SELECT name, value FROM facts WHERE name IN ('first start', 'listed')").fetchall()
    )
    return None if "listed" in facts else facts["first start"]


def note_listed(tx: Transaction) -> None:
    tx.db.execute("REPLACE INTO facts VALUES ('listed', 1)")
