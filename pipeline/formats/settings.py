"""The `input` block of a recipe: what a file does not say about itself."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from pipeline.settings import Settings
from pipeline.units import Length, Number, plain_spelling

LengthUnit = Annotated[
    Literal["pm", "nm", "um", "mm", "cm", "m", "uin"],
    BeforeValidator(lambda written: plain_spelling(str(written)), json_schema_input_type=str),
]


class Pitch(Settings):
    x: Length
    """From column to column."""
    y: Length
    """From row to row."""


class Shape(Settings):
    rows: int = Field(ge=2)
    """Pixels along y."""
    columns: int = Field(ge=2)
    """Pixels along x."""


def _square(written: object) -> object:
    return {"x": written, "y": written} if isinstance(written, str) else written


def _named_sides(written: object) -> object:
    if not isinstance(written, dict | Shape):
        raise ValueError("say which side is which, like {rows: 480, columns: 640}")
    return written


class InputSettings(Settings):
    """A file that states another value than the recipe is refused: neither overrides the other."""

    pitch: Annotated[Pitch, BeforeValidator(_square, json_schema_input_type=str | Pitch)] | None = None
    """The pixel spacing of files that state none: one length, or x and y."""
    height_unit: LengthUnit | None = None
    """The unit of heights that are written without one."""
    lateral_unit: LengthUnit | None = None
    """The unit of x and y where a list of points states none."""
    no_data: Number | None = None
    """The number that a text matrix or list has where nothing was measured, such as -9999."""
    shape: Annotated[Shape, BeforeValidator(_named_sides)] | None = None
    """The rows and columns of every scan. Without it, a bare matrix that was cut short looks whole."""
