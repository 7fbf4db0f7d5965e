"""A stream's state, to and from its rows."""

import logging
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from daemon.errors import UserError
from daemon.store.database import Transaction
from pipeline.spc.state import Baseline, State

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Kept:
    id: int
    name: str
    recipe: str
    last_seq: int
    state: State

    def chosen(self, names: Sequence[str]) -> dict[str, Baseline]:
        """All baselines if no name is given."""
        known = self.state.baselines
        if missing := [name for name in names if name not in known]:
            raise UserError(f"{self.name} has no chart of {missing[0]}; it has {', '.join(known)}")
        return {name: known[name] for name in names or known}


def find(db: sqlite3.Connection, name: str) -> Kept | None:
    # One statement, so that a reader never sees the state of one moment with the baselines of another.
    rows = db.execute(
        "SELECT s.*, b.name AS series, b.body FROM streams s"
        " LEFT JOIN baselines b ON b.stream = s.id AND b.place IS NOT NULL WHERE s.name = ? ORDER BY b.place",
        (name,),
    ).fetchall()
    if not rows:
        return None
    baselines = {row["series"]: _baseline(row["body"]) for row in rows if row["body"]}
    row = rows[0]
    state = State.model_validate_json(row["state"]).model_copy(update={"baselines": baselines})
    return Kept(row["id"], name, row["recipe"], row["last_seq"], state)


def existing(db: sqlite3.Connection, name: str) -> Kept:
    stream = find(db, name)
    if stream is None:
        raise unknown(name)
    return stream


def unknown(name: str) -> UserError:
    return UserError(f"there is no stream '{name}'; `surfwatch baseline CONFIG` lists them")


def names(db: sqlite3.Connection, wanted: str | None = None) -> list[str]:
    """The streams of today's config: all, a recipe's, or one. A dropped one is found by its whole name."""
    query = "SELECT name, charted FROM streams WHERE name = :w OR charted AND (:w IS NULL OR recipe = :w)"
    rows = db.execute(query, {"w": wanted}).fetchall()
    return sorted([row["name"] for row in rows if row["charted"]] or [row["name"] for row in rows])


def create(tx: Transaction, name: str, recipe: str) -> Kept:
    added = tx.db.execute("INSERT INTO streams VALUES (NULL, ?, ?, 1, 0, '{}') RETURNING id", (name, recipe))
    return Kept(added.fetchall()[0]["id"], name, recipe, 0, State())


def save(tx: Transaction, old: Kept, new: Kept) -> None:
    tx.db.execute(
        "UPDATE streams SET charted = 1, last_seq = ?, state = ? WHERE id = ?",
        (new.last_seq, new.state.model_dump_json(exclude={"baselines"}), new.id),
    )
    if list(old.state.baselines.items()) == list(new.state.baselines.items()):
        return
    tx.db.execute("UPDATE baselines SET place = NULL WHERE stream = ? AND place IS NOT NULL", (new.id,))
    for place, (name, baseline) in enumerate(new.state.baselines.items()):
        tx.db.execute(
            "INSERT INTO baselines VALUES (?, ?, ?, ?, ?)"
            " ON CONFLICT DO UPDATE SET place = excluded.place, body = excluded.body",
            (new.id, baseline.number, name, place, baseline.model_dump_json()),
        )


def note(tx: Transaction, stream: Kept, event: str, person: str | None = None) -> None:
    tx.db.execute(
        "INSERT INTO stream_log VALUES (NULL, ?, ?, ?, ?, ?)",
        (tx.now.timestamp(), stream.id, stream.last_seq, person, event),
    )
    log.info("charts of %s: %s", stream.name, event)


@lru_cache(maxsize=128)
def _baseline(body: str) -> Baseline:
    """A frozen baseline is read for every part, and is the same text each time."""
    return Baseline.model_validate_json(body)
