"""What the kernels over height maps share."""

from typing import cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

# Lets a sum along one row use vector instructions. NaN keeps its meaning.
REORDER = {"reassoc", "contract", "nsz"}
# Numba compiles a kernel again for each constant that it is called with, unless the constant is cast.
variable = cast(type[int], np.intp)


def readable(values: ArrayLike) -> Array:
    """As a read-only, C-contiguous float64 array, so that a kernel is compiled for one signature."""
    view = np.ascontiguousarray(values, dtype=np.float64).view()
    view.flags.writeable = False
    return view
