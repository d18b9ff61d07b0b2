"""Running a circuit, and what can be said of it without a run."""

from hopfield_circuit.simulation.analysis import Analysis, OperatingPoint, analyze, operating_point
from hopfield_circuit.simulation.critical import critical_gain
from hopfield_circuit.simulation.result import Nodes, Result, Status, Trace
from hopfield_circuit.simulation.simulate import simulate
from hopfield_circuit.simulation.snapshot import Snapshot, evaluate

__all__ = [
    "Analysis",
    "Nodes",
    "OperatingPoint",
    "Result",
    "Snapshot",
    "Status",
    "Trace",
    "analyze",
    "critical_gain",
    "evaluate",
    "operating_point",
    "simulate",
]
