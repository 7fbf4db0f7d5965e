"""The `group` block of a recipe, and the options of `surfwatch fuse`."""

import re
from enum import StrEnum
from typing import Self

from pydantic import Field, field_validator, model_validator

from pipeline.settings import Settings
from pipeline.units import Duration, Length, Pixels, Share

MAX_FILES = 400


class Combination(StrEnum):
    MEAN = "mean"
    WEIGHTED = "weighted"
    MEDIAN = "median"
    MAXIMUM = "maximum"


class SensorMethod(StrEnum):
    GP = "gp"
    BSPLINE = "bspline"
    WLS = "wls"


class Registration(StrEnum):
    FULL = "full"
    FINE = "fine"
    NONE = "none"


class Matching(Settings):
    """How two scans are found to show the same place."""

    search: Pixels = Field(default=10, le=1000)
    """How far a scan may lie from where its neighbour expects it; 0 trusts the stage."""
    max_residual: Length | None = None
    """The largest RMS difference between two aligned scans. Within it, they need not share a texture."""


class RepeatSettings(Matching):
    combine: Combination = Combination.MEAN
    """`weighted` weighs each scan by the inverse of its noise variance."""


class StitchSettings(Matching):
    grid: tuple[int, int] | None = None
    """ROWSxCOLUMNS, with the files in row order. Without it, positions come from the names or headers."""
    overlap: Share | None = Field(default=None, gt=0, le=0.85)
    """The share of a tile's width and height that its neighbour also covers."""
    snake: bool = False
    """Every second row of the grid runs backwards."""

    @field_validator("grid", mode="before", json_schema_input_type=str | None)
    @classmethod
    def _rows_by_columns(cls, written: object) -> object:
        if not isinstance(written, str):
            return written
        found = re.fullmatch(r"([1-9]\d{0,3}) *[xX×] *([1-9]\d{0,3})", written.strip())
        if not found or not 2 <= int(found[1]) * int(found[2]) <= MAX_FILES:
            raise ValueError(f"write the grid as ROWSxCOLUMNS, like 3x4, with 2 to {MAX_FILES} tiles")
        return found.groups()

    @model_validator(mode="after")
    def _grid_is_complete(self) -> Self:
        if self.grid and self.overlap is None:
            raise ValueError("`grid` needs `overlap`, such as 20 %")
        if self.snake and not self.grid:
            raise ValueError("`snake` needs `grid`")
        return self


class GroupSettings(Settings):
    """Several files with the same serial number make one part."""

    files: int | None = Field(default=None, ge=2, le=MAX_FILES)
    """How many; a `stitch` with a grid knows."""
    repeats: RepeatSettings | None = None
    """The files show the same place: mean, weighted, median or maximum."""
    stitch: StitchSettings | None = None
    """The files are overlapping tiles."""
    timeout: Duration = Field(default=600.0, gt=0)
    """A group that is still incomplete after this long is invalid."""

    @field_validator("repeats", mode="before", json_schema_input_type=Combination | RepeatSettings | None)
    @classmethod
    def _method_alone(cls, written: object) -> object:
        if not isinstance(written, str):
            return written
        if written.isdigit():
            raise ValueError(f"write `files: {written}` for the number, and `repeats: mean` for the method")
        return {"combine": written}

    @model_validator(mode="after")
    def _one_method_and_a_size(self) -> Self:
        if (self.repeats is None) == (self.stitch is None):
            raise ValueError("give either `repeats: mean` or `stitch: {grid: 3x3, overlap: 20 %}`")
        if not self.size:
            raise ValueError("say how many files make one part, as in `files: 4`")
        if self.files not in (None, self.size):
            raise ValueError(f"the grid has {self.size} tiles, not {self.files}; leave `files` out")
        return self

    @property
    def size(self) -> int:
        """The number of files of one part."""
        grid = self.stitch.grid if self.stitch else None
        return grid[0] * grid[1] if grid else self.files or 0
