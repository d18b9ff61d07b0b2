"""Compiling leaves on a second core. Numba's compiler holds a global lock, so that takes a second process.

The process only fills the cache. If it fails, each leaf is compiled when it is needed, as any other is.
"""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pkgutil import resolve_name

from hopfield_circuit.engine.cpu.cache import cache_folder
from hopfield_circuit.engine.cpu.jit import Leaf
from hopfield_circuit.engine.cpu.processor import available_threads
from hopfield_circuit.engine.cpu.structs import Struct


@contextmanager
def compiling_ahead(leaves: Sequence[Leaf], struct: type[Struct], real: str) -> Iterator[None]:
    """While the block runs, get `leaves` ready for a `struct` of the precision `real`."""
    missing = [leaf.name for leaf in leaves if not leaf.is_ready(struct, real)]
    if not missing or available_threads() < 2 or not sys.executable or getattr(sys, "frozen", False):
        yield
        return
    command = [sys.executable, "-P", "-m", __name__, f"{struct.__module__}:{struct.__name__}", real, *missing]
    paths = {"PYTHONPATH": os.pathsep.join(sys.path), "NUMBA_CACHE_DIR": str(cache_folder().parent)}
    silent = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent, env=os.environ | paths) as process:
        try:
            yield
        except BaseException:
            process.kill()
            raise


if __name__ == "__main__":
    _, _struct, _real, *_leaves = sys.argv
    for _leaf in _leaves:
        resolve_name(_leaf).address(resolve_name(_struct)(_real))
