"""What the kernels over height maps share."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

# Lets a sum along one row use vector instructions. NaN keeps its meaning.
REORDER = {"reassoc", "contract", "nsz"}


def readable(values: ArrayLike) -> Array:
    """As a read-only, C-contiguous float64 array, so that a kernel is compiled for one signature."""
    view = np.ascontiguousarray(values, dtype=np.float64).view()
    view.flags.writeable = False
    return view
