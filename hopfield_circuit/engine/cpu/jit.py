"""The one place where Numba is told how to compile.

A *leaf* is a kernel that is compiled on its own and called through its address, from Python or from another leaf.
So compile times add and never multiply, and a job compiles only the leaves that it needs.
"""

import ctypes
import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

import numba
from numba.core.ccallback import CFunc

from hopfield_circuit.engine.cpu.cache import CodeCache
from hopfield_circuit.engine.cpu.pipeline import OPTIONS, Lean, register_inline
from hopfield_circuit.engine.cpu.simd import WIDTH

_LOCK = threading.RLock()
LEAF_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64)


def inline(function: Callable[..., Any]) -> Any:
    """Compile `function` into the kernels that call it."""
    register_inline(function)
    return function


def kernel(function: Callable[..., Any]) -> Any:
    """Compile and cache `function`, which Python calls with arrays."""
    dispatcher = numba.njit(function, nogil=True, **OPTIONS)
    dispatcher._cache = CodeCache(function)
    return dispatcher


@contextmanager
def _without_collection() -> Iterator[None]:
    """Compiling makes so many objects that looking for cycles among them would take a tenth of its time."""
    collects = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collects:
            gc.enable()


class Leaf:
    """Decorates a function ``(struct, integer) -> integer``. Calling it from Python releases the GIL."""

    loading_seconds = 0.0  #: that this process has spent on compiling leaves, or on reading them from the cache

    def __init__(self, function: Callable[[Any, int], int]) -> None:
        self._function, self.name = function, f"{function.__module__}:{function.__name__}"
        self._compiled: dict[Any, tuple[Any, Any]] = {}

    def _compile(self, struct: Any) -> tuple[Any, Any]:
        if struct.kind not in self._compiled:
            with _LOCK:
                if struct.kind not in self._compiled:
                    began = perf_counter()
                    signature = (struct.numba_type(), numba.int64), numba.int64
                    code: Any = CFunc(self._function, signature, {}, {"_nrt": False, **OPTIONS}, Lean)
                    code._cache = CodeCache(self._function)
                    with _without_collection():
                        code.compile()
                    self._compiled[struct.kind] = code, LEAF_SIGNATURE(code.address)
                    Leaf.loading_seconds += perf_counter() - began
        return self._compiled[struct.kind]

    def is_ready(self, cls: Any, real: str) -> bool:
        """Whether its code for structs of this class and precision is in memory or on disk."""
        if (cls, real, WIDTH) in self._compiled:
            return True
        return CodeCache(self._function).holds(numba.int64(cls(real).numba_type(), numba.int64))

    def address(self, struct: Any) -> int:
        """Where the leaf's code for this kind of struct is."""
        return self._compile(struct)[0].address

    def __call__(self, struct: Any, argument: int = 0) -> int:
        return self._compile(struct)[1](struct.address, argument)
