"""``hopfield export``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import hopfield_circuit as hc
from hopfield_circuit.cli import reports
from hopfield_circuit.cli.options import Netlist, Set, assignments
from hopfield_circuit.files.output import check_output


def export(
    file: Netlist,
    out: Annotated[Path, Parameter(help=".cir for SPICE, .yaml flat parts, .csv a parts list, .svg a schematic.")],
    /,
    *,
    set: Set = None,
) -> int:
    """Write a netlist as a SPICE deck, flat parts, a parts list or a schematic."""
    experiment = hc.load(file, params=assignments(set))
    check_output(out, experiment.files)
    hc.export(experiment, out)
    reports.say_written(out)
    return 0
