"""The signs that a map was not written to its end.

A copy that reserves the full size first leaves a tail of zeros. Those are legal heights, so the end of the
map is judged by the rest of it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pipeline.formats.errors import zero_tail
from pipeline.scan import Heights, Mask

Raw = NDArray[Any]
IsVoid = Callable[[Raw], Mask]

_COMMON = 0.01  # a height that this share of the pixels has can follow a void by chance


def refuse_padding(values: Raw) -> None:
    """For any format: a checksum or a closing mark does not show that the map was whole when it was saved.

    A map with a level stretch as long as a row was drawn, not measured, and may end as it likes.
    """
    if values[-1, -2:].any() or not values.any():
        return
    line = values.ravel()
    run = int(np.argmax(line[::-1] != 0))
    before = line[:-run]
    level = 1 + _longest_run(before[1:] == before[:-1])
    if level < values.shape[1] and run > 2 * level:
        raise zero_tail("heights")


def refuse_zero_tail(raw: Raw, is_void: IsVoid) -> None:
    """For bytes with no checksum.

    Zeros may end a map if they are under a row long, and it has such runs and such steps elsewhere.
    """
    last_row = raw[-1].tobytes()
    zeros = len(last_row) - len(last_row.rstrip(b"\0"))
    run = zeros // raw.itemsize
    if run == 0 and raw[-1, -2:-1].tobytes().endswith(bytes(zeros)):
        return  # no zeros, or only the unused bytes of small numbers
    touched = -(-zeros // raw.itemsize)

    def unlike(rows: Raw) -> bool:
        if run > 1 and run > _longest_run(rows.ravel()[:-run] == 0):
            return True
        return _ends_in_a_leap(np.where(is_void(rows), np.nan, rows.astype(np.float64)), touched, run)

    if touched == raw.shape[1]:
        raise zero_tail("heights")
    # The last rows nearly always clear an honest file. A far-off spike is no excuse for the map's only zeros.
    if unlike(raw[-8:]) and ((run and raw.ravel()[:-run].all()) or unlike(raw)):
        raise zero_tail("heights")


def _longest_run(flags: Mask) -> int:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return int((edges[1::2] - edges[::2]).max(initial=0))


def _ends_in_a_leap(heights: Heights, touched: int, run: int) -> bool:
    before, tail = np.split(heights.ravel(), [-touched])
    measured = before[np.isfinite(before)]
    if measured.size == 0 or (run and np.isnan(before[-1]) and (measured == 0).mean() < _COMMON):
        return True
    steps = np.abs(np.diff(heights, axis=1)).ravel()[:-touched]
    if np.isnan(before[-1]):  # across a void, the neighbour may be anywhere in the range of heights
        return bool((np.abs(tail - measured[-1]) > 2 * np.ptp(measured)).any())
    return bool((np.abs(tail - before[-1]) > 2 * steps[np.isfinite(steps)].max(initial=0)).any())
