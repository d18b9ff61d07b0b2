"""What to record for a saved result when the user has not said, and writing it and its picture."""

from __future__ import annotations

from pathlib import Path

import hopfield_circuit as hc

_VALUES = 2_000_000  # runs x times x nodes; more would cost time and show nothing further
_FEW_UNITS = 12


def wanted(out: Path | None) -> bool:
    """Whether `out` keeps trajectories unasked. A CSV file gets one row a run."""
    return out is not None and out.suffix.lower() != ".csv"


def write(outcome: hc.Result | hc.Solution, out: Path | None, plot: Path | None, title: str) -> None:
    """Save the result and its picture. A file that keeps trajectories also keeps what a later picture needs."""
    from hopfield_circuit.setups.closeups.closeups import prepare

    if out is not None:
        if plot and wanted(out):
            result = outcome.result if isinstance(outcome, hc.Solution) else outcome
            prepare(result, getattr(outcome, "best", None), surely=True)
        hc.save(outcome, out)
    if plot is not None:
        hc.plot.save(hc.plot.summary(outcome, title=title), plot)


def for_a_file(circuit: hc.Circuit, settings: hc.Settings, runs: int | None, *, outputs: bool = True) -> hc.Record:
    """All trajectories of a small job; of a large one, fewer nodes and times. Without `outputs`, the energy alone."""
    import numpy as np

    room = _VALUES // max(runs or settings.count(), circuit.runs)
    if settings.traits.steady:  # its steps grow through many decades, on the way to an equilibrium
        stop = float(np.min(settings.stop))
        first = 1e-14 * stop if settings.dt is None else min(float(np.min(settings.dt)), 1e-3 * stop)
        return hc.Record(np.geomspace(first, stop, 65), range(min(circuit.n, max(room // 65, 1), 200)), energy=False)
    if not outputs:
        return hc.Record(65, nodes=())
    if room >= 201 * circuit.n:
        return hc.Record()
    units = min(circuit.n, _FEW_UNITS)
    return hc.Record(min(max(room // units, 11), 101), range(units))
