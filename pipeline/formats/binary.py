"""Blocks of binary heights, and the signs that one was not written to its end.

A copy that reserves the full size first leaves a tail of zeros. In a format with no checksum those are
legal heights, so the end of the map is judged by the rest of it.
"""

import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pipeline.formats.errors import incomplete, zero_tail
from pipeline.formats.request import height_step
from pipeline.scan import Heights, Mask

Raw = NDArray[Any]
IsVoid = Callable[[Raw], Mask]


def require_length(data: bytes, length: int) -> None:
    if len(data) < length:
        raise incomplete(f"it has {len(data):,} bytes and needs at least {length:,}")


def unpack(layout: str, data: bytes, offset: int) -> tuple[Any, ...]:
    require_length(data, offset + struct.calcsize(layout))
    return struct.unpack_from(layout, data, offset)


def zeros_from(data: bytes, offset: int) -> bool:
    """Whether the file holds nothing but zeros from there on."""
    return data[-1] == 0 == data[offset] and not np.frombuffer(data, np.uint8, offset=offset).max()


def stored(data: bytes, offset: int, dtype: DTypeLike, shape: tuple[int, int], is_void: IsVoid) -> Raw:
    """A view of the map's raw numbers, if they are all there."""
    count = shape[0] * shape[1]
    end = offset + count * np.dtype(dtype).itemsize
    require_length(data, end)
    raw = np.frombuffer(data, dtype, count, offset).reshape(shape)
    if zeros_from(data, end - 1):
        refuse_zero_tail(raw, is_void)
    return raw


def scaled(raw: Raw, step: float, is_void: IsVoid) -> Heights:
    """Takes over `raw` if it is writable float64."""
    voids = is_void(raw)
    heights = np.require(raw, np.float64, ["C", "ALIGNED", "WRITEABLE"])
    heights *= height_step(step)
    np.copyto(heights, np.nan, where=voids)
    return heights


def refuse_zero_tail(raw: Raw, is_void: IsVoid) -> None:
    """Zeros may end a map if they are under a row long, and it has such runs and such steps elsewhere."""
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
    if measured.size == 0 or (run and np.isnan(before[-1]) and not (measured == 0).any()):
        return True
    steps = np.abs(np.diff(heights, axis=1)).ravel()[:-touched]
    if np.isnan(before[-1]):  # across a void, the neighbour may be anywhere in the range of heights
        return bool((np.abs(tail - measured[-1]) > 2 * np.ptp(measured)).any())
    return bool((np.abs(tail - before[-1]) > 2 * steps[np.isfinite(steps)].max(initial=0)).any())
