"""Parts that are measured in several files. Each is copied as it comes, so its name may be used again."""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from daemon.config.settings import Config
from daemon.exports import FileVersion, Stamp
from daemon.store.database import Transaction

Key = tuple[str, str]  # the recipe's name, and key_of(part)


def key_of(part: Mapping[str, str]) -> str:
    """Files belong together when the serial number and every other field of the part are the same."""
    return json.dumps(dict(part), sort_keys=True)


@dataclass(frozen=True)
class Member:
    id: int  # in `sources`
    file: FileVersion
    supersedes: tuple[int, ...]


@dataclass(frozen=True)
class Group:
    recipe: str
    part: dict[str, str]
    members: tuple[Member, ...]
    fault: str | None  # why it is closed without all its files

    @property
    def subject(self) -> str:
        return f"the group of {self.members[0].file.source.file}"


def join(
    tx: Transaction, file: FileVersion, recipe: str, part: Mapping[str, str], supersedes: tuple[int, ...]
) -> None:
    tx.db.execute(
        "INSERT INTO sources VALUES (NULL, NULL, ?, ?, ?, ?, 0, ?, ?, ?)",
        (os.fsencode(file.name), *file.stamp[:2], file.sha256, recipe, key_of(part), json.dumps(supersedes)),
    )


class Groups:
    """Time-outs run on the steady clock, and begin again at a restart so that a backlog can fill a group."""

    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "groups"
        self._opened: dict[int, float] = {}  # by the first member's id

    def __len__(self) -> int:
        return len(self._opened)

    def copy_of(self, file: FileVersion) -> Path:
        return self._folder / file.sha256

    def due(
        self, db: sqlite3.Connection, config: Config, caught_up_to: Callable[[float], bool]
    ) -> list[Group]:
        """Those that are complete or never will be. None times out while a file that came in time waits."""
        open_, now = _open(db), time.monotonic()
        self._opened = {each[0].id: self._opened.get(each[0].id, now) for each in open_.values()}
        due = []
        for (name, part), members in open_.items():
            settings = config.recipes[name].group if name in config.recipes else None
            if settings is None:
                fault = (
                    f"recipe '{name}' no longer has a `group`; run `surfwatch retry` to take its files again"
                )
            else:
                in_time = _in_time(members, settings.timeout)[: settings.size]
                end = self._opened[members[0].id] + settings.timeout
                if len(in_time) == settings.size:
                    fault = None
                elif len(in_time) < len(members) or (now > end and caught_up_to(end)):
                    count = f"{len(in_time)} of the part's {settings.size} files"
                    fault = f"only {count} arrived within {settings.timeout:g} s (group.timeout)"
                else:
                    continue
                members = in_time
            due.append(Group(name, json.loads(part), tuple(members), fault))
        return due

    def discard_copies(self, db: sqlite3.Connection) -> None:
        """All but those of open groups."""
        needed = {sha256 for (sha256,) in db.execute("SELECT sha256 FROM sources WHERE seq IS NULL")}
        for path in self._folder.glob("*"):
            if path.name not in needed:
                with suppress(OSError):
                    path.unlink()


def _open(db: sqlite3.Connection) -> dict[Key, list[Member]]:
    groups: dict[Key, list[Member]] = {}
    for row in db.execute("SELECT * FROM sources WHERE seq IS NULL ORDER BY id"):
        file = FileVersion(os.fsdecode(row["name"]), Stamp(row["size"], row["modified"], 0), row["sha256"])
        member = Member(row["id"], file, tuple(json.loads(row["supersedes"])))
        groups.setdefault((row["recipe"], row["part"]), []).append(member)
    return groups


def _in_time(members: list[Member], timeout: float) -> list[Member]:
    """In a backlog, the files' own times keep an abandoned group apart from the next scans of that part."""
    if any(member.supersedes for member in members):  # `retry` joins old files to the one that came late
        return members
    latest = members[0].file.stamp.modified + timeout * 1e9
    return [member for member in members if member.file.stamp.modified <= latest]
