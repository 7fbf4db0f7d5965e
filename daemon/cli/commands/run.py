"""`surfwatch run`."""

import signal
import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from daemon.cli.common import ConfigArgument

# Windows services and consoles send SIGBREAK.
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]


class Level(StrEnum):
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


def register(app: typer.Typer) -> None:
    app.command()(run)


def run(
    config: ConfigArgument,
    log_level: Annotated[Level, typer.Option(help="`warning` leaves out the parts that pass.")] = Level.INFO,
    log_file: Annotated[
        Path | None, typer.Option(help="Log to this file, rotated at 10 MB, in place of standard error.")
    ] = None,
) -> None:
    """Watch the folder, judge each export, and publish results and alarms, until stopped."""
    # An export that lands while Python loads is new. The process is at least as old as this thread's work.
    launched = time.time_ns() - time.thread_time_ns()
    # A handler that took a lock, as Event.set does, could deadlock the thread that it interrupts.
    received: list[int] = []
    for number in _SIGNALS:
        signal.signal(number, lambda number, _: received.append(number))
    if hasattr(signal, "SIGHUP"):  # by custom it asks for a reload, which happens anyway
        signal.signal(signal.SIGHUP, lambda *_: None)

    from daemon.runtime import garbage, logs, priority
    from daemon.service import Service

    logs.configure(log_level.upper(), log_file)
    priority.follow_launcher()
    with Service(config, launched=launched) as service:
        garbage.set_aside()
        while not received:
            service.wait(0.2)
