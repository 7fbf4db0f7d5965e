"""The command line without a new process, which would load the kernels anew each time."""

import io
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch

import pytest

from daemon.cli.main import main


def surfwatch(*arguments):
    """The exit code, and all that was printed."""
    printed = io.StringIO()
    with (
        patch("sys.argv", ["surfwatch", *map(str, arguments)]),
        redirect_stdout(printed),
        redirect_stderr(printed),
        pytest.raises(SystemExit) as stopped,
    ):
        main()
    return stopped.value.code or 0, printed.getvalue()
