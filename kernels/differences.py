"""Weighted differences of the heights around some pixels."""

from typing import NamedTuple

import numpy as np

from kernels.arrays import Array, lean, readable
from kernels.groups import Indices
from kernels.threads import in_parallel


class Stencils(NamedTuple):
    """Stencil i is `terms[starts[i]:starts[i + 1]]`."""

    terms: Indices  # rows down, columns across and weight
    starts: Indices


def differences(heights: Array, anchors: Indices, stencils: Stencils) -> Array:
    """As [stencil, anchor]. NaN where a stencil reaches NaN or leaves the map."""
    found = np.empty((len(anchors), len(stencils.starts) - 1))
    in_parallel(_differences, len(anchors), 500, readable(heights), anchors, *stencils, found)
    return np.ascontiguousarray(found.T)


@lean(nogil=True)
def _differences(
    first: int, end: int, heights: Array, anchors: Indices, terms: Indices, starts: Indices, found: Array
) -> None:
    rows, columns = heights.shape
    for k in range(first, end):
        row, column = divmod(anchors[k], columns)
        for stencil in range(len(starts) - 1):
            total = 0.0
            for term in range(np.uintp(starts[stencil]), np.uintp(starts[stencil + 1])):
                i, j = np.uintp(row + terms[term, 0]), np.uintp(column + terms[term, 1])
                total += (
                    terms[term, 2] * heights[i, j] if i < np.uintp(rows) and j < np.uintp(columns) else np.nan
                )
            found[k, stencil] = total
