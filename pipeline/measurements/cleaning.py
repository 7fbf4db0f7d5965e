"""The figures of cleaning: how much of a region was repaired, and its extremes before that."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from pipeline.measurements.kind import Hidden, Kind, Quantity
from pipeline.result import CLEANING_UNITS
from pipeline.texture.undefined import Undefined

if TYPE_CHECKING:
    from pipeline.measurements.subject import Maps, Subject

_RAW = {"raw_Sp": Hidden.PEAK, "raw_Sv": Hidden.PIT}


class Cleaning(Kind):
    quantities = tuple(
        Quantity(name, name, unit, _RAW.get(name, Hidden.NOTHING), placed=name in _RAW, raw=name in _RAW)
        for name, unit in CLEANING_UNITS.items()
    )

    def measure(self, subject: "Subject", names: Sequence[str]) -> Mapping[str, float | Undefined]:
        return {name: subject.once(_raw if name in _RAW else _repairs)[name] for name in names}


def shares(maps: "Maps") -> dict[str, float]:
    """What the gates look at, in percent."""
    return {
        "void_share": 100 * int(np.count_nonzero(maps.voids)) / maps.pixels,
        "spike_share": 100 * (_spikes(maps) - maps.ungated) / maps.pixels,
    }


def _spikes(maps: "Maps") -> int:
    """Batwings come with the part's steps, and are no sign of a bad scan."""
    explained = 0 if maps.explained is None else np.count_nonzero(maps.explained)
    return int(np.count_nonzero(maps.spikes) - explained)


def _repairs(subject: "Subject") -> Mapping[str, float | Undefined]:
    from kernels.patches import largest_patch
    from kernels.threads import Meanwhile

    maps = subject.maps

    def of_voids() -> dict[str, float]:
        unfilled = int(np.count_nonzero(np.isnan(maps.after.heights))) - (maps.voids.size - maps.pixels)
        return {
            "voids": int(np.count_nonzero(maps.voids)),
            "unfilled_share": 100 * unfilled / maps.pixels,
            "largest_void": largest_patch(maps.voids),
        }

    voids, largest = Meanwhile(of_voids), int(maps.gaps.sizes.max(initial=0))
    return shares(maps) | {"spikes": _spikes(maps), "largest_patch": largest} | voids.result()


def _raw(subject: "Subject") -> Mapping[str, float | Undefined]:
    from pipeline.texture.evaluation import evaluate

    found = evaluate(subject.maps.before, ("Sp", "Sv"), subject.settings.evaluation)
    return {f"raw_{name}": value for name, value in found.items()}
