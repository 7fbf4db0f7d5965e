"""The names that can take a limit or a chart: texture parameters, and the figures of cleaning."""

from pipeline.result import CLEANING_UNITS
from pipeline.texture.catalogue import lookup
from pipeline.units import Unit


def is_texture(name: str) -> bool:
    return name not in CLEANING_UNITS


def unit_of(name: str) -> Unit:
    """Raises ValueError, with the remedy, for an unknown name."""
    return lookup(name).unit if is_texture(name) else CLEANING_UNITS[name]


def is_positive(name: str) -> bool:
    return not is_texture(name) or lookup(name).positive


def is_extreme(name: str) -> bool:
    """Whether the value rests on a few pixels, so that one repaired patch could hide a defect from it."""
    return lookup(name).extreme if is_texture(name) else name.startswith("raw_")
