"""The base of every block of the YAML."""

from difflib import get_close_matches

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator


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

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, written: object) -> object:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in written if isinstance(written, dict) else ():
            if key not in known and key not in cls.model_fields:
                close = get_close_matches(key.lower(), known, n=1)
                remedy = f"did you mean '{close[0]}'?" if close else f"the keys here are {', '.join(known)}"
                raise error_at(f"unknown key '{key}'; {remedy}", key)
        return written


def _listed(written: object) -> object:
    return [written] if isinstance(written, str) else written


ONE_OR_MORE = BeforeValidator(_listed, json_schema_input_type=str | list[str])


def error_at(message: str, *path: str | int) -> ValidationError:
    """For a validator to raise when the fault is at a key below its own, so that the right line is named."""
    return ValidationError.from_exception_data(
        "settings", [{"type": "value_error", "loc": path, "input": None, "ctx": {"error": message}}]
    )
