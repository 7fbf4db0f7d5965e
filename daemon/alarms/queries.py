"""Reading alarms and their audit trail."""

import sqlite3
from collections.abc import Iterable
from datetime import datetime

from daemon.alarms.model import Alarm, State
from pipeline.result import Record

_ORDER = (State.UNACKNOWLEDGED, State.RETURNED, State.ACKNOWLEDGED, State.SHELVED)


class LogEntry(Record):
    entry: int
    at: datetime
    alarm: str
    event: str
    state: State
    person: str | None
    detail: str


def find(db: sqlite3.Connection, alarm_id: str) -> Alarm | None:
    row = db.execute("SELECT body FROM alarms WHERE id = ?", (alarm_id,)).fetchone()
    return Alarm.model_validate_json(row["body"]) if row else None


def standing(db: sqlite3.Connection, unstored: Iterable[Alarm] = ()) -> list[Alarm]:
    """Every alarm that is not normal: those that call for someone first, then by priority, then newest."""
    rows = db.execute("SELECT body FROM alarms WHERE state != 'normal'")
    stored = (Alarm.model_validate_json(row["body"]) for row in rows)
    alarms = {alarm.id: alarm for alarm in (*stored, *unstored)}.values()
    return sorted(alarms, key=lambda a: (_ORDER.index(a.state), -a.urgency, -a.raised_at.timestamp()))


def history(
    db: sqlite3.Connection, alarm_id: str | None = None, limit: int = 100, before: int | None = None
) -> list[LogEntry]:
    """Newest first, from the entry before `before`."""
    where = "WHERE entry < :before" + (" AND alarm = :id" if alarm_id else "")
    query = f"SELECT * FROM alarm_log {where} ORDER BY entry DESC LIMIT :limit"
    rows = db.execute(query, {"id": alarm_id, "limit": limit, "before": before or 2**63 - 1})
    return [LogEntry(**row) for row in rows]
