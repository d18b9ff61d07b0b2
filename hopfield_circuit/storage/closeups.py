"""A result's closeups as plain values and tables, so that a later picture needs no circuit."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hopfield_circuit.setups.repeatable import Closeup

_MOST_VALUES = 3_000_000


def packed(closeups: Sequence[Closeup]) -> tuple[list[dict[str, Any]], dict[str, np.ndarray]]:
    """What each is about, and a table for each whose first row is the time. Any past the limit are left out."""
    about, tables, size = [], {}, 0
    for number, closeup in enumerate(closeups):
        groups = {group: getattr(closeup, group) for group in Closeup.CURVES}
        rows = [closeup.t, *(curve for curves in groups.values() for curve in curves.values())]
        if (size := size + len(rows) * len(closeup.t)) > _MOST_VALUES:
            break
        about.append({"run": closeup.run, "words": dict(closeup.words)} | {key: list(groups[key]) for key in groups})
        tables[f"curves{number}"] = np.array(rows, float)
    return about, tables


def unpacked(about: Sequence[Mapping[str, Any]], tables: Mapping[str, Any], runs: int) -> list[Closeup]:
    """The inverse of `packed`, for a result of `runs`."""
    closeups = []
    for number, entry in enumerate(about):
        t, *rows = tables[f"curves{number}"][...]
        if not (0 <= entry["run"] < runs and len(t) and len(rows) == sum(len(entry[key]) for key in Closeup.CURVES)):
            raise ValueError("a closeup has the wrong size")
        curves = iter(rows)
        groups = {group: {str(name): next(curves) for name in entry[group]} for group in Closeup.CURVES}
        words = {str(key): str(text) for key, text in entry["words"].items()}
        closeups.append(Closeup(int(entry["run"]), t, **groups, words=words))
    return closeups
