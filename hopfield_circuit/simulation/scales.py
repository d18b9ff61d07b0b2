"""A circuit's sizes and speeds, from which methods and steps are chosen. Per-run values have the shape (runs,)."""

from functools import cached_property

import numpy as np

from hopfield_circuit.circuit import Array, Circuit, Dense, Kronecker, Penalty, Sparse
from hopfield_circuit.circuit.arrays import of_runs
from hopfield_circuit.circuit.stages import dependencies
from hopfield_circuit.engine.codes import LOGISTIC, MAX_SLOPES, SIGMOID, STEP
from hopfield_circuit.simulation.assembly import has_energy
from hopfield_circuit.simulation.snapshot import Snapshot, evaluate


class Scales:
    """Each value is worked out once for a circuit, when it is first needed."""

    __slots__ = ("__dict__", "circuit")

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self.__dict__ = circuit.memo.setdefault(Scales, {})  # the circuit keeps the values, with no reference cycle

    @cached_property
    def time_constants(self) -> Array:
        """RC of each unit."""
        return np.where(self.circuit.instant, 1.0, self.circuit.R) * self.circuit.C

    @cached_property
    def fastest(self) -> Array:
        """The shortest RC of a state; infinite if there is none."""
        return np.where(self.circuit.instant, np.inf, self.time_constants).min(axis=-1)

    @cached_property
    def slowest(self) -> Array:
        """The longest finite RC of a state; 0 if there is none."""
        return np.where(np.isfinite(self.time_constants), self.time_constants, 0.0).max(axis=-1)

    @cached_property
    def jumps(self) -> bool:
        """Whether a curve is discontinuous."""
        return bool((self.circuit.curves >= STEP).any())

    @cached_property
    def max_slopes(self) -> Array:
        """Each amplifier's steepest ``dV/du`` at a scheduled gain of 1, with its sign; 0 for a discontinuous curve."""
        circuit = self.circuit
        return circuit.gain * circuit.swing * np.where(circuit.curves < STEP, np.array(MAX_SLOPES)[circuit.curves], 0.0)

    @cached_property
    def row_sums(self) -> Array:
        return self.circuit.coupling.row_sums()

    @cached_property
    def reach(self) -> Array:
        """Where this times the steepest slope is below 1, the circuit contracts (Gershgorin)."""
        circuit = self.circuit
        with np.errstate(invalid="ignore", divide="ignore"):
            room = 1 / circuit.R - (circuit.G.row_sums() if circuit.G else 0.0)
            return np.where(room > 0, self.row_sums / room, np.inf).max(axis=-1)

    @cached_property
    def has_loops(self) -> bool:
        """False only if the circuit is certainly feedforward."""
        circuit = self.circuit
        if self.structured:
            return True
        hears = dependencies(circuit.coupling, circuit.G)
        rows = np.repeat(np.arange(circuit.n), np.diff(hears.indptr))
        return not ((rows > hears.indices).all() or (rows < hears.indices).all())

    @property
    def structured(self) -> bool:
        """Whether a term of the coupling would be costly to write out."""
        return any(isinstance(term, Kronecker | Penalty) for term in self.circuit.coupling.terms)

    @cached_property
    def asymmetry(self) -> float:
        """``|T - T'| / |T + T'|`` of the first run; an estimate for a structured coupling."""
        circuit, first = self.circuit, self.circuit.coupling.terms[0]
        if isinstance(first, Dense) and len(circuit.coupling.terms) == 1 and first.symmetric:
            return 0.0
        if self.structured:  # x'Ty = y'Tx for all x and y exactly if T is symmetric
            probes = np.random.default_rng(0).standard_normal((8, circuit.n))
            T = probes @ np.array([circuit.coupling.apply(x) for x in probes]).T * (1 - np.eye(8))
        else:
            T = circuit.T
        odd, even = np.sqrt(((T - T.T) ** 2).sum()), np.sqrt(((T + T.T) ** 2).sum())
        return float(odd / even) if even else np.inf if odd else 0.0

    @property
    def symmetric(self) -> bool:
        return self.asymmetry < 1e-9

    @cached_property
    def can_oscillate(self) -> bool:
        """False if the energy rules it out: then a run that turns to and fro is only finding its way down."""
        circuit = self.circuit
        gradient = has_energy(circuit) and circuit.coupling.runs == 1 and (circuit.gain * circuit.swing >= 0).all()
        return not (gradient and self.symmetric)

    @cached_property
    def work(self) -> float:
        """About how many multiplications one run's right-hand side costs."""
        total = 30.0 * self.circuit.n
        for term in self.circuit.coupling.terms:
            if isinstance(term, Kronecker):
                factors = (factor for factor in term.factors if not isinstance(factor, int))
                total += sum(factor.size / factor.shape[0] for factor in factors) * term.shape[0]
            elif isinstance(term, Penalty):
                total += 4 * term.B.size
            elif isinstance(term, Dense | Sparse):
                total += term.matrix.size if isinstance(term, Dense) else 2 * len(term.indices)
        return total

    @cached_property
    def silent_at_zero(self) -> bool:
        """Whether every output is 0 at ``u = 0``."""
        circuit = self.circuit
        lifted = (circuit.curves == SIGMOID) | (circuit.curves == LOGISTIC)
        return not (lifted.any() or circuit.offset.any() or (circuit.low > 0).any() or (circuit.high < 0).any())

    @cached_property
    def at_zero(self) -> Snapshot:
        """The circuit at ``u = 0``, with its constant inputs left out."""
        return evaluate(self.circuit.replace(I=0.0, sources=(), probes=None), np.zeros(self.circuit.n))

    def loop_rate(self, gain: Array) -> Array:
        """About the largest magnitude, in 1/s, that the couplings add to an eigenvalue at this scheduled gain."""
        circuit = self.circuit
        slopes = self.max_slopes * np.where(circuit.annealed, np.reshape(gain, (-1, 1)), 1.0)
        with np.errstate(divide="ignore"):
            elastance = np.where(circuit.instant, 0.0, 1 / circuit.C)
        # The first run's spectrum stands for the others', scaled by their row sums.
        sums = np.minimum(self.row_sums, 1e30) * np.abs(slopes).max(axis=-1, keepdims=True)
        bounds = ((sums + (circuit.G.row_sums() if circuit.G else 0.0)) * elastance).max(axis=-1)
        if not bounds[0]:
            return bounds

        def current(x: Array) -> Array:
            return circuit.coupling.apply(slopes[0] * x) + (circuit.G.apply(x) if circuit.G else 0.0)

        x, growth = np.random.default_rng(0).standard_normal(circuit.n), []
        for _ in range(12):
            for stage in range(1, circuit.stages.max() + 1):
                x = np.where(circuit.stages == stage, of_runs(circuit.R, 0) * current(x), x)
            x = current(x) * of_runs(elastance, 0)
            growth.append(np.linalg.norm(x))
            if not growth[-1]:
                break
            x /= growth[-1]
        return 1.1 * np.sqrt(np.prod(growth[-2:])) * bounds / bounds[0]
