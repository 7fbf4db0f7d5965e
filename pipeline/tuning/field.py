"""What follows from the files' names and fields of view, before any height is evaluated.

Settings are returned as they are written in YAML.
"""

import glob
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import PurePosixPath

import numpy as np
from scipy import ndimage

from pipeline.scan import Scan
from pipeline.units import LENGTH

# The nesting indices of ISO 25178-3, in metres.
_CUTOFFS = [step * 10.0**power for power in range(-9, 1) for step in (1, 2, 2.5, 5, 8)]
_NUMBER = re.compile(r"(?<![^\W_])\d.*|\d+$", re.DOTALL)  # from the first word that starts with a digit


def written_length(metres: float, digits: int = 4) -> str:
    """In ASCII, which every editor saves unharmed."""
    return LENGTH.show(metres / LENGTH.size, digits).replace("µ", "u")


def common_prefix(names: Sequence[str]) -> str:
    """What the names start with, short of any date, lot or serial number, which later files will lack."""
    stems = [PurePosixPath(name).stem for name in names]
    shared = takewhile(lambda letters: len(set(map(str.casefold, letters))) == 1, zip(*stems, strict=False))
    return _NUMBER.sub("", "".join(letters[0] for letters in shared))


def globs(names: Sequence[str]) -> list[str]:
    def literal(text: str) -> str:
        return "".join(c if c.isprintable() and c != "\\" else "?" for c in glob.escape(text))

    # A numeric ending, as in part.001, is a counter and not a format.
    endings = {re.sub(r"^\.\d+$", "", PurePosixPath(name).suffix.lower()) for name in names}
    return [f"{literal(common_prefix(names))}*{literal(ending)}" for ending in sorted(endings)]


def filters(scans: Sequence[Scan]) -> dict[str, str]:
    """S from 3 pixels up, L up to a fifth of the field; neither where they would leave no band."""
    pitch = max(max(scan.dx, scan.dy) for scan in scans)
    field = min(min(np.multiply(scan.heights.shape, (scan.dy, scan.dx))) for scan in scans)
    usable = [cutoff for cutoff in _CUTOFFS if 3 * pitch <= 1.001 * cutoff <= 1.002 * field / 5]
    if not usable or usable[-1] < 4.99 * usable[0]:
        return {}
    return {"s": written_length(usable[0]), "l": written_length(usable[-1])}


def region(scans: Sequence[Scan]) -> dict[str, object]:
    """A rectangle or circle inside a part that leaves over a tenth of the field dark; else nothing."""
    first = scans[0]
    if any(scan.heights.shape != first.heights.shape for scan in scans):
        return {}
    if min(np.isnan(scan.heights).mean() for scan in scans) < 0.1:
        return {}
    # Scattered voids may join up with the edge; the part is where most pixels nearby were measured.
    lit = (ndimage.uniform_filter(1.0 - np.isnan(scan.heights), 7) > 0.5 for scan in scans)
    part = np.all([ndimage.binary_fill_holes(each) for each in lit], axis=0)
    if not 400 < part.sum() < 0.9 * part.size:
        return {}
    pitch, (box,) = np.array([first.dy, first.dx]), ndimage.find_objects(part.astype(int))
    if part[box].mean() > 0.95:
        starts, stops = np.array([(side.start, side.stop) for side in box]).T
        centre, (height, width) = (starts + stops) / 2 * pitch, 0.95 * (stops - starts) * pitch
        size = {"width": width, "height": height}
    else:
        depth = ndimage.distance_transform_edt(np.pad(part, 1), sampling=pitch)
        centre = (np.array(np.unravel_index(depth.argmax(), depth.shape)) - 0.5) * pitch
        size = {"diameter": 1.9 * (depth.max() - pitch.max())}
        if np.pi * depth.max() ** 2 < 0.6 * part.sum() * pitch.prod():  # it would leave too much unjudged
            return {}
    written: dict[str, object] = {key: written_length(metres, 3) for key, metres in size.items()}
    return written | {"center": [written_length(metres) for metres in centre[::-1]]}
