"""Which of a circuit's voltages a picture shows, and in which order."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from hopfield_circuit.circuit import Array, IntArray
from hopfield_circuit.netlist import Netlist

STACKED = 16  #: curves, up to which they are stacked as on a scope
FEW = 12  #: up to which further nodes join the outputs
MOST = 300  #: rows of a raster
_STILL = 1e-3  # of the largest swing


def in_order(names: Sequence[str]) -> list[str]:
    """By family, and ``b2`` before ``b10``."""
    return sorted(names, key=lambda name: (family(name), [int(digits) for digits in re.findall(r"\d{1,18}", name)]))


def family(name: str) -> str:
    """A name without its numbers."""
    return re.sub(r"\d+", "", name)


def some_columns(values: Array) -> list[int]:
    """Up to `MOST`, evenly spread, with any that go much further than the others."""
    if (count := values.shape[1]) <= MOST:
        return list(range(count))
    peaks = abs(values).max(axis=0)
    largest = np.argsort(-peaks)[: MOST // 10]
    outliers = largest[peaks[largest] > 2 * np.quantile(peaks, 0.9)]
    return np.union1d(np.linspace(0, count - 1, MOST - len(outliers)).astype(int), outliers).tolist()


def chosen_nodes(nodes: Mapping[str, Array], netlist: Netlist | None) -> list[str]:
    """The outputs of amplifiers, op-amps and varying sources; then every other node that moves, if all of those fit.

    An amplifier's inverted output only mirrors its output.
    """
    swings = {name: float(np.ptp(values)) for name, values in nodes.items()}
    least = _STILL * max(swings.values(), default=0.0)
    moving = in_order([name for name, swing in swings.items() if swing > least]) or in_order(list(nodes))
    if netlist is None:
        return moving

    def named(*columns: IntArray) -> set[str]:
        return {netlist.nodes[node] for column in columns for node in column.tolist() if node > 0} & nodes.keys()

    outputs = named(netlist.amplifiers.output, netlist.opamps.output)
    outputs |= named(netlist.amplifiers.inverted[netlist.amplifiers.output <= 0])
    inputs, known = named(netlist.voltage_sources.node), outputs | named(netlist.amplifiers.inverted)
    first = [name for name in moving if name in inputs] + in_order(list(outputs))
    rest = [name for name in moving if name not in known and name not in inputs]
    if len(first) + len(rest) <= FEW or not outputs:
        return first + rest
    # A node that is left out must not hide a spike.
    spiking = [name for name in rest if swings[name] > 100 * least and _spikes(nodes[name])]
    return first + spiking if len(first) + len(spiking) <= FEW else first


def _spikes(values: Array) -> bool:
    """Whether a curve goes much further than from its start to its end."""
    return bool(np.ptp(values) > 3 * abs(values[-1] - values[0]))
