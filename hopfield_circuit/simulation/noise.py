"""From a noise voltage or density to the current that the engine draws and holds."""

from typing import TYPE_CHECKING

import numpy as np

from hopfield_circuit.circuit import Array, Circuit, Drive
from hopfield_circuit.errors import InputError
from hopfield_circuit.simulation.assembly import Excitation

if TYPE_CHECKING:
    from hopfield_circuit.simulation.plan import Plan


def _weights(drive: Drive, circuit: Circuit) -> Array:
    """A weight for every unit. An instantaneous unit is noisy only if the drive names it."""
    units, values = drive.spread(circuit.n)
    weights = np.zeros((*values.shape[:-1], circuit.n))
    weights[..., units] = values
    return weights * (~circuit.instant if drive.units is None else 1.0)


def with_noise(plan: "Plan") -> Excitation:
    """The plan's excitation, with the noise added.

    The current's amplitude makes ``u+ = a u + (1 - a) R i`` the exact Ornstein-Uhlenbeck step over one hold, so an
    uncoupled node's variance depends on neither the hold nor the method.
    """
    circuit, settings = plan.circuit, plan.settings
    hold = np.reshape(plan.hold, (-1, 1)) if np.ndim(plan.hold) else plan.hold
    with np.errstate(divide="ignore", invalid="ignore"):
        z = hold / plan.scales.time_constants
        passed = np.tanh(z / 2)  # (1 - a) / (1 + a): the share of the current's variance that reaches the node
        if plan.name == "euler":  # whose a is not exp(-z)
            steps = hold / np.reshape(plan.dt, np.shape(plan.dt) and (-1, 1))
            a = (1 - np.minimum(z / steps, 1.99)) ** np.round(steps)
            passed = np.where(circuit.instant | (z < 1e-6), passed, (1 - a) / (1 + a))
        per_volt = 1 / circuit.R if plan.clocked else np.where(z > 0, 1 / (circuit.R * np.sqrt(passed)), 0.0)
        per_density = np.sqrt(np.where(circuit.instant | (z == 0) | plan.clocked, 1.0, z / 2 / passed) / (2 * hold))

    constant, voltage, density = circuit.noise_density, settings.noise, settings.noise_density
    if isinstance(voltage, Drive) and isinstance(density, Drive):
        table = density.signal.segments(settings.stop)
        if table.still_from(settings.stop).any():
            raise InputError("only one of noise and noise_density can follow a schedule.", field="noise_density")
        constant = np.hypot(constant, _weights(density, circuit) * table.peak()[:, None])
    noise, scheduled = plan.excitation.noise, np.zeros(circuit.n)
    for drive, scale in ((density, per_density), (voltage, per_volt)):
        if isinstance(drive, Drive):
            noise, scheduled = drive.signal, _weights(drive, circuit) * scale
    return plan.excitation._replace(
        noise=noise, scheduled_noise=scheduled, constant_noise=constant * per_density if constant.any() else None
    )
