"""Paths in the YAML."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo


def _from_config_folder(path: Path, info: ValidationInfo) -> Path:
    folder = info.context["folder"] if info.context else Path.cwd()
    return folder / path.expanduser()


ConfigPath = Annotated[Path, AfterValidator(_from_config_folder)]
