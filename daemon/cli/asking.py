"""From a command's options to the action that they ask for."""

from collections.abc import Mapping

from pydantic import ValidationError

from daemon.control import Action
from daemon.errors import UsageError

_PLAINLY = {"missing": "it is needed", "extra_forbidden": "it has no use here"}


def action_from(kind: type[Action], given: Mapping[str, object], options: Mapping[str, str]) -> Action:
    """`options` names each field as the user writes it. What is None was not given."""
    try:
        return kind.model_validate({key: value for key, value in given.items() if value is not None})
    except ValidationError as error:
        faults = (f"{options[str(f['loc'][0])]}: {_PLAINLY.get(f['type'], f['msg'])}" for f in error.errors())
        raise UsageError("; ".join(faults)) from None
