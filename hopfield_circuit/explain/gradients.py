"""How a steady state changes with every part's value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hopfield_circuit.circuit import Array, Circuit
from hopfield_circuit.errors import InputError, SimulationError, suggest
from hopfield_circuit.explain.adjoint import Nodal, Rest
from hopfield_circuit.explain.subjects import (
    Subject,
    as_experiment,
    case_note,
    held,
    number,
    one_circuit,
    time_to_rest,
    with_parts,
)
from hopfield_circuit.explain.values import Values
from hopfield_circuit.setups.setup import Setup
from hopfield_circuit.simulation import Status, operating_point, simulate
from hopfield_circuit.simulation.evaluation.solvers import one_blas_thread
from hopfield_circuit.sweep.formulas import Formula

_STEPS = np.array([1e-8, 1e-5, 1e-2])  # of a value, or of 0.1 if it is 0
_VALUES_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Gradients(Mapping[str, float]):
    """The derivative of a steady state's measure by each part's value, by name, with the greatest `effect` first."""

    of: str
    value: float  #: of the measure
    names: list[str]
    nominal: Array  #: each part's value
    units: list[str]  #: and its unit
    slopes: Array  #: the change in the measure for each such unit
    notes: tuple[str, ...] = ()

    @property
    def effect(self) -> Array:
        """The change in the measure when each value grows by 1%, to first order."""
        return 0.01 * self.nominal * self.slopes

    def __getitem__(self, name: str) -> float:
        if name not in self.names:
            raise KeyError(f'there is no part "{name}". {suggest(str(name), self.names[:5000])}')
        return float(self.slopes[self.names.index(name)])

    def __iter__(self) -> Any:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return (
            f"<Gradients of {self.of} = {self.value:.6g} by {len(self):,} values, led by {', '.join(self.names[:3])}>"
        )


def gradients(
    subject: Subject,
    of: str,
    *,
    parts: str | Sequence[str] | None = None,
    gain: float | str | None = None,
    case: int = 0,
    chip: int | None = None,
) -> Gradients:
    """The derivatives of a node's steady voltage, or of a formula `of` nodes, by all part values: one adjoint solve.

    The steady state is where the run comes to rest once its sources and its `gain` are held. `parts` are names or
    patterns such as ``"Rref*"``. `case` and `chip` are as for `equilibria`.
    """
    experiment = as_experiment(subject)
    formula = Formula.read(experiment.root.holding(of, name="of", line=0))
    setup, level = one_circuit(experiment, case, chip, as_parts=True), None if gain is None else number(gain, "gain")
    assert setup.compiled and setup.netlist
    values, circuit = Values.of(setup.netlist).matching(parts), held(setup, level)
    params = {name: np.ravel(value)[case if np.size(value) > 1 else 0] for name, value in experiment.params.items()}
    assert circuit.probes
    _linearized(formula, params, circuit.probes.names, np.ones(len(circuit.probes.names)))  # refuse before running
    with one_blas_thread():
        rest = _at_rest(setup, circuit)
        value, weights = _linearized(formula, params, circuit.probes.names, rest.nodes()[0])
        adjoint, slopes = rest.adjoint(weights), np.zeros(len(values))
        for group, place in values.places():
            if group.kind == "resistors":
                nodal = Nodal.of(setup.compiled, setup.settings.stop, rest, weights, adjoint)
                slopes[place] = -nodal.by_conductance(group.rows) / values.nominal[0, place] ** 2
                continue
            size = len(setup.compiled.flat.nodes) + len(setup.compiled.flat.resistors) + len(group.rows)
            size = _VALUES_AT_ONCE // (2 * len(_STEPS) * size) + 1
            for first in range(place.start, place.stop, size):
                some = np.zeros(len(values), bool)
                some[first : min(first + size, place.stop)] = True
                slopes[some] = _through_the_compiler(setup, level, values.select(some), rest, weights[0], adjoint[0])
    order = np.lexsort((-np.abs(slopes), -np.abs(slopes * values.nominal[0])))
    names, units = ([items[k] for k in order] for items in (values.names, values.units))
    notes = case_note(experiment, case)
    return Gradients(of, value, names, values.nominal[0, order], units, slopes[order] + 0.0, notes)


def _at_rest(setup: Setup, circuit: Circuit) -> Rest:
    """The run, then more of it with all held, and then Newton's method."""
    run = simulate(setup.circuit, setup.settings.take(0), record=None)
    if not run.failed[0]:
        stop = time_to_rest(circuit)
        run = simulate(circuit, stop=stop, initial=run.u, initial_outputs=run.v, max_steps=1_000_000)
    if run.failed[0]:
        raise SimulationError(f"There is no steady state. {Status(run.status[0]).explanation}")
    if circuit.instant.all():
        return Rest.at(circuit, run.u)
    point = operating_point(circuit, initial=run.u[0])
    if not point.stable:
        raise SimulationError(
            "The run does not come to a stable rest, so there is no steady state. If it stays on a saddle, add a bias."
        )
    return Rest.at(circuit, point.u[None])


def _linearized(formula: Formula, params: Mapping[str, float], names: list[str], volts: Array) -> tuple[float, Array]:
    """The formula's value at these node voltages, and its derivatives by them, ``(1, nodes)``."""
    rows, used = {name: row for row, name in enumerate(names)}, dict[int, None]()

    def measure(changes: Mapping[int, Array], count: int) -> Array:
        def lookup(name: str, node: bool = False) -> Any:
            if name in params and not node:
                return params[name]
            if name not in rows:
                raise InputError(f'there is no node or parameter "{name}". {suggest(name, [*names[:5000], *params])}')
            used[rows[name]] = None
            return volts[rows[name]] + changes.get(rows[name], 0.0)

        return formula(lookup, count)

    value, weights = float(measure({}, 1)[0]), np.zeros((1, len(names)))
    if not used:
        raise formula.field.error("names no node. Give one, or a formula such as v1 - v2.")
    steps = 1e-5 * np.maximum(np.abs(volts[list(used)]), 1e-3)
    moved = measure(dict(zip(used, np.hstack([np.diag(steps), -np.diag(steps)]), strict=True)), 2 * len(used))
    weights[0, list(used)] = (moved[: len(used)] - moved[len(used) :]) / (2 * steps)
    return value, weights


def _through_the_compiler(
    setup: Setup, gain: float | None, values: Values, rest: Rest, weights: Array, adjoint: Array
) -> Array:
    """For any part but a resistor: the currents that a small change adds at the same state, each times its adjoint.

    A short step is lost in rounding if the value matters little, and a long one bends if it matters much. So each
    counts only where it agrees with the middle step better than the other does.
    """
    nominal, count = values.nominal[0], len(_STEPS) * len(values)
    steps = _STEPS[:, None] * np.where(nominal != 0, np.abs(nominal), 0.1)
    changes = np.concatenate([np.diag(row) for row in steps])
    assert setup.compiled
    netlist = values.written(setup.compiled.outer, nominal + np.r_[changes, -changes])
    moved = Rest.at(held(with_parts(setup, netlist), gain), rest.state.u.repeat(2 * count, axis=0))
    nodes, currents = (x[:count] - x[count:] for x in (moved.nodes(), moved.state.current))
    short, middle, long = (nodes @ weights + currents @ adjoint).reshape(steps.shape) / (2 * steps)
    bends = np.abs(long - middle) > np.abs(short - middle)
    return np.where(bends & (short != 0), short, np.where(bends, middle, long))
