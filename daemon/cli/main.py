"""The entry point: gathers the commands."""

import io
import pkgutil
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from daemon.cli import commands
from daemon.cli.common import complain
from daemon.runtime import numerics
from daemon.runtime.errors import UserError
from daemon.runtime.interrupts import plain_interrupts
from pipeline import __version__


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"surfwatch {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """In-line quality control for a coherence scanning interferometer."""


def build() -> typer.Typer:
    app = typer.Typer(
        callback=_options, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}").register(app)
    return app


def main() -> None:
    numerics.configure()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe cannot encode every file name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with plain_interrupts():
            build()()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)  # as Typer does for those that it sees
    except UserError as error:
        complain(error)
        sys.exit(error.exit_code)
