"""What kernels need to know of the processor, and the few instructions that Numba does not offer."""

import platform
from functools import cache
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

from hopfield_circuit.engine.simd import builtin

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_X86 = platform.machine().lower() in ("x86_64", "amd64")
FLUSH_DENORMALS = 0x9FC0


@cache
def row_bytes() -> int:
    """How many bytes of each of six rows a matrix product can keep in registers."""
    features = config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten() if config.CPU_NAME is None else ""
    return 256 if "+avx512f" in features else 64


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
