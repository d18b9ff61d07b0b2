"""Compiling a formula that is written in NumPy, by running it on stand-ins that emit code for each operation."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.lib.mixins import NDArrayOperatorsMixin

from hopfield_circuit.engine.cpu import elementary, simd

_FUNCTIONS = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.negative: operator.neg,
    np.absolute: abs,
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
    np.bitwise_and: operator.and_,
    np.bitwise_or: operator.or_,
    np.maximum: simd.maximum,
    np.minimum: simd.minimum,
    np.copysign: simd.copysign,
    np.sqrt: simd.sqrt,
    np.where: simd.where,
    np.exp: elementary.exp,
    np.tanh: elementary.tanh,
    np.sin: elementary.sin,
}


class Traced(NDArrayOperatorsMixin):
    """A `value` of the Numba type `kind`, in the code that `builder` is emitting."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        self.context, self.builder, self.kind, self.value = context, builder, kind, value

    def made(self, kind: Any, value: Any) -> "Traced":
        return Traced(self.context, self.builder, kind, value)

    def call(self, function: Callable[..., Any], *arguments: Any) -> "Traced":
        """Emit a call of anything that a kernel can call. Plain numbers become constants."""
        context, typing = self.context, self.context.typing_context
        real = typing.resolve_value_type(0.0)
        given = [x if isinstance(x, Traced) else self.made(real, context.get_constant(real, x)) for x in arguments]
        callee = typing.resolve_value_type(function)
        signature = typing.resolve_function_type(callee, tuple(x.kind for x in given), {})
        values = [
            context.cast(self.builder, x.value, x.kind, kind) for x, kind in zip(given, signature.args, strict=True)
        ]
        return self.made(signature.return_type, context.get_function(callee, signature)(self.builder, values))

    def member(self, name: str) -> "Traced":
        """Emit the reading of an attribute."""
        read = self.context.get_getattr(self.kind, name)
        kind = self.context.typing_context.resolve_getattr(self.kind, name)
        return self.made(kind, read(self.context, self.builder, self.kind, self.value, name))

    def __array_ufunc__(self, function: Any, method: str, *arguments: Any) -> "Traced":
        return self.call(_FUNCTIONS[function], *arguments)

    def __array_function__(self, function: Any, kinds: Any, arguments: Any, options: Any) -> "Traced":
        return self.call(_FUNCTIONS[function], *arguments)


def unrolled(function: Any, first: int, end: int) -> Any:
    """An inline ``function(k, struct, argument)`` with a copy for each k in a range, so that loops up to k unroll."""

    def typed(_: Any, k: Any, struct: Any, argument: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            given, *others = (Traced(context, builder, *pair) for pair in zip(signature.args, values, strict=True))
            cases = builder.switch(given.value, done := builder.append_basic_block())
            for number in map(given.value.type, range(first, end)):
                cases.add_case(number, case := builder.append_basic_block())
                builder.position_at_end(case)
                given.call(function, given.made(given.kind, number), *others)
                builder.branch(done)
            builder.position_at_end(done)
            return context.get_dummy_value()

        return types.none(types.int64, struct, types.unliteral(argument)), emit

    return intrinsic(typed)
