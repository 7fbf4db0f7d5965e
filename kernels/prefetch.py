"""Asking for memory before it is needed. A processor cannot foresee which scattered pixel comes next."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable
from numpy.typing import NDArray

from kernels.lean import lean

AHEAD = 4  # places; working on them takes about as long as a fetch from memory


@lean(forceinline=True)
def prefetch_around(values: NDArray, pixel: int, width: int, reach: int) -> None:
    """The square about a flat index of a contiguous map. It changes nothing, and may lie outside the map."""
    for down in range(-reach, reach + 1):
        _prefetch(values, pixel + down * width - reach)
        _prefetch(values, pixel + down * width + reach)


def _prefetch(values: NDArray, index: int) -> None:
    """Plain Python has no use for it."""


type_callable(_prefetch)(lambda context: lambda values, index: types.none)


@lower_builtin(_prefetch, types.Array, types.Integer)
def _lowered(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first, word = context.make_array(signature.args[0])(context, builder, arguments[0]).data, ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0i8")
    address = builder.bitcast(builder.gep(first, [arguments[1]]), cgutils.voidptr_t)
    builder.call(hint, [address, word(0), word(3), word(1)])  # to read, into every cache, as data
    return context.get_dummy_value()
