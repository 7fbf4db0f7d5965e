"""How the running daemon is doing. Held in memory, so that it can be told even when the disk is full."""

from datetime import datetime

from daemon.alarms.model import Alarm
from pipeline import __version__
from pipeline.result import Record


class Status(Record):
    station: str
    version: str = __version__
    started_at: datetime
    pid: int
    worker_pid: int | None = None
    healthy: bool = True  # every thread is alive and none is stuck; if not, only a restart helps
    ready: bool = False  # warmed up, watching, and able to store results
    stopped: str | None = None  # why parts cannot be judged now; None exactly when ready
    backlog: int = 0  # files that are settling, waiting or in hand
    open_groups: int = 0
    listing_age: float | None = None  # seconds since the folder last answered; None if it never has
    broker: str | None = None  # why messages are not getting through
    unstored_alarms: tuple[Alarm, ...] = ()  # active, but the store would not take them
