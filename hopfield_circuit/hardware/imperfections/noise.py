"""Thermal noise and read noise, as noise sources beside the resistors and cells that they stand for."""

from typing import Any

import numpy as np

from hopfield_circuit.circuit import Array, Circuit, Settings
from hopfield_circuit.circuit.arrays import of_runs
from hopfield_circuit.circuit.quadratics import reading_time
from hopfield_circuit.errors import InputError
from hopfield_circuit.hardware.imperfections.perturb import Perturbed
from hopfield_circuit.hardware.imperfections.specification import Imperfections
from hopfield_circuit.netlist.compiler.compile import Compiled
from hopfield_circuit.netlist.compiler.devices import BOLTZMANN
from hopfield_circuit.netlist.compiler.entries import summed
from hopfield_circuit.netlist.parts import GROUND, NoiseSources

_JOINED = 0.05  # of a node's variance, that may come back to it through resistors under a clock


def noise_sources(
    parts: Perturbed, compiled: Compiled, faults: Imperfections, settings: Settings
) -> list[NoiseSources]:
    """The noise of `parts`, whose circuit is `compiled`."""
    circuit, inlet = compiled.circuit, compiled.equations.topology.inlet
    clock = None if settings.clock is None else np.asarray(settings.clock)[..., None]
    tau = np.where(circuit.instant, 0.0, circuit.R) * circuit.C
    tau = np.where((tau > 0) & (tau < np.inf), tau, np.inf)
    #: each node's RC; infinite if it has none
    own = np.where(inlet >= 0, tau[..., inlet], np.inf)
    tables = []
    if np.any(faults.temperature):
        tables.append(_thermal(compiled, faults.column("temperature"), own, clock))
    if faults.law("read_noise"):
        other = reading_time(tau.min(axis=-1, keepdims=True), np.asarray(settings.stop)[..., None])
        reading = np.where(own < np.inf, 2 * own, other) if clock is None else clock * np.ones(len(inlet))
        tables += _read_noise(parts, compiled, faults, np.sqrt(2 * reading), clock is not None)
    return tables


def _thermal(compiled: Compiled, kelvin: Any, tau: Array, clock: Any) -> NoiseSources:
    """One current of ``4 k T / R`` between each resistor's ends. A driven end takes any current, as ground does."""
    top, resistors = compiled.equations.topology, compiled.noisy_resistors
    a, b = (np.where(top.root[end] == GROUND, GROUND, end) for end in (resistors.a, resistors.b))
    pairs, pair = np.unique(np.maximum(a, b) * top.count + np.minimum(a, b), return_inverse=True)
    node, reference = np.divmod(pairs, top.count)
    power = 4 * BOLTZMANN * kelvin * summed(1 / resistors.value, pair, len(pairs))
    if clock is not None:  # a clocked node samples the noise that its own RC has filtered, however long the tick
        _refuse_joined(compiled.circuit)
        tau = np.minimum(tau[..., node], tau[..., reference])
        power = power * np.where(tau < np.inf, clock / 2 / tau, 1.0)
    sources = NoiseSources.make(len(pairs), node=node, reference=reference, value=np.sqrt(power))
    return sources.select(top.root[node] != top.root[reference])


def _refuse_joined(circuit: Circuit) -> None:
    if circuit.G:
        shares = circuit.G.matrix() * np.where(np.isinf(R := of_runs(circuit.R, 0)), 0.0, R)[:, None]
        if (returned := abs(shares * shares.T).sum(axis=1)).max() > _JOINED:
            name = circuit.name(int(returned.argmax()))
            message = f"a resistor joins {name} to another node, and under a clock the two never come to equilibrium."
            raise InputError(f"{message} Run without a clock, or drop the temperature.", field="temperature")


def _read_noise(
    parts: Perturbed, compiled: Compiled, faults: Imperfections, density: Array, clocked: bool
) -> list[NoiseSources]:
    """Into each cell's row, its voltage times its rms siemens. `density` is that of an rms of 1 at each node.

    White noise has no size until a clock samples it or an RC filters it, so without a clock it passes ADCs by.
    """
    active, law, tables = compiled.equations.topology.active, faults.law("read_noise"), []
    assert law
    for array in parts.arrays:
        row, line, g = array.rows, array.lines, array.cells.conductance
        rms = law("read_noise", g, array.target, faults.column("age")) * (g > 0 if law.siemens else g)
        node = row if clocked else array.fed[array.cells.row]
        ends = {"node": node, "plus": line, "minus": np.where(active[row], GROUND, row)}
        tables.append(NoiseSources.make(len(row), **ends, value=rms * density[..., node]))
    return tables
