"""Edge lists as in the G set and the Biq Mac library: a line ``nodes entries``, then lines ``i j value``.

A table with columns named ``from`` and ``to`` is read too, as is a whole square matrix.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from hopfield_circuit import limits
from hopfield_circuit.circuit import Array
from hopfield_circuit.errors import InputError
from hopfield_circuit.files.table import read_matrix, read_table
from hopfield_circuit.files.text import read_text

_REMARK = re.compile(r"(?im)^[ \t]*(?:c\b.*|p[ \t]+[a-z]+|e(?=[ \t]))|[#%].*")  # with the marks of DIMACS files
_NETWORKX = re.compile(r"\{(?:'weight': ([^,{}\n]+))?\}")
_BEGINS_AS_NUMBER = re.compile(r"\s*[-+.]?\d")
_ENTRY = re.compile(r"\s*\d+\s+(\d+(\s|$)|\S+\s+[-+.]?\d\S*\s*$)")  # even if one of its cells is no number
_COLUMNS = ({"from", "source"}, {"to", "target"}, {"weight", "value"})
_FORM = 'Give a line "nodes entries", then one line "i j value" for each entry, with nodes as numbers.'


class Entries(NamedTuple):
    """A file's entries as they stand."""

    matrix: sparse.csr_array
    whole: bool = False  #: whether the file is the matrix itself, and not a list that names each pair once


def read_entries(path: str | Path) -> Entries:
    """The entries in a list, a table or a matrix. A missing third column means 1.

    Nodes count from 1, or from 0 if there is a node 0. A list of three columns may leave out its first line.
    """
    if Path(path).suffix.lower() == ".npy":
        return _square(path)
    text = read_text(path)
    if _has_named_columns(text):
        return _by_name(path)
    rows = _rows(text)
    if not rows or min(len(rows[k][1].split()) for k in (0, -1)) > 3:
        with suppress(InputError):
            return _square(path)
    if not rows:
        raise InputError(f"found no numbers. {_FORM}", path)
    first = _table(rows[:1], path)[0]
    counted = len(first) == 2
    if counted and ((first < [1, 0]).any() or (first % 1).any()):
        raise InputError(f"this is not a count of nodes and entries. {_FORM}", path, rows[0][0])
    heading, rows = rows[0][0], rows[counted:]
    if counted and len(rows) != first[1]:
        cause = "The file may be cut short" if len(rows) < first[1] else "Correct the count"
        message = f"this line promises {first[1]:.0f} entries, but {len(rows)} follow. {cause}. {_FORM}"
        raise InputError(message, path, heading)
    table = _table(rows, path) if rows else np.zeros((0, 3))
    if table.shape[1] not in (2, 3) or (not counted and table.shape == (3, 3)):
        cause = "this may be a matrix, not a list of entries. A matrix is square, with 4 or more rows."
        raise InputError(f"{cause} {_FORM}", path, heading)
    return _listed(table, first[0] if counted else None, [number for number, _ in rows], path, heading)


def _listed(table: Array, nodes: float | None, lines: Sequence[int], path: str | Path, heading: int) -> Entries:
    ends = table[:, :2]
    base = int(ends.min(initial=1) != 0)
    n = nodes or max(ends.max() + 1 - base, 1)
    if n > limits.VARIABLES:
        raise InputError(f"{n:,.0f} nodes is over the limit of {limits.VARIABLES:,}. Use fewer.", path, heading)
    base = max(base, int(ends.max(initial=0) >= n))
    for k in np.flatnonzero(((ends < base) | (ends >= n + base) | (ends % 1 != 0)).any(axis=1))[:1]:
        raise InputError(f"a node is not a whole number from {base} to {n + base - 1:.0f}.", path, lines[k])
    values = table[:, 2] if table.shape[1] == 3 else np.ones(len(table))
    return Entries(sparse.csr_array((values, tuple(ends.T.astype(np.int64) - base)), (int(n),) * 2))


def _square(path: str | Path) -> Entries:
    matrix = read_matrix(path)
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"has shape {matrix.shape}. Give a square matrix.", path)
    return Entries(sparse.csr_array(matrix), whole=True)


def _has_named_columns(text: str) -> bool:
    """Whether a line above the first number names the two ends of an edge."""
    for line in text[:10_000].lower().replace('"', "").split("\n"):
        if _BEGINS_AS_NUMBER.match(line):
            break
        cells = {cell.strip() for cell in re.split(r"[,;\t]", line)}
        if cells & _COLUMNS[0] and cells & _COLUMNS[1]:
            return True
    return False


def _by_name(path: str | Path) -> Entries:
    """A table with its columns in any order, and perhaps others beside them."""
    table = read_table(path, blank=np.inf)
    names = [name.lower() for name in table.columns or ()]
    start, end, weight = ([k for k, name in enumerate(names) if name in known][:1] for known in _COLUMNS)
    if not (start and end) or any(name.lower() in _COLUMNS[2] for name in table.text):
        raise InputError("there is text under the columns' names. Number the nodes, and drop any units.", path)
    others = [k for k, name in enumerate(names) if k not in start + end and name not in ("", "id")]
    if not weight and len(others) > 1:
        raise InputError('it is unclear which column holds the weights. Name it "weight".', path)
    values = table.values[:, start + end + (weight or others)]
    for k in np.flatnonzero(np.isinf(values).any(axis=1))[:1]:
        raise InputError("a cell is empty. Give a number.", path, table.lines[k])
    return _listed(values, None, table.lines, path, table.lines[0])


def _rows(text: str) -> list[tuple[int, str]]:
    """The numbered lines from the first that is all numbers, with blanks as the only separator."""
    if re.search(r"[#%ceCEpP]", text):
        text = _REMARK.sub("", text)
    if "{" in text:
        text = _NETWORKX.sub(lambda found: found[1] or "1", text)
    lines = text.replace("−", "-").replace("\xa0", " ").replace('"', " ").split("\n")
    if re.search(r"[,;|]", text):
        points = bool(re.search(r"(?m)^[\d\s;|-]+\.\d+[\s;|]*$", text))
        lines = [_separated(line, points) for line in lines]
    rows = [(number, line) for number, line in enumerate(lines, 1) if line and not line.isspace()]
    start = next((k for k, (_, line) in enumerate(rows) if not _is_title(line)), len(rows))
    if len(rows) > start + 1 and not re.search(r"\d", rows[start + 1][1]):  # the columns' names, under the counts
        del rows[start + 1]
    return rows[start:]


def _is_title(line: str) -> bool:
    if _ENTRY.match(line):
        return False
    return not _BEGINS_AS_NUMBER.match(line) or bool(re.search(r"[^\W\deE_]{3}|\d-\d", line))


def _separated(line: str, points: bool) -> str:
    """A comma is a decimal mark only in the last cell of a line with another separator, in a file with no `points`."""
    blanks = re.sub(r"[;|]", " ", line)
    if not re.fullmatch(r"\s*\d+\s+\d+\s+[-+]?\d*,[\d,.eE+-]+\s*", blanks):
        return blanks.replace(",", " ")
    thousands = ";" not in line and re.search(r"\b[1-9]\d{0,2},\d{3}\b", line)  # ambiguous, so left to be refused
    return blanks if thousands or points else blanks.replace(",", ".")


def _table(rows: list[tuple[int, str]], path: str | Path) -> Array:
    with suppress(ValueError):
        table = np.loadtxt([line for _, line in rows], ndmin=2, comments=None)
        if np.isfinite(table).all():
            return table
    width = len(rows[0][1].split())
    for number, line in rows:
        if len(cells := line.split()) != width:
            message = f"this line has {len(cells)} values, and line {rows[0][0]} has {width}. Give each the same."
            raise InputError(message, path, number)
        for cell in cells:
            if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", cell, re.A) or np.isinf(float(cell)):
                raise InputError(f'"{cell:.40}" is not a finite number. Write it like -1.5 or 2e3.', path, number)
    return np.array([line.split() for _, line in rows], dtype=float)
