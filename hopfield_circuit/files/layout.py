"""Where the numbers stand in a table that a person saved: its separator, titles, header and text columns."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from hopfield_circuit.errors import InputError

Row = tuple[int, list[str]]  # the line's number, and its cells
IsNumber = Callable[[str], bool]

SAMPLE_ROWS = 60
_SEPARATORS = "\t;,| "  # on a tie the earlier wins
# A cell that begins like a number, or marks a missing one, is a faulty number. It is never dropped as a title or label.
_MEANT_AS_NUMBER = re.compile(
    r"""\s*(['"(\[$€£]?[-+−–]?[.,]?\d|[-+]?(nan|inf|infinity|#?n/?a)\s*$|#\S+[!?])""", re.IGNORECASE
)


class Layout(NamedTuple):
    """What the top of a table shows about the rest."""

    first: int  #: how many rows stand above the data
    header: list[str] | None
    numeric: list[int]
    text: list[int]

    @property
    def width(self) -> int:
        """How many cells a row has."""
        return len(self.numeric) + len(self.text)

    def name(self, column: int) -> str:
        """A name that no other column has."""
        named = self.header and self.header[column] and self.header.count(self.header[column]) == 1
        return self.header[column] if self.header and named else f"column {column + 1}"


def split_rows(lines: Sequence[str], separator: str) -> Iterator[Row]:
    """The rows that hold anything. ``# comments`` are kept only above the first row: one may be the header."""
    source = (line.replace("\t", " ").strip() for line in lines) if separator == " " else lines
    source = (line.replace('"', "") if line.startswith("# ") else line for line in source)
    reader = csv.reader((line + "\n" for line in source), delimiter=separator, skipinitialspace=True, strict=True)
    begun = False
    try:
        for cells in reader:
            joined = "".join(cells)
            if "\0" in joined:
                raise InputError("this is not UTF-8 text. Save the table as CSV UTF-8.", line=reader.line_num)
            comment = lines[reader.line_num - 1].startswith("# ")
            if joined.strip() and not (comment and begun):
                begun = begun or not comment
                if comment:  # as NumPy writes a header; the mark keeps a commented-out row from being read
                    cells = [f"# {cell.removeprefix('# ')}" for cell in cells[separator == " " :]]
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"cannot be split into cells: {error}. Check the quotes.", line=reader.line_num) from None


def find_separator(lines: Sequence[str], is_number: IsNumber) -> str:
    """The separator that splits the last lines into the largest share of numbers."""
    filled = (line for line in reversed(lines) if re.search(r"\d", line) and not line.startswith("# "))
    sample = [line[:400] for line in islice(filled, 20)]

    def score(separator: str) -> float:
        rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in sample]
        split = [[cell for cell in row if cell.strip()] for row in rows if len(row) > 1]
        return sum(sum(map(is_number, cells)) / len(cells) * (1 if cells[1:] else 0.4) for cells in split if cells)

    best = max(_SEPARATORS, key=score)
    single = sum(is_number(line) and "," not in line for line in sample)
    return best if score(best) > single / 2 else ","


def find_layout(head: Sequence[Row], is_number: IsNumber) -> Layout:
    """The layout of a table that begins with the rows `head`."""
    rows = [cells for _, cells in head]
    filled = [cells for cells in rows if any(map(is_number, cells))]
    if not filled:
        raise InputError("found no row of numbers. Give a table like 1.5,2,-3 with one row on each line.")
    widths = Counter(map(len, filled))
    width = max(widths, key=lambda size: (widths[size], size))
    typical = [cells for cells in filled if len(cells) == width][-9:]
    text = [column for column in range(width) if _is_text([cells[column] for cells in typical], is_number)]
    numeric = sorted(set(range(width)).difference(text))
    seen = [column for column in numeric if any(cells[column].strip() for cells in typical)]
    if not seen:
        raise InputError("found no column of numbers. Keep text and numbers in separate columns.", line=head[0][0])

    def is_data(cells: list[str]) -> bool:
        """Whether a row is meant as data, however faulty; else it is a title or a header."""
        if len(cells) >= width and sum(_meant(cells[column], is_number) for column in seen) * 2 >= len(seen):
            return any(map(is_number, cells)) or all(cells[column].strip() for column in seen)
        if len(cells) >= width and (given := [cells[c] for c in numeric if cells[c].strip()]):  # as in a triangle
            return all(map(is_number, given)) or is_number(given[0])
        opening = next((cell for cell in cells if cell.strip()), "")
        labelled = text[:1] == [0] and cells[1:] and all(map(is_number, cells[1:]))
        return is_number(opening) or bool(labelled)

    def is_full(cells: list[str]) -> bool:
        return len(cells) == width and sum(is_number(cells[column]) for column in seen) * 2 > len(seen)

    def is_header(cells: list[str]) -> bool:
        return len(cells) > seen[-1] and all(
            cells[c].strip() and not _meant(cells[c], is_number) for c in seen[1:] or seen
        )

    first = next((index for index, cells in enumerate(rows) if is_data(cells)), len(rows) - 1)
    for index in range(first + 1, min(len(rows) - 1, 12)):  # notes such as "Runs,3" may stand above a header
        if is_header(rows[index]) and not any(map(is_full, rows[:index])):
            first = index + 1
    above = first
    while above and len(rows[above - 1]) == width and not any(rows[above - 1][c].strip() for c in numeric):
        above -= 1
    if above and is_header(rows[above - 1]):  # under a header, a row with only its label is data too
        first = above
    if counted := _counts_columns(rows[first], rows[first + 1 :], is_number):
        first += 1
    elif first and text[:1] == [0] and len(rows[first - 1]) == width - 1 > 1:  # R leaves out the corner cell
        rows[first - 1] = ["", *rows[first - 1]]
    elif not first or not is_header(rows[first - 1]) or "".join(rows[first - 1][width:]).strip():
        if first and len(filled) == 1 and len(rows[first - 1]) > width:
            raise InputError("this row is shorter than the header. The file may be cut short.", line=head[first][0])
        return Layout(first, None, numeric, text)
    header = [cell.removeprefix("# ").strip() for cell in [*rows[first - 1], *[""] * width][:width]]
    indexed = counted or (not header[0] and all(cells[0].strip().isdigit() for cells in rows[first:]))
    if indexed and seen[0] == 0 and len(seen) > 1:
        return Layout(first, header, numeric[1:], [0, *text])  # row numbers, as pandas and R write them
    return Layout(first, header, numeric, text)


def _meant(cell: str, is_number: IsNumber) -> bool:
    return bool(_MEANT_AS_NUMBER.match(cell)) or is_number(cell)


def _is_text(column: list[str], is_number: IsNumber) -> bool:
    votes = [not _meant(cell, is_number) for cell in column if cell.strip()]
    return sum(votes) * 2 > len(votes)


def _counts_columns(cells: list[str], below: list[list[str]], is_number: IsNumber) -> bool:
    """Whether `cells` is a header that numbers the columns, such as ``,0,1,2``, above labelled rows."""
    numbers = [cell.strip() for cell in cells[1:]]
    counting = any(numbers == [str(k + start) for k in range(len(numbers))] for start in (0, 1))
    if not (counting and numbers and below and len(below[0]) > 1 and below[0][1].strip()):
        return False
    return bool(below[0][0].strip()) and (not cells[0].strip() or (not is_number(cells[0]) and is_number(below[0][0])))
