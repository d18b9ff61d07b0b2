"""MPS and LP files. HiGHS parses them and solves nothing; what it would pass over in silence is checked here."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import sparse

from hopfield_circuit.errors import InputError
from hopfield_circuit.files.text import read_text

_SECTIONS = "NAME OBJSENSE OBJSENCE OBJNAME ROWS COLUMNS RHS RANGES BOUNDS QUADOBJ QMATRIX QSECTION ENDATA".split()  # noqa: SIM905
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)([ed][-+]?\d+)?|inf|infinity)", re.I)
_WITHOUT_VALUE = ("FR", "MI", "PL", "BV")


def read_model(path: str | Path) -> dict[str, Any]:
    """The fields of an `LP`."""
    text = read_text(path).replace("−", "-").replace("\xa0", " ")
    is_mps = Path(path).suffix.lower() in (".mps", ".qps") or re.search(r"(?im)^\s*ROWS\s*$", text)
    model = _parse(_clean_mps(text), "mps") if is_mps else _parse(_clean_lp(text), "lp")
    lp, hessian = model.lp_, model.hessian_
    m, n = lp.num_row_, lp.num_col_
    if not n:
        raise InputError("the model has no variables. Give an MPS file, or an LP file in CPLEX's format.")
    Q = None
    if hessian.dim_:
        half = sparse.csc_array((hessian.value_, hessian.index_, hessian.start_), (n, n))
        Q = sparse.tril(half) + sparse.tril(half, -1).T
    return {
        "c": np.array(lp.col_cost_),
        "Q": Q,
        "A": sparse.csc_array((lp.a_matrix_.value_, lp.a_matrix_.index_, lp.a_matrix_.start_), (m, n), dtype=float),
        "row_lower": np.array(lp.row_lower_),
        "row_upper": np.array(lp.row_upper_),
        "bounds": np.column_stack([lp.col_lower_, lp.col_upper_]),
        "offset": lp.offset_,
        "sense": "max" if lp.sense_.name == "kMaximize" else "min",
        "integrality": np.array([kind.name != "kContinuous" for kind in lp.integrality_]),
    }


def _parse(text: str, suffix: str) -> Any:
    import highspy

    highs, log = highspy.Highs(), []
    highs.setOptionValue("log_to_console", False)
    highs.setOptionValue("small_matrix_value", 1e-12)
    highs.setOptionValue("large_matrix_value", np.inf)
    highs.cbLogging.subscribe(lambda event: log.append(event.message))
    with TemporaryDirectory() as folder:
        copy = Path(folder, f"model.{suffix}")
        copy.write_text(text, encoding="ascii", errors="backslashreplace")
        status = highs.readModel(str(copy))
    complaints = [
        " ".join(line.split()[1:]).replace(str(copy), "")
        for line in log
        if line.startswith("ERROR") or (line.startswith("WARNING") and "ignored" in line.lower())
    ]
    if complaints or status == highspy.HighsStatus.kError:
        cause = complaints[0] if complaints else "its syntax is wrong"
        raise InputError(f"cannot be read as an {suffix.upper()} file: {cause.rstrip('.')}. Mend the model.")
    return highs.getModel()


def _clean_mps(text: str) -> str:
    """The lines from the first section to ENDATA, with keywords in capitals and every entry checked."""
    lines = [(k, line, line.split()) for k, line in enumerate(text.split("\n"), 1) if line.strip() and line[0] != "*"]
    if not any(words[0].upper() == "ENDATA" for *_, words in lines):
        raise InputError("there is no ENDATA line, so the file may be cut short. Give the whole file.")
    section, kept, columns = "", [], set()
    for number, line, (first, *rest) in lines:
        key = first.upper()
        if key in _SECTIONS and not (rest and (line[0].isspace() or key in ("RHS", "RANGES", "BOUNDS"))):
            section = key
            if key == "ENDATA":
                break
            kept.append({"NAME": key, "OBJSENSE": "\n ".join([key, *rest]).upper()}.get(key, " ".join([key, *rest])))
        elif section == "COLUMNS" and "'MARKER'" in line.upper():
            kept.append(line.upper())
        elif section not in ("", "NAME"):
            if section == "COLUMNS":
                columns.add(first)
            if fault := _fault(section, line, columns):
                raise InputError(fault, line=number)
            kept.append(line.replace(first, key, 1) if section in ("ROWS", "BOUNDS", "OBJSENSE") else line)
    return "\n".join([*kept, "ENDATA\n"])


def _fault(section: str, line: str, columns: set[str]) -> str | None:
    """What is wrong with an entry, if anything."""
    words = line.split()
    if section in ("OBJSENSE", "OBJNAME"):
        return None
    if len(words) < (2 if section in ("ROWS", "RHS", "RANGES", "BOUNDS") else 3):
        return f'"{line.strip():.40}" is no entry of {section}, nor a section that is supported. Mend or remove it.'
    if section == "ROWS":
        return None
    if section == "BOUNDS":
        if columns.isdisjoint(words[1:]):
            return f'"{line.strip():.40}" names no column. Check its spelling.'
        values = [] if words[0].upper() in _WITHOUT_VALUE else words[-1:]
    else:
        fixed = line[22:24] == "  " and _NUMBER.fullmatch(line[24:36].strip())  # there, names may hold blanks
        values = words[-1:] if fixed or len(words) < 4 else [words[-3], words[-1]]
    wrong = [value for value in values if not _NUMBER.fullmatch(value)]
    return f'"{wrong[0]:.40}" is not a number. Write it like -1.5 or 2e3.' if wrong else None


def _clean_lp(text: str) -> str:
    """The model from its objective to End, without comments."""
    text = re.sub(r"\\.*", "", text).replace("≤", "<=").replace("≥", ">=")
    start = re.search(r"(?im)^[ \t]*(min|max)(imi[sz]e|imum)?\b(?!:)", text)
    if not start:
        raise InputError("found no Minimize or Maximize line. Give an MPS file, or an LP file in CPLEX's format.")
    if not re.search(r"(?i)\send\Z", text.rstrip()):
        raise InputError("the last word is not End, so the file may be cut short. Give the whole file.")
    if comma := re.compile(r"(?<![\w(\[,.])\d+,\d").search(text, start.end()):
        line = text.count("\n", 0, comma.start()) + 1
        raise InputError("a number has a comma. Write it like 1.5 or 1500.", line=line)
    return f"{start[1]}{text[start.end() :]}\n"
