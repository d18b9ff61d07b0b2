"""An objective with constraints, as a problem that can be encoded."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np

from hopfield_circuit.circuit import Array, Sparse, Watch
from hopfield_circuit.circuit.arrays import numbers
from hopfield_circuit.circuit.watch import Criterion
from hopfield_circuit.errors import InputError
from hopfield_circuit.problems.encoding import Answers, Decoder, Encoding, count_steps
from hopfield_circuit.problems.energy.annealing import Annealer
from hopfield_circuit.problems.energy.expressions import Affine, Constraint, Expression, Quadratic
from hopfield_circuit.problems.energy.memory import Memory
from hopfield_circuit.problems.energy.objective import Domain, Objective
from hopfield_circuit.problems.energy.penalties import Guarantee, Penalties
from hopfield_circuit.problems.energy.rows import Rows, stack
from hopfield_circuit.problems.lp.circuits import multiplier_circuit
from hopfield_circuit.problems.lp.program import ConvexProgram, is_convex
from hopfield_circuit.problems.options import POSITIVE, Checked, NotNegative, Positive, Whole

_MARGIN = 1.1  # over the weight that a proof needs
_STIFFNESS = 9.0  # of a variable's penalties together, over the objective's slope, at which runs search best
_RUNS = ((100, 512), (300, 256), (1000, 128), (5000, 64), (50_000, 32), (np.inf, 1))  # by variables and rows


@dataclass(frozen=True, eq=False, kw_only=True)
class Options(Checked):
    """What may be set instead of derived.

    Parameters
    ----------
    penalty
        The penalty weight in the objective's units: one number, or one for each constraint. A row that is missed by
        ``d`` of its smallest whole steps costs about ``penalty * d^2 / 2``.
    steps
        Clock ticks of a run at effort 1.
    noise
        A factor on the derived noise.
    runs
        How many runs to make.
    tolerance
        By how much a constraint with real values may be missed, as a share of its largest term.
    memory
        Whether each constraint gets a capacitor that sums its misses. By default they do if all variables are binary,
        there is an equality, and some row has unequal coefficients.
    """

    penalty: Annotated[Array, POSITIVE] | None = None
    steps: Whole | None = None
    noise: NotNegative = 1.0
    runs: Whole | None = None
    tolerance: Positive = 1e-4
    memory: bool | None = None


@dataclass(frozen=True, eq=False)
class Energy(Options):
    """A polynomial `objective` under linear `constraints`. `minimize` and `maximize` make one."""

    objective: Quadratic
    constraints: Sequence[Constraint] = ()
    sense: Literal["min", "max"] = "min"

    def encode(self, effort: float = 1.0) -> Encoding:
        """The circuit: the exact multiplier circuit if the problem is convex and continuous, else an annealer."""
        domain = self._domain()
        objective = Objective.of(self.objective * (1.0 if self.sense == "min" else -1.0), domain)
        if self.memory and not domain.binary.all():
            raise InputError("needs binary variables. Continuous ones get capacitors anyway. Drop it.", field="memory")
        if not (domain.binary.any() or objective.higher) and is_convex(objective.H.explicit().matrix()):
            return self._encode_convex(objective, domain, effort)
        if not np.isfinite([domain.lower, domain.upper]).all():
            raise InputError("a continuous variable is unbounded, and the problem is not convex. Give finite bounds.")
        rows = Rows.of(self.constraints, domain)
        penalties = Penalties(objective, rows, domain)
        steps = count_steps(self.steps or (3000 if domain.n <= 50_000 else 500), effort)
        runs = self.runs or next(runs for most, runs in _RUNS if domain.n + len(rows) <= most)
        decoder = EnergyDecoder(self.sense, domain, objective, rows, self.tolerance, self.constraints)
        suited = domain.binary.all() and rows.equal.any() and not rows.signs.all() and self.penalty is None
        if len(rows) and (suited if self.memory is None else self.memory):
            return self._encode_with_memory(Memory(penalties), decoder, steps, runs)
        weights, scale, working_scale, guarantee = self._weigh(penalties)
        annealer = Annealer(penalties, weights, scale, working_scale)
        parameters = {
            "circuit": "clocked",
            "guarantee": guarantee.value,
            "penalty": float(weights.max(initial=0.0) / scale),
            "scale": scale,
            "steps": steps,
        }
        sentence = guarantee.sentence if len(rows) else "There are no constraints. The lowest corner is optimal."
        return Encoding(annealer.circuit(), annealer.settings(steps, self.noise, runs), decoder, sentence, parameters)

    def _encode_with_memory(self, memory: Memory, decoder: "EnergyDecoder", steps: int, runs: int) -> Encoding:
        if self.penalty is not None:
            raise InputError("constraints with memory find their own weights. Drop this, or memory.", field="penalty")
        criterion, done_when_valid = decoder.criterion, not memory.penalties.has_objective
        watch = Watch(criterion.constant if done_when_valid else None, done_when_valid, decoded=criterion)
        settings = memory.settings(steps, self.noise, runs).replace(watch=watch)
        parameters: dict[str, Any] = {"circuit": "memory", "guarantee": Guarantee.NONE.value}
        parameters |= {"penalty": 1 / memory.scale, "scale": memory.scale, "steps": steps}
        return Encoding(memory.circuit(), settings, decoder, Guarantee.NONE.sentence, parameters)

    def _domain(self) -> Domain:
        parts = [self.objective.linear, *(constraint.excess for constraint in self.constraints)]
        parts += [side for product in self.objective.products for side in product.factors]
        blocks = {block for part in parts for block in part.matrices} | {grid.block for grid in self.objective.grids}
        if not blocks:
            raise InputError("the problem has no variables. Use one in the objective or in a constraint.")
        return Domain(blocks)

    def _weigh(self, penalties: Penalties) -> tuple[Array, float, float, Guarantee]:
        """The rows' weights in the circuit, the objective's final and working weights, and what they guarantee."""
        rows, linear = penalties.rows, penalties.objective.is_linear
        searching = _STIFFNESS * penalties.typical_slope / max(1, rows.B.nnz / rows.B.shape[1])
        if self.penalty is None:
            # Each row is about as stiff to its variables as any other.
            weights = np.diff(rows.B.indptr) / (rows.B**2 @ penalties.width**2)
            proofs = [_MARGIN * factor for factor in penalties.needed(weights).values()]
            # A bias can lend weight to a linear objective while the runs search. A quadratic one has no such help,
            # and under too heavy a penalty it would hardly be felt.
            heaviest = np.inf if linear else searching * (300 if rows.subset_sums.any() else 16)
            factor = max(searching, next(f for f in proofs if f < heaviest))
            if linear and penalties.domain.binary.all() and not rows.whole.all():
                factor = searching / self.tolerance  # no proof covers real limits, but this keeps the excess small
        else:
            given = numbers(self.penalty, "penalty").ravel()
            if len(given) not in (1, len(self.constraints)):
                raise InputError(f"give one number, or {len(self.constraints)}: one a constraint.", field="penalty")
            factor = float(given.max()) if len(rows) else searching
            weights = np.broadcast_to(given, len(self.constraints) or len(given))[rows.source] / factor
            searching = factor
        guarantee = next(kind for kind, needed in penalties.needed(weights).items() if factor > needed)
        return weights, 1 / factor, 1 / (searching if linear else factor), guarantee

    def _encode_convex(self, objective: Objective, domain: Domain, effort: float) -> Encoding:
        B, limit, equal, _ = stack(self.constraints, domain)
        limits = (np.where(equal, limit, -np.inf), limit, domain.lower, domain.upper)
        program = ConvexProgram(
            objective.linear, objective.H.explicit().matrix(), B, *limits, objective.constant, self.sense
        )
        encoding = multiplier_circuit(program, effort)
        return replace(encoding, decoder=ConvexDecoder(self.sense, domain, encoding.decoder))


def minimize(objective: Any = 0.0, subject_to: Constraint | Iterable[Constraint] = (), **options: Any) -> Energy:
    """The problem of making `objective`, an expression of `Binary` and `Continuous` variables, least.

    `subject_to` holds linear constraints, such as ``x.sum(axis=0) == 1``. `options` replace what would be derived:
    ``penalty``, ``steps``, ``runs``, ``noise``, ``tolerance`` and ``memory``. Pass the problem to `solve`.
    """
    return Energy(_objective(objective), _constraints(subject_to), "min", **options)


def maximize(objective: Any = 0.0, subject_to: Constraint | Iterable[Constraint] = (), **options: Any) -> Energy:
    """The problem of making `objective` greatest. The arguments are those of `minimize`."""
    return Energy(_objective(objective), _constraints(subject_to), "max", **options)


def _objective(value: Any) -> Quadratic:
    value = value if isinstance(value, Expression) else Affine({}, numbers(value, "objective"))
    if value.shape not in ((), (1,)):
        raise InputError(f"has shape {value.shape}. Make it one number, with .sum().", field="objective")
    return (value if isinstance(value, Quadratic) else Quadratic(value)).sum()


def _constraints(given: Any) -> tuple[Constraint, ...]:
    constraints = tuple(given) if isinstance(given, Iterable) else (given,)
    for k, constraint in enumerate(constraints):
        if not isinstance(constraint, Constraint):
            raise InputError("is no constraint. Compare variables with <=, >= or ==.", field=f"subject_to[{k}]")
    return constraints


def _named(domain: Domain, x: Array) -> tuple[Any, dict[str, Any]]:
    """The solution, in the variable's own shape if there is only one, and each variable by its name."""
    seen: Counter[str] = Counter()
    parts = {}
    for block, values in domain.split(x):
        seen[block.name] += 1
        name = block.name if seen[block.name] == 1 else f"{block.name}_{seen[block.name]}"
        parts[name] = values.astype(np.int8) if block.binary else values
    if len(parts) == 1:
        return next(iter(parts.values())), parts
    return x.astype(np.int8) if domain.binary.all() else x, parts


@dataclass(frozen=True, eq=False)
class EnergyDecoder:
    """Reads a binary variable as ``V > 1/2`` and a continuous one as ``V``, then checks every constraint."""

    sense: Literal["min", "max"]
    domain: Domain
    objective: Objective
    rows: Rows
    tolerance: float
    constraints: Sequence[Constraint] = ()  #: as they were stated, for drawing

    def __call__(self, v: Array) -> Answers:
        outputs = v[:, : self.domain.n]
        x = np.where(self.domain.binary, outputs > 0.5, np.clip(outputs, self.domain.lower, self.domain.upper))
        valid = np.isfinite(outputs).all(axis=1) & self.rows.met(x, self.tolerance)
        value = self.objective(x) if self.sense == "min" else 0.0 - self.objective(x)
        return Answers(valid, np.where(valid, value, np.nan), *_named(self.domain, x))

    @cached_property
    def criterion(self) -> Criterion:
        """The objective, where every constraint is met."""
        rows, room = self.rows, self.rows.room(self.tolerance)
        limits = {"B": Sparse.from_matrix(rows.B), "lower": rows.lower - room, "upper": rows.upper + room}
        return self.objective.criterion(self.sense, self.domain, **(limits if len(rows) else {}))


@dataclass(frozen=True, eq=False)
class ConvexDecoder:
    """A convex program's answers, under the variables' names."""

    sense: Literal["min", "max"]
    domain: Domain
    program: Decoder

    def __call__(self, v: Array) -> Answers:
        answers = self.program(v)
        solution, parts = _named(self.domain, answers.solution)
        return replace(answers, solution=solution, details={**parts, **answers.details})
