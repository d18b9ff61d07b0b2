"""Machine code on disk, one file for each kernel, signature and processor.

Numba's own cache numbers its files and lists them in an index, so two processes that compile at once can leave one
signature pointing at another's code. Here a file is named after its key, is written whole or not at all, and starts
with a checksum of its key and its contents. Anything else counts as missing, and is compiled again.
"""

import atexit
import hashlib
import logging
import os
import pickle
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.serialize import dumps

from hopfield_circuit.errors import InputError
from hopfield_circuit.files.output import atomic

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def source_hash(folder: Path) -> str:
    """A hash of the Python files in and below `folder`, and of the compiler's versions."""
    digest = hashlib.sha256(f"{numba.__version__} {llvmlite.__version__} {sys.implementation.cache_tag}".encode())
    for path in sorted(folder.rglob("*.py")):
        digest.update(path.relative_to(folder).as_posix().encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()[:16]


# A kernel holds code from other files, so the whole engine is hashed, and at import, when it is read for compiling.
_ENGINE = source_hash(Path(__file__).parents[1])


@cache
def cache_folder() -> Path:
    """Where this engine's machine code is kept."""
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("hopfield_circuit"), _ENGINE)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:  # no cache outlives this process, since a shared temporary folder is not a safe place for code
        folder = Path(tempfile.mkdtemp(prefix="hopfield_circuit"), _ENGINE)
        atexit.register(shutil.rmtree, folder.parent, ignore_errors=True)
    return folder


@cache
def _announce() -> None:
    logging.getLogger("hopfield_circuit").info("compiling kernels for this kind of job; later runs reuse them")


class CodeCache(NullCache):
    """The compiled forms of `function`, behind the interface of Numba's caches."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._function = function
        self._source = hashlib.sha256(Path(function.__code__.co_filename).read_bytes()).digest()  # it may be elsewhere

    def _entry(self, signature: Any, codegen: Any) -> tuple[bytes, Path]:
        """The key of one compiled form, and its file."""
        closure = [cell.cell_contents for cell in self._function.__closure__ or ()]
        place = self._name, self._function.__code__.co_firstlineno
        described = (_ENGINE, self._source, place, signature, codegen.magic_tuple())
        key = hashlib.sha256(repr(described).encode() + dumps(closure))
        stem = f"{self._function.__module__.rpartition('.')[2]}.{self._function.__name__}"
        return key.digest(), cache_folder() / f"{stem}-{key.hexdigest()[:24]}.nbc"

    def holds(self, signature: Any) -> bool:
        """Whether there is a file for `signature`."""
        return self._entry(signature, cpu_target.target_context.codegen())[1].exists()

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The stored code for `signature`, or None."""
        context.refresh()
        key, path = self._entry(signature, context.codegen())
        with suppress(OSError):
            stored = path.read_bytes()
            checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if checksum == hashlib.sha256(key + code).digest():
                return CompileResult._rebuild(context, *pickle.loads(code))
        _announce()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Store the code for `signature`. A full disk costs the next process a compilation, and nothing more."""
        if compiled.library.has_dynamic_globals:  # addresses, which mean nothing to another process
            return
        key, path = self._entry(signature, compiled.codegen)
        code = dumps(compiled._reduce())
        with suppress(OSError, InputError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic(path) as scratch:
                scratch.write_bytes(hashlib.sha256(key + code).digest() + code)
