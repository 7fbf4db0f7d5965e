"""The base of every block of the YAML."""

from pydantic import BaseModel, ConfigDict, ValidationError


class Settings(BaseModel):
    """Immutable, and strict about keys.

    Every YAML scalar arrives as its text (`0012` stays "0012"), and the field's type converts it. A
    validator's ValueError is shown with the file and line, so it says what is wrong and what to write.
    A field's docstring is its help text in the JSON Schema.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )


def error_at(message: str, *path: str | int) -> ValidationError:
    """For a validator to raise when the fault is at a key below its own, so that the right line is named."""
    return ValidationError.from_exception_data(
        "settings", [{"type": "value_error", "loc": path, "input": None, "ctx": {"error": message}}]
    )
