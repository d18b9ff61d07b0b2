"""A crossbar's cells and wires as one resistor between each two of its terminals.

That mesh passes the same currents, takes the same power and, at one temperature, makes the same noise.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from hopfield_circuit import limits
from hopfield_circuit.circuit import Array
from hopfield_circuit.circuit.arrays import Runs
from hopfield_circuit.engine.star_mesh import APART, PORT, Dissection
from hopfield_circuit.netlist.compiler.graphs import matrix
from hopfield_circuit.netlist.compiler.reduction import factored
from hopfield_circuit.netlist.netlist import Grid, Netlist, Numbered
from hopfield_circuit.netlist.parts import GROUND, Resistors

#: How a terminal is held. What lies between two driven ones counts only in the power, and what lies between two
#: virtual grounds only in the noise. Ground is both.
DRIVEN, VIRTUAL = 1, 2


class Condensed(NamedTuple):
    """A netlist without the inner nodes of its grids. The other nodes keep their numbers."""

    outer: Netlist  #: with those of the meshes' resistors that the equations need
    idle: Resistors | None  #: the rest, unless they are so many that they were left out

    def take(self, runs: Runs) -> Condensed:
        """The parts as some runs see them."""
        return Condensed(self.outer.take(runs), self.idle and self.idle.take(runs))

    def between(self, held: int, netlist: Netlist) -> Resistors:
        """The idle resistors of `netlist` whose ends are both `held` in one way."""
        holds, idle = _holds(self.outer), self.idle
        if idle is None:
            idle = Resistors.joined([_mesh(netlist, grid, holds & held == 0, 0)[0] for grid in netlist.grids])
        return idle.select(holds[idle.a] & holds[idle.b] & held > 0)


def condensed(netlist: Netlist) -> Condensed | None:
    """None if there is no grid, or if more is asked of its inner nodes than to join its resistors."""
    if not (grids := netlist.grids) or not _intact(netlist):
        return None
    own = np.r_[: grids[0].resistors.start, grids[-1].resistors.stop : len(netlist.resistors)]
    outer = netlist.replace(resistors=netlist.resistors.select(own), grids=())
    ends = (getattr(table, key) for table in filter(len, outer.tables) for key in table.columns("node"))
    if any(nodes.max() >= grids[0].nodes.start for nodes in ends):
        return None
    outer = outer.replace(nodes=netlist.nodes[: grids[0].nodes.start])
    holds = _holds(outer)
    aparts = [_apart(grid, holds) for grid in grids]
    if any(apart is None for apart in aparts):
        return None
    needed, idle = zip(*(_mesh(netlist, *pair, holds) for pair in zip(grids, aparts, strict=True)), strict=True)
    return Condensed(outer.with_parts(*needed), None if np.any(aparts) else Resistors.joined(idle))


def _intact(netlist: Netlist) -> bool:
    """Whether the grids still have their resistors, and end the list of nodes."""
    names, resistors = netlist.nodes, netlist.resistors
    return (
        isinstance(names, Numbered)
        and len(names.named) <= netlist.grids[0].nodes.start
        and len(names) == netlist.grids[-1].nodes.stop
        and not netlist.crossbars
        and all(np.array_equal(resistors.a[grid.resistors], grid.a) for grid in netlist.grids)
        and all(np.array_equal(resistors.b[grid.resistors], grid.b) for grid in netlist.grids)
    )


def _holds(netlist: Netlist) -> Any:
    """How each node is held."""
    holds, amplifiers = np.zeros(len(netlist.nodes) + 1, np.int8), netlist.amplifiers
    stiff = ~np.atleast_2d(amplifiers.output_resistance).any(axis=0)
    holds[np.r_[amplifiers.output[stiff], amplifiers.inverted[stiff]]] = DRIVEN
    for sources in (netlist.voltage_sources, netlist.controlled_voltages):
        holds[sources.node[sources.reference == GROUND]] = DRIVEN
    holds[amplifiers.input[amplifiers.active]] = VIRTUAL
    holds[GROUND] = DRIVEN | VIRTUAL
    return holds[:-1]


def _apart(grid: Grid, holds: Any) -> Any:
    """The terminals of a long, narrow grid that are too many to be meshed with each other; None if it is too large."""
    terminals = np.zeros(len(holds), bool)
    terminals[grid.a[grid.a < len(holds)]] = True
    alike = max((terminals & (holds == held) for held in (DRIVEN, VIRTUAL)), key=np.count_nonzero)
    count = np.count_nonzero(terminals)
    apart = alike & (4 * np.count_nonzero(alike) > 3 * count)
    return apart if count * (count - np.count_nonzero(apart)) <= limits.REDUCED_COUPLINGS else None


def _mesh(netlist: Netlist, grid: Grid, apart: Any, holds: Any) -> tuple[Resistors, Resistors]:
    """The resistors that stand for `grid`: the needed, and the idle. There are none between two nodes `apart`."""
    kinds = np.zeros(grid.nodes.stop, np.int8)
    kinds[: len(apart)] = np.where(apart, APART, PORT)
    dissection = Dissection(grid.a, grid.b, grid.leaves, grid.depth, kinds)
    ports, rows = dissection.ports, dissection.rows
    remedy = "Split the crossbar, or do without its power (power_samples: 0) and its thermal noise."
    limits.require_within(rows * len(ports), limits.REDUCED_COUPLINGS, "pairs of a wired crossbar's terminals", remedy)
    # Row by row and from the driven end, as a crossbar lists its cells, so that an ideal one's equations may serve.
    holds = np.broadcast_to(holds, len(apart))
    order = np.lexsort((ports, holds[ports] & DRIVEN, apart[ports]))
    above = ~np.tri(rows, len(ports), dtype=bool)
    places, ports = dissection.place(order[:rows, None], order)[above], ports[order]
    a, b = (np.broadcast_to(nodes, above.shape)[above] for nodes in (ports, ports[:rows, None]))
    idle = (holds[ports[:rows, None]] & holds[ports])[above] > 0
    ohms, line = netlist.resistors.value[..., grid.resistors], netlist.resistors.line[grid.resistors.stop - 1]
    runs = np.atleast_2d(ohms)
    meshed = np.empty((len(runs), len(places)))
    with np.errstate(divide="ignore", over="ignore"):
        for run, own in enumerate(runs):
            again = run and np.array_equal(own, runs[run - 1])
            meshed[run] = meshed[run - 1] if again else 1 / dissection(1 / own)[places]
    there = (meshed != np.inf).any(axis=0)

    def table(which: Any) -> Resistors:
        value = meshed.compress(which, axis=1) if ohms.ndim > 1 else meshed[0, which]
        return Resistors.make(value.shape[-1], a=a[which], b=b[which], value=value, line=line)

    return table(there & ~idle), table(there & idle)


def with_inner_nodes(netlist: Netlist, outer: Array) -> Array:
    """The voltages of all nodes of one chip from those of its `outer` ones, both ``(nodes, states)``."""
    resistors = netlist.resistors.select(slice(netlist.grids[0].resistors.start, netlist.grids[-1].resistors.stop))
    a, b, siemens, first = resistors.a, resistors.b, np.ravel(1 / resistors.value), len(outer)
    joined = matrix(
        np.r_[a, b] - first, np.r_[b, a], (len(netlist.nodes) - first, len(netlist.nodes)), np.tile(siemens, 2)
    )
    inner = sparse.diags_array(joined.sum(axis=1)) - joined[:, first:]
    return np.r_[outer, factored(inner).solve(joined[:, :first] @ outer)]
