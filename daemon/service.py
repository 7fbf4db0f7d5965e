"""The daemon: the one place where its parts are wired together."""

import logging
import os
import sqlite3
import time
from contextlib import ExitStack, closing, suppress
from importlib import import_module
from pathlib import Path
from typing import Self

from daemon import housekeeping, systemd
from daemon.config.reloading import Reloader
from daemon.config.settings import Config
from daemon.errors import UserError
from daemon.health.checks import Checks
from daemon.health.monitor import Monitor
from daemon.intake.loop import Intake
from daemon.metrics import Metrics
from daemon.mqtt.publisher import Publisher
from daemon.status import Status
from daemon.store import ledger, results
from daemon.store.database import Clock, Store, StoreFaultError, reading, utc_now
from daemon.threads import Pulse, Threads
from daemon.watching.arrivals import Arrivals
from daemon.watching.shares import is_share
from daemon.watching.watcher import Watcher
from daemon.web.server import Server
from pipeline import __version__

log = logging.getLogger(__name__)

_TICK = 0.5  # seconds between health checks, and between looks at the config
_LAST_SCAN = 5.0  # for the scan in hand to finish at shutdown; if it cannot, the next start takes it
_KILLS = 30
_UNWELL = 10  # health checks in a row; after the PC has slept, every thread seems stuck for a moment


class Service:
    """Starts once. Use it as a context manager, or call `start` and `stop`."""

    def __init__(self, config_path: Path, *, clock: Clock = utc_now, launched: int | None = None) -> None:
        """Files from before `launched` (by time.time_ns) are old at a first start. Raises ConfigError."""
        self._launched = launched or time.time_ns()
        self._reloader, self._clock = Reloader(config_path), clock
        self._threads, self._pulse, self._arrivals = Threads(), Pulse(), Arrivals()
        self._running = ExitStack()

    @property
    def config(self) -> Config:
        return self._reloader.config

    @property
    def url(self) -> str:
        return self._server.url

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Returns before the daemon is ready. Raises UserError, and then leaves nothing running."""
        config = self.config
        with ExitStack() as running:
            store = Store(config.state_dir, publishing=config.mqtt is not None, clock=self._clock)
            self.store = running.enter_context(closing(store))
            self._build()
            running.callback(self._server.stop)
            log.info(
                "surfwatch %s, station %s, SQLite %s", __version__, config.station, sqlite3.sqlite_version
            )
            if is_share(config.state_dir):
                log.warning(
                    "state_dir is on a network share, where the store is not safe; move it to a local disk"
                )
            self._note_start()
            if self._publisher:
                self._publisher.start()
                running.callback(self._publisher.stop)
            self._server.start()
            log.info("the page is at %s", self.url)
            running.callback(self._stop_threads)
            self._threads.start("intake", self._intake.run)
            self._threads.start("watcher", self._watcher.run)
            self._threads.start("config", self._follow_config)
            self._threads.start("health", self._watch_health)
            self._threads.start("housekeeping", lambda: housekeeping.run(store, self._current, self._threads))
            # While the worker warms up, so that the first part does not wait for SciPy to load.
            import_module("pipeline.spc.stream")
            self._running = running.pop_all()

    def wait(self, seconds: float | None = None) -> bool:
        """Whether the daemon has been told to stop. Raises UserError if one of its threads has died."""
        stopping = self._threads.stopping.wait(seconds)
        if self._threads.failure:
            raise UserError(f"{self._threads.failure}; stopping, so that the daemon can be started afresh")
        return stopping

    def stop(self) -> None:
        self._running.close()

    def status(self) -> Status:
        """Never waits for the share or the store."""
        bench, stuck = self._intake.bench, self._stuck()
        stopped = stuck or next(iter(self._checks.stoppages().values()), None) or self._not_yet()
        return Status(
            station=self.config.station,
            started_at=self._started_at,
            pid=os.getpid(),
            worker_pid=bench.analyst.pid,
            healthy=stuck is None,
            ready=stopped is None,
            stopped=stopped,
            backlog=len(self._arrivals),
            open_groups=len(bench.groups),
            listing_age=self._watcher.listing_age,
            broker=self._publisher.problem if self._publisher else None,
            unstored_alarms=self._monitor.unstored,
        )

    def _current(self) -> Config:
        return self._reloader.config

    def _build(self) -> None:
        store, config, current = self.store, self.config, self._current
        self._started_at = store.clock()
        self._publisher = Publisher(store, config.station, config.mqtt) if config.mqtt else None
        metrics = Metrics(store.state_dir, current, self.status)
        self._watcher = Watcher(store, current, self._arrivals, self._threads)
        self._intake = Intake(store, current, self._watcher, self._arrivals, self._threads, metrics.observe)
        with reading(store.state_dir) as db:
            last = next((result.recorded_at for result in results.recent(db, 1)), None)
        self._checks = Checks(store, self._reloader, self._intake, self._publisher, last)
        self._monitor = Monitor(store, current, self._checks, self._publisher)
        self._server = Server(store, current, self.status, metrics)

    def _note_start(self) -> None:
        try:
            self._reloader.adopt(self.store)
            with self.store.writing() as tx:
                ledger.note_start(tx, self._launched)
        except StoreFaultError as error:
            raise UserError(f"cannot write to {self.store.state_dir} (state_dir): {error}") from None

    def _stuck(self) -> str | None:
        pulses = {"intake": self._intake.bench.analyst.pulse, "health": self._pulse}
        late = (f"the {name} thread is stuck" for name, pulse in pulses.items() if pulse.missed)
        return self._threads.failure or next(late, None)

    def _not_yet(self) -> str | None:
        if self._threads.stopping.is_set():
            return "the daemon is stopping"
        if self._intake.bench.analyst.pid is None:
            return "the worker process is warming up"
        return "the watched folder is being listed" if self._watcher.listed_at is None else None

    def _follow_config(self) -> None:
        """Requests from `retry` are passed on here, so that they never overtake the edit that they follow."""
        with reading(self.store.state_dir) as db:
            while True:
                self._threads.pause(_TICK)
                asked = ledger.asked_again(db)
                with suppress(StoreFaultError):
                    if not self.store.fault and self._reloader.check(self.store):
                        idle = [each for each in asked.items() if not self._arrivals.stamp_of(each[0])]
                        self._arrivals.offer(idle, 0)

    def _watch_health(self) -> None:
        started, unwell = False, 0
        while True:
            self._pulse.beat()
            for name, part in (("mqtt", self._publisher), ("http", self._server)):
                if part and not part.alive and not self._threads.stopping.is_set():
                    self._threads.fail(f"the {name} thread has died")
            self._monitor.tick()
            status = self.status()
            unwell = 0 if status.healthy else unwell + 1
            if unwell > _UNWELL:
                self._threads.fail(str(status.stopped))
            # A missing share is a state to wait in, and must not make systemd give up on the start.
            if not started and (status.ready or self._checks.stoppages()):
                started = True
                systemd.notify("READY=1")
                log.info("%s", "ready" if status.ready else f"started, but {status.stopped}")
            patience = [] if started else ["EXTEND_TIMEOUT_USEC=60000000"]  # compiling can take minutes
            systemd.notify("WATCHDOG=1", f"STATUS={status.stopped or 'ready'}", *patience)
            self._threads.pause(_TICK if started else min(_TICK, 0.1))

    def _stop_threads(self) -> None:
        systemd.notify("STOPPING=1")
        analyst = self._intake.bench.analyst
        self._threads.stopping.set()
        self._watcher.wake()
        self._threads.join(_LAST_SCAN if analyst.pid else 0)
        for _ in range(_KILLS):  # the worker may be in the middle of starting
            analyst.kill()
            if not (left := self._threads.join(0.1)):
                break
        for name in left:
            log.warning("the %s thread does not end, and is left behind", name)
        log.info("stopped")
