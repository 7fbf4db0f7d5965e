"""What a fusion did, as lines of text."""

from collections.abc import Iterator, Sequence

import numpy as np

from pipeline.fusion.matching import Match, show
from pipeline.fusion.repeats import FusedRepeats
from pipeline.fusion.sensors import FusedSensors
from pipeline.fusion.stitch import Mosaic


def _caveat(found: Match | None) -> str:
    if found is None or found.located:
        return ""
    return " (featureless: nominal position)" if found.correlation is None else " (several positions fit)"


def of_repeats(fused: FusedRepeats) -> Iterator[str]:
    for each in fused.repeats:
        placed = "sets the frame"
        if each.match and each.residual is not None:
            y, x = each.match.offset + 0.0
            placed = f"shift x {x:+.2f} y {y:+.2f} px{_caveat(each.match)}, residual {show(each.residual)}"
        yield f"{each.name}: {placed}, noise {show(each.noise)}, {each.rejected} outliers"


def of_mosaic(mosaic: Mosaic, names: Sequence[str]) -> Iterator[str]:
    yield f"Nominal positions from {mosaic.source}."
    for name, (y, x), (down, across) in zip(names, mosaic.positions, mosaic.corrections, strict=True):
        yield f"{name}: at x {x:.2f} y {y:.2f} px, shift from nominal x {across:+.2f} y {down:+.2f} px"
    for seam in mosaic.seams:
        a, b = (names[i] for i in seam.tiles)
        yield (
            f"{a} and {b}: overlap residual {show(seam.residual)} RMS over {seam.pixels} pixels,"
            f" {seam.rejected} outliers{_caveat(seam.match)}"
        )


def of_sensors(fused: FusedSensors) -> Iterator[str]:
    centre = fused.other.points.mean(axis=0)
    moved = ", ".join(
        f"{axis} {show(by)}" for axis, by in zip("xyz", fused.pose(centre) - centre, strict=True)
    )
    turned = ", ".join(f"{angle:.4f}°" for angle in np.round(fused.pose.degrees, 4) + 0.0)
    yield f"{fused.reference.name} is the reference and sets the frame."
    yield f"{fused.other.name}: shift {moved}; turned about x, y and z by {turned}"
    yield f"Overlap residual {show(fused.residual)} RMS over {fused.shared} points."
    if fused.chi_squared is not None:
        doubt = ": the spline does not fit, so the uncertainty is too low" if fused.chi_squared > 1.5 else ""
        for source in (fused.reference, fused.other):
            guessed = "" if source.stated_noise else " (estimated; --noise states it)"
            yield f"{source.name}: weighted by a noise of {show(source.noise)}{guessed}"
        yield f"Reduced chi-squared {fused.chi_squared:.3g}{doubt}."
