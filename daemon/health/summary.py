"""The station as a command sees it: from the store, and from the daemon if one runs."""

from datetime import datetime

from daemon import control
from daemon.alarms import queries
from daemon.alarms.model import Alarm
from daemon.config.settings import Config
from daemon.errors import UserError
from daemon.mqtt import outbox
from daemon.status import Status
from daemon.store import results
from daemon.store.database import FILE_NAME, reading, utc_now
from daemon.store.record import StoredResult
from pipeline.result import Record

_PATIENCE = 10.0  # seconds; a daemon's status waits for nothing, so one that takes longer is frozen


class Summary(Record):
    station: str
    at: datetime
    daemon: Status | None = None  # None if none answers
    unsent: int | None = None  # None without a broker
    last: StoredResult | None = None
    alarms: tuple[Alarm, ...] = ()


def summarise(config: Config) -> Summary:
    if not (config.state_dir / FILE_NAME).exists():
        return Summary(station=config.station, at=utc_now())
    try:
        daemon = Status.model_validate(control.ask(config.state_dir, "status", patience=_PATIENCE))
    except UserError:
        daemon = None
    with reading(config.state_dir) as db:
        return Summary(
            station=config.station,
            at=utc_now(),
            daemon=daemon,
            unsent=outbox.backlog(db)[0] if config.mqtt else None,
            last=next(iter(results.recent(db, 1)), None),
            alarms=(*(daemon.unstored_alarms if daemon else ()), *queries.standing(db)),
        )
