"""The thread that takes files one at a time, oldest first, and sees each through to a stored result."""

import logging
import sqlite3
from collections.abc import Callable
from contextlib import closing

from daemon.config.settings import Config
from daemon.intake import attempts, recording
from daemon.intake.analyst import Analyst
from daemon.intake.clerk import Clerk, LaterError, Listener, Stages
from daemon.intake.groups import Group, Groups
from daemon.intake.taking import Bench, Taking
from daemon.store.database import Store, Transaction, reading
from daemon.store.record import StoredResult
from daemon.threads import Threads
from daemon.watching.arrivals import Arrivals
from daemon.watching.watcher import Watcher
from daemon.worker import tasks
from daemon.worker.process import DiskError
from pipeline.export import printable, refused
from pipeline.scan import ScanError

log = logging.getLogger(__name__)

_TICK = 0.25  # seconds


class Intake:
    def __init__(
        self,
        store: Store,
        config: Callable[[], Config],
        watcher: Watcher,
        arrivals: Arrivals,
        threads: Threads,
        listener: Listener,
    ) -> None:
        self._store, self._config, self._threads = store, config, threads
        analyst = Analyst(config().worker, threads)
        clerk = Clerk(store, analyst, threads, listener)
        self.bench = Bench(watcher, arrivals, analyst, clerk, Groups(store.state_dir))
        self.disk_fault: str | None = None  # the worker's own; the store keeps its own

    def run(self) -> None:
        with reading(self._store.state_dir) as db, closing(self.bench.analyst):
            self.bench.groups.discard_copies(db)
            while True:
                self.bench.clerk.await_store()
                config = self._config()
                try:
                    if self.bench.analyst.prepare(config) and config is self._config():
                        self._step(db, config)
                        self.disk_fault = None
                except LaterError as error:
                    self._threads.pause(0)
                    log.warning("%s; it will be tried again", error)
                    self._threads.pause(_TICK)
                except DiskError as error:
                    self.disk_fault = str(error)
                    self._threads.pause(1)

    def _step(self, db: sqlite3.Connection, config: Config) -> None:
        bench = self.bench
        due = bench.groups.due(db, config, self._caught_up_to)
        if group := next((each for each in due if not bench.clerk.rest(db, each.subject)), None):
            self._close(config, group)
            bench.groups.discard_copies(db)
        elif bench.watcher.outage:  # every file waits, so that their order is kept
            self._threads.pause(_TICK)
        elif (arrival := bench.arrivals.first()) is None:
            bench.arrivals.wait(_TICK)
        elif rest := bench.clerk.rest(db, printable(arrival.name)):
            bench.arrivals.defer(arrival, rest)
        else:
            Taking(bench, db, config, arrival).run()

    def _caught_up_to(self, moment: float) -> bool:
        """Whether every file that was in the folder by then has been taken."""
        watcher = self.bench.watcher
        if watcher.outage or watcher.listed_at is None or watcher.listed_at < moment:
            return False
        seen_by = max(moment + self._config().watch.poll, watcher.whole_listed_at)
        return not self.bench.arrivals.any_due_by(seen_by + watcher.settle)

    def _close(self, config: Config, group: Group) -> None:
        bench, recipe = self.bench, config.recipes.get(group.recipe)
        files = sorted((member.file for member in group.members), key=lambda file: file.source.file)
        stages: Stages = {}
        try:
            if group.fault or recipe is None:
                raise ScanError(group.fault)
            saved = [(file.source, bench.groups.copy_of(file)) for file in files]
            with bench.clerk.attempt(group.subject):
                max_pixels = config.worker.max_pixels
                result, stages = bench.analyst.call(tasks.judge, group.recipe, recipe, max_pixels, saved)
        except ScanError as error:
            result = refused([file.source for file in files], group.recipe, recipe, str(error))

        def record(tx: Transaction) -> StoredResult:
            attempts.end(tx, group.subject)
            return recording.record_group(tx, config, result, group)

        bench.clerk.conclude(config, record, stages)
