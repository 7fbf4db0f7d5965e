"""Deleting what the config asks to be deleted, a little at a time so that no verdict waits for it."""

import logging
from collections.abc import Callable
from contextlib import suppress

from daemon import archive
from daemon.alarms import queries
from daemon.alarms.model import State, alarm_id
from daemon.config.settings import Config
from daemon.store.database import Store, StoreFaultError, Transaction, reading
from daemon.threads import Threads

log = logging.getLogger(__name__)

_EVERY = 60.0  # seconds
_BATCH = 200


def run(store: Store, config: Callable[[], Config], threads: Threads) -> None:
    while True:
        with suppress(StoreFaultError):  # it has its own alarm
            _tidy(store, config(), threads)
        threads.pause(_EVERY)


def _tidy(store: Store, config: Config, threads: Threads) -> None:
    while config.retention.results:
        with store.writing() as tx:
            if not forget(tx, config.retention.results):
                break
        threads.pause(0.05)
    if config.archive:
        try:
            with reading(store.state_dir) as db:
                archive.trim(store, db, config.archive)
        except OSError as error:
            log.warning("cannot trim the archive in %s: %s", config.archive.path, error.strerror)


def forget(tx: Transaction, age: float) -> int:
    """Delete a few of the oldest results and alarm entries, and say how many.

    A clock that jumps ahead must not empty the store. So age is counted back from the newest result, and
    nothing goes while a step of the clock is unacknowledged.
    """
    clock = queries.find(tx.db, alarm_id("station", "clock"))
    (newest,) = tx.db.execute("SELECT max(recorded_at) FROM results").fetchone()
    if newest is None or (clock and clock.state is not State.NORMAL):
        return 0
    limits = (min(newest, tx.now.timestamp()) - age, _BATCH)
    results = "DELETE FROM results WHERE seq IN (SELECT seq FROM results WHERE recorded_at < ? LIMIT ?)"
    entries = (
        "DELETE FROM alarm_log WHERE at < ? AND entry IN (SELECT entry FROM alarm_log ORDER BY entry LIMIT ?)"
    )
    return sum(tx.db.execute(query, limits).rowcount for query in (results, entries))
