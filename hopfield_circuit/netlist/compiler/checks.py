"""What a netlist must satisfy to have a meaning as a circuit. Each refusal names a part."""

import numpy as np

from hopfield_circuit import limits
from hopfield_circuit.errors import InputError, suggest
from hopfield_circuit.netlist.netlist import HIDDEN, Netlist, TopologyError
from hopfield_circuit.netlist.parts import ABSENT, GROUND, Flags, Parts, Valued


def node_error(netlist: Netlist, node: int, message: str) -> InputError:
    """An error at the first part on `node`, whose name replaces ``{}`` in `message`."""
    message = message.replace("{}", f'"{netlist.nodes[node]}"')
    for table in netlist.tables:
        for key in table.columns("node"):
            if len(found := np.flatnonzero(getattr(table, key) == node)):
                return netlist.error(table, found[0], message)
    bar = next((bar for bar in netlist.crossbars if node in np.r_[bar.into, bar.outputs, bar.inverted]), None)
    return InputError(message, netlist.file, bar.line or None if bar else None)


def refuse_nodes(netlist: Netlist, wrong: Flags, message: str) -> None:
    """Raise `message` for the first node that is `wrong`."""
    if wrong.any():
        raise node_error(netlist, int(np.argmax(wrong)), message)


def in_all_runs(netlist: Netlist, table: Parts, present: Flags, what: str) -> Flags:
    """Which parts have `what`. That shapes the circuit, so all runs must agree on it."""
    present = np.atleast_2d(present)
    if (mixed := (present != present[0]).any(axis=0)).any():
        message = f"has {what} in some runs and none in others, which changes the circuit. Run those apart."
        raise netlist.error(table, np.argmax(mixed), message, TopologyError)
    return present[0]


def check_crossbars(netlist: Netlist) -> None:
    """Refuse crossbars that are too large, or that lack the inverted lines for their negative weights."""
    weights = sum(len(bar.into) * len(bar.outputs) for bar in netlist.crossbars)
    limits.require_within(weights, limits.CROSSBAR_WEIGHTS, "crossbar weights", "Give the matrix to Circuit instead.")
    for index, bar in enumerate(netlist.crossbars):
        if (bar.inverted == ABSENT).any():
            cells = bar.cells()
            if len(lacking := cells.column[cells.negative & (bar.inverted[cells.column] == ABSENT)]):
                raise InputError(
                    f'needs the inverse of "{netlist.nodes[bar.outputs[lacking[0]]]}". Give its amplifier an '
                    "inverted output, list the inverted lines, or choose offset signs.",
                    netlist.file,
                    bar.line or None,
                    bar.name or f"crossbars[{index}]",
                )


def check_parts(netlist: Netlist) -> None:
    """Refuse faults within single parts, and names that are used twice."""
    for table in filter(len, netlist.tables):
        ends = [getattr(table, end) for end in table.columns("node") if end in ("a", "b", "anode", "cathode")]
        if ends and (shorted := ends[0] == ends[1]).any():
            node = netlist.nodes[ends[0][np.argmax(shorted)]]
            raise netlist.error(table, np.argmax(shorted), f'both ends are on "{node}". Give two different nodes.')
        if isinstance(table, Valued) and (wide := (table.tolerance >= 1) & (table.tolerance < np.inf)).any():
            raise netlist.error(table, np.argwhere(wide)[0, -1], "its tolerance is 100% or more. Write one such as 5%.")
    for limited in (netlist.amplifiers, netlist.opamps, netlist.voltage_multipliers):
        if (crossed := np.atleast_2d(limited.low > limited.high).any(axis=0)).any():
            raise netlist.error(limited, np.argmax(crossed), "its lower limit is above its upper one. Swap them.")
    for named in netlist.tables:
        seen: set[str] = set()
        unnamed = not len(named) or (named.name.strides == (0,) and not named.name[0])
        for index in () if unnamed else np.flatnonzero(named.name.astype(bool)):
            if named.name[index] in seen:
                raise netlist.error(named, index, "another part has this name. Rename one of them.")
            seen.add(named.name[index])


def check_connections(netlist: Netlist) -> None:
    """Refuse a node with one terminal on it, which is most often a misspelling."""
    terminals = np.zeros(len(netlist.nodes) + 1, np.int64)
    for table in filter(len, netlist.tables):
        for key, column in table.columns("node").items():
            terminals += np.bincount(getattr(table, key) % len(terminals), minlength=len(terminals)) * (
                1 + column.drives
            )
    for bar in netlist.crossbars:
        np.add.at(terminals, np.r_[bar.into, bar.outputs, bar.inverted], 1)
    if not any(GROUND in np.r_[table.a, table.b] for table in (netlist.resistors, netlist.capacitors)):
        misnamed = np.array([name != "gnd" and name.lower() in ("gnd", "ground", "earth") for name in netlist.nodes])
        refuse_nodes(netlist, misnamed, "{} is an ordinary node. For ground, write gnd or 0.")
    terminals[[GROUND, ABSENT]] = 2
    for node in np.flatnonzero(terminals == 1).tolist():
        if HIDDEN not in (name := netlist.nodes[node]):
            others = [other for other in netlist.nodes[:20_000] if other != name]
            raise node_error(netlist, node, "nothing else connects to {}. " + suggest(name, others))
