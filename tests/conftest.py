import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def scans():
    """The folder of public instrument files, with its manifest.json."""
    folder = os.environ.get("SURFWATCH_SCANS")
    if not folder:
        pytest.skip("SURFWATCH_SCANS does not name a folder of instrument files")
    return Path(folder).resolve()
