"""How soon each sink follows a stored result, while each of the others is dead or hangs.

    python -m benchmarks.sinks [--small]

It needs Linux, Mosquitto and the extra `opcua`. Times count from the start of the transaction that stores the
result, in the installed daemon. It exits with 1 if the gate is ever late. `--small` is a quick trial.
"""

import argparse
import gc
import json
import logging
import os
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from functools import partial
from itertools import count, starmap
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from asyncua import sync, ua

from benchmarks.timing import print_table
from daemon.cli.demo.broker import free_port
from daemon.model.results import StoredResult
from tests.brokers import Mosquitto
from tests.stations import Daemon, Station, export
from tests.waiting import until

RECIPE = 'copper: {match: "CU_*", parameters: [Sa, Sq, Sz], limits: {Sq: {max: 12 nm}}}'
SINKS = {"gate": "Gate over MQTT", "opcua": "Gate over OPC UA", "mqtt": "`parts`", "drop": "File"}
LIMIT = 50.0  # ms, for the gate


class Line:
    """A station with every sink, and what a plant has at their other ends."""

    def __init__(self, folder: Path, broker: Mosquitto, side: int) -> None:
        self.broker, self.side, self.port, self.drop = broker, side, free_port(), folder / "results"
        sinks = f"{broker.yaml}\nopcua: {{port: {self.port}}}\ndrop: {{path: results}}"
        self.station = Station(folder, RECIPE, extra=sinks, settle=None, poll="2 s")
        self._heard: dict[tuple[str, str], float] = {}  # by sink and serial number, when it first shipped
        self._numbers = count(1)
        broker.listen(lambda topic, message: self._hear(topic.rpartition("/")[2], message))

    def scan(self, sinks: set[str]) -> dict[str, float]:
        """The delay of each of these sinks, in ms."""
        number = next(self._numbers)
        self.station.write(f"CU_{number}.dat", export(number, side=self.side))
        times = {sink: until(partial(self._arrival, sink, f"S{number}"), 600) for sink in sinks}
        until(lambda: self.station.query("SELECT 1 FROM previews WHERE seq = ?", number))
        ((body,),) = self.station.query("SELECT body FROM results WHERE seq = ?", number)
        stored = StoredResult.model_validate_json(body).recorded_at.timestamp()
        return {sink: 1e3 * (at - stored) for sink, at in times.items()}

    @contextmanager
    def client(self) -> Iterator[sync.Client]:
        handler = SimpleNamespace(
            datachange_notification=lambda _, text, __: self._hear("opcua", json.loads(text))
        )
        with sync.Client(f"opc.tcp://127.0.0.1:{self.port}") as client:
            client.create_subscription(10, handler).subscribe_data_change(client.get_node("ns=2;s=gate/json"))
            yield client

    @contextmanager
    def broker_dead(self) -> Iterator[None]:
        self.broker.kill()
        yield
        self.broker.start()

    @contextmanager
    def broker_frozen(self) -> Iterator[None]:
        self.broker.send(signal.SIGSTOP)
        try:
            yield
        finally:
            self.broker.send(signal.SIGCONT)

    @contextmanager
    def client_frozen(self) -> Iterator[None]:
        """It has subscribed, and reads no more."""
        thawed = threading.Event()
        with suppress(OSError, ua.UaError), self.client() as client:
            client.tloop.loop.call_soon_threadsafe(thawed.wait)
            try:
                yield
            finally:
                thawed.set()

    @contextmanager
    def folder_gone(self) -> Iterator[Path]:
        yield (away := self.drop.rename(self.drop.with_name("away")))
        away.rename(self.drop)

    @contextmanager
    def folder_hung(self, daemon: Daemon) -> Iterator[None]:
        """A pipe that nobody reads has the name of the next file, so opening that never returns."""
        with self.folder_gone() as away:
            self.scan({"mqtt"})
            ((body,),) = self.station.query("SELECT body FROM parts ORDER BY seq DESC LIMIT 1")
            os.mkfifo(away / f".{json.loads(body)['id']}.tmp")
        until(lambda: "has not answered" in (daemon.status["sinks"]["drop"] or ""))
        yield

    def _hear(self, level: str, message: dict) -> None:
        if message.get("ship"):
            sink, named = ("mqtt", message["part"]) if level == "parts" else (level, message)
            self._heard.setdefault((sink, named["serial"]), time.time())

    def _arrival(self, sink: str, serial: str) -> float | None:
        if sink == "drop":  # the rename sets this time
            return next((path.stat().st_ctime for path in self.drop.glob(f"*_{serial}_*")), None)
        return self._heard.get((sink, serial))


def measure(line: Line, scans: int) -> Iterator[tuple[str, dict[str, list[float]]]]:
    def delays(*down: str) -> dict[str, list[float]]:
        sinks = SINKS.keys() - down
        until(lambda: not any(daemon.status["sinks"][sink] for sink in sinks))
        time.sleep(2)  # for the subscriber to be back too
        rounds = [line.scan(sinks) for _ in range(scans + 1)][1:]  # the first may meet an old backlog
        return {sink: [each[sink] for each in rounds] for sink in sinks}

    with ExitStack() as running:
        with socket.create_server(("127.0.0.1", line.port)):
            daemon = running.enter_context(Daemon(line.station))
            daemon.wait_until_ready()
            yield "The OPC UA port is in use", delays("opcua")
        until(lambda: not daemon.status["sinks"]["opcua"])
        running.enter_context(line.client())
        for title, trouble, down in (
            ("None", nullcontext(), ()),
            ("An OPC UA client is frozen", line.client_frozen(), ()),
            ("The broker is dead", line.broker_dead(), ("gate", "mqtt")),
            ("The broker is frozen", line.broker_frozen(), ("gate", "mqtt")),
            ("The drop folder is gone", line.folder_gone(), ("drop",)),
            ("The drop folder hangs", line.folder_hung(daemon), ("drop",)),
        ):
            with trouble:
                yield title, delays(*down)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--small", action="store_true")
    scans, side = (5, 64) if parser.parse_args().small else (30, 1000)
    gates: list[float] = []
    gc.disable()  # in this process only, where a collection would make the listeners late
    logging.getLogger("asyncua").setLevel(logging.ERROR)

    def row(title: str, delays: dict[str, list[float]]) -> list[str]:
        gates.extend(delays.get("gate", []) + delays.get("opcua", []))
        cells = {sink: f"{np.median(each):.0f} ({max(each):.0f})" for sink, each in delays.items()}
        return [title, *(cells.get(sink, "") for sink in SINKS)]

    print(f"Median (and worst) of {scans} scans of {side} x {side}, in ms\n")
    with tempfile.TemporaryDirectory() as folder, closing(Mosquitto(Path(folder))) as broker:
        broker.start()
        measured = measure(Line(Path(folder), broker, side), scans)
        print_table(("Trouble", *SINKS.values()), starmap(row, measured))
    print(f"The gate's worst delay is {max(gates) / LIMIT:.2f} times the {LIMIT:g} ms that are allowed.")
    sys.exit(max(gates) > LIMIT)


if __name__ == "__main__":
    main()
