"""Thermal noise and read noise, as a white current into each unit. Noise at different nodes is independent."""

from __future__ import annotations

from typing import Any

import numpy as np

from hopfield_circuit.circuit import Array, IntArray, Settings
from hopfield_circuit.netlist.compile import Compiled
from hopfield_circuit.netlist.graphs import matrix
from hopfield_circuit.netlist.imperfections.perturb import Perturbed
from hopfield_circuit.netlist.imperfections.specification import Imperfections
from hopfield_circuit.netlist.parts import GROUND

BOLTZMANN = 1.380649e-23


def noise_density(parts: Perturbed, compiled: Compiled, faults: Imperfections, settings: Settings) -> Any:
    """A/sqrt(Hz) for each unit of `compiled`, which is the circuit of `parts`: ``(n,)`` or ``(runs, n)``."""
    circuit, power = compiled.circuit, np.zeros(compiled.circuit.n)
    clock = None if settings.clock is None else np.asarray(settings.clock)[..., None]
    tau = np.where(circuit.instant, 0.0, circuit.R) * circuit.C
    relaxes = (tau > 0) & (tau < np.inf)
    if np.any(faults.temperature):
        thermal = 4 * BOLTZMANN * faults.column("temperature") * _noisy_conductance(parts, compiled)
        # A clocked node samples the noise that its own RC has filtered, however long the tick.
        power = power + thermal * (
            1.0 if clock is None else np.where(relaxes, clock / 2 / np.where(relaxes, tau, 1), 1)
        )
    if np.any(faults.read_noise):
        if clock is None:
            quickest = np.where(relaxes, tau, np.inf).min(axis=-1, keepdims=True)
            reading = 2 * np.where(relaxes, tau, np.minimum(quickest, np.asarray(settings.stop)[..., None] / 100))
        else:
            reading = clock
        power = power + faults.column("read_noise") ** 2 * _squared_currents(parts, compiled) * 2 * reading
    return np.sqrt(power)


def _summed(values: Array, places: IntArray, count: int) -> Array:
    return values @ matrix(np.arange(len(places)), places, (len(places), count))


def _attached(parts: Perturbed, count: int) -> Array:
    """The conductance of all resistors and cells at each node."""
    resistors = parts.discrete.resistors
    total = _summed(1 / resistors.value, resistors.a, count) + _summed(1 / resistors.value, resistors.b, count)
    for bar, cells in parts.crossbars:
        total = total + _summed(cells.conductance, bar.into[cells.row], count)
        if bar.signs == "offset":
            total = total + _summed(bar.shift * np.full(len(bar.into), len(bar.outputs)), bar.into, count)
    return total


def _per_ampere(compiled: Compiled, attached: Array) -> Array:
    """The square of the volts that an ampere raises on each node that has no unit of its own, and 0 at the others."""
    top = compiled.equations.topology
    bare = (top.inlet < 0) & ~top.capacitive & (top.root != GROUND)
    return np.where(bare & (attached > 0), 1 / np.where(attached > 0, attached, 1) ** 2, 0.0)


def _sensed(compiled: Compiled, squares: Array) -> Array:
    """The mean square voltage that op-amps and followers see, from that at each node."""
    top, opamps = compiled.equations.topology, compiled.flat.opamps
    nodes, units = np.r_[opamps.plus, opamps.minus, top.followed], np.r_[top.opamps, top.opamps, top.followers]
    return _summed(squares[..., nodes], units, compiled.circuit.n)


def _noisy_conductance(parts: Perturbed, compiled: Compiled) -> Array:
    """By Nyquist's theorem, a node's noise is that of the conductance which it sees."""
    top, circuit = compiled.equations.topology, compiled.circuit
    attached = _attached(parts, top.count)
    own = _summed(attached * (top.unit >= 0), top.unit, circuit.n)
    active = np.isin(np.arange(circuit.n), top.unit[top.active])
    seen = np.where(active, own, np.minimum(own, 1 / circuit.R))
    return seen + _sensed(compiled, attached * _per_ampere(compiled, attached))


def _squared_currents(parts: Perturbed, compiled: Compiled) -> Array:
    """The sum of the squares of each row's cell currents, with each line at its amplifier's swing, or else at 1 V."""
    top, amplifiers = compiled.equations.topology, parts.discrete.amplifiers
    volts = np.ones((*amplifiers.swing.shape[:-1], top.count + 1))
    volts[..., amplifiers.output] = volts[..., amplifiers.inverted] = amplifiers.swing
    squares: Any = np.zeros(top.count)
    for bar, cells in parts.crossbars:
        currents = cells.conductance * volts[..., bar.outputs[cells.column]]
        squares = squares + _summed(currents**2, bar.into[cells.row], top.count)
    sensed = _sensed(compiled, squares * _per_ampere(compiled, _attached(parts, top.count)))
    return _summed(squares, top.inlet, compiled.circuit.n) + sensed
