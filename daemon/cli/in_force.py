"""The config by which a command works on a station's state. A bad edit must not lock people out of it."""

import re
from contextlib import suppress
from pathlib import Path

import typer

from daemon.cli.common import visible
from daemon.config.loading import ConfigError, parse, read
from daemon.config.settings import Config
from daemon.errors import UserError
from daemon.store.database import reading

_IDENTITY = re.compile(rb"^(?:\xef\xbb\xbf)?((?:station|state_dir):.*)$", re.MULTILINE)
_FILLER = b"watch: {path: '?'}\nrecipes: {any: {match: any}}"


def in_force(path: Path) -> Config:
    """The file, or while it is faulty the last good version, which the daemon goes by too."""
    source = read(path)
    try:
        return parse(source, path)
    except ConfigError as error:
        with suppress(UserError):
            if stored := _last_good(source, path):
                typer.echo(visible(f"warning: going by the last good config, because of\n{error}"), err=True)
                return stored
        raise


def _last_good(source: bytes, path: Path) -> Config | None:
    """The lines that say which station this is are read alone, since the rest may not even be YAML."""
    named = parse(b"\n".join([*_IDENTITY.findall(source), _FILLER]), path)
    with reading(named.state_dir) as db:
        row = db.execute("SELECT source FROM configs ORDER BY version DESC LIMIT 1").fetchone()
    stored = parse(row["source"], path) if row else None
    same = stored and (stored.station, stored.state_dir) == (named.station, named.state_dir)
    return stored if same else None
