"""Areal and profile parameters of the filtered surface."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from pipeline.measurements.kind import Hidden, Kind, Quantity
from pipeline.measurements.settings import Processing
from pipeline.texture.catalogue import PARAMETERS
from pipeline.texture.undefined import Undefined

if TYPE_CHECKING:
    from pipeline.measurements.subject import Subject

_HIDDEN = {
    **dict.fromkeys(("Sp", "Rp"), Hidden.PEAK),
    **dict.fromkeys(("Sv", "Rv"), Hidden.PIT),
    **dict.fromkeys(("Sz", "Rz", "Rmax", "Rt", "Wt", "Pt"), Hidden.SPAN),
    **dict.fromkeys(("Sa", "Sq", "Ra", "Rq", "Wa"), Hidden.MEAN),
}


class Texture(Kind):
    quantities = tuple(
        Quantity(
            name,
            each.title,
            each.unit,
            _HIDDEN.get(name, Hidden.ANYTHING),
            each.positive,
            each.period,
            placed=name in ("Sp", "Sv", "Sz"),
            traced=each.traced,
        )
        for name, each in PARAMETERS.items()
    )

    def measure(self, subject: "Subject", names: Sequence[str]) -> Mapping[str, float | Undefined]:
        from pipeline.texture.evaluation import Evaluation

        if Evaluation not in subject.scratch:
            subject.scratch[Evaluation] = Evaluation(subject.surface, subject.settings.evaluation)
        return subject.scratch[Evaluation].values(names)

    def obstacle(self, settings: Processing, name: str) -> str | None:
        profile = settings.evaluation.profile
        if name in ("Wa", "Wt", "Pt") and settings.filters.l:
            return "`filters.l` removes the waviness; write its cut-off as `evaluation.profile.cutoff`"
        if name in ("Wa", "Wt") and not profile.cutoff:
            return "waviness needs `evaluation.profile.cutoff`"
        if name == "Rmr" and profile.rmr_depth is None:
            return "give the drawing's depth c as `evaluation.profile.rmr_depth`"
        return None

    def numerics(self, settings: Processing, name: str) -> int:
        """Traces ran along x in 0.1.0, unless a direction was named."""
        return int(PARAMETERS[name].traced and settings.evaluation.profile.along == "auto")
