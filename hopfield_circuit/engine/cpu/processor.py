"""What kernels need to know of the processor, and the few instructions that Numba does not offer."""

import os
import platform
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from hopfield_circuit.engine.cpu.simd import builtin

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_X86 = platform.machine().lower() in ("x86_64", "amd64")
FLUSH_DENORMALS = 0x9FC0


@cache
def _features() -> list[str]:
    """What Numba compiles for, which its settings may make less than the processor has. Cached code is keyed by it."""
    return cpu_target.target_context.codegen().magic_tuple()[2].split(",")


def available_threads() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def row_bytes() -> int:
    """How many bytes of each of six rows a matrix product can keep in registers."""
    return 256 if "+avx512f" in _features() else 64


def byte_lanes() -> int:
    """How many words one instruction of `add_byte_products` takes; 0 if there is no such instruction."""
    return 16 if "+avx512bw" in _features() else 8 if "+avx2" in _features() else 0


@intrinsic
def add_byte_products(_: Any, sums: Any, unsigned: Any, signed: Any) -> Any:
    """To each 16-bit half of `sums`, add the products of the two bytes that the other words have there."""
    lanes = byte_lanes()
    name = "x86.avx512.pmaddubs.w.512" if lanes == 16 else "x86.avx2.pmadd.ub.sw"

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def shuffled(a: Any, b: Any, first: int, count: int) -> Any:
            return builder.shuffle_vector(a, b, ir.VectorType(_I32, count)(list(range(first, first + count))))

        octets, halves, pieces = ir.VectorType(ir.IntType(8), 4 * lanes), ir.VectorType(ir.IntType(16), 2 * lanes), []
        for first in range(0, sums.width, lanes):
            total, *factors = (shuffled(value, value, first, lanes) for value in values)
            products = builtin(builder, name, halves, *(builder.bitcast(factor, octets) for factor in factors))
            pieces.append(builder.bitcast(builder.add(builder.bitcast(total, halves), products), total.type))
        while len(pieces) > 1:
            pieces = [shuffled(a, b, 0, 2 * a.type.count) for a, b in zip(pieces[::2], pieces[1::2], strict=True)]
        return pieces[0]

    return sums(sums, unsigned, signed), emit


@intrinsic
def exchange_float_mode(_: Any, mode: Any) -> Any:
    """Set this thread's floating-point mode and return the old one. On x86, denormals are many times slower."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if not _X86:
            return values[0]
        word = cgutils.alloca_once(builder, _I32)
        builtin(builder, "x86.sse.stmxcsr", ir.VoidType(), word)
        old = builder.load(word)
        builder.store(builder.trunc(values[0], _I32), word)
        builtin(builder, "x86.sse.ldmxcsr", ir.VoidType(), word)
        return builder.zext(old, _I64)

    return types.int64(types.int64), emit


@intrinsic
def prefetch(_: Any, data: Any, index: Any) -> Any:
    """Start to fetch the cache line of ``data[index]``, which need not exist, for writing."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builtin(builder, "prefetch.p0", ir.VoidType(), builder.gep(values[0], [values[1]]), _I32(1), _I32(2), _I32(1))
        return context.get_dummy_value()

    return types.none(data, types.int64), emit


@intrinsic
def read_shared(_: Any, data: Any, index: Any) -> Any:
    """``data[index]``, with all that its writer wrote before it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(builder.gep(values[0], [values[1]]), "acquire", 8)

    return types.int64(data, types.int64), emit


@intrinsic
def exchange_shared(_: Any, data: Any, index: Any, expected: Any, value: Any) -> Any:
    """Set ``data[index]`` to `value` if it holds `expected`, in one indivisible step, and say whether it did."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        outcome = builder.cmpxchg(builder.gep(values[0], [values[1]]), values[2], values[3], "acq_rel", "acquire")
        return builder.extract_value(outcome, 1)

    return types.boolean(data, types.int64, types.int64, types.int64), emit
