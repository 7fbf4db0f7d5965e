"""Which recipe a command uses for a file."""

from dataclasses import dataclass
from pathlib import Path

from daemon.config.loading import load
from daemon.errors import UsageError
from daemon.worker.settings import WorkerSettings
from pipeline.recipe import DEFAULT_NAME, Recipe, matching


@dataclass(frozen=True)
class Selection:
    recipes: dict[str, Recipe]
    worker: WorkerSettings
    forced: str | None = None

    @classmethod
    def of(cls, config_file: Path | None, recipe: str | None) -> "Selection":
        if config_file is None:
            if recipe is not None:
                raise UsageError("--recipe needs --config, the file that holds the recipe")
            return cls({DEFAULT_NAME: Recipe()}, WorkerSettings(), DEFAULT_NAME)
        config = load(config_file)
        if recipe is not None and recipe not in config.recipes:
            raise UsageError(f"{config_file} has no recipe '{recipe}'; it has {', '.join(config.recipes)}")
        return cls(config.recipes, config.worker, recipe)

    def name_for(self, file: str) -> str | None:
        return self.forced or matching(self.recipes, file)
