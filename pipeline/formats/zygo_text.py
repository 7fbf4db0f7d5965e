"""Zygo .asc and .xyz: one positional header, then phase counts or `column row height` lines."""

import re

import numpy as np

from pipeline.formats import zygo_dat
from pipeline.formats.binary import scaled
from pipeline.formats.errors import incomplete
from pipeline.formats.fields import decoded, label, number, unix_time
from pipeline.formats.request import Request
from pipeline.formats.text import Table, header_lines, read_numbers
from pipeline.scan import Header, Heights, Scan

_ASC, _XYZ = b"Zygo ASCII Data File", b"Zygo XYZ Data File"
_FIELD = re.compile(r'"[^"]*"|\S+')
_HEADER_LINES = 11  # those that are used; more may follow


def recognises(text: bytes) -> bool:
    return text.startswith((_ASC, _XYZ))


def read(text: bytes, request: Request) -> Scan:
    lines, start = _header(text)
    window, optics, system = lines[3], lines[7], lines[8]
    shape = request.admit(int(window[3]), int(window[2]))
    if text.startswith(_XYZ):
        name, heights = "Zygo xyz", _listed(_section(text, start, 3 * shape[0] * shape[1], request), shape)
    else:
        if (phase := text.find(b"#", start)) < 0:
            raise incomplete("it ends before its heights begin")
        counts = _section(text, phase + 1, shape[0] * shape[1], request).reshape(shape)
        scale_factor, wavelength, _, obliquity = map(number, optics[1:5])
        step = zygo_dat.count_height(scale_factor, wavelength, obliquity, int(lines[10][0]))
        name, heights = "Zygo asc", scaled(counts, step, zygo_dat.is_void)
    header = Header(
        format=name,
        measured_at=unix_time(number(optics[7])),
        comment=label(" ".join(lines[4])),
        serial=label(" ".join(lines[5])),
        part_number=label(" ".join(lines[6])),
        objective=label(" ".join(system[6:])),
        instrument=zygo_dat.instrument(int(system[4])),
    )
    return request.scan(heights, number(optics[6]), number(optics[6]), header)


def _header(text: bytes) -> tuple[list[list[str]], int]:
    lines: list[list[str]] = []
    for line in header_lines(text):
        if line[0].strip() == b"#" and len(lines) >= _HEADER_LINES:
            return lines, line.end()
        lines.append([field.strip('"') for field in _FIELD.findall(decoded(line[0]))])
    raise incomplete("its header has no closing '#'")


def _section(text: bytes, start: int, count: int, request: Request) -> Table:
    numbers = read_numbers(text, start, b"", count, request)
    if not text[numbers.end :].lstrip().startswith(b"#"):
        raise numbers.stray_line()
    if numbers.values.size != count:
        raise incomplete(f"it holds {numbers.values.size:,} numbers of {count:,}")
    return numbers.values


def _listed(values: Table, shape: tuple[int, int]) -> Heights:
    """Columns and rows are camera indices, and heights are in micrometres."""
    column, row, height = np.moveaxis(values.reshape(*shape, 3), 2, 0)
    if (column != column[0, 0] + np.arange(shape[1])).any() or (
        row.T != row[0, 0] + np.arange(shape[0])
    ).any():
        raise incomplete("its pixels are not listed row by row")
    return height * 1e-6
