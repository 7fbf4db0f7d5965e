"""Putting a version of the YAML into force: it is stored, and compared with the one before."""

import logging
from pathlib import Path

from daemon import standards
from daemon.alarms import queries, states
from daemon.alarms.model import Condition, Kind, State, alarm_id
from daemon.charts.recording import retire
from daemon.config.loading import ConfigError, parse
from daemon.config.loosening import loosened
from daemon.config.settings import Config
from daemon.intake.recording import retire_alarms
from daemon.store.database import Transaction

log = logging.getLogger(__name__)

_LIMITS = "limits"
_CONFIRM = "Have the quality engineer confirm the change by acknowledging this alarm, or undo it."
_LONGEST = 4000  # characters of differences in one alarm; the audit trail has each edit's own


def adopt(tx: Transaction, config: Config, source: bytes, path: Path) -> None:
    """The version before comes from the store, so an edit made while the daemon was down is seen too."""
    last = tx.db.execute("SELECT version, source FROM configs ORDER BY version DESC LIMIT 1").fetchone()
    if last and last["source"] == source:
        version = last["version"]
    else:
        version = tx.db.execute(
            "INSERT INTO configs VALUES (NULL, ?, ?)", (tx.now.timestamp(), source)
        ).lastrowid
        if last:
            _compare(tx, last["source"], config, path)
    rows = [(recipe.hash, name, version, recipe.model_dump_json()) for name, recipe in config.recipes.items()]
    tx.db.executemany("INSERT OR IGNORE INTO recipes VALUES (?, ?, ?, ?)", rows)
    standards.enrol(tx, config)
    retire(tx, config.recipes)


def clear_confirmed(tx: Transaction) -> None:
    """A widened limit is not a passing condition, so its alarm stands until someone signs for it."""
    for alarm in queries.standing(tx.db):
        if alarm.id.partition(".")[0] == _LIMITS and alarm.state is State.ACKNOWLEDGED:
            states.clear(tx, alarm.id)


def _compare(tx: Transaction, source: bytes, config: Config, path: Path) -> None:
    try:
        old = parse(source, path).recipes
    except ConfigError:
        _raise(
            tx,
            alarm_id(_LIMITS),
            "this release cannot read the config that was last in force, to compare limits",
        )
        return
    retire_alarms(tx, [name for name in old if name not in config.recipes])
    for name, differences in loosened(old, config.recipes).items():
        _raise(tx, alarm_id(_LIMITS, name), f"recipe '{name}' was loosened: {'; '.join(differences)}")


def _raise(tx: Transaction, id: str, message: str) -> None:
    earlier = queries.find(tx.db, id)
    if earlier and earlier.active and earlier.state is not State.ACKNOWLEDGED:
        message = f"{message}. Before that, {earlier.message}"[:_LONGEST]
    states.clear(tx, id)  # so that each edit is published, and needs its own acknowledgement
    states.occur(tx, Condition(id, Kind.STATION, "high", message, _CONFIRM))
