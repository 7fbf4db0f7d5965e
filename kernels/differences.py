"""Weighted differences of the heights around some pixels."""

from typing import NamedTuple

import numpy as np

from kernels.arrays import Array, readable
from kernels.groups import Indices
from kernels.lean import lean
from kernels.threads import in_parallel

_BLOCK = 32  # anchors, whose surroundings stay in the processor's cache for all stencils


class Stencils(NamedTuple):
    """Stencil i is `terms[starts[i]:starts[i + 1]]`."""

    terms: Indices  # rows down, columns across and weight
    starts: Indices


def differences(heights: Array, anchors: Indices, stencils: Stencils) -> Array:
    """As [stencil, anchor]. NaN where a stencil reaches NaN or leaves the map."""
    found = np.zeros((len(stencils.starts) - 1, len(anchors)))
    places = np.array(np.divmod(anchors, heights.shape[1]))
    in_parallel(_differences, len(anchors), 250, readable(heights), places, *stencils, found)
    return found


@lean(nogil=True)
def _differences(
    first: int, end: int, heights: Array, places: Indices, terms: Indices, starts: Indices, found: Array
) -> None:
    rows, columns = np.uintp(heights.shape[0]), np.uintp(heights.shape[1])
    for block in range(first, end, _BLOCK):
        for stencil in range(len(starts) - 1):
            for term in range(starts[stencil], starts[stencil + 1]):
                down, across, weight = terms[term, 0], terms[term, 1], terms[term, 2]
                for k in range(np.uintp(block), np.uintp(min(block + _BLOCK, end))):
                    i, j = np.uintp(places[0, k] + down), np.uintp(places[1, k] + across)
                    found[stencil, k] += weight * heights[i, j] if i < rows and j < columns else np.nan
