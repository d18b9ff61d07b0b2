"""Tables of numbers, read as people and spreadsheets save them, and written so that text stays text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from hopfield_circuit import limits
from hopfield_circuit.errors import InputError
from hopfield_circuit.files.layout import SAMPLE_ROWS, Layout, Row, find_layout, find_separator, split_rows
from hopfield_circuit.files.output import atomic
from hopfield_circuit.files.text import read_text

Parse = Callable[[str], float]

_FORMULA = re.compile(r"'*(\s*[-=+@]|[\t\r])")  # earlier apostrophes count, so that adding one can be undone
_CELLS_AT_ONCE = 500
_QUOTED = re.compile(r'[,"\r\n]')
_GROUPED = re.compile(r"\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*")


@dataclass(frozen=True, eq=False)
class Table:
    """The numeric columns of a file, and its text columns apart from them."""

    values: NDArray[np.float64]  #: (rows, columns)
    columns: tuple[str, ...] | None  #: the names above `values`, if the file has a header
    text: Mapping[str, tuple[str, ...]]  #: text columns in file order, by name (``column 3`` if it has none)
    lines: tuple[int, ...]  #: the line on which each row stands, for messages

    @property
    def labels(self) -> tuple[str, ...] | None:
        """The first text column, if there is one."""
        return next(iter(self.text.values()), None)


def read_table(
    path: str | Path, *, parse: Parse | None = None, blank: float | None = None, infinite: bool = False
) -> Table:
    """Read a table whose cells are separated by commas, semicolons, tabs or blanks.

    Titles, a header, ``# comments``, and empty rows and columns are set aside; decimal commas are understood.
    `parse` reads cells that are no plain numbers, such as ``10k``, and raises `ValueError` if it cannot. An empty
    cell is an error unless `blank` gives its value, and so is an infinite one unless `infinite`.
    """
    return _read(path, parse, blank, infinite)[0]


def read_matrix(
    path: str | Path, *, parse: Parse | None = None, blank: float | None = None, infinite: bool = False
) -> NDArray[np.float64]:
    """A two-dimensional array from a ``.npy`` file, or from a table that may have a header and row labels.

    A one-dimensional ``.npy`` array becomes one column. The options are those of `read_table`.
    """
    if Path(path).suffix.lower() == ".npy":
        return _read_npy(path, infinite)
    table, layout = _read(path, parse, blank, infinite)
    for column in layout.text:
        if column > layout.numeric[0] and any(table.text[layout.name(column)]):
            raise InputError(f"column {column + 1} holds text. A matrix holds only numbers.", path, table.lines[0])
    return table.values


def write_csv(path: str | Path, header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> None:
    """Write a table atomically. Floats keep every digit, NaN and ``None`` are empty, and text is never a formula.

    An array of floats in a row fills a cell for each, some twenty times faster than single numbers would.
    """
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        file.writelines(",".join(map(_cell, row)) + "\r\n" for row in chain([header], rows))


def as_written(cell: str) -> str:
    """The text that `write_csv` was given for `cell`."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return _text_cell(value)
    if not isinstance(value, np.ndarray):
        return "" if value is None or value != value else str(value)
    if np.isinf(value).any():  # JSON has no spelling for it
        return ",".join(map(_cell, value.tolist()))
    listed = orjson.dumps(np.ascontiguousarray(value, float), option=orjson.OPT_SERIALIZE_NUMPY)
    return listed[1:-1].replace(b"null", b"").decode()


@lru_cache(maxsize=4096)
def _text_cell(text: str) -> str:
    text = f"'{text}" if _FORMULA.match(text) else text
    return '"{}"'.format(text.replace('"', '""')) if _QUOTED.search(text) else text


def _read_npy(path: str | Path, infinite: bool) -> NDArray[np.float64]:
    try:
        # A map allocates nothing for a header that claims more than the file holds, and never unpickles.
        stored = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}. Check the path.", path) from None
    except Exception:  # NumPy's header parser raises whatever Python's tokenizer does
        raise InputError("this is not a whole .npy array of numbers. Save it again with numpy.save.", path) from None
    if stored.dtype.kind not in "biuf" or stored.ndim not in (1, 2) or not stored.size:
        raise InputError(f"holds {stored.dtype} of shape {stored.shape}. Save a matrix of real numbers.", path)
    limits.require_within(stored.size, limits.EXPLICIT_COUPLINGS, f"numbers in {path}", "Use a smaller matrix.")
    matrix = np.array(stored, dtype=float, order="C").reshape(len(stored), -1)
    wrong = np.isnan(matrix) if infinite else ~np.isfinite(matrix)
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        raise InputError(f"row {row + 1}, column {column + 1} is {matrix[row, column]}. Give a finite number.", path)
    return matrix


def _read(path: str | Path, parse: Parse | None, blank: float | None, infinite: bool) -> tuple[Table, Layout]:
    def is_number(cell: str) -> bool:
        try:
            _number(cell.replace("−", "-").replace(",", "."), parse)
        except ValueError:
            return False
        return not cell.rstrip().endswith(",")

    try:
        lines = read_text(path).split("\n")
        separator = find_separator(lines, is_number)
        rows = split_rows(lines, separator)
        head = list(islice(rows, SAMPLE_ROWS))
        layout = find_layout(head, is_number)
        body = chain(head[layout.first :], rows)
        return _gather(body, layout, _Numbers(separator, parse, infinite), blank), layout
    except InputError as error:
        raise InputError(error.message, path, error.line) from None


def _gather(body: Iterator[Row], layout: Layout, numbers: _Numbers, blank: float | None) -> Table:
    lines: list[int] = []
    blocks, texts = [], [list[str]() for _ in layout.text]
    while block := list(islice(body, _CELLS_AT_ONCE // layout.width + 1)):
        blocks.append(_block(block, layout, numbers))
        lines += [line for line, _ in block]
        for column, labels in zip(layout.text, texts, strict=True):
            labels += [cells[column].strip() for _, cells in block]
    numbers.require_clear_mark()
    if any(labels[-1].lower().rstrip(":") in ("total", "sum") for labels in texts):
        raise InputError("the last row looks like a total, not like data. Remove or rename it.", line=lines[-1])
    values = np.concatenate(blocks)
    empty = np.isnan(values)
    named = np.array([bool(layout.header and layout.header[column]) for column in layout.numeric])
    used = np.flatnonzero(named | ~empty.all(axis=0))
    values, empty = np.ascontiguousarray(values[:, used]), empty[:, used]
    if empty.any():
        if blank is None:
            row, column = np.argwhere(empty)[0]
            raise InputError(f"column {layout.numeric[used[column]] + 1} is empty. Give a number.", line=lines[row])
        values[empty] = blank
    columns = layout.header and tuple(layout.header[layout.numeric[column]] for column in used)
    text = dict(zip(map(layout.name, layout.text), map(tuple, texts), strict=True))
    return Table(values, columns or None, text, tuple(lines))


def _block(rows: list[Row], layout: Layout, numbers: _Numbers) -> NDArray[np.float64]:
    """The numbers of some rows: all at once if they are plain, and else row by row, so that an error has its line."""
    width, numeric = layout.width, layout.numeric
    if all(len(cells) == width for _, cells in rows):
        plain = numbers.plain([cells[column] for _, cells in rows for column in numeric])
        if plain is not None:
            return plain.reshape(len(rows), -1)
    values = []
    for line, cells in rows:
        if len(cells) < width or "".join(cells[width:]).strip():
            cause = f"the other rows have {width} cells and this one has {len(cells)}."
            raise InputError(f"{cause} Mend the row; if it is the last, the file may be cut short.", line=line)
        values.append(numbers([cells[column] for column in numeric], line))
    return np.array(values)


def _with_points(cells: list[str], joined: str) -> list[str]:
    return joined.replace("−", "-").replace(",", ".").split("\0") if "," in joined or "−" in joined else cells


def _finite(cells: list[str]) -> NDArray[np.float64] | None:
    try:
        values = np.array(cells, dtype=float)
    except ValueError:
        return None
    return values if np.isfinite(values).all() else None


def _number(cell: str, parse: Parse | None) -> float:
    try:
        return float(cell)
    except ValueError:
        if parse is None:
            raise
    return parse(cell.strip())


class _Numbers:
    """Turns rows of cells into numbers, with NaN for an empty cell, and watches how decimals are marked."""

    def __init__(self, separator: str, parse: Parse | None, infinite: bool) -> None:
        self.parse, self.infinite = parse, infinite
        self.unusual = "." if separator == ";" else ","
        self.first: dict[str, tuple[int, str]] = {}  # where each mark first stands
        self.proved = False  # whether some cell shows that the unusual mark does not group thousands

    def __call__(self, cells: list[str], line: int) -> NDArray[np.float64]:
        joined = "\0".join(cells)
        for mark in ".,":
            if mark not in self.first and mark in joined:
                self.first[mark] = line, next(cell for cell in cells if mark in cell)
        if not self.proved and self.unusual in joined:
            self.proved = any(self.unusual in cell and not _GROUPED.fullmatch(cell.replace("−", "-")) for cell in cells)
        if (row := _finite(plain := _with_points(cells, joined))) is not None:
            return row
        return np.array([self._one(cell, given.strip(), line) for cell, given in zip(plain, cells, strict=True)])

    def plain(self, cells: list[str]) -> NDArray[np.float64] | None:
        """The values of `cells` if all are finite numbers that show nothing new about the decimal mark."""
        joined = "\0".join(cells)
        settled = {mark for mark in self.first if self.proved or mark != self.unusual}
        news = any(mark in joined for mark in ".," if mark not in settled)
        return None if news else _finite(_with_points(cells, joined))

    def _one(self, cell: str, given: str, line: int) -> float:
        if not given:
            return np.nan
        try:
            value = _number(cell, self.parse)
        except InputError as error:
            raise InputError(error.message, line=line) from None
        except ValueError:
            remedy = "Write it like -1234.5, without units or thousands separators."
            raise InputError(f'"{given:.40}" is not a number. {remedy}', line=line) from None
        if np.isnan(value) or (np.isinf(value) and not self.infinite):
            raise InputError(f'"{given:.40}" is not finite. Give a finite number.', line=line)
        return value

    def require_clear_mark(self) -> None:
        """Refuse a table in which a point or a comma might be grouping thousands."""
        remedy = "Save the table with commas between cells, decimal points and no thousands separators."
        if len(self.first) == 2:
            (_, before), (line, cell) = self.first.values()
            raise InputError(f'"{cell:.40}" and "{before:.40}" mix points and commas. {remedy}', line=line)
        if self.unusual in self.first and not self.proved:
            line, cell = self.first[self.unusual]
            raise InputError(f'"{cell}" may mean thousands or decimals. {remedy}', line=line)
