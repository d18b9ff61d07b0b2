"""One figure that shows whatever a result holds."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hopfield_circuit import simulation
from hopfield_circuit.circuit import Circuit
from hopfield_circuit.experiment.experiment import Experiment
from hopfield_circuit.hints import Dataset
from hopfield_circuit.plot.energy_landscape import landscape
from hopfield_circuit.plot.pictures import answer, histogram
from hopfield_circuit.plot.style import COLORS, label_axis, panel_figure, plain
from hopfield_circuit.plot.sweeps import sweep
from hopfield_circuit.plot.transient import MOST_RUNS, energy, outputs, result_of
from hopfield_circuit.setups.solve import Solution
from hopfield_circuit.simulation.result import Result


def summary(subject: Result | Solution | Dataset, circuit: Circuit | None = None, *, title: str = "") -> Figure:
    """The pictures that suit `subject`: energy and outputs over time if recorded, else the final values.

    A solution adds its answer, and a `circuit` of two amplifiers its landscape. A sweep's data gets `sweep`.
    """
    if hasattr(subject, "data_vars"):
        return sweep(cast("Dataset", subject))
    return panel_figure(_panels(subject, circuit), title)


def experiment(subject: Experiment, *, threads: int | None = None, **settings: Any) -> Figure:
    """Run an experiment, and draw what ``hopfield run --plot`` does. `settings` are as for `Experiment.run`."""
    settings.setdefault("record", subject.settings.record or True)
    outcome = (subject.solve if subject.decoder else subject.run)(threads=threads, **settings)
    return summary(outcome, None if subject.is_hardware else subject.circuit, title=subject.title)


def _panels(subject: Any, circuit: Circuit | None) -> list[Callable[..., object]]:
    result = result_of(subject)
    trace, solved = result.trace, subject is not result
    panels: list[Callable[..., object]] = []
    if trace is not None and np.isfinite(trace.energy).any():
        panels.append(partial(energy, result))
    elif result.runs > 1 and np.isfinite(result.energy).any() and not solved:
        panels.append(partial(histogram, values=result.energy, quantity="final energy E", unit="W"))
    if trace is not None and (len(trace.units) or len(trace.nodes)):
        panels.append(partial(outputs, result))
    elif not solved:
        panels.append(partial(_final_outputs, result=result))
    two_states = circuit is not None and circuit.n == 2 and not circuit.instant.any()
    if circuit and two_states and np.isfinite(simulation.evaluate(circuit.take(0), np.zeros((1, 2))).energy).all():
        panels.append(partial(landscape, circuit, result))
    if solved:
        panels.append(partial(answer, subject))
    return panels


def _final_outputs(ax: Axes, result: Result) -> None:
    """Each run's last voltages: by name if the nodes are few, else the outputs by unit."""
    named = 0 < len(result.nodes) <= 24
    values = (result.nodes.array if named else result.v)[:MOST_RUNS, :2000]
    places = np.broadcast_to(np.arange(values.shape[1]), values.shape)
    ax.plot(places.ravel(), values.ravel(), "o" if values.shape[1] <= 64 else ".", color=COLORS[0], alpha=0.6)
    if named:
        ax.set_xticks(places[0], [plain(name) for name in result.nodes], rotation=90 if values.shape[1] > 8 else 0)
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    label_axis(ax.xaxis, "node" if named else "amplifier")
    label_axis(ax.yaxis, "final voltage" if named else "final output", "V")
    if len(values) < result.runs:
        ax.set_title(f"first {len(values)} of {result.runs:,} runs", fontsize="small")
