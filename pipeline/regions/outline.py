"""Which unmeasured pixels lie beside the part, and so are no void."""

import numpy as np

from kernels.groups import Flags, Groups
from pipeline.scan import Mask

# A pit in a corner of the field has half to two thirds of its area beyond the outline; a background has all.
_MOSTLY = 0.8
_SHAPELESS = 25  # pixels; with so few, the steps of the grid hide whether an edge is straight or round
_RAGGED = 2  # pixels: where a part ends, the light fades over the width of the optics' blur


def background(voids: Mask, gaps: Groups) -> Flags:
    """For each pixel of the gaps. The part's outline is the convex hull of what was measured.

    So a pit at a side of the field, or a chip out of the part's edge, is still a void.
    """
    rows, columns = voids.shape
    beside = np.zeros(len(gaps.pixels), bool)
    # What lies outside the hull is joined to a corner of the field.
    corners = np.array([0, columns - 1, voids.size - columns, voids.size - 1])
    dark = corners[voids.flat[corners]]
    if min(rows, columns) < 2 or not np.isin(gaps.select(gaps.sizes > _SHAPELESS).pixels, dark).any():
        return beside
    from scipy.spatial import ConvexHull  # slow to import, and most parts fill the field

    lit = np.flatnonzero(~voids.all(axis=1))
    first, last = voids.argmin(axis=1)[lit], columns - 1 - voids[:, ::-1].argmin(axis=1)[lit]
    # A speck round each pixel's centre, so that a single line of them has a hull too.
    ends = [(lit + speck, end) for speck in (-1e-3, 1e-3) for end in (first - 1e-3, last + 1e-3)]
    sides = ConvexHull(np.concatenate(ends, axis=1).T).equations
    row, column = np.divmod(gaps.pixels, columns)

    def beyond(inset: float) -> Flags:
        """Each side of the hull bounds the columns of each row from the left or from the right."""
        down, across, offset = sides.T[..., None]
        room = -inset - offset - down * np.arange(rows)
        with np.errstate(divide="ignore", invalid="ignore"):
            ends = room / np.abs(across)
        left, right = (np.fmin.reduce(ends[side[:, 0]]) for side in (across < 0, across >= 0))
        return (column < -left[row]) | (column > right[row])

    outside = gaps.each(np.add, beyond(0)) > np.maximum(_MOSTLY * gaps.sizes, _SHAPELESS)
    return gaps.spread(outside) & beyond(_RAGGED) if outside.any() else beside
