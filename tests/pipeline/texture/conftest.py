import pytest


@pytest.fixture
def within(record_property):
    """Asserts agreement and records the deviation, from which docs/validation.md is made.

    A tolerance is written as in that table: "0.2 %" is relative, and "1e-6" or "0.1 point" absolute.
    """

    def check(what, found, expected, tolerance):
        number, _, unit = tolerance.partition(" ")
        deviation = abs(found - expected) * (100 / abs(expected) if unit == "%" else 1)
        record_property(what, f"{deviation:.1g} {unit} | {tolerance}")
        assert deviation <= float(number), f"{what} is {found}, not {expected}"

    return check
