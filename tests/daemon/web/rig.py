"""The real server, store, charts and alarms, with results made from numbers and a status that a test sets."""

import os
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from functools import cache

import httpx
import numpy as np

from daemon.config.loading import parse
from daemon.model.files import FileVersion, Stamp
from daemon.model.health import LastArrival, Status
from daemon.quality.people import passwords
from daemon.quality.people.actions import AddPerson
from daemon.quality.results import record_file
from daemon.sinks.prometheus import Metrics
from daemon.store import previews
from daemon.store.database import Store
from daemon.web.server import Server
from pipeline.export import refused
from pipeline.judging import verdict
from pipeline.measurements.characteristics import characteristic, unit_of
from pipeline.measurements.subject import Maps
from pipeline.pictures.preview import preview
from pipeline.result import CleaningFigures, ScanFacts, Value, Verdict
from pipeline.scan import Scan

CONFIG = """
station: line1
watch: {path: inbox}
mqtt: {}
recipes:
  cu:
    match: "*"
    limits: {Sq: {max: 12 nm}}
    spc: {baseline: 20, charts: {Sq: [individuals, ewma]}}
"""
FACTS = ScanFacts(rows=20, columns=30, dx_um=0.5, dy_um=0.5)
CLEANING = CleaningFigures(
    method="local",
    kernel=None,
    voids=6,
    spikes=3,
    void_share=1,
    spike_share=0.5,
    unfilled_share=0,
    largest_void=2,
    largest_patch=2,
)
ACKNOWLEDGEMENT = {"alarm": "part.cu", "person": "operator 1", "cause": "worn pad"}
RINGS = CONFIG.replace(
    "    limits: {Sq: {max: 12 nm}}",
    """    sites: [inner, outer]
    file_name: "SR_{serial}_{site}"
    limits: {Sq: {max: 12 nm, label: sealing face}, Sv: {max: 45 nm, guard_band: 1 nm}}""",
)
PASSWORD = "lapping plate 7"


@cache
def password_hash():
    return passwords.hashed(PASSWORD)


class Rig:
    def __init__(self, folder, http="", config=CONFIG, port=0):
        self.config = parse(f"{config}\nhttp: {{port: {port}, {http}}}".encode(), folder / "config.yaml")
        self.status = Status(
            station="line1", started_at=datetime.now(UTC), pid=os.getpid(), ready=True, listing_age=0.5
        )
        self.ahead = timedelta()  # of the station's clock
        with ExitStack() as opened:
            self.store = opened.enter_context(
                closing(Store(self.config.state_dir, sinks=["mqtt"], clock=self.clock))
            )
            seams = lambda: self.config, lambda: self.status
            self.metrics = Metrics(self.config.state_dir, *seams)
            self.server = Server(self.store, *seams, self.metrics.text)
            self.server.start()
            opened.callback(self.server.stop)
            self.url = self.server.url
            self.http = opened.enter_context(httpx.Client(base_url=self.url, trust_env=False, timeout=120))
            self.close = opened.pop_all().close
        self._count = 0

    def clock(self):
        return datetime.now(UTC) + self.ahead

    def report(self, **status):
        self.status = self.status.model_copy(update=status)

    def do(self, action):
        with self.store.writing() as tx:
            return action.apply(tx, self.config)

    def staff(self):
        for role in ("operator", "engineer"):
            self.do(AddPerson(name=f"{role} 1", role=role, password_hash=password_hash()))

    def sign_in(self, name, password=PASSWORD, **headers):
        return self.http.post("/api/sign-in", json={"name": name, "password": password}, headers=headers)

    def add(
        self,
        sq=0.008,
        *,
        recipe=None,
        file=None,
        waited=0,
        invalid=None,
        cause="untrusted",
        values=None,
        place=None,
        defects=(),
        **part,
    ):
        """Stores the result of this recipe, or else of the first, for a part with this Sq, in µm."""
        self._count += 1
        name = recipe or next(iter(self.config.recipes))
        recipe = self.config.recipes[name]
        stamp = Stamp(1, time.time_ns() - waited * 10**9, 0)
        file = file or f"CU_{part.get('serial') or f'{self._count:04}'}.x3p"
        version = FileVersion(file, stamp, f"{self._count:064x}")
        result = refused([version.source], name, recipe, invalid or "", cause=cause).model_copy(
            update={"part": part}
        )
        if not invalid:
            numbers = dict.fromkeys(recipe.limits, 0.03) | {"Sq": sq} | (values or {})
            found = {key: Value(value=number, unit=unit_of(key).symbol) for key, number in numbers.items()}
            limits = ((characteristic(key), numbers[key], limit) for key, limit in recipe.limits.items())
            findings = [finding for limit in limits for finding in verdict._against(*limit)]
            findings = [finding.model_copy(update=place) for finding in findings]
            update = {"scan": FACTS, "cleaning": CLEANING, "parameters": found, "defects": defects}
            judged = verdict.conclusion(findings, Verdict.PASS if recipe.limits else Verdict.MEASURED)
            result = result.model_copy(update=update | judged)
        with self.store.writing() as tx:
            stored = record_file(tx, self.config, result, version, [], duplicate=False)
            if not invalid:
                scan, none = Scan(np.eye(20, 30) * 1e-8, 5e-7, 5e-7), np.zeros((20, 30), bool)
                previews.keep(tx, stored.seq, preview(Maps(scan, scan, none, none, None, 600)), 100)
        self.metrics.observe(stored, {"read": 0.02})
        self.report(last_arrival=LastArrival(file=stored.file, outcome="judged", seq=stored.seq))
        return stored

    def learn(self, **part):
        """A whole baseline around 8 nm."""
        return [self.add(sq, **part) for sq in np.random.default_rng(1).normal(0.008, 0.0002, 20).tolist()]
