"""What a changed config would have said about old exports. The store is only read."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from daemon.batch.jobs import Named
from daemon.config.loading import parse
from daemon.errors import UserError
from daemon.store.record import StoredResult
from pipeline.export import printable
from pipeline.recipe import Recipe
from pipeline.result import Record, Result, Verdict
from pipeline.spc.state import State
from pipeline.spc.stream import step, stream_name


class Outcome(Record):
    recipe: str | None
    verdict: Verdict
    reasons: tuple[str, ...]
    signals: tuple[str, ...]


class Comparison(Record):
    file: str
    before: Outcome | None  # None for an export that had no result
    after: Outcome

    @property
    def verdict_changed(self) -> bool:
        return self.before is None or self.before.verdict != self.after.verdict

    @property
    def signals_changed(self) -> bool:
        return (self.before.signals if self.before else ()) != self.after.signals


class Charts:
    """Charts in memory that start empty. Both sides get one, so that only the config makes a difference."""

    def __init__(self) -> None:
        self._streams: dict[str, State] = {}
        self._count = 0

    def outcome(self, result: Result, recipe: Recipe | None) -> Outcome:
        signals: tuple[str, ...] = ()
        self._count += 1
        if result.recipe and recipe and recipe.spc and result.verdict is not Verdict.INVALID:
            name = stream_name(result.recipe, recipe.spc, result.part)
            self._streams[name], points, *_ = step(
                self._streams.get(name, State()),
                recipe.spc,
                result.values(),
                self._count,
                fingerprint=recipe.fingerprint,
                failed=result.verdict is Verdict.FAIL,
            )
            signals = tuple(f"{p.parameter} {p.chart}: {signal}" for p in points for signal in p.signals)
        return Outcome(recipe=result.recipe, verdict=result.verdict, reasons=result.reasons, signals=signals)


@dataclass(frozen=True)
class Judged:
    result: Result
    recipe: Recipe | None


def digest(file: Named) -> str:
    try:
        with file.path.open("rb") as opened:
            return hashlib.file_digest(opened, "sha256").hexdigest()
    except OSError as error:
        raise UserError(f"{file.path}: cannot read the file: {error.strerror}") from error


def stored_versions(
    db: sqlite3.Connection, results: Iterable[StoredResult], config: Path
) -> Iterator[Judged]:
    """Each result with the recipe that gave it."""

    @cache
    def recipe(name: str | None, version: str | None) -> Recipe | None:
        query = "SELECT source FROM recipes JOIN configs ON config = version WHERE hash = ? AND name = ?"
        row = db.execute(query, (version, name)).fetchone()
        return parse(row["source"], config).recipes[name] if row and name else None

    return (Judged(result, recipe(result.recipe, result.recipe_hash)) for result in results)


def locate(earlier: Sequence[Judged], by_digest: dict[str, Named]) -> tuple[list[Named], int]:
    """The exports of these results, under the names that they had, and how many are no longer there.

    Bytes that came again under another name count once, as they did in the daemon.
    """
    names: dict[str, str] = {}
    for each in earlier:
        for source in each.result.files:
            names.setdefault(source.sha256, source.file)
    found = [Named(name, by_digest[sha256].path) for sha256, name in names.items() if sha256 in by_digest]
    return found, len(names) - len(found)


def named_like(files: Iterable[Named], earlier: Sequence[Judged]) -> list[Named]:
    """Spares hashing the files that cannot belong to these results."""
    names = {PurePosixPath(source.file).name for each in earlier for source in each.result.files}
    return [file for file in files if printable(file.path.name) in names]


def compare(earlier: Iterable[Judged], later: Iterable[Judged]) -> Iterator[Comparison]:
    """Pairs the parts by their files, in the order of `later`."""
    by_source = {source: each for each in earlier for source in each.result.files}
    before, after = Charts(), Charts()
    charted: dict[int, Outcome] = {}  # a group that the new config splits is still one point before
    for new in later:
        old = by_source.get(new.result.files[0])
        if old and id(old) not in charted:
            charted[id(old)] = before.outcome(old.result, old.recipe)
        yield Comparison(
            file=new.result.file,
            before=charted[id(old)] if old else None,
            after=after.outcome(new.result, new.recipe),
        )
