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
    """The lines from the first section to ENDATA, with keywords in capitals and every value checked."""
    section, kept = "", []
    for number, line in enumerate(text.split("\n"), 1):
        words = line.split()
        if not words or line.startswith("*"):
            continue
        key = words[0].upper()
        if key in _SECTIONS and (len(words) == 1 or (not line[0].isspace() and key not in ("RHS", "RANGES", "BOUNDS"))):
            section = key
            if key == "ENDATA":
                return "\n".join([*kept, "ENDATA\n"])
            kept += ["NAME"] if key == "NAME" else [key, *(f" {word.upper()}" for word in words[1:])] if key == "OBJSENSE" else [line.replace(words[0], key, 1).strip()]
        elif section in ("ROWS", "BOUNDS", "OBJSENSE"):
            _check_values(words[-1:] if section == "BOUNDS" and key not in _WITHOUT_VALUE else [], number)
            kept.append(line.replace(words[0], key, 1))
        elif section not in ("", "NAME"):
            marker = "'MARKER'" in line.upper()
            if len(words) < 2 + (section not in ("RHS", "RANGES", "OBJNAME")) - (section == "OBJNAME"):
                raise InputError(f'"{line.strip():.40}" is no entry of {section}, nor a section that is supported.', line=number)
            fixed = len(line) > 24 and _NUMBER.fullmatch(line[24:36].strip()) and line[22:24] == "  "
            _check_values([] if marker or section == "OBJNAME" else words[-1:] if fixed or len(words) < 4 else [words[-3], words[-1]], number)
            kept.append(line.upper() if marker else line)
    raise InputError("there is no ENDATA line, so the file may be cut short. Give the whole file.")


def _check_values(values: list[str], line: int) -> None:
    for value in values:
        if not _NUMBER.fullmatch(value):
            raise InputError(f'"{value:.40}" is not a number. Write it like -1.5 or 2e3.', line=line)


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
