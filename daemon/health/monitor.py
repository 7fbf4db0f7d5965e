"""Turning the station's conditions into alarms, which clear by themselves, even when the store is full."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict

from daemon import standards
from daemon.alarms import queries, states
from daemon.alarms.model import Alarm, Condition, State
from daemon.config import versions
from daemon.config.settings import Config
from daemon.health.checks import SILENCE, Checks
from daemon.mqtt.publisher import Publisher
from daemon.store.database import Store, StoreFaultError

log = logging.getLogger(__name__)

_FINDING_OUT = 3.0  # seconds after the start in which a fault may simply not have been met again yet


class Monitor:
    def __init__(
        self, store: Store, config: Callable[[], Config], checks: Checks, publisher: Publisher | None
    ) -> None:
        self._store, self._config, self._checks, self._publisher = store, config, checks, publisher
        self._clear_from = time.monotonic() + _FINDING_OUT
        self._active: set[str] = set()  # of the alarms that are ours, as stored
        self._owed: dict[str, Condition] = {}  # met while the store could not be written
        self._unstored: dict[str, Alarm] = {}
        self._broker_was_good = True

    @property
    def unstored(self) -> tuple[Alarm, ...]:
        return tuple(self._unstored.copy().values())

    def tick(self) -> None:
        if self._store.fault:
            self._store.probe()
        if not self._store.fault:
            with suppress(StoreFaultError):
                self._store_conditions()
        if self._store.fault:
            self._announce_conditions()

    def _store_conditions(self) -> None:
        with self._store.writing() as tx:
            for condition in self._owed.values():  # so that the audit trail has them, even if they are over
                states.hold(tx, condition)
            active = {alarm.id for alarm in queries.standing(tx.db) if alarm.active and _is_ours(alarm.id)}
            present = {condition.id: condition for condition in self._checks.conditions(active)}
            for condition in present.values():
                states.hold(tx, condition)
            for id in active - present.keys():
                if id == SILENCE or time.monotonic() > self._clear_from:
                    states.clear(tx, id)
            standards.review(tx, self._config())
            versions.clear_confirmed(tx)
            states.release_expired(tx)
        self._active, self._owed, self._unstored = set(present), {}, {}

    def _announce_conditions(self) -> None:
        present = {
            each.id: each for each in self._checks.conditions(self._active) if each.id not in self._active
        }
        # On connecting, the publisher sends each alarm as it is stored, which would hide these.
        good = self._publisher is not None and self._publisher.problem is None
        reconnected, self._broker_was_good = good and not self._broker_was_good, good
        self._owed |= present
        for id, condition in present.items():
            if fresh := id not in self._unstored:
                log.error("alarm %s raised, and cannot be stored: %s", id, condition.message)
                now = self._store.clock()
                self._unstored[id] = Alarm(
                    **asdict(condition),
                    state=State.UNACKNOWLEDGED,
                    active=True,
                    count=1,
                    raised_at=now,
                    changed_at=now,
                )
            if self._publisher and (fresh or reconnected):
                self._publisher.announce(f"alarms/{id}", self._unstored[id].model_dump_json())


def _is_ours(id: str) -> bool:
    return id == SILENCE or id.startswith("station.")
