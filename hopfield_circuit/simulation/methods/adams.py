"""Adams' predictor-corrector."""

from hopfield_circuit.engine.equation import coarse, model
from hopfield_circuit.engine.methods import adams
from hopfield_circuit.engine.tile import Tile
from hopfield_circuit.simulation.evaluation.layout import Layout
from hopfield_circuit.simulation.methods.scheme import Built, Scheme
from hopfield_circuit.simulation.planning.plan import Plan


def _adams(plan: Plan, layout: Layout, tile: Tile) -> Built:
    stepped = tile.model
    again = coarse.couple if len(stepped.products) > stepped.first_product[-1] else model.couple
    tile.careful = True
    struct = layout.struct(
        adams.Adams,
        tile.real,
        tile=tile,
        evaluate_again=(again if stepped.smooth else model.evaluate).address(stepped),
        differences=layout.array(tile.real, adams.ROWS),
        **{name: layout.array(tile.real) for name in ("rate", "rise", "defect")},
        **{name: layout.per_lane(tile.real, adams.ROWS) for name in ("spans", "shares", "integrals")},
    )
    layout.fill(tile.rounding, plan.rounding.in_rates(plan.real))
    return Built(struct, adams.step, adams.between)


ADAMS = Scheme(_adams)
