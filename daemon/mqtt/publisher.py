"""The thread that empties the outbox. A message leaves it only when the broker has taken it."""

import logging
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import closing, suppress

from daemon.mqtt import outbox
from daemon.mqtt.connection import OFFLINE, ONLINE, BrokerError, Connection, Credentials
from daemon.mqtt.outbox import Message
from daemon.mqtt.settings import MqttSettings
from daemon.store.database import Store, reading

log = logging.getLogger(__name__)

_RECONNECT = (0.2, 5.0)  # seconds, at first and at most
_OFFER_AGAIN = (1.0, 30.0)  # the same, for refused messages
_GREET_AGAIN = 10.0
_IDLE = 1.0
_FAREWELL = 3.0  # seconds to finish sending at shutdown; the rest waits in the store
_HANG_UPS = 3  # on one message, before it is the message that is blamed


class Publisher:
    def __init__(self, store: Store, station: str, settings: MqttSettings) -> None:
        Credentials.read(settings)  # a missing file should stop start-up
        self._store, self._station, self._settings = store, station, settings
        self._name = "the broker at {}:{}".format(*settings.address)
        self._thread = threading.Thread(target=self._run, name="mqtt", daemon=True)
        self._wake, self._stopping = threading.Event(), threading.Event()
        self._leave_by = float("inf")
        self._outage: str | None = None
        self._refusal: str | None = None
        self._status_refusal: str | None = None
        self._greet_at = 0.0
        self._announcements: dict[str, Message] = {}
        self._shunned: set[Message] = set()  # announcements that would keep every result from being sent
        self._unsettled: dict[Message, str | None] = {}  # answered by the broker, not yet noted in the store
        self._offered = 0  # the outbox id up to which every new message has had an answer
        self._hang_ups: Counter[Message] = Counter()
        self._retry_from, self._retry_at, self._retry_gap = 0, 0.0, _OFFER_AGAIN[0]
        store.on_commit(self._wake.set)

    @property
    def alive(self) -> bool:
        return self._thread.is_alive()

    @property
    def problem(self) -> str | None:
        """Why messages are not getting through, if they are not."""
        if self._outage:
            return f"cannot publish to {self._name}: {self._outage}"
        refusal = self._refusal or self._status_refusal
        return refusal and f"{self._name} refuses a message: {refusal}"

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._leave_by = time.monotonic() + _FAREWELL
        self._stopping.set()
        self._wake.set()
        if self.alive:
            self._thread.join(_FAREWELL + 2)

    def announce(self, topic: str, payload: str) -> None:
        """Publish a retained message that the store cannot hold. The newest for each topic is sent."""
        self._announcements[topic] = Message(topic, payload, retain=True)
        self._wake.set()

    def _run(self) -> None:
        pause, after_outage = _RECONNECT[0], True
        with reading(self._store.state_dir) as db:
            while True:
                began = time.monotonic()
                try:
                    with closing(Connection(self._station, self._settings)) as connection:
                        if after_outage:
                            log.info("connected to %s", self._name)
                            for message in outbox.settled_alarms(db):
                                self._announcements.setdefault(message.topic, message)
                        after_outage = False
                        if self._serve(connection, db):
                            return
                except BrokerError as error:
                    after_outage, was, self._outage = True, self._outage, str(error)
                    if was is None:
                        log.warning("%s; messages wait in the store", self.problem)
                    lasted = time.monotonic() - began > 2 * _RECONNECT[1]
                    pause = _RECONNECT[0] if lasted else min(2 * pause, _RECONNECT[1])
                    if self._stopping.wait(pause):
                        return

    def _serve(self, connection: Connection, db: sqlite3.Connection) -> bool:
        """True once it has said "offline" at shutdown; False when a refusal has spent the connection."""
        greeted = False
        while not connection.spent:
            self._wake.clear()
            connection.check()
            if not greeted and time.monotonic() >= self._greet_at:
                refusal = connection.send(ONLINE)
                greeted, self._status_refusal = refusal is None, refusal and f"{refusal} (topic status)"
                self._greet_at = time.monotonic() + _GREET_AGAIN if refusal else 0.0
            self._outage = None
            stopping = self._stopping.is_set()
            fresh = outbox.waiting(db, after=self._offered, refused=False)
            self._send_announcements(connection)  # first: whatever the store holds for a topic is newer
            self._offer(connection, db, fresh, again=False)
            refused = [] if stopping else self._due_again(db)
            self._offer(connection, db, refused, again=True)
            if stopping and not connection.spent and (not fresh or time.monotonic() > self._leave_by):
                connection.send(OFFLINE)  # a clean disconnect sends no will
                return True
            if not (fresh or refused or connection.spent):
                self._wake.wait(_IDLE)
        return False

    def _offer(
        self, connection: Connection, db: sqlite3.Connection, messages: Iterable[Message], *, again: bool
    ) -> None:
        try:
            for message in messages:
                if connection.spent or time.monotonic() > self._leave_by:
                    break
                if again:
                    self._retry_from = message.id
                self._answered(message, connection.send(message), again)
                if again and connection.spent:
                    self._rest()
        except BrokerError as error:
            if self._is_to_blame(message):
                self._answered(message, f"{error} each time that it was sent; is it too large?", again)
            if again:
                self._rest()
            raise
        finally:
            self._settle(db)

    def _is_to_blame(self, message: Message) -> bool:
        """Notes a hang-up, which under MQTT 3.1.1 is the only way that a broker can refuse."""
        self._hang_ups = Counter({message: self._hang_ups[message] + 1})
        return self._hang_ups[message] >= _HANG_UPS

    def _answered(self, message: Message, refusal: str | None, again: bool) -> None:
        self._unsettled[message] = refusal
        if not again:
            self._offered = message.id

    def _send_announcements(self, connection: Connection) -> None:
        while self._announcements and not connection.spent:
            topic, message = self._announcements.popitem()
            if message in self._shunned:
                continue
            try:
                connection.send(message)
            except BrokerError:
                self._announcements.setdefault(topic, message)
                if self._is_to_blame(message):
                    log.warning("%s hangs up at the state of %s, which is not sent again", self._name, topic)
                    self._shunned.add(message)
                raise

    def _due_again(self, db: sqlite3.Connection) -> list[Message]:
        """Refused messages go round in small batches between new ones, so that they hold nothing up."""
        if not self._refusal:
            self._retry_gap = _OFFER_AGAIN[0]
        if not self._refusal or self._unsettled or time.monotonic() < self._retry_at:
            return []
        batch = outbox.waiting(db, after=self._retry_from, refused=True)
        if not batch:
            self._retry_from, self._retry_at = 0, time.monotonic() + _OFFER_AGAIN[0]
        return batch

    def _rest(self) -> None:
        self._retry_gap = min(2 * self._retry_gap, _OFFER_AGAIN[1])
        self._retry_at = time.monotonic() + self._retry_gap

    def _settle(self, db: sqlite3.Connection) -> None:
        if self._unsettled:
            # On a full disk the answers wait here. If they are lost, the messages are only sent twice.
            with suppress(sqlite3.OperationalError):
                with self._store.writing() as tx:
                    outbox.settle(tx, self._unsettled)
                self._unsettled.clear()
        self._refusal = outbox.first_refusal(db)
