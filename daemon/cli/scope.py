"""The options by which `report` and `export` choose results."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from daemon.cli.common import refuse_overwrite

if TYPE_CHECKING:
    from daemon.config.settings import Config
    from daemon.reports.selection import Scope, Selected

LotOption = Annotated[str | None, typer.Option("--lot", help="Only this lot.")]
OnlyRecipeOption = Annotated[str | None, typer.Option("--recipe", "-r", help="Only this recipe.")]
FromOption = Annotated[
    str | None,
    typer.Option("--from", metavar="TIME", help="From 2027-01-31 or 2027-01-31T06:00, local time."),
]
ToOption = Annotated[
    str | None, typer.Option("--to", metavar="TIME", help="Up to this time, or to the end of this date.")
]


@contextmanager
def selecting(config: Path, scope: "Scope", out: Path) -> Iterator[tuple["Config", "Selected"]]:
    from daemon.cli.in_force import in_force
    from daemon.reports.selection import Selected
    from daemon.store.database import reading

    settings = in_force(config)
    with reading(settings.state_dir) as db:
        refuse_overwrite([out], [config, *settings.state_dir.iterdir()])
        yield settings, Selected(db, scope)
