"""Reading alarms and their audit trail."""

import sqlite3
from datetime import datetime
from typing import get_args

from daemon.alarms.model import Alarm, State
from pipeline.recipe import Priority
from pipeline.result import Record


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


def standing(db: sqlite3.Connection) -> list[Alarm]:
    """Every alarm that is not normal: most urgent first, then newest."""
    rows = db.execute("SELECT body FROM alarms WHERE state != 'normal'")
    alarms = [Alarm.model_validate_json(row["body"]) for row in rows]
    urgency = get_args(Priority).index
    return sorted(alarms, key=lambda a: (a.active, urgency(a.priority), a.raised_at), reverse=True)


def history(db: sqlite3.Connection, alarm_id: str | None = None, limit: int = 100) -> list[LogEntry]:
    """Newest first."""
    where = "WHERE alarm = :id" if alarm_id else ""
    query = f"SELECT * FROM alarm_log {where} ORDER BY entry DESC LIMIT :limit"
    return [LogEntry(**row) for row in db.execute(query, {"id": alarm_id, "limit": limit})]
