"""The voids that good parts have, and that would hold them."""

from collections.abc import Sequence

import numpy as np

from pipeline.judging.repairs import void_sizes
from pipeline.judging.verdict import Judging
from pipeline.recipe.recipe import Gates, HarmlessVoids, Recipe
from pipeline.result import Cause, Finding
from pipeline.scan import Scan
from pipeline.stages import Field
from pipeline.studies.tuning import field

_MARGIN = 1.25  # the next good part may have a larger void than these few


def excuse_voids(files: Sequence[tuple[str, Scan]], recipe: Recipe) -> tuple[dict[str, str], list[Finding]]:
    """`gates.harmless_voids` as it is written, if any scan needs it; and a doubt for each that is still held.

    Each scan is cleaned again: the limits were not known before, and to keep all maps would fill memory.
    """
    size, held = np.zeros(2), []
    for name, scan in files:
        seen = Field(scan, recipe.measurements_for(name), recipe.cleaning)
        seen.values()  # first, so that the judging threads measure nothing
        doubt = _first_doubt(seen, recipe.gates)
        if doubt and (sizes := [void_sizes(maps) for maps in seen.every_maps if maps.voids.any()]):
            own = np.concatenate(sizes, axis=1).max(axis=1, initial=0)
            excused = HarmlessVoids.model_construct(width=own[0], length=own[1])
            left = _first_doubt(seen, recipe.gates.model_copy(update={"harmless_voids": excused}))
            if left != doubt:
                size, doubt = np.maximum(size, own), left
        held += [doubt] if doubt else []
    written = (field.written_length(field.rounded_up(_MARGIN * each)) for each in size.tolist())
    return dict(zip(("width", "length"), written, strict=True)) if size.any() else {}, held


def _first_doubt(seen: Field, gates: Gates) -> Finding | None:
    findings = Judging(seen.subjects, gates).findings()
    return next((each for each in findings if each.cause in (Cause.VOID, Cause.REMOVED)), None)
