"""Where rounding could show in a result: the choice of precision, and the circuits that rounding alone can decide."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hopfield_circuit.circuit import Array, Constant
from hopfield_circuit.circuit.arrays import of_runs, per_unit
from hopfield_circuit.circuit.methods import Method
from hopfield_circuit.simulation.evaluation.assembly import Excitation
from hopfield_circuit.simulation.planning.symmetry import Twins
from hopfield_circuit.simulation.planning.testbench import Testbench


class Rounding:
    def __init__(self, bench: Testbench) -> None:
        self.bench = bench

    @cached_property
    def _drive(self) -> Array:
        """The constant current into each node at ``u = 0``."""
        bias, scales = self.bench.excitation.bias, self.bench.scales
        return bias if scales.silent_runs.all() else bias + scales.at_zero.current

    @cached_property
    def unbiased_runs(self) -> NDArray[np.bool_]:
        """Where ``u = 0`` is an equilibrium near which the circuit scales, so that no sum ever cancels there."""
        bench, excitation = self.bench, self.bench.excitation
        quiet = not (
            bench.noisy
            or bench.clocked
            or excitation.currents
            or bench.scales.jumps
            or bench.circuit.has_algebraic_loop
        )
        return np.broadcast_to(quiet & bench.scales.silent_runs & ~excitation.bias.any(axis=-1), bench.runs)

    @cached_property
    def unbiased(self) -> bool:
        """Whether any run is. The care that it needs does the others no harm."""
        return bool(self.unbiased_runs.any())

    @cached_property
    def undriven(self) -> NDArray[np.bool_]:
        """The units that no input reaches, ``(n,)`` or ``(runs, n)``. They may shrink far below the others."""
        bench, circuit, none = self.bench, self.bench.circuit, np.zeros(self.bench.circuit.n, dtype=bool)
        driven = np.atleast_2d((bench.excitation.bias != 0) | ~bench.scales.silent_runs[..., None])
        if driven.all() or bench.noisy or self.unbiased_runs.all():
            return none
        for drive in bench.excitation.currents:
            units, weights = drive.spread(circuit.n)
            reached = np.zeros((len(np.atleast_2d(weights)), circuit.n), dtype=bool)
            reached[:, units] = weights != 0
            driven = driven | reached
        for term in circuit.coupling.products:
            driven[:, term.into] = True
        links = (term.explicit().values != 0 for term in (*circuit.coupling.terms, circuit.G) if term and term.runs > 1)
        alike = all((rows == rows[0]).all() for rows in (driven, *links) if rows.ndim == 2)
        driven = driven[:1] if alike else np.broadcast_to(driven, (bench.runs, circuit.n))
        for _ in range(100):  # a longer chain counts as driven
            probe = driven * (2 + np.sin(np.arange(circuit.n)))  # irrational values, which weights do not cancel
            reached = (circuit.passed_on(probe[0] if alike else probe, 1.0) != 0) & ~driven
            if not reached.any():
                return ~driven[0] if alike else ~driven
            driven = driven | reached
        return none if alike else ~driven & ~reached.any(axis=1, keepdims=True)

    @cached_property
    def twins(self) -> Twins | None:
        """Those of the runs in which rounding could break a symmetry, if there are any."""
        bench = self.bench
        if bench.noisy or bench.clocked or bench.settings.traits.steady or self.unbiased_runs.all():
            return None
        twins = Twins(bench.circuit, self._drive, 1e-8)
        return twins if twins.found.any() else None

    def broke_a_tie(self, initial: ArrayLike | None, u: Array) -> NDArray[np.bool_]:
        """The runs in which twins that start alike end at `u` far apart."""
        bench, broke = self.bench, np.zeros(self.bench.runs, dtype=bool)
        if self.twins and not bench.excitation.currents:
            runs = np.flatnonzero(self.twins.found & ~self.unbiased_runs & (bench.settings.spread == 0))
            start = per_unit(0.0 if initial is None else initial, bench.circuit.n, "initial")
            broke[runs] = self.twins.parted(runs, of_runs(bench.circuit.C, runs), of_runs(start, runs), u[runs])
        return broke

    @property
    def may_forget(self) -> NDArray[np.bool_]:
        """The runs that could lose their start in rounding at a low gain, and then be sent either way by rounding."""
        bench = self.bench
        long = (bench.stop > 25 * bench.scales.slowest) & (not isinstance(bench.excitation.gain, Constant))
        return long & ~self.unbiased_runs & (self.twins.found if self.twins else False)

    def in_rates(self, real: Any) -> Array:
        """How far rounding may shake ``du/dt`` through the currents that do not shrink with the state, for each run."""
        bench, circuit, stop = self.bench, self.bench.circuit, self.bench.stop
        bias, C = bench.excitation.bias, np.where(circuit.instant, np.inf, circuit.C)
        rate = ((np.abs(bias) + np.abs(self._drive - bias)) / C).max(axis=-1)
        for drive in bench.excitation.currents:
            if np.any(drive.signal.pace(stop)):  # a wave's offset can cancel its swing
                units, weights = drive.spread(circuit.n)
                strongest = (np.abs(weights) / C[..., units]).max(axis=-1, initial=0.0)
                rate = rate + strongest * drive.signal.segments(stop).peak()
        return 2 * np.finfo(real).eps * rate

    def precision(self, method: Method, rtol: float, excitation: Excitation) -> Any:
        """That of the couplings and curves. Single rounds them by 1e-7, which must stay out of sight."""
        wish = self.bench.settings.precision
        if method.implicit or wish == "double" or self.bench.circuit.has_algebraic_loop:
            return np.float64
        single = wish == "single" or self.single_is_hidden(rtol if method.adaptive else 0.0, excitation)
        return np.float32 if single else np.float64

    def single_is_hidden(self, rtol: float, excitation: Excitation) -> bool:
        bench, circuit, scales = self.bench, self.bench.circuit, self.bench.scales
        if scales.work * bench.runs < (4000 if scales.work >= 700 else 40_000) or bench.instant or circuit.G:
            return False
        swing = np.abs(circuit.swing).max()
        if not all(
            1e-15 < x < 1e15 for x in (circuit.R.min(), circuit.C.min(), circuit.C.max(), scales.row_sums.max(), swing)
        ):
            return False
        currents = swing * scales.row_sums.mean(axis=-1)
        if excitation.scheduled_noise is not None:
            noise = excitation.scheduled_noise * excitation.noise.segments(bench.stop).peak().min()
            return bool(np.all(np.abs(noise).mean(axis=-1) > 1e-4 * currents))
        if rtol < 1e-6:
            return False
        biased = np.abs(self._drive).mean(axis=-1) > 1e-3 * currents
        if not np.all(biased & (scales.reach * bench.peak_gain * np.abs(scales.max_slopes).max() < 1e4)):
            return False
        # A race between near twins magnifies rounding by their likeness. Among very many, some are alike by chance.
        return not Twins(circuit, self._drive, 1e-3 * min(1000 / circuit.n, 1.0) ** 0.5).found.any()
