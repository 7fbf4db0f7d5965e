"""Can the scan be trusted? Each fault makes it `invalid`."""

import math
from collections.abc import Iterator

import numpy as np

from pipeline.measurements.cleaning import shares
from pipeline.measurements.subject import Maps
from pipeline.recipe.recipe import Gates
from pipeline.result import Cause, CleaningFigures, ScanFacts
from pipeline.scan import Heights, Scan, ScanError
from pipeline.units import LENGTH, PERCENT, show_length

# The widest lens takes in light from 72 degrees off its axis. A rough wall scatters some back from steeper,
# but at this slope one pixel covers 19 times its width in height, and its fringes cancel out.
_STEEPEST = 87  # degrees
# Heights are found by travel along the axis, which is micrometres to centimetres long.
_LONGEST_TRAVEL = 0.1  # metres
_CHECK_UNITS = "check the units of height and pitch, in the export or under `input`"


def pitch_faults(scan: ScanFacts, gates: Gates) -> Iterator[ScanError]:
    if gates.pitch is None:
        return
    for axis, found, demanded in (
        ("x", scan.dx_um, gates.pitch),
        ("y", scan.dy_um, gates.pitch_y or gates.pitch),
    ):
        if abs(found * LENGTH.size / demanded - 1) > gates.pitch_tolerance:
            shown, wanted = LENGTH.show_apart(found, demanded / LENGTH.size)
            yield ScanError(
                f"the {axis} pitch is {shown}, not {wanted} (gates.pitch); is the right objective in use?",
                Cause.PITCH,
            )
            return


def slope_faults(scan: Scan) -> Iterator[ScanError]:
    """By the median step between neighbours in a few lines, which spikes and real walls do not move."""
    for lines, pitch in ((scan.heights, scan.dx), (scan.heights.T, scan.dy)):
        steps = np.abs(np.diff(lines[:: len(lines) // 16 + 1]))
        steps = np.sort(steps[~np.isnan(steps)])
        # The true median is above the step of this rank, with 98 % confidence.
        rank = int(len(steps) / 2 - math.sqrt(len(steps)))
        if rank > 0 and (step := steps[rank]) > pitch * math.tan(math.radians(_STEEPEST)):
            yield ScanError(
                f"the heights cannot be real: pixels {show_length(pitch, 3)} apart mostly differ by"
                f" {show_length(step, 3)} or more, and no light returns from so steep a surface;"
                f" {_CHECK_UNITS}"
            )
            return


def is_constant(heights: Heights) -> bool:
    """A few rows settle it for a real scan."""
    return not _span(heights[:: len(heights) // 16 + 1]) > 0 and _span(heights) == 0


def _span(heights: Heights) -> float:
    return float(np.fmax.reduce(heights, None) - np.fmin.reduce(heights, None))


def range_faults(cleaned: Scan, cleaning: CleaningFigures) -> Iterator[ScanError]:
    raw = cleaning.raw_Sp, cleaning.raw_Sv
    if raw[0] is not None and raw[1] is not None and (raw[0] + raw[1]) * LENGTH.size <= _LONGEST_TRAVEL:
        return
    if (span := _span(cleaned.heights)) > _LONGEST_TRAVEL:
        yield ScanError(
            f"the heights cannot be real: they span {span:.3g} m, which is beyond the travel of any"
            f" interferometer; {_CHECK_UNITS}, and how it marks voids"
        )


def cleaning_faults(maps: Maps, gates: Gates) -> Iterator[ScanError]:
    if maps.reference:
        yield from (
            ScanError(f"reference: {fault}", fault.cause) for fault in cleaning_faults(maps.reference, gates)
        )
    found, remedy = shares(maps), f"gates.max_voids, or {'check the' if maps.corner else 'set a'} region"
    for share, most, what, setting, cause in (
        (found["void_share"], gates.max_voids, "were not measured", remedy, Cause.UNMEASURED),
        (found["spike_share"], gates.max_spikes, "are spikes", "gates.max_spikes", Cause.SPIKES),
    ):
        allowed = round(most / PERCENT.size, 9)
        if share > allowed:
            shown, limit = PERCENT.show_apart(share, allowed)
            yield ScanError(f"{shown} of the pixels {what}, and at most {limit} may be ({setting})", cause)
