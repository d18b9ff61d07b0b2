"""From ideal parts to those of real chips."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hopfield_circuit import limits
from hopfield_circuit.circuit.arrays import Runs, common_runs
from hopfield_circuit.errors import InputError
from hopfield_circuit.hardware.gather import with_crossbars
from hopfield_circuit.hardware.imperfections.cells import Programmed, mapped
from hopfield_circuit.hardware.imperfections.converters import with_converters
from hopfield_circuit.hardware.imperfections.discrete import with_errors, with_windings
from hopfield_circuit.hardware.imperfections.errors import Errors, chip_numbers
from hopfield_circuit.hardware.imperfections.series import rounded
from hopfield_circuit.hardware.imperfections.specification import AMOUNTS, OF_ANY_WEIGHT, Imperfections
from hopfield_circuit.hardware.imperfections.wiring import CellArray, laid_out, remainder, with_inverters
from hopfield_circuit.netlist.compiler.checks import check_parts
from hopfield_circuit.netlist.crossbar import Cells, Crossbar
from hopfield_circuit.netlist.netlist import Netlist, TopologyError

__all__ = ["Perturbation", "Perturbed", "chip_numbers", "perturb"]
_NO_CELLS = Cells(np.zeros(0, int), np.zeros(0, int), np.zeros(0, bool), np.zeros(0))
#: Keys that would do nothing without one of some others.
_NEEDS = {
    **dict.fromkeys(("drift", "drift_spread"), ("age",)),
    "drift_start": ("drift", "drift_spread"),
    "level_spacing": ("levels",),
    "read_voltage": ("cell_curve",),
    "dac_range": ("dac_bits", "adc_bits"),
    "adc_range": ("adc_bits",),
}


def perturb(netlist: Netlist, imperfections: Imperfections, chips: ArrayLike | None = None, seed: int = 0) -> Netlist:
    """The flat netlist whose run k has the parts of chip number ``chips[k]``.

    A chip depends on nothing but its number and the seed, which is `seed` unless `imperfections` has its own. Without
    `chips`, no error is drawn: values are rounded and take their mean drift, and wires, converters, output resistances
    and bandwidths are added.
    """
    check_parts(netlist)
    return Perturbation(imperfections, chips, seed).build(netlist).netlist


class Perturbed(NamedTuple):
    """Imperfect parts, and the cells among them, whose read noise is still to come."""

    netlist: Netlist
    arrays: list[CellArray]

    def take(self, runs: Runs) -> Perturbed:
        """The parts as some runs see them."""
        return Perturbed(self.netlist.take(runs), [array.take(runs) for array in self.arrays])


class Perturbation(Errors):
    """Builds some chips, or with ``chips=None`` the nominal design."""

    def build(self, netlist: Netlist) -> Perturbed:
        """The chips that are made from the design `netlist`."""
        faults = self.faults
        _require_sense(faults)
        drawn = common_runs([faults.runs, 1 if self.chips is None else len(self.chips)])
        runs = common_runs([netlist.runs, drawn])
        if faults.of_cells and not (netlist := with_crossbars(netlist)).crossbars:
            weighted = len(netlist.multipliers) or len(netlist.controlled_currents)
            if not weighted or faults.replace(**dict.fromkeys(OF_ANY_WEIGHT)).of_cells:
                remedy = "Add a crossbar, or resistors from amplifiers' outputs to inputs."
                raise InputError(f"there are no cells to apply this to. {remedy}")
        designs, bars = netlist.crossbars, [mapped(bar, faults) for bar in netlist.crossbars]
        programs = [Programmed(bar, faults) for bar in bars]
        arrayed = common_runs([drawn, *(bar.runs for bar in bars)])  # cells are shared by runs that differ in inputs
        count = runs * sum(map(len, netlist.tables)) + arrayed * sum(len(program.numbers) for program in programs)
        limits.require_within(count, limits.CHIP_VALUES, "part values", "Run fewer chips at once, or sweep.")
        netlist, arrays = with_errors(netlist, self), []
        for number, (design, bar, program) in enumerate(zip(designs, bars, programs, strict=True)):
            group = f"crossbar {number}"
            netlist, bar = with_inverters(netlist, bar, program.cells)
            netlist, strips = with_converters(netlist, self._cells(bar, program, group), design, self, group)
            arrays += strips
        netlist = self._flattened(netlist, arrays)
        return Perturbed(with_windings(netlist) if np.any(faults.temperature) else netlist, arrays)

    def _cells(self, bar: Crossbar, program: Programmed, group: str) -> CellArray:
        faults, target = self.faults, program.cells.conductance
        if faults.resistor_series and faults.levels is None and faults.conductances is None:
            with np.errstate(divide="ignore"):
                target = 1 / rounded(1 / target, faults.resistor_series)
        conductance = self.held(target, group, program.numbers, program.tolerance)
        conductance = conductance if program.closed.all() else conductance * program.closed
        if self.chips is not None:
            conductance = program.stuck(conductance, self.draws(group, program.numbers))
            bar = bar.replace(tolerance=np.inf)
        return CellArray(bar, program.cells._replace(conductance=conductance), target, bar.into)

    def _flattened(self, netlist: Netlist, arrays: list[CellArray]) -> Netlist:
        faults, ohms = self.faults, self.faults.column("wire_resistance", 0.0)
        if np.any(ohms) and not np.all(ohms):
            message = "is 0 in some runs only, which changes the circuit. Run those apart."
            raise TopologyError(message, field="wire_resistance")
        curve = faults.cell_curve and remainder(faults.cell_curve, faults.read_voltage or 0.0)
        netlist = netlist.replace(crossbars=tuple(array.bar for array in arrays))
        netlist = netlist.flattened([_NO_CELLS] * len(arrays))  # which adds the reference lines of offset signs
        return laid_out(netlist, arrays, ohms, faults.tile, curve)


def _require_sense(faults: Imperfections) -> None:
    """Checked only now, since a sweep may supply the key that a file lacks."""
    ageing = [name for name, about in AMOUNTS.items() if about["law"] and (law := faults.law(name)) and law.ages]
    needs = _NEEDS | dict.fromkeys(ageing, ("age",)) | {"age": ("drift", "drift_spread", *ageing, "cell")}
    for key, others in needs.items():
        if getattr(faults, key) is not None and all(getattr(faults, other) is None for other in others):
            raise InputError(f"means nothing without {' or '.join(others)}. Add that, or drop this.", field=key)
