"""`surfwatch export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from daemon.cli import scope
from daemon.cli.common import ConfigArgument, progress, visible, write_file
from daemon.errors import UsageError


class Format(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"
    DFQ = "dfq"


def register(app: typer.Typer) -> None:
    app.command()(export)


def export(
    config: ConfigArgument,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE", help="A .csv, .jsonl or .dfq file.")],
    form: Annotated[
        Format | None, typer.Option("--format", help="If the file's ending does not say.")
    ] = None,
    lot: scope.LotOption = None,
    start: scope.FromOption = None,
    end: scope.ToOption = None,
    recipe: scope.OnlyRecipeOption = None,
) -> None:
    """Write stored results as CSV, JSON Lines or Q-DAS DFQ."""
    from daemon.reports.csv_table import csv_lines
    from daemon.reports.dfq import dfq_lines
    from daemon.reports.selection import Scope

    try:
        form = form or Format(out.suffix[1:].lower())
    except ValueError:
        raise UsageError(f"{out}: end the name in .csv, .jsonl or .dfq, or give --format") from None
    with scope.selecting(config, Scope.written(lot, recipe, start, end), out) as (_, selected):
        if form is Format.JSONL:
            lines = (
                f"{body}\n".encode() for body in progress(selected.bodies(), "Exporting", selected.count)
            )
            write_file(out, lines)
        elif form is Format.CSV:
            write_file(
                out, csv_lines(progress(selected.results(), "Exporting", selected.count), selected.examples())
            )
        else:
            write_file(
                out, dfq_lines(progress(selected.by_kind(), "Exporting", selected.count), selected.examples())
            )
    typer.echo(visible(f"{out}: {selected.count} results"))
