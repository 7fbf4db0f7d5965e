"""Opening the store: one writing connection behind a lock, and read-only ones for everyone else."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path

from filelock import FileLock, Timeout

from daemon.errors import UserError

FILE_NAME = "surfwatch.db"
# Version N is made from version N - 1 by the scripts in schema/N. A released folder is never edited.
SCHEMA_VERSION = 1

# What SQLite reports when the disk or another program is at fault, and not the statement.
_FAULTS = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_BUSY")
_ROOM = 1_000_000  # bytes; more than any one result needs

Clock = Callable[[], datetime]


class StoreBusyError(UserError):
    """Another process holds the store."""


class StoreFaultError(sqlite3.OperationalError):
    """The store cannot be written just now. The transaction was rolled back, and can be tried again."""


def utc_now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True)
class Transaction:
    """Everything done through one of these is stored together or not at all."""

    db: sqlite3.Connection
    now: datetime
    publishing: bool

    def publish(self, topic: str, payload: str, *, retain: bool = False) -> None:
        """Queue a message for `surfwatch/<station>/<topic>`, if there is a broker to send it to."""
        if self.publishing:
            self.db.execute(
                "INSERT INTO outbox (topic, payload, retain, queued_at) VALUES (?, ?, ?, ?)",
                (topic, payload, retain, self.now.timestamp()),
            )


class Store:
    """The only writer. Two connections that write and checkpoint can corrupt a WAL before SQLite 3.51.3."""

    def __init__(self, state_dir: Path, *, publishing: bool, clock: Clock = utc_now) -> None:
        self.state_dir = state_dir
        self.clock = clock
        self.fault: str | None = None  # why a write failed, until `probe` finds room again
        self._publishing = publishing
        self._turn = threading.Lock()
        self._listeners: list[Callable[[], None]] = []
        with ExitStack() as opened:
            try:
                state_dir.mkdir(parents=True, exist_ok=True)
                opened.enter_context(FileLock(state_dir / "lock", timeout=0, thread_local=False))
                self._db = opened.enter_context(closing(_connect(state_dir, "rwc")))
                _refuse_newer(self._db, state_dir)
                self._db.execute("PRAGMA journal_mode = WAL")
                self._db.execute("PRAGMA synchronous = FULL")  # NORMAL can lose commits on power loss
                self._db.execute("PRAGMA journal_size_limit = 16000000")  # a long read makes the log grow
                self._db.execute("PRAGMA foreign_keys = ON")
                _migrate(self._db)
            except Timeout:
                raise StoreBusyError(
                    f"another surfwatch is using {state_dir}; stop it, or give this one its own state_dir"
                ) from None
            except (OSError, sqlite3.Error) as error:
                raise UserError(f"cannot open the store in {state_dir} (state_dir): {error}") from error
            self._opened = opened.pop_all()

    def on_commit(self, listener: Callable[[], None]) -> None:
        """`listener` runs in the writer's thread after each change, so it should only set a flag."""
        self._listeners.append(listener)

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """Any thread may write; they take turns. Not re-entrant."""
        with self._turn:
            before = self._db.total_changes
            try:
                self._db.execute("BEGIN IMMEDIATE")
                with self._db:
                    yield Transaction(self._db, self.clock(), self._publishing)
            except sqlite3.OperationalError as error:
                if not is_fault(error):
                    raise
                self.fault = str(error)
                raise StoreFaultError(self.fault) from error
            changed = self._db.total_changes != before
        if changed:
            for listener in self._listeners:
                listener()

    def probe(self) -> None:
        """Find out whether the fault has ended. A small write can succeed on a disk that is still full."""
        with suppress(StoreFaultError):
            with self.writing() as tx:
                tx.db.execute("REPLACE INTO facts VALUES ('probe', zeroblob(?))", (_ROOM,))
            with self.writing() as tx:
                tx.db.execute("DELETE FROM facts WHERE name = 'probe'")
            self.fault = None

    def close(self) -> None:
        if self._turn.acquire(timeout=10):  # a writer that is stuck on a dead disk must not prevent the exit
            try:
                self._opened.close()
            finally:
                self._turn.release()


def is_fault(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(_FAULTS)


@contextmanager
def reading(state_dir: Path) -> Iterator[sqlite3.Connection]:
    """A read-only connection, whether or not a daemon runs."""
    if not (state_dir / FILE_NAME).exists():
        raise UserError(f"nothing is stored in {state_dir} yet; `surfwatch run` makes the store")
    with closing(_connect(state_dir, "ro")) as db:
        _refuse_newer(db, state_dir)
        db.execute("PRAGMA cache_size = -256")  # kB; each commit of the writer empties it anyway
        yield db


def _connect(state_dir: Path, mode: str) -> sqlite3.Connection:
    uri = f"{(state_dir / FILE_NAME).absolute().as_uri()}?mode={mode}"
    db = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
    db.row_factory = sqlite3.Row
    return db


def _version(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def _refuse_newer(db: sqlite3.Connection, state_dir: Path) -> None:
    if _version(db) > SCHEMA_VERSION:
        raise UserError(f"the store in {state_dir} was written by a newer surfwatch; upgrade this one")


def _migrate(db: sqlite3.Connection) -> None:
    for version in range(_version(db) + 1, SCHEMA_VERSION + 1):
        scripts = (files("daemon.store") / "schema" / f"{version:03}").iterdir()
        steps = "\n".join(script.read_text("utf-8") for script in sorted(scripts, key=lambda s: s.name))
        db.executescript(f"BEGIN IMMEDIATE;\n{steps}\nPRAGMA user_version = {version};\nCOMMIT;")
