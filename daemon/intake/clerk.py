"""The intake's dealings with the store: attempts, results and previews."""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from daemon import previews
from daemon.config.settings import Config
from daemon.intake import attempts
from daemon.intake.analyst import Analyst
from daemon.store.database import Store, StoreFaultError, Transaction
from daemon.store.record import StoredResult
from daemon.threads import Threads
from daemon.worker import tasks
from daemon.worker.process import DiskError, WorkerDiedError, WorkerError, WorkerKilledError
from pipeline.result import Verdict
from pipeline.scan import ScanError

log = logging.getLogger(__name__)

T = TypeVar("T")
Stages = Mapping[str, float]  # seconds, by stage
Listener = Callable[[StoredResult, Stages], None]


class LaterError(Exception):
    """The attempt came to nothing, and the scan is not yet to blame. The next one starts from the top."""


class Clerk:
    def __init__(self, store: Store, analyst: Analyst, threads: Threads, listener: Listener) -> None:
        self._store, self._analyst, self._threads, self._listener = store, analyst, threads, listener
        self._resting: dict[str, float] = {}  # until when, by time.monotonic
        self.last_scan_at: float | None = None

    @property
    def set_aside(self) -> list[str]:
        return sorted(self._resting.copy())

    def await_store(self) -> None:
        self._threads.pause(0)
        while self._store.fault:
            self._analyst.pulse.beat()
            self._threads.pause(0.1)

    def write(self, change: Callable[[Transaction], T]) -> T:
        """On a full disk this waits with the result in hand, since the file may be overwritten meanwhile."""
        while True:
            try:
                with self._store.writing() as tx:
                    return change(tx)
            except StoreFaultError:
                self.await_store()

    def rest(self, db: sqlite3.Connection, subject: str) -> float:
        """Seconds for which others go first, because each attempt at this one has been cut short."""
        if subject not in self._resting and (rest := attempts.rest(db, subject)):
            self._resting[subject] = time.monotonic() + rest
        return max(0, self._resting.get(subject, 0) - time.monotonic())

    @contextmanager
    def attempt(self, subject: str) -> Iterator[None]:
        """Turns what befalls the worker into ScanError if the scan is to blame, and LaterError if it is not.

        The caller ends the attempt, in the transaction that stores its outcome.
        """
        self._resting.pop(subject, None)
        self.write(lambda tx: attempts.begin(tx, subject))
        try:
            yield
        except (DiskError, LaterError):
            self.write(lambda tx: attempts.end(tx, subject))
            raise
        except WorkerKilledError as error:
            raise LaterError(f"{subject}: {error}") from None
        except WorkerDiedError as error:
            if self.write(lambda tx: attempts.crashed(tx, subject)) < attempts.CRASHES:
                raise LaterError(f"{subject}: {error}") from None
            raise ScanError(f"{error}, each time that this scan was tried") from None
        except WorkerError as error:
            raise ScanError(str(error)) from None

    def conclude(self, config: Config, record: Callable[[Transaction], StoredResult], stages: Stages) -> None:
        began = time.perf_counter()
        stored = self.write(record)
        self.last_scan_at = time.monotonic()
        self._listener(stored, {**stages, "store": time.perf_counter() - began})
        level = logging.INFO if stored.verdict in (Verdict.PASS, Verdict.MEASURED) else logging.WARNING
        why = f" ({'; '.join(stored.reasons)})" if stored.reasons else ""
        log.log(level, "result %d: %s: %s%s", stored.seq, stored.file, stored.verdict, why)
        if stored.cleaning and config.retention.previews:
            self._picture(stored.seq, config.retention.previews)

    def _picture(self, seq: int, most: int) -> None:
        """Made while the verdict is on its way, and never worth a second try."""
        try:
            if preview := self._analyst.call(tasks.picture):
                with self._store.writing() as tx:
                    previews.keep(tx, seq, preview, most)
        except (WorkerError, ScanError, StoreFaultError) as error:
            self._threads.pause(0)
            log.warning("result %d has no pictures: %s", seq, error)
