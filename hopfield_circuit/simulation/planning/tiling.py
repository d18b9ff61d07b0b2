"""Cutting a job's runs into tiles. This follows from the job alone, never from the threads."""

from typing import Any

import numpy as np

from hopfield_circuit.circuit.methods import Method
from hopfield_circuit.engine.cpu.simd import WIDTH
from hopfield_circuit.simulation.evaluation.loops import lanes_for_loops
from hopfield_circuit.simulation.evaluation.solvers import LARGEST_IN_LANES, in_fixed_order
from hopfield_circuit.simulation.planning.grids import grid_of
from hopfield_circuit.simulation.planning.testbench import Testbench

_TILE_VALUES = 4_000_000  # nodes times lanes; a value takes about 100 bytes in all


def _widest(bench: Testbench, method: Method, real: Any) -> int:
    """Wide tiles spread the overhead; narrow ones stay in the cache."""
    n = bench.circuit.n
    if bench.settings.shuffles_each_run or n * WIDTH > _TILE_VALUES or grid_of(bench):
        return 1
    if method.implicit and (method.multistep or (n > LARGEST_IN_LANES and not in_fixed_order(bench.circuit, method))):
        return 1
    if bench.circuit.has_algebraic_loop:
        return lanes_for_loops(bench.circuit)
    if method.implicit:
        return WIDTH
    if method.expands:  # its series should stay in the first cache
        lanes = (64 if n <= 3 else 32 if n <= 7 else WIDTH) * 4 // np.dtype(real).itemsize
        return max(min(lanes, 1 << bench.runs.bit_length() - 1), WIDTH)
    lanes = 256 if n <= 8 else 128 if n <= 32 else 64 if n <= 256 else 32 if n <= 2500 else WIDTH
    if method.corrects:
        lanes = max(lanes // 2, WIDTH)
    if bench.circuit.coupling.terms[0].dense is not None and not bench.goes_by_rows(method):
        lanes = max(lanes, (128 if method.corrects else 256) // np.dtype(real).itemsize)  # to fill the registers
    while lanes > WIDTH and (2 * lanes > bench.runs or n * lanes > _TILE_VALUES):
        lanes //= 2
    return lanes


def _alone(bench: Testbench, method: Method) -> int:
    """Up to how many runs are quicker one by one than in a vector that is mostly empty."""
    if bench.goes_by_rows(method):
        return 1
    terms = bench.circuit.coupling.terms
    grid = bench.circuit.n > 2500 and any(inner * repeats > 1 for term in terms for _, inner, repeats in term.chain)
    return 8 if grid and not method.splits_penalties else 3


def tiles(bench: Testbench, method: Method, real: Any) -> list[tuple[slice, int]]:
    """The runs that go through tiles of each width, and that number of lanes. A last tile may be partly empty."""
    if (runs := bench.runs) <= _alone(bench, method):
        return [(slice(0, runs), 1)]
    widest = _widest(bench, method, real)
    left = runs % widest
    lanes = 1 if left <= _alone(bench, method) else min(widest, max(WIDTH, 1 << (left - 1).bit_length()))
    cut = [(slice(0, runs - left), widest), (slice(runs - left, runs), lanes)]
    return [tile for tile in cut if tile[0].stop > tile[0].start]
