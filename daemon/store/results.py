"""Reading stored results. Every query uses an index, so none slows down as the store grows."""

import sqlite3
from collections.abc import Iterator

from daemon.store.record import StoredResult

_END = 2**63 - 1


def by_seq(db: sqlite3.Connection, seq: int) -> StoredResult | None:
    return next(_select(db, "seq = ?", seq), None) if 0 < seq <= _END else None


def superseded_by(db: sqlite3.Connection, seq: int) -> int | None:
    """The seq of the result that replaced this one. The stored message itself never changes."""
    row = db.execute("SELECT superseded_by FROM results WHERE seq = ?", (seq,)).fetchone()
    return row[0] if row else None


def recent(
    db: sqlite3.Connection,
    limit: int,
    *,
    before: int | None = None,
    serial: str | None = None,
    lot: str | None = None,
    superseded: bool = False,
) -> list[StoredResult]:
    """Newest first, from below the seq `before`. `superseded` includes results that were replaced."""
    terms = {"seq < ?": min(before or _END, _END), "serial = ?": serial, "lot = ?": lot}
    given = {term: value for term, value in terms.items() if value is not None}
    where = " AND ".join(given) + ("" if superseded else " AND superseded_by IS NULL")
    return list(_select(db, f"{where} ORDER BY seq DESC LIMIT ?", *given.values(), limit))


def _select(db: sqlite3.Connection, where: str, *values: object) -> Iterator[StoredResult]:
    for row in db.execute(f"SELECT body FROM results WHERE {where}", values):
        yield StoredResult.model_validate_json(row["body"])
