"""The ISA-18.2 state machine. Each change of state is stored, logged and published in one transaction."""

import logging
from dataclasses import asdict, replace
from datetime import timedelta

from daemon.alarms.model import PRIORITIES, Alarm, Condition, State
from daemon.alarms.queries import find, standing
from daemon.errors import UserError
from daemon.store.database import Transaction

log = logging.getLogger(__name__)

LONGEST_SHELF = timedelta(days=7)  # shelving is for a while; a lasting nuisance needs a better recipe
_UNHANDLED = dict.fromkeys(("acknowledged_by", "cause", "shelved_by", "shelved_until"))


def occur(tx: Transaction, condition: Condition) -> None:
    """The condition has happened, perhaps once more: a failed part, a chart signal."""
    old = find(tx.db, condition.id)
    if old is None or old.state is State.NORMAL:
        alarm = Alarm(
            **asdict(condition),
            state=State.UNACKNOWLEDGED,
            active=True,
            count=1,
            raised_at=tx.now,
            changed_at=tx.now,
        )
        _change(tx, alarm, "raised", alarm.message)
        return
    if PRIORITIES.index(condition.priority) < old.urgency:  # a milder repeat does not undo the worse one
        condition = replace(condition, priority=old.priority)
    _restate(tx, old, condition, old.count + 1)


def hold(tx: Transaction, condition: Condition) -> None:
    """The condition is still true. Safe to call at every health check: it counts once."""
    old = find(tx.db, condition.id)
    if old is None or not old.active:
        occur(tx, condition)
    else:
        _restate(tx, old, condition, old.count)


def clear(tx: Transaction, alarm_id: str) -> None:
    """The condition is false. Does nothing if it was false already."""
    old = find(tx.db, alarm_id)
    if old is None or not old.active:
        return
    alarm = old.model_copy(update={"active": False})
    if old.state is State.SHELVED:
        _save(tx, alarm)
    else:
        state = State.NORMAL if old.state is State.ACKNOWLEDGED else State.RETURNED
        _change(tx, alarm.model_copy(update={"state": state}), "cleared", "")


def acknowledge(tx: Transaction, alarm_id: str, person: str, cause: str) -> None:
    old = _existing(tx, alarm_id)
    if not old.awaits_acknowledgement:
        raise UserError(f"alarm '{alarm_id}' is {old.state}, so there is nothing to acknowledge")
    state = State.ACKNOWLEDGED if old.active else State.NORMAL
    alarm = old.model_copy(update={"state": state, "acknowledged_by": person, "cause": cause})
    _change(tx, alarm, "acknowledged", cause, person)


def shelve(tx: Transaction, alarm_id: str, seconds: float, person: str, cause: str) -> None:
    """Hide the alarm for a while. Verdicts do not change."""
    if not 0 < seconds <= LONGEST_SHELF.total_seconds():
        raise UserError(f"an alarm can be shelved for more than 0 s and up to {LONGEST_SHELF.days} d")
    old, until = _existing(tx, alarm_id), tx.now + timedelta(seconds=seconds)
    shelf = {"state": State.SHELVED, "shelved_by": person, "shelved_until": until, "cause": cause}
    afresh = {"count": 0, "raised_at": tx.now} if old.state is State.NORMAL else {}
    alarm = old.model_copy(update=_UNHANDLED | shelf | afresh)
    _change(tx, alarm, "shelved", f"until {until:%Y-%m-%d %H:%M} UTC: {cause}", person)


def unshelve(tx: Transaction, alarm_id: str, person: str | None = None) -> None:
    old = _existing(tx, alarm_id)
    if old.state is not State.SHELVED:
        raise UserError(f"alarm '{alarm_id}' is not shelved")
    state = State.UNACKNOWLEDGED if old.active else State.NORMAL
    alarm = old.model_copy(update={"state": state, **_UNHANDLED})
    _change(tx, alarm, "unshelved", "", person)


def release_expired(tx: Transaction) -> None:
    for alarm in standing(tx.db):
        # An end further off than any shelf can be means that the clock was set back.
        if alarm.shelved_until and not tx.now < alarm.shelved_until <= tx.now + LONGEST_SHELF:
            unshelve(tx, alarm.id)


def _restate(tx: Transaction, old: Alarm, condition: Condition, count: int) -> None:
    alarm = old.model_copy(update={**asdict(condition), "active": True, "count": count})
    # Whoever acknowledged an undecided part has not seen the failed one that follows it.
    worse = alarm.urgency > old.urgency and old.state is not State.SHELVED
    if worse or old.state is State.RETURNED:
        alarm = alarm.model_copy(update={"state": State.UNACKNOWLEDGED, **_UNHANDLED})
        _change(tx, alarm, "raised", alarm.message)
    elif alarm != old:
        _save(tx, alarm)


def _existing(tx: Transaction, alarm_id: str) -> Alarm:
    alarm = find(tx.db, alarm_id)
    if alarm is None:
        raise UserError(f"there is no alarm '{alarm_id}'; `surfwatch alarms` lists them")
    return alarm


def _save(tx: Transaction, alarm: Alarm) -> None:
    tx.db.execute(
        "INSERT INTO alarms VALUES (?, ?, ?)"
        " ON CONFLICT DO UPDATE SET state = excluded.state, body = excluded.body",
        (alarm.id, alarm.state, alarm.model_dump_json()),
    )


def _change(tx: Transaction, alarm: Alarm, event: str, detail: str, person: str | None = None) -> None:
    alarm = alarm.model_copy(update={"changed_at": tx.now})
    _save(tx, alarm)
    tx.db.execute(
        "INSERT INTO alarm_log (at, alarm, event, state, person, detail) VALUES (?, ?, ?, ?, ?, ?)",
        (tx.now.timestamp(), alarm.id, event, alarm.state, person, detail),
    )
    tx.publish(f"alarms/{alarm.id}", alarm.model_dump_json(), retain=True)
    level = logging.WARNING if event == "raised" else logging.INFO
    log.log(level, "alarm %s %s%s", alarm.id, event, f": {detail}" if detail else "")
