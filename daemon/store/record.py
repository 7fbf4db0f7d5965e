"""A result as it is stored and published."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from daemon.charts.recording import SpcStatus
from pipeline.result import Record, Result, Verdict
from pipeline.spc.point import Point

Standing = Literal["ok", "failed", "overdue"]


class Retest(Record):
    """The same serial number, lot and site have been scanned before with this recipe."""

    number: int  # 2 for the second scan
    first: str  # the id of the first scan's result
    first_seq: int
    first_verdict: Verdict


class StoredResult(Result):
    id: str
    seq: int
    station: str
    recorded_at: datetime
    written_at: datetime  # the newest file's modification time, by the clock of whatever wrote it
    spc: tuple[Point, ...] = ()
    spc_status: SpcStatus | None = None  # None without charts, and for an invalid scan
    supersedes: str | None = None  # the id of the invalid result that this one replaces
    # A group replaces several if more than one of its files was first read incomplete.
    also_supersedes: tuple[str, ...] = Field(default=(), exclude_if=lambda ids: not ids)
    retest: Retest | None = None
    check_standard: Standing | None = None  # the worst of the station's standards; None if it has none
