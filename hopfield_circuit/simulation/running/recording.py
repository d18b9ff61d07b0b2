"""Setting up a tile's recorder."""

from collections.abc import Callable

import numpy as np

from hopfield_circuit.circuit import Array, Geometric, Linear
from hopfield_circuit.engine import energy_trace, recording
from hopfield_circuit.engine.cpu.simd import WIDTH
from hopfield_circuit.engine.equation import model
from hopfield_circuit.engine.equation.energy import weigh
from hopfield_circuit.engine.tile import Tile
from hopfield_circuit.simulation.evaluation.assembly import amplify_only, has_energy
from hopfield_circuit.simulation.evaluation.layout import Layout
from hopfield_circuit.simulation.planning.plan import Plan


def interpolates_energy(plan: Plan, lanes: int) -> bool:
    """Whether the energy at the steps' ends can serve: only under a ramp, since at rest its rounding would show."""
    sampling, excitation = plan.sampling, plan.excitation
    if not (sampling and sampling.energy and not sampling.deferred and has_energy(plan.circuit) and lanes > 1):
        return False
    ramp = excitation.gain
    ramps = isinstance(ramp, Linear | Geometric) and np.all((ramp.start != ramp.end) & (ramp.start * ramp.end > 0))
    plain = not (excitation.currents or excitation.feedback or plan.circuit.coupling.products or np.ndim(plan.stop))
    return bool(ramps and plain and plan.method.corrects and plan.real == np.float32)


def trace_energy(plan: Plan, tile: Tile, layout: Layout) -> tuple[energy_trace.EnergyTrace, list[Array]]:
    """The follower that interpolates the energy, and the arrays that a run changes."""
    assert plan.sampling
    times, history = plan.sampling.taken_at, layout.per_lane(np.float64, 2 * energy_trace.POINTS)
    trace, lanes = layout.struct(
        energy_trace.EnergyTrace,
        tile.real,
        tile=tile,
        weigh=weigh.address(tile.model),
        samples=len(times),
        times=np.append(times, np.inf),
        points=history[: energy_trace.POINTS],
        differences=history[energy_trace.POINTS :],
    )
    trace.due[:] = times[0]
    return trace, [lanes, history]


def attach_recorder(plan: Plan, tile: Tile, build_meter: Callable[..., model.Model]) -> None:
    """Have `tile` take its samples. `build_meter` takes the last keywords of `build_model`."""
    assert plan.sampling
    circuit, sampling, lanes, sampler = plan.circuit, plan.sampling, tile.model.lanes, tile.meter
    weighs = sampling.energy and not sampling.deferred and not interpolates_energy(plan, lanes)
    if not (weighs or len(sampling.units)):
        return
    folds = weighs and lanes > 1 and circuit.coupling.dense is not None
    few = not (weighs or plan.instant) and lanes > 1 and 2 * len(sampling.units) < circuit.n
    if not sampling.deferred and (folds or few or sampler is tile.model):
        sampler = build_meter(for_energy=True, coupled=not few)
        if few:
            amplify_only(sampler, circuit, sampling.units)
    tile.recorder.update(
        meter=sampler,
        record=recording.record.address(tile),
        measures=not sampling.deferred,
        weigh=tile.weigh if weighs else 0,
        samples=sampling.t.shape[-1],
        kept=len(sampling.units),
        places=np.pad(sampling.units, (0, WIDTH)) * lanes,
    )
