import shutil

import pytest


def program(name):
    """Its path. The test is skipped where it is not installed."""
    return shutil.which(name) or pytest.skip(f"there is no {name} on PATH")
