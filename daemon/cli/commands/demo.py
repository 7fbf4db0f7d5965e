"""`surfwatch demo`."""

import itertools
import queue
import signal
import tempfile
import time
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from daemon.cli.common import write_file
from daemon.runtime.errors import UserError
from daemon.runtime.interrupts import plain_interrupts
from daemon.runtime.terminal import visible

if TYPE_CHECKING:
    from daemon.cli.demo.diverter import Diverter
    from daemon.service import Service

Heard = queue.SimpleQueue[tuple[str, dict]]
_FILES_KEPT = 100
_TIME_LIMIT = 2.0  # seconds from a part's last result until the diverter gives up on it


def register(app: typer.Typer) -> None:
    app.command()(demo)


def demo(
    scans: Annotated[int | None, typer.Option(min=1, metavar="N", help="Stop after this many scans.")] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="The page's port; 9470 if it is free.")
    ] = None,
) -> None:
    """Run the daemon with its own broker and a simulated line: a drift, a scratch, rings and a diverter."""
    from daemon.cli.demo import story
    from daemon.cli.demo.broker import embedded_broker, free_port
    from daemon.cli.demo.diverter import Diverter
    from daemon.cli.demo.subscriber import subscription
    from daemon.runtime import logs
    from daemon.service import Service
    from pipeline.formats.x3p import write_x3p

    logs.configure("ERROR")  # the subscriber tells the story
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    heard: Heard = queue.SimpleQueue()
    with ExitStack() as running, suppress(KeyboardInterrupt), plain_interrupts():
        folder = Path(running.enter_context(tempfile.TemporaryDirectory(prefix="surfwatch-demo-")))
        broker = free_port()
        running.enter_context(embedded_broker(broker))
        running.enter_context(subscription(broker, lambda topic, message: heard.put((topic, message))))
        service = running.enter_context(Service(story.set_up(folder, broker=broker, page=port)))
        typer.echo(f"The page is at {service.url}")
        typer.echo(f"The broker is at 127.0.0.1:{broker}, and the config, which you can edit, is in {folder}")
        typer.echo("All scans are simulated. The very first start compiles the kernels. Ctrl-C stops.\n")
        diverter = Diverter()
        show = partial(_show, heard, service, diverter)
        written: list[Path] = []
        for export in itertools.islice(story.exports(), scans):
            while not diverter.begin():
                show(seconds=0.05)
            written.append(folder / "inbox" / export.name)
            write_file(written[-1], write_x3p(export.scan))
            while export.name not in show(seconds=0.02):
                pass
            limit = time.monotonic() + _TIME_LIMIT
            while diverter.answer(export.serial, export.lot) is None and time.monotonic() < limit:
                show(seconds=0.01)
            ships = diverter.end(export.serial, export.lot, last=export.is_last_of_its_part)
            if export.is_last_of_its_part:
                way = typer.style("ships", fg="green") if ships else typer.style("is diverted", fg="red")
                typer.echo(f"{typer.style('DIVERTER ', bold=True)} {export.serial} {way}")
            show(seconds=export.pause)
            if len(written) > _FILES_KEPT:
                written.pop(0).unlink(missing_ok=True)


def _show(heard: Heard, service: "Service", diverter: "Diverter", *, seconds: float) -> list[str]:
    """Prints what the subscriber hears for this long, and returns the files whose results came."""
    from daemon.cli.result_text import headline, values
    from pipeline.result import Result

    if not service.status().healthy:
        raise UserError("the demo's daemon has stopped working; its log is above")
    files, end = [], time.monotonic() + seconds
    with suppress(queue.Empty):
        while True:
            topic, message = heard.get(timeout=max(0, end - time.monotonic()))
            if topic.endswith("/results"):
                result = Result.model_validate(message)
                typer.echo("   ".join([headline(result), values(result), *map(visible, result.reasons)]))
                files.append(result.file)
            elif topic.endswith("/parts") and len(message["sites"]) > 1:  # else its result has said it all
                text = "; ".join([f"{message['part']['serial']} is {message['status']}", *message["reasons"]])
                typer.echo(f"{typer.style('PART     ', bold=True)} {visible(text)}")
            elif topic.endswith("/gate"):
                diverter.hear(message)
            elif "/alarms/" in topic:
                text = f"{message['id']} is {message['state']}: {message['message']}"
                typer.echo(f"{typer.style('ALARM    ', fg='red', bold=True)} {visible(text)}")
    return files
