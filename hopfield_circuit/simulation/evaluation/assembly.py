"""Filling the engine's model of the right-hand side from a circuit."""

from typing import Any

import numpy as np

from hopfield_circuit.circuit import Array, Circuit, IntArray, Scheduled
from hopfield_circuit.engine.cpu.crew import Crew
from hopfield_circuit.engine.cpu.structs import Broadcast
from hopfield_circuit.engine.curves import CURVES
from hopfield_circuit.engine.equation import model
from hopfield_circuit.engine.equation.noise import CONSTANT_NOISE, SCHEDULED_NOISE
from hopfield_circuit.engine.equation.signals import FIRST_DRIVE, PIECE_SIZE, Signals
from hopfield_circuit.simulation.evaluation.coarse import coarse_step
from hopfield_circuit.simulation.evaluation.excitation import Excitation
from hopfield_circuit.simulation.evaluation.layout import Layout
from hopfield_circuit.simulation.evaluation.loops import Branches, attach_loops
from hopfield_circuit.simulation.evaluation.program import Operation, Program
from hopfield_circuit.simulation.evaluation.sensors import attach_sources
from hopfield_circuit.simulation.evaluation.tables import build_lookup
from hopfield_circuit.simulation.evaluation.team import SHARED_VECTORS


def has_energy(circuit: Circuit) -> bool:
    """The energy has no term for lone multipliers, a current from one node's voltage, or a loop with no capacitance."""
    if circuit.has_algebraic_loop or (circuit.G is not None and circuit.G.values.any()):
        return False
    return all(term.potential for term in circuit.coupling.products)


def build_signals(layout: Layout, count: int) -> Signals:
    """Room for `count` signals; a `Timetable` fills it."""
    return layout.struct(Signals, np.float64, count=count, active=layout.per_lane(np.float64, count * PIECE_SIZE))[0]


def _spans(circuit: Circuit) -> tuple[IntArray, IntArray]:
    """Stretches of like amplifiers (first unit, end, curve, annealed) in order of stage, and each stage's first."""
    if "spans" not in circuit.memo:
        kinds = np.array([circuit.stages, circuit.curves, circuit.annealed])
        begin = np.append(0, np.flatnonzero((kinds[:, 1:] != kinds[:, :-1]).any(axis=0)) + 1)
        spans = np.column_stack([begin, [*begin[1:], circuit.n], circuit.curves[begin], circuit.annealed[begin]])
        order = np.argsort(circuit.stages[begin], kind="stable")
        first = np.searchsorted(circuit.stages[begin][order], np.arange(circuit.stages.max() + 2))
        circuit.memo["spans"] = spans[order].astype(np.int64), first
    return circuit.memo["spans"]


def amplify_only(meter: model.Model, circuit: Circuit, units: IntArray) -> None:
    """Have a model with no instantaneous units work out the outputs of `units` alone."""
    spans = np.column_stack(
        [units * meter.lanes, (units + 1) * meter.lanes, circuit.curves[units], circuit.annealed[units]]
    )
    meter.update(spans=spans.astype(np.int64), first_span=np.array([0, len(units)]))


def tangents_of(circuit: Circuit) -> dict[str, Array]:
    """The fields that give ``dV/du`` from ``V``; `bend` is NaN for a curve that has no such form."""
    gain, swing, forms = circuit.gain, circuit.swing, np.zeros((len(circuit.kinds), 3))
    forms[: len(CURVES)] = [curve.tangent or [np.nan] * 3 for curve in CURVES]  # a table's slopes are filled in
    straight, bend, bottom = forms[circuit.curves].T
    bend = bend * gain / np.where(swing == 0, np.inf, swing)
    return {"straight": straight * gain * swing, "bend": bend, "bottom": bottom * swing}


def _nudged(circuit: Circuit) -> dict[str, Array]:
    """The tangents, if they hold for every amplifier."""
    if circuit.instant.any() or not circuit.annealed.all() or np.abs(circuit.swing).min() < 1e-20:
        return {}
    return {} if np.isnan((tangents := tangents_of(circuit))["bend"]).any() else tangents


def rewire(built: model.Model, circuit: Circuit, bias: Array, layout: Layout) -> None:
    """Give a model that has one stage and no drives the coupling of `circuit`, and another `bias`."""
    (steps,), overwrites = Program(built.real, layout.lanes).coupling(circuit)
    products = [step.bind(layout, {name: getattr(built, name) for name in ("v", "coupled")}) for step in steps]
    built.first_product[1] = len(products)
    built.update(products=products, clear=not overwrites, bias=layout.field(bias, built.real))


def _feedback(circuit: Circuit, excitation: Excitation, program: Program, *, terms: bool) -> list[Operation]:
    """The steps for self-feedback and, if wanted, for scheduled `terms`: each a product, and then times its signal."""
    entries = excitation.feedback_entries(circuit, terms=False)
    steps = [program.multipliers(*entries, "levels", circuit.n)] if len(entries.units) else []
    for number, drive in enumerate(excitation.feedback, FIRST_DRIVE + len(excitation.currents)):
        if terms and isinstance(drive, Scheduled) and len(fed := np.unique(drive.matrix.rows)):
            scaling = program.multipliers(fed, fed, np.full(len(fed), number), np.ones(len(fed)), "levels", circuit.n)
            steps.append(program.matrix(drive.matrix, ("v", 0), ("even", 0), True))
            steps.append(scaling._replace(operands=scaling.operands | {"source": ("even", 0)}))
    return steps


def rounded_inwards(floor: Array, ceiling: Array, real: Any) -> tuple[Array, Array]:
    """Limits in the precision `real` that are no wider than those given."""
    with np.errstate(over="ignore"):
        low, high = floor.astype(real), ceiling.astype(real)
    return np.where(low < floor, np.nextafter(low, high), low), np.where(high > ceiling, np.nextafter(high, low), high)


def build_model(
    circuit: Circuit,
    excitation: Excitation,
    layout: Layout,
    signals: Signals,
    real: Any,
    *,
    coupled: bool = True,
    nudged: bool = False,
    for_energy: bool = False,
    seldom: bool = False,
    crew: Crew | None = None,
    shares_passes: bool = False,
    branches: Branches | None = None,
) -> tuple[model.Model, int]:
    """The model, and the argument that `energy.weigh` needs for it. Unless `coupled`, it applies only the drives.

    If it is to be `nudged`, it gets tangents where the circuit allows, and a product of bytes where one pays.
    One that is only `for_energy` and outputs need not get its currents right. A `crew` shares its large
    products, and if it `shares_passes` also its curves, which pays only where the stepper shares its own passes too.
    A circuit with an algebraic loop needs `branches`.
    """
    arrays = {name: layout.array(real) for name in ("u", "v", "coupled", "slopes")}
    arrays["levels"] = layout.per_lane(real, signals.count).ravel()

    program, threads = Program(real, layout.lanes, seldom=seldom), crew.parts if crew else 1
    staged, overwrites = program.coupling(circuit, for_energy) if coupled else ([[]], False)
    staged = [list(steps) for steps in staged]
    if excitation.feedback:
        staged[-1] += _feedback(circuit, excitation, program, terms=coupled)
    drives = 0
    if excitation.currents:
        staged[0].append(program.currents(excitation.currents, FIRST_DRIVE, circuit.n))
        drives = len(staged[0])
    products = [step.bind(layout, arrays, threads) for steps in staged for step in steps]
    recounted = [step.bind(layout, arrays) for step in program.recounted(circuit)] if real == np.float64 else []
    tangents = _nudged(circuit) if nudged else {}
    if tangents:
        arrays["nudges"] = layout.array(real)
        if not excitation.feedback and (step := coarse_step(circuit, real, layout.lanes)):
            products.append(step.bind(layout, arrays, threads))

    spans, first_span = _spans(circuit)
    with np.errstate(divide="ignore"):
        fields = {name: getattr(circuit, name) for name in ("gain", "offset", "swing", "low", "high")} | {
            "bias": excitation.bias,
            "leak": 1 / circuit.R,
            "elastance": np.where(circuit.instant, 0.0, 1 / circuit.C),
        }
    if circuit.instant.any() or real == np.float64:
        fields["resistance"] = np.where(circuit.instant, circuit.R, 0.0)
    if excitation.limits:
        fields["floor"], fields["ceiling"] = rounded_inwards(*excitation.limits, real)
    noisy = 0
    for name, flag in (("scheduled_noise", SCHEDULED_NOISE), ("constant_noise", CONSTANT_NOISE)):
        if getattr(excitation, name) is not None:
            fields[name], noisy = getattr(excitation, name), noisy | flag

    built, _ = layout.struct(
        model.Model,
        real,
        n=circuit.n,
        lanes=layout.lanes,
        lane_bits=layout.lanes.bit_length() - 1,
        blocks=layout.blocks,
        vectors=layout.vectors,
        offsets=circuit.offset.any(),
        noisy=noisy,
        distribution=excitation.distribution,
        limited=bool(excitation.limits),
        smooth=bool(tangents),
        keys=layout.per_lane(np.uint32, 2),
        signals=signals,
        stages=len(staged),
        spans=spans * [layout.lanes, layout.lanes, 1, 1],
        first_span=first_span,
        products=products,
        recounted=recounted,
        first_product=np.cumsum([0, *map(len, staged)]),
        clear=not overwrites,
        **{name: arrays[name] for name in ("u", "v", "nudges", "coupled", "slopes", "levels") if name in arrays},
        **{name: layout.field(values, real) for name, values in (fields | tangents).items()},
    )
    built.evaluate = model.evaluate.address(built)
    if circuit.tables:
        built.update(
            tables=[build_lookup(table, real) for table in circuit.tables], tabulate=model.tabulate.address(built)
        )
        if tangents:
            built.straight = Broadcast(layout.array(real))
            layout.fill(layout.grid(built.straight.data), tangents["straight"])
    if circuit.has_algebraic_loop:
        assert branches is not None
        attach_loops(circuit, built, layout, branches)
    if circuit.noise_sources and excitation.per_density is not None:
        attach_sources(circuit.noise_sources, excitation.per_density, excitation.signals, built, layout)
    if threads > 1 and any(product.parts > 1 for product in products):
        built.crew = crew
        if shares_passes and layout.vectors >= SHARED_VECTORS:
            built.amplify = model.amplify.address(built)
    return built, drives or -len(recounted)  # it is 0 only if weighing leaves the currents as they are
