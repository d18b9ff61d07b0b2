"""The adjoint of a steady state: how a weighted sum of node voltages answers a small current into each node.

One linear solve gives that for all nodes, and so for all parts, since a part that changes acts as such a current.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from hopfield_circuit.circuit import Array, Circuit, Constant, IntArray
from hopfield_circuit.circuit.arrays import side_by_side
from hopfield_circuit.circuit.signals import Value
from hopfield_circuit.errors import SimulationError
from hopfield_circuit.explain.subjects import at_end
from hopfield_circuit.netlist import Compiled
from hopfield_circuit.netlist.compiler.meshes import with_inner_nodes
from hopfield_circuit.netlist.compiler.reduction import factored
from hopfield_circuit.simulation.evaluation.excitation import Excitation
from hopfield_circuit.simulation.evaluation.linearization import Linearization
from hopfield_circuit.simulation.evaluation.snapshot import Snapshot, snapshot

_BATCHED_UP_TO = 160  # units; above it, each state's matrix is factored as a sparse one
_VALUES_AT_ONCE = 2_000_000


class Rest(NamedTuple):
    """States of a `held` circuit, in which every unit's u counts as free, an instantaneous one's too."""

    circuit: Circuit
    state: Snapshot

    @classmethod
    def at(cls, circuit: Circuit, u: Array) -> "Rest":
        circuit = circuit.replace(C=1.0)
        return cls(circuit, snapshot(circuit, Excitation(Constant(1.0), circuit.I), u, 0.0, 1.0))

    def nodes(self) -> Array:
        """The named voltages, ``(states, nodes)``."""
        probes, (u, v, *_) = self.circuit.probes, self.state
        assert probes
        rows, units = np.arange(len(probes.names)), np.arange(self.circuit.n)
        return probes.voltages(rows, units, u[:, None], v[:, None], np.zeros(1), 1.0)[:, 0]

    def solve(self, right: Array, *, transposed: bool = False) -> Array:
        """Each state's x with ``J x = right``, where J is the currents' Jacobian. The parts are the same for all."""
        circuit, n = self.circuit, self.circuit.n
        linear = Linearization.at(circuit, Excitation(Constant(1.0), circuit.I), self.state, 0.0, 1.0)
        pattern, leak, found = linear.pattern(), sparse.diags_array(1 / circuit.R), np.empty(right.shape)
        try:
            if n > _BATCHED_UP_TO:
                for run, row in enumerate(right):
                    found[run] = splu((linear.sparse(pattern, run) - leak).tocsc()).solve(row, "NT"[transposed])
                return found
            for runs in np.array_split(np.arange(len(right)), len(right) * n * n // _VALUES_AT_ONCE + 1):
                J = linear.dense(pattern, runs) - leak.toarray()
                found[runs] = np.linalg.solve(J.swapaxes(1, 2) if transposed else J, right[runs, :, None])[..., 0]
        except (RuntimeError, np.linalg.LinAlgError):
            raise SimulationError(
                "The parts do not fix the steady state, so it has no gradient. A node may only hold its charge: give "
                "it a resistor to ground."
            ) from None
        return found

    def adjoint(self, weights: Array) -> Array:
        """The change in ``weights @ nodes`` for each ampere into each unit, ``(states, n)``."""
        probes = self.circuit.probes
        assert probes
        by_u, by_v = (weights @ matrix.matrix() for matrix in (probes.from_u, probes.from_v))
        return -self.solve(by_u + by_v * self.state.slopes, transposed=True)


class Nodal(NamedTuple):
    """A steady state and its adjoint at every node, those that compiling eliminates included: ``(nodes, states)``."""

    parts: Compiled
    volts: Array
    per_ampere: Array  #: the change in the weighted sum for each ampere into the node

    @classmethod
    def of(cls, parts: Compiled, stop: Value, rest: Rest, weights: Array, adjoint: Array) -> "Nodal":
        """`weights` and `adjoint` are as for `Rest.adjoint`. Sources count as they are at `stop`."""
        equations, flat, (u, v, *_) = parts.equations, parts.flat, rest.state
        levels = [
            table.value * side_by_side([np.zeros(0), *(at_end(signal or 1.0, stop) for signal in table.signal)])
            for table in (flat.voltage_sources, flat.current_sources)
        ]
        columns, rows = side_by_side([u, v, *levels]).T, np.hstack([adjoint, weights]).T
        if equations.width > len(columns):
            shape = equations.height, equations.width
            whole = sparse.csr_array((equations.unreduced(flat)[0], equations.pattern), shape)
            inner = whole[len(rows) :, len(columns) :]
            scale = 1 / abs(inner).max(axis=1).toarray().reshape(-1, 1)
            factors = factored(inner * scale)
            fed, sensed = whole[len(rows) :, : len(columns)] @ columns, whole[: len(rows), len(columns) :].T @ rows
            columns, rows = (
                np.r_[columns, factors.solve(-scale * fed)],
                np.r_[rows, -scale * factors.solve(sensed, "T")],
            )
        volts, per_ampere = equations.voltage @ columns, equations.current @ rows
        if parts.meshed:  # by reciprocity, a current into a wire divides as the terminals' voltages weigh there
            count = len(parts.outer.nodes)
            seen = volts * ~equations.topology.active[:, None]
            inner = with_inner_nodes(parts.netlist, np.hstack([seen, per_ampere])[:count])[count:]
            volts, per_ampere = (
                np.r_[x[:count], y] for x, y in zip((volts, per_ampere), np.hsplit(inner, 2), strict=True)
            )
        return cls(parts, volts, per_ampere)

    def by_conductance(self, which: IntArray) -> Array:
        """The change for each siemens more in some of the netlist's resistors, summed over the states."""
        resistors = self.parts.netlist.resistors.select(which)
        a, b = self.parts.netlist.seen_ends(resistors.a, resistors.b)
        return np.einsum(
            "ij,ij->i", self.per_ampere[resistors.b] - self.per_ampere[resistors.a], self.volts[a] - self.volts[b]
        )
