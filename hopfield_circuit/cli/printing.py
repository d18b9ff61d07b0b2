"""Text for people and JSON for programs."""

import json
import math
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any


def _inert(text: str) -> str:
    """Names from a file may not steer the terminal."""
    return "".join(letter if letter.isprintable() or letter == "\n" else ascii(letter)[1:-1] for letter in text)


def say(text: str = "") -> None:
    """Print part of the answer, on stdout."""
    print(_inert(text))


def tell(text: str) -> None:
    """Print a remark or an error, on stderr."""
    if sys.stderr is not None:
        with suppress(OSError):
            print(_inert(text), file=sys.stderr, flush=True)


def say_table(rows: Iterable[Sequence[object]]) -> None:
    """Print rows in aligned columns."""
    cells = [[_inert(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def brief(value: Any, most: int = 40, digits: int = 6) -> str:
    """A number, a word or an array on one line, cut after `most` entries."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        nested = bool(value) and isinstance(value[0], list | tuple)
        shown = max(1, most // max(1, len(value[0]))) if nested else most
        rest = f" ... ({len(value):,} in all; --json gives them)" if len(value) > shown else ""
        return (" / " if nested else " ").join(brief(item, most, digits) for item in value[:shown]) + rest
    return f"{value + 0.0:.{digits}g}" if isinstance(value, float) else str(value)


def print_json(report: Mapping[str, Any]) -> None:
    """Print one JSON object. Arrays become lists, and NaN and infinity ``null``."""
    for piece in _pieces(report):
        print(piece, end="")
    print()


def _pieces(value: Any) -> Iterator[str]:
    """One entry at a time, since an array takes ten times its memory as a list and as text."""
    if getattr(value, "ndim", 0) and value.dtype.kind in "bif":
        import orjson

        plain = value.astype(float if value.dtype.kind == "f" else value.dtype, order="C")
        yield orjson.dumps(plain, option=orjson.OPT_SERIALIZE_NUMPY).decode()
        return
    if not isinstance(value, Mapping) or not value:
        yield json.dumps(_plain(value), allow_nan=False, default=str)
        return
    for place, (name, item) in enumerate(value.items()):
        yield f"{', ' if place else '{'}{json.dumps(str(name))}: "
        yield from _pieces(item)
    yield "}"


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        whole = value.dtype.kind in "biuU" or (value.dtype.kind == "f" and (abs(value) < math.inf).all())
        return value.tolist() if whole else _plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
