"""The circuit equation."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hopfield_circuit.circuit.arrays import Array, IntArray, Runs, common_runs, count_runs, of_runs, per_unit
from hopfield_circuit.circuit.coupling import Coupling, Sparse
from hopfield_circuit.circuit.probes import Probes
from hopfield_circuit.circuit.quadratics import Dissipation, NoiseCurrents
from hopfield_circuit.circuit.signals import Drive
from hopfield_circuit.circuit.stages import stages
from hopfield_circuit.display import card, counted, listed, span
from hopfield_circuit.engine.curves import CURVES, curve_code, levels, traits
from hopfield_circuit.engine.curves.curve import Curve
from hopfield_circuit.engine.curves.table import Table
from hopfield_circuit.errors import InputError

_PER_UNIT = ("I", "R", "C", "gain", "offset", "swing", "low", "high", "noise_density")
_OPTIONAL = ("G", "probes", "noise_sources", "dissipation", "margins")  # each is None, or knows its runs


class Circuit:
    """A circuit as matrices, for `simulate`.

    It obeys ``C du/dt = -u/R + G u + T V + I + sources(t)``, with ``V = swing * g(gain * gain(t) * (u - offset))``.

    A circuit has ``n`` units, each a node ``u`` with an amplifier ``V``. Every per-unit value is a number, has
    shape ``(n,)``, or has shape ``(runs, n)`` to give each run its own.

    Parameters
    ----------
    T
        Coupling in siemens: an ndarray, a scipy.sparse matrix, a ``(runs, n, n)`` stack, or a sum of `Kronecker`,
        `Penalty`, `Sparse` and `Products` terms.
    I
        Constant input currents, in amperes.
    R
        Leak resistance in ohms, with all loading included. ``inf`` makes an integrator.
    C
        Capacitance in farads. At 0 the unit responds at once; a loop of such units is solved by Newton's method.
    transfer
        The curve ``g``, for all units or for each: a name such as ``"tanh"`` or ``"sign"``, or a `Table`.
    gain, offset, swing
        Each amplifier's own gain (1/V), input offset (V) and output scale (V).
    low, high
        The limits of ``clip`` and ``deadzone``, before `swing`. They may be infinite.
    annealed
        Which amplifiers follow the run's gain schedule.
    G
        Conductances from node to node, ``(n, n)``. Their loading belongs in `R`.
    sources
        Input currents that vary in time.
    noise_density
        The parts' own noise current, one-sided, in A/sqrt(Hz).
    names
        A name for each unit. Without `probes`, a result's `nodes` gives the outputs under these names.
    probes
        Named nodes of the netlist that the circuit was compiled from.
    noise_sources, dissipation, margins
        Also from a netlist: the noise that `noise_density` cannot state, the power that runs are to measure, and
        by how much each pin is within its range.
    tables
        What the codes after those of `CURVES` stand for, if `transfer` is given as codes.
    """

    def __init__(
        self,
        T: Any,
        I: ArrayLike = 0.0,
        R: ArrayLike = 1.0,
        C: ArrayLike = 1.0,
        transfer: str | Table | Sequence[str | Table] | IntArray = "tanh",
        *,
        gain: ArrayLike = 1.0,
        offset: ArrayLike = 0.0,
        swing: ArrayLike = 1.0,
        low: ArrayLike = -1.0,
        high: ArrayLike = 1.0,
        annealed: ArrayLike = True,
        G: Any = None,
        sources: Sequence[Drive] = (),
        noise_density: ArrayLike = 0.0,
        names: Sequence[str] | None = None,
        probes: Probes | None = None,
        noise_sources: NoiseCurrents | None = None,
        dissipation: Dissipation | None = None,
        margins: Probes | None = None,
        tables: Sequence[Table] = (),
    ) -> None:
        self.coupling = Coupling([T])
        self.n = n = self.coupling.shape[0]
        if n == 0:
            raise InputError("the circuit is empty. Give it at least one unit.", field="T")
        self.I = per_unit(I, n, "I")
        self.R = per_unit(R, n, "R", infinite=True)
        self.C = per_unit(C, n, "C")
        self.curves, self.tables = _curve_codes(transfer, n, tables)
        self.gain = per_unit(gain, n, "gain")
        self.offset = per_unit(offset, n, "offset")
        self.swing = per_unit(swing, n, "swing")
        self.low = per_unit(low, n, "low", infinite=True)
        self.high = per_unit(high, n, "high", infinite=True)
        follows = per_unit(annealed, n, "annealed").reshape(-1, n) != 0
        self.annealed = follows[0]
        if (follows != self.annealed).any():
            raise InputError("cannot differ between runs. Give each run its own gain schedule.", field="annealed")
        self.G = None if G is None else Coupling([G]).explicit()
        listed_sources = sources if isinstance(sources, Iterable) else [sources]
        self.sources = tuple(source if isinstance(source, Drive) else Drive(source) for source in listed_sources)
        self.noise_density = per_unit(noise_density, n, "noise_density")
        self.names, self.probes = None if names is None else list(names), probes
        self.noise_sources, self.dissipation, self.margins = noise_sources, dissipation, margins
        parts: list[Any] = [self.coupling, *(getattr(self, name) for name in _OPTIONAL), *self.sources]
        self.runs = common_runs(
            [*(count_runs(getattr(self, name)) for name in _PER_UNIT), *(part.runs for part in parts if part)]
        )
        self.instant: NDArray[np.bool_] = (self.C == 0).reshape(-1, n)[0]
        self.memo: dict[Any, Any] = {}  # what simulations derive from the circuit and use again
        self._check()
        self.stages, self.loops = stages(self.coupling, self.G, self.instant)
        self.has_algebraic_loop = bool(self.instant.any() and self.loops.max() >= 0)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__ or name in ("T", "transfer"):  # simulations keep what they derived from a circuit
            raise AttributeError(f"a circuit cannot be changed. Make a copy with circuit.replace({name}=...).")
        self.__dict__[name] = value

    def _check(self) -> None:
        for name, wrong, remedy in (
            ("R", self.R <= 0, "Give a positive resistance, or inf for an integrator."),
            ("C", self.C < 0, "Give a positive capacitance, or 0 for a unit that responds at once."),
            ("C", (self.C == 0) != self.instant, "A capacitance is 0 in all runs or in none."),
            ("R", self.instant & np.isinf(self.R), "A unit with no capacitance needs a finite resistance."),
            ("low", self.low > self.high, "Keep low at or below high."),
            ("noise_density", self.noise_density < 0, "Give 0 or more."),
        ):
            if wrong.any():
                raise InputError(f"wrong for {self.name(np.argwhere(wrong)[0, -1])}. {remedy}", field=name)
        if self.G is not None and self.G.shape != self.coupling.shape:
            raise InputError(f"has shape {self.G.shape}. Give ({self.n}, {self.n}), like T.", field="G")
        if self.names is not None and len(self.names) != self.n:
            raise InputError(f"has {len(self.names)} entries. Give {self.n}, one for each unit.", field="names")

    def name(self, unit: int) -> str:
        """What to call a unit in a message or a legend."""
        return f"unit {unit}" if self.names is None else self.names[unit]

    @cached_property
    def T(self) -> Any:
        """The first run's coupling written out: an ndarray if it was given as one, else a sparse array."""
        return self.coupling.explicit().matrix() if self.coupling.dense is None else self.coupling.dense

    def passed_on(self, u: Array, slopes: Array | float) -> Array:
        """The currents ``T (slopes u) + G u``, with the shapes of `Term.apply`."""
        current = self.coupling.apply(slopes * u)
        return current + self.G.apply(u) if self.G else current

    @property
    def transfer(self) -> NDArray[np.str_]:
        """The name of each unit's curve."""
        return self.traits("name")

    @property
    def kinds(self) -> tuple[Curve, ...]:
        """The curve that each code in `curves` stands for."""
        return (*CURVES, *(table.curve for table in self.tables))

    def traits(self, name: str) -> Any:
        """One trait of `Curve`, for each unit."""
        return traits(self.curves, name, self.kinds)

    def levels(self, x: float) -> Array:
        """What each unit's curve gives at `x`, which may be infinite, at a swing of 1."""
        return levels(self.curves, x, self.low, self.high, self.kinds)

    @cached_property
    def rising(self) -> Any:
        """Whether no output ever falls as its input rises: for each run, or for all."""
        signed = self.gain * self.swing
        if not self.tables:
            return (signed >= 0).all(axis=-1)
        return ((signed * self.traits("direction") > 0) | (signed == 0)).all(axis=-1)

    @cached_property
    def peaks(self) -> Array:
        """The largest magnitude of each unit's curve at a swing of 1; infinite if it does not saturate."""
        inside = np.array([*np.zeros(len(CURVES)), *(np.abs(table.y).max() for table in self.tables)])[self.curves]
        return np.maximum(np.maximum(np.abs(self.levels(-np.inf)), np.abs(self.levels(np.inf))), inside)

    @cached_property
    def noisy_runs(self) -> Any:
        """Whether the parts have noise of their own: for each run, or for all."""
        noisy, sources = self.noise_density.any(axis=-1), self.noise_sources
        return noisy | sources.steady.any(axis=-1) | sources.modulation.weight.any(axis=-1) if sources else noisy

    @property
    def noisy(self) -> bool:
        """Whether they have in any run."""
        return bool(self.noisy_runs.any())

    @cached_property
    def nodes(self) -> Probes | None:
        """The named voltages that a result reports."""
        if self.probes is not None or self.names is None:
            return self.probes
        units, shape = np.arange(self.n), self.coupling.shape
        return Probes(self.names, Sparse.from_entries([], [], [], shape), Sparse.from_entries(units, units, 1.0, shape))

    def replace(self, **changes: Any) -> Circuit:
        """A copy with some of the constructor's arguments changed."""
        kept = {
            name: getattr(self, name) for name in (*_PER_UNIT, *_OPTIONAL, "annealed", "sources", "names", "tables")
        }
        return Circuit(**{"T": self.coupling, "transfer": self.curves, **kept, **changes})

    def take(self, runs: Runs) -> Circuit:
        """The circuit as one of its runs, or some of them, see it."""
        if self.runs == 1:
            return self
        return self.replace(
            T=self.coupling.take(runs),
            **{name: part.take(runs) for name in _OPTIONAL if (part := getattr(self, name))},
            sources=[source.take(runs) for source in self.sources],
            **{name: of_runs(getattr(self, name), runs) for name in _PER_UNIT},
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"memo": {}}

    def __str__(self) -> str:
        curves = " and ".join(dict.fromkeys(self.kinds[code].name for code in np.unique(self.curves)))
        terms = " + ".join(type(term).__name__.lower() for term in self.coupling.terms)
        notes = [counted(self.n, f"{curves} amplifier"), f"{terms} coupling"]
        if self.instant.any():
            notes.append(f"{self.instant.sum():,} instantaneous")
        if self.runs > 1:
            notes.append(f"values for {self.runs:,} runs")
        return ", ".join(notes)

    def __repr__(self) -> str:
        return f"<Circuit: {self}>"

    def _repr_html_(self) -> str:
        names = None if self.names is None else listed(self.names, self.n)
        values = {"R": span(self.R, "Ω"), "C": span(self.C, "F"), "I": span(self.I, "A")}
        return card(f"Circuit: {self}", {"units": names, **values, "varying sources": len(self.sources) or None})


def require_circuit(given: object) -> None:
    """Refuse what stands where a circuit belongs, which is most often an experiment or a bare matrix."""
    if not isinstance(given, Circuit):
        message = f"is of type {type(given).__name__}. Give a Circuit, such as Circuit(T) or experiment.circuit."
        raise InputError(message, field="circuit")


def _curve_codes(transfer: Any, n: int, tables: Sequence[Table]) -> tuple[IntArray, tuple[Table, ...]]:
    if isinstance(transfer, str):
        return np.broadcast_to(np.int8(curve_code(transfer, "transfer")), n), ()
    try:
        given = np.asarray(transfer)
    except ValueError:
        raise InputError(f"has rows of unequal length. Give one curve, or {n}.", field="transfer") from None
    if given.shape not in ((), (n,)):
        raise InputError(f"has {given.size} entries. Give one curve, or {n}.", field="transfer")
    if given.dtype == object:
        tabulated = np.array([curve if isinstance(curve, Table) else None for curve in given.flat])
        named = [0 if isinstance(curve, Table) else curve_code(curve, "transfer") for curve in given.flat]
        given, tables = with_tables(np.array(named), tabulated)
    distinct, inverse = np.unique(given, return_inverse=True)
    if given.dtype.kind in "iu" and distinct[0] >= 0 and distinct[-1] < len(CURVES) + len(tables):
        tables = tables if distinct[-1] >= len(CURVES) else ()
        return np.broadcast_to(given.astype(np.int32 if tables else np.int8), n), tuple(tables)
    return np.broadcast_to(np.array([curve_code(name, "transfer") for name in distinct], np.int8)[inverse], n), ()


def with_tables(codes: IntArray, tabulated: Any) -> tuple[IntArray, tuple[Table, ...]]:
    """`codes` with new ones where `tabulated` holds a table and not None, and the distinct tables."""
    units, known = np.flatnonzero(tabulated), dict[Any, tuple[int, Table]]()
    if len(units):
        codes = codes.astype(np.int32)
        codes[units] = [known.setdefault(t.identity, (len(CURVES) + len(known), t))[0] for t in tabulated[units]]
    return codes, tuple(table for _, table in known.values())
