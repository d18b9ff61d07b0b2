"""Files out: checked before the work starts, and written whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hopfield_circuit.errors import InputError


def suffix_of(path: str | Path, suffixes: Collection[str]) -> str:
    """The suffix of `path` in lower case, which must be one of `suffixes`."""
    suffix = Path(path).suffix.lower()
    if suffix not in suffixes:
        raise InputError(f"the name's ending chooses the format. End it in one of {', '.join(suffixes)}.", path)
    return suffix


def check_output(path: str | Path, inputs: Iterable[str | Path] = (), suffixes: Collection[str] = ()) -> None:
    """Refuse an output that cannot be written, that is one of `inputs`, or that has none of `suffixes` if given."""
    with _reported(path):
        target = _target(path)
        if target.exists() and any(Path(source).exists() and target.samefile(source) for source in inputs):
            raise InputError("this file is an input, and writing would destroy it. Choose another name.", path)
        if suffixes:
            suffix_of(path, suffixes)
        with tempfile.TemporaryFile(dir=target.parent):
            pass


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` only if the block ends without an error.

    An `OSError`, such as a full disk, becomes an `InputError` that names `path`.
    """
    with _reported(path):
        target = _target(path)
        scratch = target.with_name(f".{target.stem[:40]}-{os.urandom(6).hex()}{Path(path).suffix}")
        try:
            scratch.touch(exist_ok=False)
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


def write_text(path: str | Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def _target(path: str | Path) -> Path:
    """The file that `path` stands for. Links are followed, so that they survive the replacement."""
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise InputError(f'there is no folder "{Path(path).parent}". Create it, or choose another.', path)
    if target.exists() and not target.is_file():
        raise InputError("this is a folder or a device. Name a file.", path)
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError("the file is read-only. Choose another name.", path)
    return target


@contextmanager
def _reported(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise InputError(f"cannot be written: {cause}. Choose a folder that is writable and has room.", path) from None
