"""Parts and their values, and the compiler that turns them into a circuit."""

from hopfield_circuit.netlist.builder import NetlistBuilder
from hopfield_circuit.netlist.compile import Compiled, compile_netlist
from hopfield_circuit.netlist.crossbar import Cells, Crossbar
from hopfield_circuit.netlist.netlist import Netlist, TopologyError
from hopfield_circuit.netlist.values import format_value, parse_value

__all__ = [
    "Cells",
    "Compiled",
    "Crossbar",
    "Netlist",
    "NetlistBuilder",
    "TopologyError",
    "compile_netlist",
    "format_value",
    "parse_value",
]
