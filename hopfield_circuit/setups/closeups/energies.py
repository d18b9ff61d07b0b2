"""The energy of a run, and what its schedules add to it."""

import numpy as np

from hopfield_circuit.circuit import Array, Drive, as_signal
from hopfield_circuit.circuit.arrays import per_unit
from hopfield_circuit.setups.closeups.sampling import Samples
from hopfield_circuit.setups.setup import Setup
from hopfield_circuit.simulation.continuing import from_zero
from hopfield_circuit.simulation.evaluation.assembly import Excitation, has_energy
from hopfield_circuit.simulation.evaluation.scales import Scales
from hopfield_circuit.simulation.evaluation.snapshot import JUST_BEFORE, snapshot

_NEARLY_SYMMETRIC = 0.2  # as imperfect parts leave a symmetric coupling


def descends(setup: Setup) -> bool:
    """Whether the energy says anything: only neurons with symmetric weights run down it."""
    circuit, netlist = setup.circuit.take(0), setup.netlist
    if netlist is not None and (len(netlist.opamps) or not len(netlist.amplifiers)):
        return False
    if netlist is not None and setup.encoding is None and (circuit.transfer == "linear").all():
        return False
    return has_energy(circuit) and Scales(circuit).asymmetry < _NEARLY_SYMMETRIC


def schedules(setup: Setup, t: Array) -> dict[str, Array]:
    """The schedules that change. Several on the bias or the feedback are added up by size, at their strongest node."""
    circuit, settings = from_zero(setup.circuit, setup.settings)
    stop = float(np.ravel(settings.stop)[0])
    t, (bias, feedback) = np.minimum(t, stop * JUST_BEFORE), settings.drives
    found = {"gain": np.ravel(as_signal(settings.gain).at(t, stop))} if circuit.annealed.any() else {}  # type: ignore[arg-type]
    noise = [drive for drive in (settings.noise, settings.noise_density) if isinstance(drive, Drive)]
    for name, drives in (("noise", noise), ("self-feedback", feedback), ("bias", bias)):
        levels = [np.ravel(drive.signal.at(t, stop)) * np.abs(drive.weights).max(initial=0.0) for drive in drives]
        found[name] = levels[0] if len(levels) == 1 else sum(map(abs, levels), np.zeros(len(t)))
    return {name: values for name, values in found.items() if np.ptp(values) > 1e-9 * abs(values).max()}


def final_energy(setup: Setup, samples: Samples, gain: Array | None) -> Array:
    """The energy that each sample's outputs have under the last values of the schedules: one function for all times."""
    circuit, settings = from_zero(setup.circuit, setup.settings)
    stop, u = float(np.ravel(settings.stop)[0]), samples.u
    schedule = as_signal(settings.gain)  # type: ignore[arg-type]
    if gain is not None and (last := float(np.ravel(schedule.at(stop * JUST_BEFORE, stop))[0])):
        u = np.where(circuit.annealed, circuit.offset + (u - circuit.offset) * (gain / last)[:, None], u)
    bias = circuit.I + per_unit(0.0 if settings.inputs is None else settings.inputs, circuit.n, "inputs")
    excitation = Excitation(schedule, bias, (*circuit.sources, *settings.drives[0]), settings.drives[1])
    return snapshot(circuit, excitation, u, stop * JUST_BEFORE, stop, only="energy").energy
