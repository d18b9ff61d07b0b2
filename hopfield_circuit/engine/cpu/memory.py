"""Loading and storing vectors in kernels, and the aligned arrays that hold them."""

import ctypes
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model
from numpy.typing import DTypeLike, NDArray

from hopfield_circuit.engine.cpu.simd import WIDTH, Vector, builtin, convert

Pointer = Any  # inside a kernel: an array of scalars or of vectors, with no length and no bounds check
_I32, _I64 = ir.IntType(32), ir.IntType(64)
_MOST_REGISTERS = 16
_SLACK = 512  # bytes after an array, which a wide load may read and discard


def aligned(count: int, dtype: DTypeLike) -> NDArray[Any]:
    """`count` zeros, rounded up to whole vectors, that start on a cache line."""
    itemsize = np.dtype(dtype).itemsize
    size = -(-count // WIDTH) * WIDTH * itemsize
    raw = np.zeros(size + 64 + _SLACK, np.uint8)
    return np.ndarray(size // itemsize, dtype, raw, -address(raw) % 64)


def packed(values: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """`values`, row after row, in an `aligned` array."""
    data = aligned(values.size, dtype)
    data[: values.size].reshape(values.shape)[...] = values
    return data


def address(array: NDArray[Any]) -> int:
    """Where an array begins."""
    if array.flags.carray and array.size:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type]  # quicker than below
    return array.ctypes.data


class Vectors(types.Type):
    """The Numba type of an array in which ``array[j]`` is vector ``(j >> shift) & mask``.

    The shift and the mask let one loop read a value that is shared by all lanes, by all nodes, or by neither.
    """

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"vectors({dtype})")


@register_model(Vectors)
class _VectorsModel(models.StructModel):
    def __init__(self, manager: Any, array: Vectors) -> None:
        members = [("data", types.CPointer(array.dtype)), ("shift", types.int64), ("mask", types.int64)]
        super().__init__(manager, array, members)


@infer_global(operator.getitem)
class _Get(AbstractTemplate):
    def generic(self, arguments: Any, _: Any) -> Any:
        return Vector(arguments[0].dtype)(arguments[0], types.int64) if isinstance(arguments[0], Vectors) else None


@infer_global(operator.setitem)
class _Set(AbstractTemplate):
    def generic(self, arguments: Any, _: Any) -> Any:
        return types.none(arguments[0], types.int64, arguments[2]) if isinstance(arguments[0], Vectors) else None


def _place(builder: Any, data: Any, offset: Any, vector: Vector) -> Any:
    return builder.bitcast(builder.gep(data, [offset], inbounds=True), vector.llvm.as_pointer())


def _item(builder: Any, array: Any, j: Any, vector: Vector) -> Any:
    data, shift, mask = (builder.extract_value(array, k) for k in range(3))
    return _place(builder, data, builder.mul(builder.and_(builder.lshr(j, shift), mask), _I64(WIDTH)), vector)


@lower_builtin(operator.getitem, Vectors, types.Integer)
def _get(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_item(builder, values[0], values[1], signature.return_type), align=4)


@lower_builtin(operator.setitem, Vectors, types.Integer, types.Any)
def _set(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector = Vector(signature.args[0].dtype)
    value = convert(context, builder, values[2], signature.args[2], vector)
    builder.store(value, _item(builder, values[0], values[1], vector), align=4)
    return context.get_dummy_value()


@intrinsic
def flat(_: Any, array: Any) -> Any:
    """An array of vectors as an array of scalars."""
    return types.CPointer(array.dtype)(array), lambda _, builder, __, values: builder.extract_value(values[0], 0)


@intrinsic
def data_of(_: Any, array: Any) -> Any:
    """A contiguous NumPy array, as scalars that can be loaded and stored as vectors."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return context.make_array(array)(context, builder, values[0]).data

    return types.CPointer(array.dtype)(array), emit


@intrinsic
def registers(_: Any, model: Any) -> Any:
    """A local array of `_MOST_REGISTERS` vectors like `model`. Loops of constant length keep it in registers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        room = cgutils.alloca_once(builder, ir.ArrayType(model.llvm, _MOST_REGISTERS))
        return make_vectors(builder, builder.bitcast(room, model.llvm.element.as_pointer()), _I64(0), _I64(-1))

    return Vectors(model.dtype)(model), emit


@intrinsic
def shifted(_: Any, data: Any, offset: Any) -> Any:
    """The scalars of `data` from `offset` on."""
    return data(data, types.int64), lambda _, builder, __, values: builder.gep(values[0], [values[1]], inbounds=True)


@intrinsic
def onward(_: Any, array: Any, j: Any) -> Any:
    """The vectors of an array that is no field, from vector `j` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = builder.gep(builder.extract_value(values[0], 0), [builder.mul(values[1], _I64(WIDTH))], inbounds=True)
        return make_vectors(builder, data, _I64(0), _I64(-1))

    return array(array, types.int64), emit


@intrinsic
def load(_: Any, model: Any, data: Any, offset: Any) -> Any:
    """As many scalars as the vector `model` has, from ``data[offset]`` on."""
    vector = Vector(data.dtype, model.width)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_place(builder, values[1], values[2], vector), align=4)

    return vector(model, data, types.int64), emit


@intrinsic
def gathered(_: Any, data: Any, places: Any) -> Any:
    """The vector of ``data[places[0]]``, ``data[places[1]]``, ..."""
    vector = Vector(data.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = vector.llvm(ir.Undefined)
        for k in range(WIDTH):  # a processor's own gather instruction is often slower
            place = builder.load(builder.gep(values[1], [_I64(k)]))
            value = builder.insert_element(value, builder.load(builder.gep(values[0], [place])), _I32(k))
        return value

    return vector(data, places), emit


@intrinsic
def quadruples(_: Any, data: Any, rows: Any) -> Any:
    """The four columns of some `rows` of a table that is four scalars wide, as four vectors."""
    vector, row_type = Vector(data.dtype), Vector(data.dtype, 4)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def mixed(a: Any, b: Any, places: Any) -> Any:
            return builder.shuffle_vector(a, b, ir.VectorType(_I32, len(places))(list(places)))

        def in_fours(a: Any, b: Any, places: tuple[int, ...]) -> Any:
            return mixed(a, b, [place + first for first in range(0, WIDTH, 4) for place in places])

        # Through memory, which is quicker than taking a vector apart. Only an atomic load is sure to stay one.
        offsets = builder.shl(values[1], values[1].type([2] * WIDTH))
        numbers = builder.bitcast(cgutils.alloca_once_value(builder, offsets), _I32.as_pointer())
        starts = (builder.load_atomic(builder.gep(numbers, [_I64(k)]), "monotonic", 4) for k in range(WIDTH))
        row = [builder.load(_place(builder, values[0], builder.zext(k, _I64), row_type), align=4) for k in starts]
        # Whole rows are loaded and then transposed, which is several times quicker than four gathers.
        a, b, c, d = (
            mixed(mixed(row[k], row[k + 4], range(8)), mixed(row[k + 8], row[k + 12], range(8)), range(WIDTH))
            for k in range(4)
        )
        halves = [(in_fours(a, b, half), in_fours(c, d, half)) for half in ((0, 16, 1, 17), (2, 18, 3, 19))]
        columns = [in_fours(*pair, half) for pair in halves for half in ((0, 1, 16, 17), (2, 3, 18, 19))]
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(vector, 4)(data, rows), emit


@intrinsic
def location(_: Any, array: Any) -> Any:
    """The address of an array of vectors, as an integer that a leaf can be given."""
    return types.int64(array), lambda _, builder, __, v: builder.ptrtoint(builder.extract_value(v[0], 0), _I64)


@intrinsic
def located(_: Any, model: Any, address: Any) -> Any:
    """The array of vectors like `model` at a `location`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return make_vectors(builder, builder.inttoptr(values[1], model.llvm.element.as_pointer()), _I64(0), _I64(-1))

    return Vectors(model.dtype)(model, types.int64), emit


@intrinsic
def store(_: Any, data: Any, offset: Any, value: Any, count: Any) -> Any:
    """Write at most `count` of `value`'s scalars, from ``data[offset]`` on."""
    vector, counter = Vector(data.dtype, value.width), Vector(types.uint32, value.width)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place, new = _place(builder, values[0], values[1], vector), convert(context, builder, values[2], value, vector)
        with builder.if_else(builder.icmp_signed(">=", values[3], _I64(vector.width)), likely=True) as (whole, part):
            with whole:
                builder.store(new, place, align=4)
            with part:
                limit = convert(context, builder, values[3], types.int64, counter)
                mask = builder.icmp_signed("<", counter.llvm(list(range(vector.width))), limit)
                builtin(builder, f"masked.store.{vector.suffix}.p0", ir.VoidType(), new, place, _I32(4), mask)
        return context.get_dummy_value()

    return types.none(data, types.int64, value, types.int64), emit


def invariant(builder: Any, pointer: Any, llvm_type: Any) -> Any:
    """Emit a load of something that no kernel changes, so that it can be hoisted out of loops."""
    value = builder.load(builder.bitcast(pointer, llvm_type.as_pointer()))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def make_vectors(builder: Any, data: Any, shift: Any, mask: Any) -> Any:
    """Emit a value of type `Vectors`."""
    return cgutils.make_anonymous_struct(builder, [data, shift, mask])
