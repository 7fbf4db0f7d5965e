"""Which stored results a report or an export covers. A result that was superseded is never among them."""

import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from daemon.errors import UsageError, UserError
from daemon.store.record import StoredResult

# Results that agree in these have the same parameters and limits, and are of the same feature.
_KIND = "recipe, json_extract(body, '$.recipe_hash'), json_extract(body, '$.part.part_number'), site"
_PLACED = "(lot IS NOT NULL OR verdict != 'invalid')"


@dataclass(frozen=True)
class Scope:
    lot: str | None = None
    recipe: str | None = None
    start: datetime | None = None
    end: datetime | None = None  # not included

    @classmethod
    def written(cls, lot: str | None, recipe: str | None, start: str | None, end: str | None) -> "Scope":
        first, last = _moment(start, "--from", 0), _moment(end, "--to", 1)
        if first and last and first >= last:
            raise UsageError("--from is not before --to; swap them")
        return cls(lot, recipe, first, last)

    def __str__(self) -> str:
        ends = [moment and f"{moment:%Y-%m-%d %H:%M %z}" for moment in (self.start, self.end)]
        terms = zip(("lot", "recipe", "from", "before"), (self.lot, self.recipe, *ends), strict=True)
        return ", ".join(f"{word} {value}" for word, value in terms if value is not None) or "all results"


class Selected:
    """One snapshot, however long it is read for and whatever the daemon stores meanwhile."""

    def __init__(self, db: sqlite3.Connection, scope: Scope) -> None:
        terms = {
            "lot = ?": scope.lot,
            "recipe = ?": scope.recipe,
            "recorded_at >= ?": scope.start and scope.start.timestamp(),
            "recorded_at < ?": scope.end and scope.end.timestamp(),
        }
        given = {term: value for term, value in terms.items() if value is not None}
        # The plus keeps SQLite from walking the whole table in seq order when an index would find few rows.
        self._order = "+seq" if scope.start or scope.end else "seq"
        self._db, self._scope, self._values = db, scope, tuple(given.values())
        self._source = f"FROM results WHERE {' AND '.join([*given, 'superseded_by IS NULL'])}"
        db.execute("BEGIN")
        self.count: int = db.execute(f"SELECT count(*) {self._source}", self._values).fetchone()[0]
        if not self.count:
            raise UserError(f"no stored result fits: {scope}")

    def bodies(self) -> Iterator[str]:
        """The published messages, oldest first."""
        return self._bodies(f"SELECT body {self._source} ORDER BY {self._order}")

    def results(self) -> Iterator[StoredResult]:
        return map(StoredResult.model_validate_json, self.bodies())

    def by_kind(self) -> Iterator[StoredResult]:
        """With those of one recipe version, part number and site together."""
        query = f"SELECT body {self._source} ORDER BY {_KIND}, seq"
        return map(StoredResult.model_validate_json, self._bodies(query))

    def examples(self) -> list[StoredResult]:
        """One of each kind, with parameters if any has them, for a writer that names its columns first."""
        rank = "seq + (json_extract(body, '$.parameters') = '{}') * (1 << 62)"
        query = f"SELECT body, min({rank}) AS rank {self._source} GROUP BY {_KIND} ORDER BY rank"
        return list(map(StoredResult.model_validate_json, self._bodies(query)))

    def unplaced(self, most: int) -> list[StoredResult]:
        """Invalid scans of no known lot from while this lot ran. A file that cannot be read may name none."""
        if self._scope.lot is None:
            return []
        # The lot's first or last part can be the one, so it runs from the lot before to the lot after.
        query = f"""
            WITH this AS (SELECT min(seq) AS first, max(seq) AS last {self._source})
            SELECT body FROM results, this
            WHERE verdict = 'invalid' AND superseded_by IS NULL AND lot IS NULL
            AND seq > ifnull((SELECT seq FROM results WHERE seq < first AND {_PLACED} ORDER BY seq DESC), 0)
            AND seq < ifnull((SELECT seq FROM results WHERE seq > last AND {_PLACED} ORDER BY seq), 1 << 62)
            AND (recipe IS NULL OR recipe IN (SELECT recipe {self._source})) ORDER BY seq LIMIT ?"""
        rows = self._db.execute(query, (*self._values, *self._values, most))
        return [StoredResult.model_validate_json(row["body"]) for row in rows]

    def _bodies(self, query: str) -> Iterator[str]:
        return (row["body"] for row in self._db.execute(query, self._values))


def _moment(written: str | None, option: str, days_on: int) -> datetime | None:
    """In this machine's time zone unless it names one. A date alone ends a period at the end of that day."""
    if written is None:
        return None
    try:
        moment = datetime.fromisoformat(written)
        whole_day = len(written) <= len(date.min.isoformat())
        return (moment + timedelta(days=days_on * whole_day)).astimezone()
    except (ValueError, OverflowError, OSError):
        raise UsageError(f"{option}: write '{written}' like 2027-01-31 or 2027-01-31T06:00") from None
