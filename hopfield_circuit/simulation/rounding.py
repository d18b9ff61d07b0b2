"""Where rounding could show in a result: the choice of precision, and the circuits that rounding alone can decide."""

import weakref
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hopfield_circuit.circuit import Array, Constant

if TYPE_CHECKING:
    from hopfield_circuit.simulation.plan import Plan


class Rounding:
    def __init__(self, plan: "Plan") -> None:
        self.plan: Plan = weakref.proxy(plan)  # which owns this

    @cached_property
    def _drive(self) -> Array:
        """The constant current into each node at ``u = 0``."""
        bias, scales = self.plan.excitation.bias, self.plan.scales
        return bias if scales.silent_at_zero else bias + scales.at_zero.current

    @cached_property
    def unbiased(self) -> bool:
        """Whether ``u = 0`` is an equilibrium near which the circuit scales, so that no sum ever cancels there."""
        plan, excitation = self.plan, self.plan.excitation
        quiet = not (plan.noisy or plan.clocked or excitation.currents or excitation.bias.any())
        return quiet and plan.scales.silent_at_zero and not plan.scales.jumps

    @cached_property
    def undriven(self) -> NDArray[np.bool_]:
        """The units that no input reaches, in a circuit that has inputs. They may shrink far below the others."""
        plan, circuit = self.plan, self.plan.circuit
        driven = np.array(np.atleast_2d(plan.excitation.bias).any(axis=0))
        if driven.all() or plan.noisy or self.unbiased or not plan.scales.silent_at_zero:
            return np.zeros(circuit.n, dtype=bool)
        for drive in plan.excitation.currents:
            driven[drive.spread(circuit.n)[0]] = True
        for _ in range(100):  # a longer chain counts as driven
            probe = driven * (2 + np.sin(np.arange(circuit.n)))  # irrational values, which weights do not cancel
            heard = circuit.coupling.apply(probe) != 0
            heard |= circuit.G.apply(probe) != 0 if circuit.G else False
            for term in circuit.coupling.products:
                heard[term.into] = True
            if not (heard & ~driven).any():
                return ~driven
            driven |= heard
        return np.zeros(circuit.n, dtype=bool)

    @cached_property
    def _degenerate(self) -> bool:
        """Whether two nodes are driven alike, or one not at all, as a symmetry of the circuit would require."""
        circuit, reach = self.plan.circuit, self.plan.scales.reach
        volts = np.sort(np.abs(self._drive * np.where(np.isinf(circuit.R), 1.0, circuit.R))[..., ~circuit.instant])
        scale = np.maximum(volts.max(axis=-1, initial=0.0), np.where(reach < np.inf, reach, 0.0))
        alike = np.diff(volts, prepend=0.0) <= 1e-13 * scale[..., None]
        return bool(alike.sum() > (0 if circuit.n < 1000 else 0.01 * alike.size))  # among many, some are by chance

    @cached_property
    def may_decide(self) -> bool:
        """Whether a run could lose its start in rounding at a low gain, and then be sent either way by rounding."""
        plan = self.plan
        if plan.noisy or plan.clocked or isinstance(plan.gain, Constant) or plan.name == "implicit":
            return False
        return bool(np.any(plan.settings.stop > 25 * plan.scales.slowest)) and self._degenerate and not self.unbiased

    def in_rates(self) -> Array:
        """How far rounding may shake ``du/dt`` through the currents that do not shrink with the state, for each run."""
        plan, circuit, stop = self.plan, self.plan.circuit, self.plan.settings.stop
        bias, C = plan.excitation.bias, np.where(circuit.instant, np.inf, circuit.C)
        rate = ((np.abs(bias) + np.abs(self._drive - bias)) / C).max(axis=-1)
        for drive in plan.excitation.currents:
            if np.any(drive.signal.pace(stop)):  # a wave's offset can cancel its swing
                units, weights = drive.spread(circuit.n)
                strongest = (np.abs(weights) / C[..., units]).max(axis=-1, initial=0.0)
                rate = rate + strongest * drive.signal.segments(stop).peak()
        return 2 * np.finfo(plan.real).eps * rate

    def precision(self) -> Any:
        """That of the couplings and curves. Single rounds them by 1e-7, which must stay out of sight."""
        plan, wish = self.plan, self.plan.settings.precision
        single = not plan.method.implicit and (wish == "single" or (wish == "auto" and self._single_is_hidden()))
        return np.float32 if single else np.float64

    def _single_is_hidden(self) -> bool:
        plan, circuit, scales, excitation = self.plan, self.plan.circuit, self.plan.scales, self.plan.excitation
        if scales.work < 700 or scales.work * plan.runs < 4000 or plan.instant or circuit.G:
            return False
        swing = np.abs(circuit.swing).max()
        if not all(
            1e-15 < x < 1e15 for x in (circuit.R.min(), circuit.C.min(), circuit.C.max(), scales.row_sums.max(), swing)
        ):
            return False
        currents = swing * scales.row_sums.mean(axis=-1)
        if excitation.scheduled_noise is not None:
            noise = excitation.scheduled_noise * excitation.noise.segments(plan.settings.stop).peak().min()
            return bool(np.all(np.abs(noise).mean(axis=-1) > 1e-4 * currents))
        if not plan.method.adaptive or plan.rtol < 1e-6 or self._degenerate:
            return False
        biased = np.abs(self._drive).mean(axis=-1) > 1e-3 * currents
        return bool(np.all(biased & (scales.reach * plan.peak_gain * np.abs(scales.max_slopes).max() < 1e4)))
