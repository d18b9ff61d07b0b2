"""The energy of a two-neuron circuit as a map, with the paths that runs take across it."""

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hopfield_circuit import simulation
from hopfield_circuit.circuit import Array, Circuit, as_signal
from hopfield_circuit.circuit.circuit import require_circuit
from hopfield_circuit.errors import InputError
from hopfield_circuit.plot.progress import ENERGY
from hopfield_circuit.plot.style import COLORS, axes_or_new, caption, color_bar, figure_of, label_axis, legend_above
from hopfield_circuit.plot.transient import result_of
from hopfield_circuit.setups.closeups.closeups import closeups, setup_of
from hopfield_circuit.setups.repeatable import Units, units_of
from hopfield_circuit.setups.solve import Solution
from hopfield_circuit.simulation.result import Result

_GRID = 81
_MOST_PATHS = 64


def has_landscape(circuit: Circuit) -> bool:
    """Whether the circuit is two neurons with an energy."""
    two_states = circuit.n == 2 and not circuit.instant.any()
    return two_states and bool(np.isfinite(simulation.evaluate(circuit.take(0), np.zeros((1, 2))).energy).all())


def landscape(
    circuit: Circuit,
    result: Result | Solution | None = None,
    *,
    gain: float | None = None,
    plane: Literal["v", "u"] | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Contours of the energy over the outputs ``V`` of two amplifiers, with the trajectories of `result`.

    The contours are those of one `gain`: by default the result's last, or 1. With ``plane="u"``, the default for
    ``step`` and ``sign`` curves, the axes are the node voltages. If runs have their own values, the first's are used.
    """
    require_circuit(circuit)
    if circuit.n != 2:
        raise InputError(f"a landscape needs a circuit of two amplifiers, and this has {circuit.n:,}.")
    if plane not in ("u", "v", None):
        raise InputError(f'is {plane!r}. Give "v" or "u".', field="plane")
    circuit, runs = circuit.take(0), None if result is None else result_of(result)
    plane = plane or ("u" if circuit.traits("jumps").any() else "v")
    if gain is None:
        gain = 1.0 if runs is None else _last_gain(runs)
    if runs is not None and runs.settings.inputs is not None:
        circuit = circuit.replace(I=circuit.I + np.atleast_2d(runs.settings.inputs)[0])
    grid = np.stack(np.meshgrid(*_samples(circuit, gain, plane, runs)), axis=-1).reshape(-1, 2)
    state = simulation.evaluate(circuit, grid, gain=gain)
    if not np.isfinite(state.energy).all():
        raise InputError("the energy is undefined for this circuit, so it has no landscape.")
    x, y = (state.v if plane == "v" else grid).T.reshape(2, _GRID, _GRID)
    ax = axes_or_new(ax, (5.8, 4.8))
    contours = ax.contourf(x, y, state.energy.reshape(_GRID, _GRID), levels=20, cmap="Blues_r")
    color_bar(ax, contours, f"{ENERGY} at gain {gain:.3g}", (units_of(runs) if runs else Units()).energy)
    names = [_name(circuit, unit, plane) for unit in range(2)]
    if runs is not None:
        _paths(ax, runs, plane)
    for axis, name in zip((ax.xaxis, ax.yaxis), names, strict=True):
        label_axis(axis, name, "V")
    return figure_of(ax)


def _last_gain(result: Result) -> float:
    settings = result.settings.take(0)
    schedule = as_signal(1.0 if isinstance(settings.gain, str) else settings.gain)
    stop = float(np.ravel(settings.stop)[0])
    return float(np.ravel(schedule.at(stop, stop))[0])


def _samples(circuit: Circuit, gain: float, plane: str, result: Result | None) -> list[Array]:
    """For each unit, the values of ``u`` that lie evenly along its axis of the map."""
    steepness = np.abs(circuit.gain * np.where(circuit.annealed, gain, 1.0))
    knee = 1 / np.where(steepness > 0, steepness, 1.0)
    drive = abs(circuit.T) @ np.abs(circuit.swing) + np.abs(circuit.I)
    reach = np.where(np.isfinite(circuit.R) & (drive > 0), np.nan_to_num(circuit.R, posinf=0) * drive, knee)
    if result is not None and not result.failed.all():
        visited = result.trace.u if result.trace is not None and len(result.trace.units) == 2 else result.u
        reach = np.maximum(reach, np.abs(visited[~result.failed]).max())
    reach = 1.1 * reach + np.abs(circuit.offset)
    if plane == "u":
        return list(np.linspace(-reach, reach, _GRID).T)
    fine = circuit.offset + knee * np.sinh(np.linspace(-1, 1, 2001)[:, None] * np.arcsinh(np.maximum(reach / knee, 3)))
    samples = []
    for u, v in zip(fine.T, simulation.evaluate(circuit, fine, gain=gain).v.T, strict=True):
        levels, first = np.unique(v, return_index=True)
        samples.append(np.interp(np.linspace(levels[0], levels[-1], _GRID), levels, u[first]))
    return samples


def _name(circuit: Circuit, unit: int, plane: str) -> str:
    """That of a node which carries the unit's output or input."""
    if probes := circuit.probes if plane == "u" else circuit.nodes:
        own, other = (probes.from_v, probes.from_u) if plane == "v" else (probes.from_u, probes.from_v)
        same = (own.matrix().toarray() == np.eye(2)[unit]).all(axis=1) & (np.diff(other.indptr) == 0)
        if same.any():
            return probes.names[int(same.argmax())]
    return f"{'output' if plane == 'v' else 'input'} {unit if circuit.names is None else 'of ' + circuit.names[unit]}"


def _paths(ax: Axes, result: Result, plane: str) -> None:
    shown = np.flatnonzero(~result.failed)[:_MOST_PATHS]
    ends = getattr(result, plane)[shown]
    handles = {"end": ax.plot(*ends.T, "o", color=COLORS[1], markeredgecolor="white", zorder=4, clip_on=False)[0]}
    paths: list[Any] = []
    if result.trace is not None and len(result.trace.units) == 2:
        paths = list(getattr(result.trace, plane)[shown][..., np.argsort(result.trace.units)])
    elif plane == "v" and setup_of(result, 0):
        paths = [np.transpose(list(closeup.outputs.values())) for closeup in closeups(result, None, [0, 1])]
    for path in paths:
        ax.plot(*path.T, color=COLORS[1], linewidth=1.1)
        handles["start"] = ax.plot(*path[0], "o", color=COLORS[1], markerfacecolor="white", markersize=4)[0]
    legend_above(ax, list(handles.values())[::-1], list(handles)[::-1])
    if max(len(paths), 1) < result.runs:
        caption(ax, [f"{len(paths)} paths and {len(ends)} ends of {result.runs:,} runs"], pad=18)
