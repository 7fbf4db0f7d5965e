"""From a list of x, y and z to the regular grid that it samples."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pipeline.formats.errors import FormatError, NotAGrid, incomplete
from pipeline.formats.request import Request
from pipeline.formats.text import Table

_ROUNDING = 0.2  # of a pitch: coordinates are often printed with few digits
_LEAST_FILLED = 0.1


@dataclass(frozen=True, eq=False)
class Grid:
    """In the list's own units. x grows with the column and y with the row."""

    values: Table
    dx: float
    dy: float
    x0: float
    y0: float


def on_grid(x: Table, y: Table, z: Table, request: Request) -> Grid:
    (column, x0, dx), (row, y0, dy) = _steps(x), _steps(y)
    shape = int(row.max()) + 1, int(column.max()) + 1
    if z.size < _LEAST_FILLED * shape[0] * shape[1]:
        raise _scattered()
    request.admit(*shape)
    pixel = row * shape[1] + column
    values, listed = np.full(shape, np.nan), np.zeros(shape, bool)
    values.ravel()[pixel], listed.ravel()[pixel] = z, True
    if np.count_nonzero(listed) < z.size:
        raise FormatError("it lists a position twice; export each pixel once")
    if z.size < values.size and not _ends_at_a_corner(row, column):
        raise incomplete("it stops short of the last pixel (list voids as NaN instead of leaving them out)")
    return Grid(values, dx, dy, x0, y0)


def _steps(coordinates: Table) -> tuple[NDArray[np.intp], float, float]:
    """Each point's index along one axis, the lowest coordinate and the pitch."""
    levels = np.unique(coordinates)
    if not np.isfinite(levels).all():
        raise FormatError("a point has no x or y; give every line three values")
    if levels.size < 2:
        raise FormatError("its points lie on one line; it is a profile, or was cut short")
    gaps = np.diff(levels)
    steps = np.rint(gaps / np.quantile(gaps, 0.5, method="lower"))
    pitch = float(np.ptp(levels) / steps.sum())
    if steps.min() < 1 or np.abs((levels[1:] - levels[0]) / pitch - steps.cumsum()).max() > _ROUNDING:
        raise _scattered()
    return np.rint((coordinates - levels[0]) / pitch).astype(np.intp), float(levels[0]), pitch


def _ends_at_a_corner(row: NDArray[np.intp], column: NDArray[np.intp]) -> bool:
    """A list that leaves out its voids is only known to be whole if it runs in order to the grid's end."""

    def runs_to_the_end(slow: NDArray[np.intp], fast: NDArray[np.intp]) -> bool:
        steps = np.diff(slow)
        in_order = steps.min() >= 0 or steps.max() <= 0
        end = fast.max() if fast[-1] > fast[-2] else 0
        return bool(in_order and steps[-1] == 0 and fast[-1] == end)

    return runs_to_the_end(row, column) or runs_to_the_end(column, row)


def _scattered() -> NotAGrid:
    return NotAGrid("its x y z points are not on a regular grid; export the map, or give the cloud to `fuse`")
