"""From a filtered surface to the parameters that were asked for."""

from collections.abc import Iterable
from math import isfinite

from pipeline.scan import Scan
from pipeline.texture.catalogue import Parameter, lookup
from pipeline.texture.settings import EvaluationSettings
from pipeline.texture.surface import Surface
from pipeline.texture.undefined import Undefined


def evaluate(scan: Scan, names: Iterable[str], settings: EvaluationSettings) -> dict[str, float | Undefined]:
    """Finite values in their published units. Pixels that are NaN are left out."""
    surface = Surface(scan, settings)
    return {name: _value(lookup(name), surface) for name in names}


def _value(parameter: Parameter, surface: Surface) -> float | Undefined:
    try:
        value = float(parameter.formula(surface)) / parameter.unit.size
    except Undefined as undefined:
        return Undefined(undefined.reason)  # without the traceback, which holds on to the arrays
    if not isfinite(value):
        return Undefined("the heights are too large to compute with; check the unit of the export")
    return value
