"""Text files in."""

from pathlib import Path

from hopfield_circuit import limits
from hopfield_circuit.errors import InputError


def read_text(path: str | Path, limit: int | None = None, remedy: str = "Use a smaller one.") -> str:
    """The file's UTF-8 text, without a byte-order mark and with ``\\n`` line ends. `limit` is in bytes."""
    limit = limit or limits.FILE_BYTES
    try:
        if Path(path).stat().st_size > limit:
            raise InputError(f"the file is over the limit of {limit:,} bytes. {remedy}", path)
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}. Check the path.", path) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        remedy = "Save the file with the UTF-8 encoding, or unpack it if it is compressed."
        raise InputError(f"this is not UTF-8 text. {remedy}", path, line) from None
