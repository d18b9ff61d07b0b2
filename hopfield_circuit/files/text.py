"""Text files in."""

from pathlib import Path

from hopfield_circuit import limits
from hopfield_circuit.errors import InputError


def read_text(path: str | Path) -> str:
    """The file's UTF-8 text, without a byte-order mark and with ``\\n`` line ends."""
    try:
        if Path(path).stat().st_size > limits.FILE_BYTES:
            raise InputError(f"the file is over the limit of {limits.FILE_BYTES:,} bytes. Use a smaller one.", path)
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}. Check the path.", path) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError("this is not UTF-8 text. Save the file with the UTF-8 encoding.", path, line) from None
