"""Check standards: reference artefacts that show whether the instrument still measures right."""

from daemon.alarms import states
from daemon.alarms.model import Condition, Kind, alarm_id
from daemon.config.settings import Config
from daemon.durations import show_duration
from daemon.store.database import Transaction
from daemon.store.record import Standing
from pipeline.result import Result, Verdict

_OVERDUE = "Measure the check standard."
_FAILED = "Clean the standard and measure it again. If it still fails, hold the parts since its last pass."


def note(tx: Transaction, seq: int, result: Result) -> None:
    """An invalid scan of the standard says nothing about the instrument."""
    if result.verdict is Verdict.PASS:
        tx.db.execute(
            "REPLACE INTO standards VALUES (?, ?, NULL, ?)", (result.recipe, tx.now.timestamp(), seq)
        )
    elif result.verdict is not Verdict.INVALID:
        failure = "; ".join(result.reasons)
        tx.db.execute(
            "UPDATE standards SET failure = ?, seq = ? WHERE recipe = ?", (failure, seq, result.recipe)
        )


def enrol(tx: Transaction, config: Config) -> None:
    """A new standard is first due one interval from now. One that is gone from the config is forgotten."""
    wanted = {name for name, recipe in config.recipes.items() if recipe.check_standard}
    known = {name for (name,) in tx.db.execute("SELECT recipe FROM standards")}
    for name in wanted - known:
        tx.db.execute("INSERT INTO standards VALUES (?, ?, NULL, NULL)", (name, tx.now.timestamp()))
    for name in known - wanted:
        tx.db.execute("DELETE FROM standards WHERE recipe = ?", (name,))
        states.clear(tx, _failed_id(name))
        states.clear(tx, _overdue_id(name))


def review(tx: Transaction, config: Config) -> Standing | None:
    """Raises or clears each standard's alarm, and gives the worst standing."""
    now = tx.now.timestamp()
    tx.db.execute(
        "UPDATE standards SET passed_at = ? WHERE passed_at > ?", (now, now)
    )  # the clock was set back
    found: set[Standing] = set()
    for name, passed_at, failure, seq in tx.db.execute("SELECT * FROM standards").fetchall():
        recipe, id = config.recipes.get(name), _failed_id(name)
        if recipe is None or recipe.check_standard is None:
            continue
        every, response = recipe.check_standard.every, recipe.alarms.part
        if failure is not None:
            found.add("failed")
            message, action = f"the check standard '{name}' failed: {failure}", response.action or _FAILED
            states.hold(tx, Condition(id, Kind.STATION, response.priority or "high", message, action, seq))
        else:
            states.clear(tx, id)
        if now - passed_at > every:
            found.add("overdue")
            message = f"the check standard '{name}' is overdue: it has not passed for {show_duration(every)}"
            states.hold(tx, Condition(_overdue_id(name), Kind.STATION, "medium", message, _OVERDUE))
        else:
            found.add("ok")
            states.clear(tx, _overdue_id(name))
    worst_first: tuple[Standing, ...] = ("failed", "overdue", "ok")
    return next((standing for standing in worst_first if standing in found), None)


def _failed_id(name: str) -> str:
    return alarm_id("standard", name, "failed")


def _overdue_id(name: str) -> str:
    return alarm_id("standard", name, "overdue")
