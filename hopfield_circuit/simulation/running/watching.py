"""Setting up the engine's watch on a tile's runs, and reading what it saw."""

import numpy as np

from hopfield_circuit.circuit import Array
from hopfield_circuit.engine.settling import CHECKPOINTS
from hopfield_circuit.engine.tile import Watch
from hopfield_circuit.simulation.evaluation.layout import Layout
from hopfield_circuit.simulation.planning.plan import Plan

REPORTED = ("peak", "residual", "regrowth", "since_onset", "folded")  # members of `Watch`
PEAK, RESIDUAL, REGROWTH, SINCE_ONSET, FOLDED = range(len(REPORTED))


def build_watch(plan: Plan, layout: Layout) -> tuple[Watch, Array]:
    """As `Layout.struct` gives it. The times and the reach are left to be filled in."""
    stop, grounding = np.asarray(plan.stop), plan.scales.grounding
    return layout.struct(
        Watch,
        np.float64,
        settle=plan.settings.settle,
        usual_share=0.2 if plan.method.expands else 1.0,
        wary=plan.watches_for_onset,
        time_constant=layout.field(np.minimum(plan.scales.time_constants, stop[..., None]), np.float64),
        resistance=layout.field(1 / np.where(grounding > 0, grounding, np.inf), np.float64),
        anchor=layout.array(np.float64),
        hops=layout.array(np.float32, CHECKPOINTS),
        times=layout.per_lane(np.float64, CHECKPOINTS),
        radii=layout.per_lane(np.float64, CHECKPOINTS),
    )
