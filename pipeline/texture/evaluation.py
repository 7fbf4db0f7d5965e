"""From a filtered surface to the parameters that were asked for."""

from collections.abc import Iterable
from math import isfinite

from kernels.threads import Meanwhile
from pipeline.scan import Scan
from pipeline.texture.catalogue import FROM_THE_CURVE, PARAMETERS, Parameter
from pipeline.texture.settings import EvaluationSettings
from pipeline.texture.surface import Surface
from pipeline.texture.undefined import Remarked, Undefined


class Evaluation:
    """Of one surface, which may be asked more than once. Pixels that are NaN are left out."""

    def __init__(self, scan: Scan, settings: EvaluationSettings) -> None:
        self._surface: Surface | Undefined
        try:
            self._surface = Surface(scan, settings)
        except Undefined as undefined:
            self._surface = Undefined(undefined.reason)

    def values(self, names: Iterable[str]) -> dict[str, float | Undefined]:
        """Finite, and in their published units."""
        surface, parameters = self._surface, [PARAMETERS[name] for name in names]
        if isinstance(surface, Undefined):
            return {each.name: surface for each in parameters}

        def values(from_the_curve: bool) -> dict[str, float | Undefined]:
            asked = (each for each in parameters if (each.name in FROM_THE_CURVE) == from_the_curve)
            return {each.name: _value(each, surface) for each in asked}

        # Sorting cannot be shared between threads, so it must not be what is left at the end.
        others = Meanwhile(lambda: values(False))
        found = values(True) | others.result()
        return {each.name: found[each.name] for each in parameters}


def evaluate(scan: Scan, names: Iterable[str], settings: EvaluationSettings) -> dict[str, float | Undefined]:
    return Evaluation(scan, settings).values(names)


def _value(parameter: Parameter, surface: Surface) -> float | Undefined:
    try:
        value = float(parameter.formula(surface)) / parameter.unit.size
    except Undefined as undefined:
        return Undefined(undefined.reason)  # without the traceback, which holds on to the arrays
    if not isfinite(value):
        return Undefined("the value overflows; check the pitch of the export")
    note = surface.profiles.shortfall if parameter.traced and not parameter.period else None
    return Remarked(value, note) if note else value
