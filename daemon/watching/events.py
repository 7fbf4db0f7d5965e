"""The system's reports of change. They are only hints: a share may give none, and a watch can die unseen."""

import logging
import os
import threading
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

log = logging.getLogger(__name__)

_MOST = 20_000  # names held; beyond that a listing is the cheaper way
# Without the filter, our own reads would wake us.
_WANTED = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]


class Hints(events.FileSystemEventHandler):
    """Gathers names. It does no more, since an exception in a handler ends the observer."""

    def __init__(self) -> None:
        self.arrived = threading.Event()
        self.lost = False  # some were dropped, so only a listing can tell
        self.broken = False  # the watched folder itself was deleted
        self._names: dict[str, None] = {}
        self._turn = threading.Lock()
        self._root = ""
        self._observer: BaseObserver | None = None

    @property
    def listening(self) -> bool:
        return self._observer is not None and self._observer.is_alive()

    def listen(self, folder: Path, *, recursive: bool) -> None:
        self.close()
        self._root = os.path.realpath(folder)
        self._observer = Observer()
        try:
            self._observer.schedule(self, self._root, recursive=recursive, event_filter=_WANTED)
            self._observer.start()
        except OSError as error:
            log.warning("%s reports no changes (%s), so files are found by listing alone", folder, error)
            self.close()

    def close(self) -> None:
        observer, self._observer = self._observer, None
        if observer:
            with suppress(OSError):
                observer.stop()
            if observer.is_alive():
                observer.join(2)
        self.broken = False

    def take(self) -> list[str]:
        with self._turn:
            self.arrived.clear()
            names, self._names = self._names, {}
        return list(names)

    def dispatch(self, event: events.FileSystemEvent) -> None:
        path = os.fsdecode(event.dest_path or event.src_path)
        with self._turn:
            if isinstance(event, events.EventsLostEvent) or len(self._names) >= _MOST:
                self.lost = True
            elif event.is_directory:
                self.broken |= path == self._root
            else:
                self._names[path.removeprefix(self._root).lstrip(os.sep).replace(os.sep, "/")] = None
            self.arrived.set()
