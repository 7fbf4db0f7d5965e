"""What the kernels over height maps share."""

from functools import partial
from typing import Any, cast

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

# Lets a sum along one row use vector instructions. NaN keeps its meaning.
REORDER = {"reassoc", "contract", "nsz"}
# Numba compiles a kernel again for each constant that it is called with, unless the constant is cast.
variable = cast(type[int], np.intp)
# For a kernel that makes no array. Counting the references to its arguments would cost more than its work.
lean: Any = partial(njit, cache=True, error_model="numpy", _nrt=False)


def readable(values: ArrayLike) -> Array:
    """As a read-only, C-contiguous float64 array, so that a kernel is compiled for one signature."""
    view = np.ascontiguousarray(values, dtype=np.float64).view()
    view.flags.writeable = False
    return view
