"""Work that has begun and not ended. Each attempt is stored first, so even a dead daemon leaves a count."""

import sqlite3

from daemon.store.database import Transaction

CRASHES = 2  # the first may be the doing of an earlier file that damaged the process's memory
_INTERRUPTIONS = 10
_REST = (60.0, 3600.0)  # seconds, at first and at most


def begin(tx: Transaction, subject: str) -> None:
    tx.db.execute(
        "INSERT INTO attempts (subject) VALUES (?) ON CONFLICT DO UPDATE SET begun = begun + 1", (subject,)
    )


def crashed(tx: Transaction, subject: str) -> int:
    """How often it has now crashed the worker."""
    query = "UPDATE attempts SET crashes = crashes + 1 WHERE subject = ? RETURNING crashes"
    return tx.db.execute(query, (subject,)).fetchall()[0]["crashes"]


def end(tx: Transaction, subject: str) -> None:
    tx.db.execute("DELETE FROM attempts WHERE subject = ?", (subject,))


def rest(db: sqlite3.Connection, subject: str) -> float:
    """How long to let other files go first. A kill is no proof against a scan, so it is never given up."""
    row = db.execute("SELECT begun FROM attempts WHERE subject = ?", (subject,)).fetchone()
    excess = row["begun"] - _INTERRUPTIONS if row else -1
    return 0 if excess < 0 else min(_REST[0] * 2 ** min(excess, 10), _REST[1])
