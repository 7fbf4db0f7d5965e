"""The `cleaning` block of a recipe."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BeforeValidator,
    Field,
    GetJsonSchemaHandler,
    WithJsonSchema,
    field_validator,
    model_validator,
)
from pydantic.json_schema import JsonSchemaValue

from pipeline.settings import Settings, error_at
from pipeline.units import ANGLE, Length, Share

Method = Literal["local", "subsample", "threshold", "median", "interpolation", "none"]
Family = Literal["exponential", "matern32", "matern52", "squared_exponential"]
Design = Literal["random", "latin_hypercube", "space_filling"]

GAUSSIAN_PROCESSES = ("local", "subsample")

_Angle = Annotated[
    float,
    Field(ge=-180, le=180),
    BeforeValidator(ANGLE.parse_base),
    WithJsonSchema({"type": "string", "examples": ["30 deg"]}),
]


class NestedSettings(Settings):
    """A further kernel of the same family and angle."""

    share: Share
    """Its variance, as a share of the first kernel's."""
    length: Length
    length_across: Length | None = None


class KernelSettings(Settings):
    """A name alone fixes the family; with a `length` the whole kernel is frozen, up to its variance."""

    name: Family
    length: Length | None = None
    """The l of exp(-h/l), of exp(-h²/2l²) and of the Matérn kernels; along `angle` if there is a lay."""
    length_across: Length | None = None
    """The length at right angles to `angle`, for a surface with a lay."""
    angle: _Angle = 0.0
    """The direction of the lay, from the x axis (columns) towards the y axis (rows)."""
    nugget: Share = 0.001
    """The variance of uncorrelated noise, as a share of the kernel's."""
    nested: tuple[NestedSettings, ...] = Field(default=(), max_length=64)
    """For `local`: kernels that are added to this one, for texture on several scales."""

    @model_validator(mode="after")
    def _frozen_whole(self) -> Self:
        for key in ("length_across", "angle", "nugget", "nested"):
            if self.length is None and key in self.model_fields_set:
                raise error_at(f"`{key}` needs `length`; give both, or leave both to each scan", key)
        if self.angle and self.length_across is None:
            raise error_at("`angle` needs `length_across`, or every direction is alike", "angle")
        return self


class TrainingSettings(Settings):
    """The fixed subsample on which the Gaussian process is trained."""

    ratio: Share = 0.004
    """The share of the pixels; never fewer than 64 points, nor more than 5000."""
    design: Design = "random"
    seed: int = Field(default=0, ge=0)

    @field_validator("ratio")
    @classmethod
    def _takes_some(cls, ratio: float) -> float:
        if ratio == 0:
            raise ValueError("the training set cannot be empty; the usual ratio is 0.4 %")
        return ratio


class CleaningSettings(Settings):
    method: Method = "local"
    """Only `local` tells spikes from scratches and pits; the others are there to match older procedures."""
    kernel: KernelSettings | None = None
    """For `local` and `subsample`. Left out, or `auto`, it is chosen for each scan."""
    training: TrainingSettings = Field(default_factory=TrainingSettings)
    window: int = Field(default=3, ge=3, le=15)
    """For `median`: the side of its window, in pixels."""

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        return {"anyOf": [{"enum": list(get_args(Method))}, handler(schema)]}

    @model_validator(mode="before")
    @classmethod
    def _method_alone(cls, written: object) -> object:
        return {"method": written} if isinstance(written, str) else written

    @field_validator(
        "kernel", mode="before", json_schema_input_type=KernelSettings | Family | Literal["auto"]
    )
    @classmethod
    def _name_alone(cls, written: object) -> object:
        if isinstance(written, str):
            return None if written == "auto" else {"name": written}
        return written

    @field_validator("window")
    @classmethod
    def _has_a_centre(cls, window: int) -> int:
        if window % 2 == 0:
            raise ValueError(f"the window needs a centre pixel; write {window - 1} or {window + 1}")
        return window

    @model_validator(mode="after")
    def _keys_fit_the_method(self) -> Self:
        users = {"kernel": GAUSSIAN_PROCESSES, "training": GAUSSIAN_PROCESSES, "window": ("median",)}
        for key, methods in users.items():
            if key in self.model_fields_set and self.method not in methods:
                raise error_at(
                    f"`{key}` is for {' and '.join(methods)}, not {self.method}; leave it out", key
                )
        if self.kernel and self.kernel.nested and self.method != "local":
            raise error_at(f"`nested` is for local, not {self.method}; leave it out", "kernel", "nested")
        return self
