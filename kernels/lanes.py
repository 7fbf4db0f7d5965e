"""Eight numbers that a kernel computes with at once, in the processor's vector registers.

Numba vectorises only loops that are longer than the rows of a small matrix. In plain Python, lanes are an
array. Compiled, they know `+`, `-`, `*` and `/`, with each other and with a float on either side.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from kernels.arrays import Array
from kernels.groups import Indices

LANES = 8


@njit(cache=True)
def new_panels(count: int, rows: int) -> Array:
    """Not yet filled. Each row lies in one line of the processor's cache."""
    room = np.empty((count * rows + 1) * LANES)
    first = -np.intp(room.ctypes.data // 8) % LANES
    return room[first : first + count * rows * LANES].reshape(count, rows, LANES)


def load(panels: Array, panel: int, row: int) -> Array:
    """`panels` must be contiguous with a last axis of LANES, and the indices must not be negative."""
    return panels[panel, row].copy()


def entry(panels: Array, panel: int, row: int, lane: int) -> float:
    return float(panels[panel, row, lane])


def store(panels: Array, panel: int, row: int, lanes: Array) -> None:
    panels[panel, row] = lanes


def read(values: Array, start: int) -> Array:
    """From a contiguous array of one axis, which must go on for all the lanes."""
    return values[start + np.arange(LANES)]


def write(values: Array, start: int, lanes: Array) -> None:
    values[start + np.arange(LANES)] = lanes


def take(values: Array, middle: int, starts: tuple[int, ...], ends: Indices, row: int) -> Array:
    """The values at the steps from the `starts` to a row of `ends`, counted from the `middle`."""
    return values[middle + np.subtract(ends[row], starts)]


def inverse_root(lanes: Array, least: Array) -> Array:
    return 1 / np.sqrt(np.maximum(lanes, least))


def inverse(lanes: Array, usable: Array) -> Array:
    """Zero in the lanes where `usable` is not positive."""
    return np.divide(1, lanes, out=np.zeros(LANES), where=usable > 0)


def unless_nan(lanes: Array, value: Array | float) -> Array:
    """The value; but zero where the lanes are NaN."""
    return np.where(np.isnan(lanes), 0.0, value)


class _Lanes(types.Type):
    pass


_LANES, _VECTOR = _Lanes("Lanes"), ir.VectorType(ir.DoubleType(), LANES)
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
type_callable(load)(lambda context: lambda panels, panel, row: _LANES)
type_callable(entry)(lambda context: lambda panels, panel, row, lane: types.float64)
type_callable(store)(lambda context: lambda panels, panel, row, lanes: types.none)
type_callable(read)(lambda context: lambda values, start: _LANES)
type_callable(write)(lambda context: lambda values, start, lanes: types.none)
type_callable(unless_nan)(lambda context: lambda lanes, value: _LANES)
type_callable(take)(lambda context: lambda values, middle, starts, ends, row: _LANES)
type_callable(inverse_root)(lambda context: lambda lanes, least: _LANES)
type_callable(inverse)(lambda context: lambda lanes, usable: _LANES)


def _item(context: Any, builder: Any, kind: Any, array: Any, *indices: Any) -> Any:
    array = context.make_array(kind)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, kind, array, indices)


def _row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    panels = context.make_array(signature.args[0])(context, builder, arguments[0])
    row = builder.add(builder.mul(arguments[1], builder.extract_value(panels.shape, 1)), arguments[2])
    return builder.gep(builder.bitcast(panels.data, _VECTOR.as_pointer()), [row])


@lower_builtin(entry, types.Array, types.Integer, types.Integer, types.Integer)
def _entry(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first = builder.bitcast(_row(context, builder, signature, arguments), _VECTOR.element.as_pointer())
    return builder.load(builder.gep(first, [arguments[3]]))


@lower_builtin(load, types.Array, types.Integer, types.Integer)
def _load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_row(context, builder, signature, arguments), align=8)


@lower_builtin(store, types.Array, types.Integer, types.Integer, _LANES)
def _store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.store(arguments[3], _row(context, builder, signature, arguments), align=8)
    return context.get_dummy_value()


@lower_builtin(read, types.Array, types.Integer)
def _read(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first = _item(context, builder, signature.args[0], *arguments)
    return builder.load(builder.bitcast(first, _VECTOR.as_pointer()), align=8)


@lower_builtin(write, types.Array, types.Integer, _LANES)
def _write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    first = _item(context, builder, signature.args[0], *arguments[:2])
    builder.store(arguments[2], builder.bitcast(first, _VECTOR.as_pointer()), align=8)
    return context.get_dummy_value()


@lower_builtin(take, types.Array, types.Integer, types.UniTuple, types.Array, types.Integer)
def _take(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (values, middle, starts, ends, row), lanes = arguments, _VECTOR(ir.Undefined)
    first = context.make_array(signature.args[3])(context, builder, ends).data
    first = builder.gep(first, [builder.mul(row, cgutils.intp_t(LANES))])
    for lane, start in enumerate(cgutils.unpack_tuple(builder, starts)):
        origin = _item(context, builder, signature.args[0], values, builder.sub(middle, start))
        value = builder.load(builder.gep(origin, [builder.load(builder.gep(first, [cgutils.intp_t(lane)]))]))
        lanes = builder.insert_element(lanes, value, cgutils.intp_t(lane))
    return lanes


@lower_builtin(inverse_root, _LANES, _LANES)
def _inverse_root(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR])
    root = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f64")
    larger = builder.select(builder.fcmp_ordered(">", *arguments), *arguments)
    return builder.fdiv(_VECTOR(1.0), builder.call(root, [larger]))


@lower_builtin(inverse, _LANES, _LANES)
def _inverse(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (lanes, usable), zeros = arguments, _VECTOR(0.0)
    return builder.select(builder.fcmp_ordered(">", usable, zeros), builder.fdiv(_VECTOR(1.0), lanes), zeros)


@lower_builtin(unless_nan, _LANES, types.Any)
def _unless_nan(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    lanes, value = arguments
    return builder.select(
        builder.fcmp_ordered("==", lanes, lanes), _in_every_lane(builder, value), _VECTOR(0.0)
    )


def _in_every_lane(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _define(operation: Callable[..., Any], instruction: str) -> None:
    pairs = (_LANES, _LANES), (_LANES, types.float64), (types.float64, _LANES)
    type_callable(operation)(lambda context: lambda left, right: _LANES if (left, right) in pairs else None)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = (_in_every_lane(builder, each) for each in arguments)
        return getattr(builder, instruction)(left, right, flags=["contract"])

    for pair in pairs:
        lower_builtin(operation, *pair)(lower)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
