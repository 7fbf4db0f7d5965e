"""Where the tiles of a mosaic should lie: from a grid, the names, the headers or the heights alone."""

import re
from collections.abc import Sequence
from itertools import combinations
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray

from pipeline.fusion.matching import AmbiguousError, find
from pipeline.fusion.settings import StitchSettings
from pipeline.scan import Scan, ScanError
from pipeline.units import LENGTH

Positions = NDArray[np.float64]  # row and column of each tile's first pixel

_MOST_WITHOUT_POSITIONS = 16
_CELL = re.compile(r"(?<![a-z])r(?:ow)?[ _-]?(\d{1,4})[ _-]?c(?:ol|olumn)?[ _-]?(\d{1,4})(?!\d)", re.I)
_PLACE = re.compile(r"(?<![a-z])x=?(-?\d+(?:\.\d+)?[mu]m)[ _-]?y=?(-?\d+(?:\.\d+)?[mu]m)", re.I)
_REMEDY = "give `grid` and `overlap`, or put positions in the names, as in r1_c2 or x0.35mm_y0mm"


def nominal_positions(
    scans: Sequence[Scan], names: Sequence[str], settings: StitchSettings
) -> tuple[Positions, str]:
    """And what they were taken from."""
    pitch = np.array([scans[0].dy, scans[0].dx])
    cells, places = ([pattern.search(PurePath(name).name) for name in names] for pattern in (_CELL, _PLACE))
    if settings.grid and len(scans) != settings.grid[0] * settings.grid[1]:
        raise ScanError("a grid of {} x {} does not have {} tiles".format(*settings.grid, len(scans)))
    if settings.overlap and all(cells):
        indices = np.array([cell.groups() for cell in cells if cell], int)
        if settings.grid and (np.ptp(indices, axis=0) + 1 != settings.grid).any():
            raise ScanError(
                "the rows and columns in the names do not make a grid of {} x {}".format(*settings.grid)
            )
        return indices * _step(scans, names, settings.overlap), "the file names"
    if settings.grid and settings.overlap:
        rows, columns = np.divmod(np.arange(len(scans)), settings.grid[1])
        if settings.snake:
            columns = np.where(rows % 2, settings.grid[1] - 1 - columns, columns)
        return np.column_stack([rows, columns]) * _step(scans, names, settings.overlap), "the grid"
    if all(places):
        xy = np.array([[LENGTH.parse_base(text.lower()) for text in at.groups()] for at in places if at])
        return xy[:, ::-1] / pitch, "the file names"
    origins = [scan.header.origin for scan in scans]
    if None not in origins and len(set(origins)) > 1:
        return np.array(origins)[:, ::-1] / pitch, "the headers"
    return _by_search(scans, names), "a search of the heights"


def _step(scans: Sequence[Scan], names: Sequence[str], overlap: float) -> Positions:
    shapes = np.array([scan.heights.shape for scan in scans])
    odd = int(np.abs(shapes / shapes[0] - 1).max(axis=1).argmax())
    if np.abs(shapes[odd] - shapes[0]).max() > 1:
        raise ScanError(
            "the grids do not match: {} has {} x {} pixels and {} has {} x {}".format(
                names[0], *shapes[0], names[odd], *shapes[odd]
            )
        )
    return shapes[0] * (1 - overlap)


def _by_search(scans: Sequence[Scan], names: Sequence[str]) -> Positions:
    if len(scans) > _MOST_WITHOUT_POSITIONS:
        raise ScanError(f"more than {_MOST_WITHOUT_POSITIONS} tiles need nominal positions; {_REMEDY}")
    positions, islands = np.zeros((len(scans), 2)), np.arange(len(scans))
    doubts = {}
    # Files that follow each other are most likely neighbours.
    for a, b in sorted(combinations(range(len(scans)), 2), key=lambda pair: pair[1] - pair[0]):
        if islands[a] == islands[b]:
            continue
        try:
            offset = find(scans[a].heights, scans[b].heights)
        except AmbiguousError as error:
            doubts[a, b] = error
            continue
        if offset is not None:
            joining = islands == islands[b]
            positions[joining] += positions[a] + offset - positions[b]
            islands[joining] = islands[a]
    for (a, b), cause in doubts.items():
        if islands[a] != islands[b]:
            raise ScanError(
                f"the position of {names[b]} on {names[a]} is ambiguous, as the surface is {cause}; {_REMEDY}"
            )
    if (apart := np.flatnonzero(islands != islands[0])).size:
        raise ScanError(
            f"{names[apart[0]]} does not overlap {names[0]} or the tiles joined to it: no texture matches. If"
            f" it does, {_REMEDY}"
        )
    return positions
