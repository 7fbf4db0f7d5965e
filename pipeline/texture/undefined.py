"""A parameter that does not exist on a given surface."""


class Undefined(Exception):
    """Raised inside a formula, and returned by `evaluate` in place of the value."""

    @property
    def reason(self) -> str:
        return str(self)
