"""What can take a limit or a chart: each quantity of each kind, within one measurement."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import TYPE_CHECKING

from pipeline.measurements.cleaning import Cleaning
from pipeline.measurements.defects.kind import Defects
from pipeline.measurements.geometry import Geometry
from pipeline.measurements.kind import Hidden, Kind, Quantity
from pipeline.measurements.texture import Texture
from pipeline.texture.undefined import Undefined
from pipeline.units import Unit

if TYPE_CHECKING:
    from pipeline.measurements.subject import Subject

KINDS: tuple[Kind, ...] = (Texture(), Geometry(), Defects(), Cleaning())

_KNOWN = {quantity.name: (kind, quantity) for kind in KINDS for quantity in kind.quantities}
_SPELLINGS = {name.lower(): name for name in _KNOWN} | {"smr1": "Smrk1", "smr2": "Smrk2", "flatness": "FLTt"}
_SPELLINGS |= {"rmrk1": "Mr1", "rmrk2": "Mr2", "rz1max": "Rmax"}


@dataclass(frozen=True)
class Characteristic:
    measurement: str | None  # None for a recipe's own
    quantity: Quantity
    kind: Kind = field(compare=False, repr=False)

    @property
    def key(self) -> str:
        """Its name in results, charts and exports."""
        return f"{self.measurement}.{self.name}" if self.measurement else self.name

    @property
    def name(self) -> str:
        return self.quantity.name

    @property
    def unit(self) -> Unit:
        return self.quantity.unit

    @property
    def hidden(self) -> Hidden:
        return self.quantity.hidden


def characteristic(key: str) -> Characteristic:
    """Of `Sa` or `face.Sa`. Raises ValueError, with the remedy, for an unknown name."""
    measurement, dot, name = key.rpartition(".")
    if name not in _KNOWN or (dot and not measurement):
        close = get_close_matches(name.lower(), _SPELLINGS, n=1, cutoff=0.7)
        remedy = f"did you mean '{_SPELLINGS[close[0]]}'?" if close else f"there are {', '.join(_KNOWN)}"
        raise ValueError(f"unknown parameter '{name or key}'; {remedy}")
    kind, quantity = _KNOWN[name]
    return Characteristic(measurement or None, quantity, kind)


def unit_of(key: str) -> Unit:
    """Raises ValueError, with the remedy, for an unknown name."""
    return characteristic(key).unit


def measure(subject: "Subject", wanted: Iterable[Characteristic]) -> dict[Characteristic, float | Undefined]:
    """In their published units, and in the order given. The subject keeps them."""
    obstacles = {each: each.kind.obstacle(subject.settings, each.name) for each in wanted}
    values = subject.values
    missing = [each for each, obstacle in obstacles.items() if not obstacle and each.name not in values]
    for kind in KINDS:
        if names := [each.name for each in missing if each.kind is kind]:
            values |= kind.measure(subject, names)
    return {
        each: Undefined(obstacle) if obstacle else values[each.name] for each, obstacle in obstacles.items()
    }
