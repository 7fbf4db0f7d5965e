import os
from contextlib import closing
from pathlib import Path

import pytest

from daemon.runtime import numerics

numerics.configure()  # before any test imports NumPy or Numba, as the command does

from tests.brokers import MOSQUITTO, Embedded, Mosquitto  # noqa: E402


@pytest.fixture(scope="session")
def scans():
    """The folder of public instrument files, with its manifest.json."""
    folder = os.environ.get("SURFWATCH_SCANS")
    if not folder:
        pytest.skip("SURFWATCH_SCANS does not name a folder of instrument files")
    return Path(folder).resolve()


@pytest.fixture
def broker(tmp_path_factory):
    """Running: Mosquitto where there is one, else the embedded broker."""
    with closing(Mosquitto(tmp_path_factory.mktemp("broker")) if MOSQUITTO else Embedded()) as broker:
        broker.start()
        yield broker


@pytest.fixture
def mosquitto(tmp_path_factory):
    """Not yet started, for tests of MQTT 5, outages and the broker's own settings."""
    if not MOSQUITTO:
        pytest.skip("mosquitto is not installed")
    with closing(Mosquitto(tmp_path_factory.mktemp("broker"))) as broker:
        yield broker


def pytest_collection_modifyitems(items):
    """The longest tests come first, or the other processes would wait for them at the end."""
    items.sort(key=lambda item: item.path.parent.name != "end_to_end")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skipped test is a failure: it would hide a tool that was not installed."""
    report = yield
    if report.skipped and os.environ.get("SURFWATCH_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report
