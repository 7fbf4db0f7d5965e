"""The messages that wait in the store for the broker's acknowledgement."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

from pydantic import Field

from daemon.config.settings import Config
from daemon.control import Action
from daemon.errors import UserError
from daemon.store.database import Transaction

ENDED_ALARMS = 100  # sent again after an outage; with a stream for each lot they have no other bound
_BATCH = 100


@dataclass(frozen=True)
class Message:
    topic: str  # below surfwatch/<station>/
    payload: str
    retain: bool
    id: int = 0  # in the outbox


def waiting(db: sqlite3.Connection, *, after: int, refused: bool) -> list[Message]:
    """The next few messages that the broker has not yet been offered, or that it refused."""
    query = "SELECT topic, payload, retain, id FROM outbox WHERE refused = ? AND id > ? ORDER BY id LIMIT ?"
    return [Message(*row) for row in db.execute(query, (refused, after, _BATCH))]


def settle(tx: Transaction, outcomes: Mapping[Message, str | None]) -> None:
    """Clear each message that the broker took, and set aside each that it refused, with the cause."""
    for message, refusal in outcomes.items():
        keys = {"id": message.id, "topic": message.topic, "cause": f"{refusal} (topic {message.topic})"}
        if refusal is None:
            tx.db.execute("DELETE FROM outbox WHERE id = :id", keys)
            if message.retain:  # sent late, an older state would replace this one on the broker
                tx.db.execute("DELETE FROM outbox WHERE retain AND topic = :topic AND id < :id", keys)
            continue
        tx.db.execute("UPDATE outbox SET refusal = :cause WHERE id = :id", keys)
        if refusal == "not authorized":  # an ACL refuses the whole topic, and each try costs a connection
            tx.db.execute("UPDATE outbox SET refusal = :cause WHERE refused = 0 AND topic = :topic", keys)


def first_refusal(db: sqlite3.Connection) -> str | None:
    row = db.execute("SELECT refusal FROM outbox WHERE refused = 1 ORDER BY id LIMIT 1").fetchone()
    return row["refusal"] if row else None


def backlog(db: sqlite3.Connection) -> tuple[int, float | None]:
    """How many messages are unsent, and when the first of them was queued."""
    query = "SELECT (SELECT count(*) FROM outbox), (SELECT queued_at FROM outbox ORDER BY id LIMIT 1)"
    count, oldest = db.execute(query).fetchone()
    return count, oldest


def settled_alarms(db: sqlite3.Connection) -> list[Message]:
    """The present state of alarms with no message on its way: a broker that restarts may forget them.

    It may also bring back an old save, which matters only for those that ended last.
    """
    query = """
        SELECT 'alarms/' || id, body FROM alarms
        WHERE NOT EXISTS (SELECT 1 FROM outbox WHERE retain AND topic = 'alarms/' || alarms.id)
        AND (state != 'normal' OR id IN (
            SELECT id FROM alarms WHERE state = 'normal'
            ORDER BY json_extract(body, '$.changed_at') DESC LIMIT ?))"""
    return [Message(topic, payload, retain=True) for topic, payload in db.execute(query, (ENDED_ALARMS,))]


class Republish(Action):
    """Queue stored results again, unchanged, for a subscriber that found a gap in `seq`."""

    path: ClassVar[str] = "republish"

    first: int = Field(ge=1, lt=2**63)
    last: int | None = Field(default=None, ge=1, lt=2**63)

    def apply(self, tx: Transaction, config: Config) -> str:
        if not tx.publishing:
            raise UserError("the config has no `mqtt` block, so there is no broker to publish to")
        count = tx.db.execute(
            "INSERT INTO outbox (topic, payload, retain, queued_at)"
            " SELECT 'results', body, 0, ? FROM results WHERE seq BETWEEN ? AND ? ORDER BY seq",
            (tx.now.timestamp(), self.first, self.last or 2**63 - 1),
        ).rowcount
        if not count:
            raise UserError(f"no stored result has a seq from {self.first} to {self.last or 'the newest'}")
        return f"queued {count} result{'s' * (count > 1)} to be published again"
