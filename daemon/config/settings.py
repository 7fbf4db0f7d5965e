"""The top level of the YAML."""

import re
from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from daemon.config.paths import ConfigPath
from daemon.mqtt.settings import MqttSettings
from daemon.web.settings import HttpSettings
from daemon.worker.settings import WorkerSettings
from pipeline.recipe import Recipe
from pipeline.settings import Settings, error_at
from pipeline.units import Duration


class WatchSettings(Settings):
    path: ConfigPath
    """The folder that the instrument exports to."""
    settle: Duration | None = None
    """How long a file must stay unchanged before it is read: 1 s on a local disk, 15 s on a share."""
    existing: Literal["ignore", "process"] = "ignore"
    """What to do with the files that were in the folder at the very first start."""


class Config(Settings):
    station: str = "csi"
    """Names this instrument in topics and results. Each station on a broker needs its own."""
    state_dir: ConfigPath = Field(default=Path("state"), validate_default=True)
    """Where the store lives. It must be on a local disk."""
    watch: WatchSettings
    mqtt: MqttSettings | None = None
    http: HttpSettings = Field(default_factory=HttpSettings)
    worker: WorkerSettings = Field(default_factory=WorkerSettings)
    recipes: dict[str, Recipe] = Field(min_length=1)
    """By name. A file takes the first recipe that matches it."""

    @field_validator("station")
    @classmethod
    def _fits_a_topic(cls, station: str) -> str:
        if not re.fullmatch(r"\w[\w .-]{0,63}", station):
            raise ValueError("a station's name is part of its topics; use up to 64 letters, digits, - . or _")
        return station

    @field_validator("recipes")
    @classmethod
    def _each_has_a_match(cls, recipes: dict[str, Recipe]) -> dict[str, Recipe]:
        for name, recipe in recipes.items():
            if not recipe.match:
                raise error_at('a recipe needs `match`, the file names that it is for, such as "CU_*"', name)
        return recipes
