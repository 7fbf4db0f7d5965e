"""`surfwatch schema`."""

import json

import typer


def register(app: typer.Typer) -> None:
    app.command()(schema)


def schema() -> None:
    """Print the JSON Schema of the YAML, which gives editors completion and help."""
    from daemon.config.settings import Config

    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    print(json.dumps(dialect | Config.model_json_schema() | {"title": "surfwatch"}, indent=1))
