"""`njit` for a kernel that makes no array. It does not count references, which would stall the threads."""

from functools import partial
from typing import Any

from numba import njit

lean: Any = partial(njit, cache=True, error_model="numpy", _nrt=False)
