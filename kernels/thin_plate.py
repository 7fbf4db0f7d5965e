"""Smooth interpolation of pixels: the surface of least bending through those around them."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import cg

from kernels.covariance import Floats

# A little stretching beside the bending settles pixels that too few others hold.
_TENSION = 0.03


def _stencils(aspect: float) -> list[Floats]:
    """Differences whose squares add up to the energy, for pixels of unit area."""
    first, second = np.array([[-1.0, 1.0]]), np.array([[1.0, -2.0, 1.0]])
    bending = [second * aspect, second.T / aspect, np.sqrt(2) * first.T * first]
    return [*bending, _TENSION * first * np.sqrt(aspect), _TENSION * first.T / np.sqrt(aspect)]


def interpolate(heights: Floats, wanted: NDArray[np.bool_], aspect: float) -> Floats:
    """Values for the `wanted` pixels, in row order; their own heights are not read. `aspect` is dy / dx.

    Other pixels that are NaN count as beyond the edge. The heights should be levelled.
    """
    pixels, (rows, columns) = np.flatnonzero(wanted), heights.shape
    usable, known = wanted | ~np.isnan(heights), np.where(wanted, 0, heights).ravel()
    unknown = np.zeros(heights.size, np.intp)
    unknown[pixels] = np.arange(len(pixels))
    normal, side = sparse.csr_array((len(pixels), len(pixels))), np.zeros(len(pixels))
    for stencil in _stencils(aspect):
        down, across = rows + 1 - stencil.shape[0], columns + 1 - stencil.shape[1]
        if min(down, across) < 1:
            continue
        taps = list(np.ndindex(stencil.shape))
        windows = [np.s_[row : row + down, column : column + across] for row, column in taps]
        counts = np.all([usable[each] for each in windows], 0) & np.any([wanted[each] for each in windows], 0)
        corners = np.ravel_multi_index(np.nonzero(counts), heights.shape)
        touched = corners[:, None] + [row * columns + column for row, column in taps]
        equation, tap = np.nonzero(wanted.ravel()[touched])
        entries = stencil.ravel()[tap], (equation, unknown[touched[equation, tap]])
        design = sparse.csr_array(entries, shape=(len(corners), len(pixels)))
        normal += design.T @ design
        side -= design.T @ (known[touched] @ stencil.ravel())
    # Conjugate gradients need no more memory when voids join up, as a factorisation would.
    return cg(normal, side, rtol=1e-7)[0]
