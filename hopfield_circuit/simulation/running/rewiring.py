"""A loop over small problems changes only ``T`` and ``I``. Each then takes over the last one's tile, which is built."""

from typing import Any

import numpy as np

from hopfield_circuit.simulation.planning.plan import Plan

_SAME = ("R", "C", "gain", "offset", "swing", "low", "high", "annealed", "curves")


def likeness(plan: Plan) -> Any:
    """Under the same settings, plans that agree in this differ only in what `Workspace.rewire` replaces.

    It is None unless the plan is one run of a plain circuit, by an explicit method in double precision.
    """
    circuit, settings, method, excitation = plan.circuit, plan.settings, plan.method, plan.excitation
    parts = circuit.G or circuit.tables or circuit.margins or circuit.dissipation or plan.instant
    extras = plan.noisy or plan.sampling or settings.watch or excitation.currents or excitation.feedback
    if plan.runs > 1 or circuit.coupling.dense is None or circuit.n > 100 or parts or extras:
        return None
    if not method.adaptive or method.implicit or plan.real != np.float64 or plan.rounding.undriven.any():
        return None
    chosen = plan.name, plan.rtol, plan.patience, plan.rounding.unbiased, plan.scales.can_oscillate
    return chosen, [getattr(circuit, name).tobytes() for name in _SAME]
