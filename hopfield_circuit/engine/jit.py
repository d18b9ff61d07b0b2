"""The one place where Numba is told how to compile and where to cache.

A *leaf* is a kernel that is compiled on its own and called through its address, from Python or from another leaf.
So compile times add and never multiply, and a job compiles only the leaves that it needs.
"""

import atexit
import ctypes
import hashlib
import logging
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import event

# The default error model makes every division branch. Full fastmath would delete the checks for NaN.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}}
_LOCK = threading.RLock()
LEAF_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64)


@cache
def cache_folder() -> Path:
    """Where machine code is kept. Numba misses edits in a called file, so the name is a hash of the whole engine."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    name = hashlib.sha256(sources + numba.__version__.encode()).hexdigest()[:16]
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("hopfield_circuit"), name)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:  # no cache outlives this process, since a shared temporary folder is not a safe place for code
        folder = Path(tempfile.mkdtemp(prefix="hopfield_circuit"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


class _Announcer(event.Listener):
    announced = False

    def on_start(self, _: Any) -> None:
        if not self.announced:
            self.announced = True
            logging.getLogger("hopfield_circuit").info("compiling kernels for this kind of job; later runs reuse them")

    def on_end(self, _: Any) -> None:
        pass


_ANNOUNCER = _Announcer()


@contextmanager
def _caching() -> Iterator[None]:
    with _LOCK, event.install_listener("numba:run_pass", _ANNOUNCER):
        theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder())
        try:
            yield
        finally:
            numba.config.CACHE_DIR = theirs


def inline(function: Callable[..., Any]) -> Any:
    """Compile `function` into the kernels that call it."""
    bare = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return numba.njit(function, forceinline=True, **bare, **_OPTIONS)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile and cache `function`, which Python calls with arrays."""
    with _caching():
        return numba.njit(function, cache=True, nogil=True, **_OPTIONS)


class Leaf:
    """Decorates a function ``(struct, integer) -> integer``. Calling it from Python releases the GIL."""

    def __init__(self, function: Callable[[Any, int], int]) -> None:
        self._function = function
        self._compiled: dict[Any, tuple[Any, Any]] = {}

    def _compile(self, struct: Any) -> tuple[Any, Any]:
        if struct.kind not in self._compiled:
            with _caching():
                signature = numba.int64(struct.numba_type(), numba.int64)
                if struct.kind not in self._compiled:
                    code = numba.cfunc(signature, cache=True, _nrt=False, **_OPTIONS)(self._function)
                    self._compiled[struct.kind] = code, LEAF_SIGNATURE(code.address)
        return self._compiled[struct.kind]

    def address(self, struct: Any) -> int:
        """Where the leaf's code for this kind of struct is."""
        return self._compile(struct)[0].address

    def __call__(self, struct: Any, argument: int = 0) -> int:
        return self._compile(struct)[1](struct.address, argument)
