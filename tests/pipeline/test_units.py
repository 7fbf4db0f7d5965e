import pytest

from pipeline.units import DENSITY, LENGTH, NUMBER, PERCENT, TIME


@pytest.mark.parametrize(
    "written",
    ["12 nm", "12nm", "0.012 um", "0.012 µm", "0.012 μm", "0,012 um", "1.2e-5 mm", "12\xa0nm", "+12. nm"],
)
def test_a_length_is_exactly_the_number_that_was_written(written):
    assert LENGTH.parse(written) == 0.012


def test_other_kinds_convert_to_their_published_and_base_units():
    assert DENSITY.parse("2 /µm²") == 2e6
    assert PERCENT.parse("20 %") == 20
    assert PERCENT.parse_base("20%") == 0.2
    assert TIME.parse_base("1.5 h") == 5400
    assert NUMBER.parse("−0.5") == -0.5


@pytest.mark.parametrize(
    ("unit", "written", "complaint"),
    [
        (LENGTH, "12", "has no unit"),
        (LENGTH, "12 s", "does not fit"),
        (LENGTH, "12 Mm", "does not fit"),
        (LENGTH, "1,200 nm", "could mean 1200 or 1.200"),
        (LENGTH, ".nan um", "not a number"),
        (LENGTH, "inf um", "not a number"),
        (LENGTH, "1e999 um", "does not fit"),
        (PERCENT, "0.2", "has no unit"),
        (NUMBER, "3 nm", "plain number"),
    ],
)
def test_what_is_unclear_is_refused(unit, written, complaint):
    with pytest.raises(ValueError, match=complaint):
        unit.parse(written)


def test_a_length_is_shown_in_a_fitting_unit():
    assert [LENGTH.show(value) for value in (0.01312, 2.5, 1500, 0)] == [
        "13.1 nm",
        "2.5 µm",
        "1.5 mm",
        "0 µm",
    ]
