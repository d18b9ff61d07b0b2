"""Settling everything about a simulation that the user left open: method, step, precision and tiles."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from hopfield_circuit.circuit import Circuit, Settings
from hopfield_circuit.circuit.methods import METHODS, Method
from hopfield_circuit.circuit.signals import Value
from hopfield_circuit.simulation.planning.choice import choose_method, choose_steps, first_step
from hopfield_circuit.simulation.planning.noise import GRADING, with_noise
from hopfield_circuit.simulation.planning.rounding import Rounding
from hopfield_circuit.simulation.planning.sampling import Sampling
from hopfield_circuit.simulation.planning.testbench import Testbench
from hopfield_circuit.simulation.planning.tiling import tiles


@dataclass(frozen=True, eq=False)
class Plan(Testbench):
    """How a testbench is to be run. Its `excitation` includes the noise."""

    rounding: Rounding
    name: str
    method: Method
    rtol: float
    patience: float
    dt: Value
    hold: Value
    first_step: Value
    grading: Value  # under white noise, the largest share that an implicit step is of the time to the next reading
    real: Any
    tiles: list[tuple[slice, int]]
    sampling: Sampling | None

    @cached_property
    def watches_for_onset(self) -> bool:
        """Whether an oscillation could grow out of the method's errors, and the user has not asked for less care."""
        automatic = (
            self.settings.method == "auto" and METHODS["stiff"].finest_rtol < self.settings.rtol <= Settings.rtol
        )
        return automatic and self.method.adaptive and not self.noisy and self.scales.can_oscillate

    @cached_property
    def brownian(self) -> bool:
        return self.is_brownian(self.method)

    @property
    def lands_on_samples(self) -> bool:
        """Whether a reading magnifies the states so much, as across an ammeter, that interpolating them would show."""
        if not self.method.implicit or self.method.steady or self.noisy or not self.circuit.probes:
            return False
        return bool(np.abs(self.circuit.probes.from_u.values).max(initial=0.0) > 100)

    @property
    def sweeps(self) -> bool:
        return self.goes_by_rows(self.method)


def make_plan(circuit: Circuit, settings: Settings, grading: Value = GRADING) -> Plan:
    rounding = Rounding(bench := Testbench.of(circuit, settings))
    name, rtol, steps = choose_method(bench, rounding)
    dt, hold = choose_steps(bench, method := METHODS[name])
    excitation = (with_noise(bench, method, dt, hold) if bench.noisy else bench.excitation).sensing(circuit)
    real = rounding.precision(method, rtol, excitation)
    sampling = Sampling.of(bench, method, dt) if settings.record is not None else None
    chosen: dict[str, Any] = {"rounding": rounding, "name": name, "method": method, "rtol": rtol, "patience": steps}
    chosen |= {"dt": dt, "hold": hold, "first_step": first_step(bench, method, hold), "grading": grading}
    chosen |= {"excitation": excitation, "real": real, "tiles": tiles(bench, method, real), "sampling": sampling}
    return Plan(**{field.name: getattr(bench, field.name) for field in fields(bench)} | chosen)
