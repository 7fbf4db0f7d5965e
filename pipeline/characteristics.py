"""The names that can take a limit or a chart: texture parameters, and the figures of cleaning."""

from pipeline.result import CLEANING_UNITS
from pipeline.texture.catalogue import lookup
from pipeline.units import Unit


def is_texture(name: str) -> bool:
    return name not in CLEANING_UNITS


def unit_of(name: str) -> Unit:
    """Raises ValueError, with the remedy, for an unknown name."""
    return lookup(name).unit if is_texture(name) else CLEANING_UNITS[name]
