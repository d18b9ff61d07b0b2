"""What can be said of a circuit without annealing it. Where values differ between runs, this is about the first."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hopfield_circuit.circuit import Array, Circuit, Constant, Drive, Record, Scheduled, Settings, as_signal
from hopfield_circuit.circuit.arrays import per_unit
from hopfield_circuit.circuit.circuit import require_circuit
from hopfield_circuit.circuit.signals import MOMENT
from hopfield_circuit.errors import SimulationError
from hopfield_circuit.simulation.analysis import stability
from hopfield_circuit.simulation.analysis.critical import automatic_gain, critical_gain
from hopfield_circuit.simulation.evaluation import linearization
from hopfield_circuit.simulation.evaluation.assembly import Excitation, has_energy
from hopfield_circuit.simulation.evaluation.linearization import DENSE_UP_TO
from hopfield_circuit.simulation.evaluation.scales import Scales
from hopfield_circuit.simulation.evaluation.snapshot import snapshot
from hopfield_circuit.simulation.simulate import simulate


@dataclass(frozen=True)
class Analysis:
    """A circuit's vital statistics."""

    symmetric: bool
    asymmetry: float  #: ``|T - T'| / |T + T'|``, estimated for a structured coupling
    critical_gain: float  #: infinite if no gain makes the equilibrium split
    time_constants: tuple[float, float]  #: the shortest and the longest RC in seconds; NaN if no node has both
    stiffness: float  #: the fastest rate, loops at the highest gain included, over the slowest node's
    lyapunov: bool  #: whether the energy never rises at a fixed gain
    lyapunov_reason: str


@dataclass(frozen=True, eq=False)
class OperatingPoint:
    """An equilibrium, and whether the circuit would stay there."""

    u: Array
    v: Array
    energy: float
    stable: bool
    eigenvalues: NDArray[np.complex128] | None  #: in 1/s, the least stable first; ``None`` above 500 units


def analyze(circuit: Circuit, settings: Settings | None = None) -> Analysis:
    """Symmetry, critical gain, time constants and stiffness. `settings` add the gain, the noise and the method."""
    require_circuit(circuit)
    circuit = circuit.take(0)
    scales, gain = Scales(circuit), np.ones(1)
    if settings is not None:
        schedule = automatic_gain(circuit)[0] if isinstance(settings.gain, str) else as_signal(settings.gain)
        gain = schedule.segments(settings.stop).peak()[:1]
    fastest, slowest = (
        float(np.ravel(x)[0]) if np.any(scales.slowest) else np.nan for x in (scales.fastest, scales.slowest)
    )
    objections = _objections(circuit, settings)
    return Analysis(
        symmetric=scales.symmetric,
        asymmetry=scales.asymmetry,
        critical_gain=float(critical_gain(circuit)),
        time_constants=(fastest, slowest),
        stiffness=float((1 / fastest + scales.loop_rate(scales.peak_slopes(gain))[0]) * slowest),
        lyapunov=not objections,
        lyapunov_reason=(
            f"The energy may rise: {'; '.join(objections)}."
            if objections
            else "T is symmetric, the curves rise and the inputs are constant: at a fixed gain the energy never rises."
        ),
    )


def _objections(circuit: Circuit, settings: Settings | None) -> list[str]:
    drives = sum(settings.drives if settings else (), circuit.sources)
    varies = any(
        settings is None or drive.signal.segments(settings.stop).still_from(settings.stop).any() for drive in drives
    )
    at_once = settings is not None and settings.clock is not None and not settings.traits.ordered
    in_turn = settings is not None and settings.clock is not None and not at_once
    grouped = in_turn and settings is not None and _shares_a_group(circuit, settings.order)
    undefined = not has_energy(circuit)
    faults = {
        "it is undefined with multipliers, loops with no capacitance, or currents from a node's voltage": undefined,
        "T is not symmetric": not Scales(circuit).symmetric,
        "a scheduled term is not symmetric": any(isinstance(d, Scheduled) and not d.symmetric for d in drives),
        "an amplifier's curve falls": not circuit.rising.all(),
        "an input or the self-feedback varies in time": varies,
        "there is noise": circuit.noisy or (settings is not None and settings.noisy),
        "the clock updates all nodes at once": at_once,
        "the clock updates coupled nodes at once": grouped,
        "a clocked node with negative self-coupling can overshoot": in_turn and (circuit.coupling.diagonal() < 0).any(),
    }
    return [fault for fault, present in faults.items() if present]


def _shares_a_group(circuit: Circuit, order: str | ArrayLike) -> bool:
    if isinstance(order, str):
        return False
    T, group = circuit.coupling.explicit(), np.ravel(per_unit(order, circuit.n, "order"))
    return bool(((group[T.rows] == group[T.indices]) & (T.rows != T.indices) & (T.values != 0)).any())


def noisy_rate(circuit: Circuit, settings: Settings) -> float:
    """The fastest rate, in 1/s, that one run's circuit has at the states that it passes while there is noise."""
    if not (circuit.noisy or settings.noisy):
        return 0.0
    trace = simulate(circuit, settings, seed=settings.seed or 0, record=Record(101, energy=False), threads=1).trace
    assert trace is not None
    noisy = np.full(len(trace.t), circuit.noisy)
    for drive in (settings.noise, settings.noise_density):
        noisy |= isinstance(drive, Drive) and drive.signal.at(trace.t, settings.stop) != 0
    noisy &= np.isfinite(trace.u[0]).all(axis=1)
    if not noisy.any() or circuit.instant.all():
        return 0.0
    excitation, scales = Excitation(Constant(trace.gain[noisy]), circuit.I, circuit.sources), Scales(circuit)
    states = snapshot(circuit, excitation, trace.u[0, noisy], trace.t[noisy], settings.stop)
    if circuit.n > 100:
        return float(1 / scales.fastest + scales.loop_rate(states.slopes).max())
    return float(np.abs(linearization.eigenvalues(circuit, excitation, states)).max())


def operating_point(circuit: Circuit, gain: float = 1.0, initial: ArrayLike = 0.0, t: float = 0.0) -> OperatingPoint:
    """An equilibrium near `initial`, stable or not, with the sources at their values at the time `t`.

    Newton's method is tried first; where it does not converge, the circuit is followed in growing implicit steps.
    """
    require_circuit(circuit)
    circuit = circuit.take(0)
    bias = np.array(circuit.I)
    for source in circuit.sources:
        bias += source.by_unit(circuit.n) * source.signal.at(t, t or MOMENT)
    circuit = circuit.replace(I=bias, sources=(), probes=None, noise_density=0.0, noise_sources=None)
    scales, excitation = Scales(circuit), Excitation(Constant(gain), bias)
    longest = float(scales.slowest) or 1.0
    start = per_unit(initial, circuit.n, "initial")
    # Each of the doubling steps iterates again. A tighter rtol is never met by diodes that rest near 0 V.
    settings = Settings(1e14 * longest, gain, start, method="implicit", dt=1e6 * longest, rtol=1e-7, max_steps=2000)
    result = simulate(circuit, Settings(1.0, gain, start) if circuit.instant.all() else settings)
    state = snapshot(circuit, excitation, result.u, 0.0, 1.0)
    size = (
        np.abs(bias) + np.nan_to_num(scales.row_sums, posinf=0.0) * np.abs(state.v).max() + np.abs(state.u) / circuit.R
    )
    if result.failed[0] or not (np.abs(state.current) <= 1e-6 * size.max()).all():
        raise SimulationError(
            "no operating point was found. Try another start, or simulate to see what the circuit does."
        )
    return OperatingPoint(
        u=state.u[0],
        v=state.v[0],
        energy=float(state.energy[0]),
        stable=not stability.growing_modes(circuit, excitation, state, 0.0, 1.0)[0],
        eigenvalues=linearization.eigenvalues(circuit, excitation, state)[0] if circuit.n <= DENSE_UP_TO else None,
    )
