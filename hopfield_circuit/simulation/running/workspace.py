"""One tile's memory, and running a batch of runs in it."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hopfield_circuit.circuit import Array, IntArray, Scheduled
from hopfield_circuit.circuit.arrays import count_runs, of_runs, side_by_side
from hopfield_circuit.engine import batch, driver, energy_trace, followers, scoring, watch
from hopfield_circuit.engine.cpu.ahead import compiling_ahead
from hopfield_circuit.engine.cpu.simd import WIDTH
from hopfield_circuit.engine.equation import model
from hopfield_circuit.engine.equation.energy import weigh
from hopfield_circuit.engine.equation.signals import NOISE
from hopfield_circuit.engine.tile import FIRST_RUN, RUNS, Recorder, Tile
from hopfield_circuit.simulation.evaluation.assembly import build_model, build_signals, has_energy, rewire
from hopfield_circuit.simulation.evaluation.layout import Layout, Load, put
from hopfield_circuit.simulation.evaluation.loops import Branches
from hopfield_circuit.simulation.evaluation.sensors import attach_power, build_margins
from hopfield_circuit.simulation.evaluation.team import SHARED_WORK, assisted, build_crew
from hopfield_circuit.simulation.evaluation.timetable import Timetable, columns
from hopfield_circuit.simulation.methods.scheme import scheme_of
from hopfield_circuit.simulation.planning.plan import Plan
from hopfield_circuit.simulation.running.batches import Batches
from hopfield_circuit.simulation.running.noise import as_read, attach_path, lasting_noise
from hopfield_circuit.simulation.running.recording import attach_recorder, interpolates_energy, trace_energy
from hopfield_circuit.simulation.running.scoring import Scoring
from hopfield_circuit.simulation.running.watching import REPORTED, build_watch

_SLICE_SECONDS = 0.05  # a kernel returns this often, for Ctrl-C and the progress bar


def next_budget(budget: int, began: float) -> int:
    """The steps that fill a slice of time, if `budget` steps have taken from `began` until now."""
    return int(budget * min(_SLICE_SECONDS / (time.perf_counter() - began), 8)) + 1


class Starts(NamedTuple):
    """What sets the runs of one plan apart. Arrays have a row for each run, or one for all."""

    u: Array
    v: Array | None
    keys: IntArray | None  # (runs, 2)


class Outcome(NamedTuple):
    """Where the tiles write their runs' results."""

    u: Array
    v: Array
    slopes: Array  # dV/du, of the runs that came to rest
    ends: Array  # (6, runs): energy, status code, settling time, steps, the length of a further step, and mean power
    trace: tuple[Array, Array, Array] | None  # u, v and energy
    motion: Array  # follows `ends` in memory: a row for each of `watching.REPORTED`, then the least margins
    watched: Array | None = None  # a row for each run, as `Scoring.report` fills it

    def replace_runs(self, runs: IntArray, other: "Outcome", kept: NDArray[np.bool_] | slice = slice(None)) -> None:
        """Overwrite `runs` with the outcome of running them again, or only those of them that are `kept`."""
        runs = runs[kept]
        self.ends[:, runs], self.motion[:, runs] = other.ends[:, kept], other.motion[:, kept]
        for whole, part in zip((*self[:3], *(self.trace or ())), (*other[:3], *(other.trace or ())), strict=True):
            whole[runs] = part[kept]
        if self.watched is not None and other.watched is not None:
            self.watched[runs] = other.watched[kept]


class Workspace:
    """Everything that a tile of `lanes` needs to run `plan`. It serves any number of batches, one after another."""

    def __init__(self, plan: Plan, lanes: int, threads: int = 1, scores: Scoring | None = None) -> None:
        self.plan, self.layout, self._scores = plan, Layout(plan.circuit.n, lanes), scores
        with compiling_ahead((driver.advance, watch.finish), Tile, np.dtype(plan.real).char):
            fresh = self._assemble(threads)
        tile, nothing = self.tile, np.full(len(self.tile.t), np.nan)
        ends = [tile.meter.energy if tile.weigh else nothing, tile.status, tile.watch.settled, tile.steps, tile.wanted]
        ends += [vars(tile)["power"].mean if plan.circuit.dissipation else nothing]
        ends += [*(getattr(tile.watch, name) for name in REPORTED), *self._margins]
        self._batches, self._y = Batches(tile, plan.runs, fresh, self.layout.per_run, ends), self.layout.grid(tile.y)
        work = (plan.scales.work * max(lanes, WIDTH) + 2000) * (plan.circuit.n if plan.method.implicit else 1)
        self.budget = int(3e7 / work) + 1

    def _assemble(self, threads: int) -> list[Array]:
        """Build the tile, and return the arrays that must be fresh for each tileful of runs."""
        plan, layout, scores, lanes = self.plan, self.layout, self._scores, self.layout.lanes
        circuit, settings, excitation, scales = plan.circuit, plan.settings, plan.excitation, plan.scales
        signals = build_signals(layout, len(excitation.signals))
        crew = build_crew(threads) if threads > 1 and scales.work * max(lanes, WIDTH) >= SHARED_WORK else None
        watcher, watched = build_watch(plan, layout)
        branches = self._branches = None
        if circuit.has_algebraic_loop:
            branches = Branches(layout.array(np.float64), watcher.folded)
            self._branches = Branches(layout.array(np.float64), watcher.folded, layout.per_lane(np.float64))
        build = partial(build_model, circuit, layout=layout, signals=signals, crew=crew, branches=branches)
        stepped, drives = build(
            excitation,
            real=plan.real,
            coupled=not plan.sweeps,
            nudged=plan.method.corrects,
            shares_passes=plan.method.fused_stages,
            branches=self._branches,
        )
        meter, read = stepped, as_read(plan)
        if plan.real != np.float64 or plan.noisy or plan.sweeps or plan.clocked:
            meter, drives = build(read, real=np.float64, seldom=lanes == 1 and not plan.sampling)
        if plan.clocked:
            stepped.clocked = True
            layout.fill(stepped.period, plan.dt)
        self.helped = partial(assisted, stepped.crew) if "crew" in vars(stepped) else nullcontext

        self.tile, self.timing = layout.struct(
            Tile,
            plan.real,
            model=stepped,
            meter=meter,
            watch=watcher,
            differentiate_meter=model.differentiate.address(meter),
            weigh=weigh.address(meter) if has_energy(circuit) else 0,
            drives=drives,
            adaptive=plan.method.adaptive,
            clocked=plan.clocked,
            unbiased=plan.real == np.float64 and plan.rounding.unbiased,
            holds=scales.jumps or circuit.has_algebraic_loop,
            max_steps=settings.max_steps if plan.method.adaptive else np.inf,
            patience=plan.patience,
            ceiling=1e100 if plan.real == np.float64 else 1e30,
            streams=layout.per_lane(np.uint32, 2),
            memo=np.zeros(driver.MEMO_SIZE, np.int64),
            place=np.zeros(2, np.int64),
            y=layout.array(np.float64),
            before=layout.array(np.float64),
        )
        tile = self.tile
        if plan.method.adaptive:
            self._control_errors()
        tile.recorder, recorded = layout.struct(Recorder, np.float64)
        lane_states = [self.timing, watched, recorded, tile.memo]
        if scores:
            quiet, tile.halts = excitation.quiet(), scores.watch.stop
            reader = build(quiet, real=plan.real, coupled=plan.instant)[0] if scores.needs_meter else None
            self.scorer, scored = scores.attach(tile, reader, layout)
            lane_states.append(scored)
        lane_states += self._follow(branches)
        if plan.brownian:
            path, on_path = attach_path(plan, stepped, tile, layout)
            lane_states += [on_path, path.scale]
        (stepper, own), step, between = scheme_of(plan).build(plan, layout, tile)
        tile.stepper, stepper.step = stepper, step.address(stepper)
        if plan.sampling or circuit.dissipation:
            stepper.between, tile.recorder.states = between.address(stepper), layout.array(np.float64)
        if circuit.dissipation:
            wattmeter, _ = build(excitation.quiet(), real=np.float64, coupled=plan.instant)
            _, metered = attach_power(circuit.dissipation, excitation.signals, wattmeter, tile, layout)
            lane_states.append(metered)
        if plan.sampling:
            attach_recorder(plan, tile, lambda **options: build(read, real=np.float64, **options)[0])

        reach = scales.reach
        for drive in excitation.feedback:
            weights = drive.matrix.row_sums() if isinstance(drive, Scheduled) else drive.weights
            strongest = drive.signal.segments(settings.stop).peak().max() * np.abs(weights).max(initial=0.0)
            reach = reach + (strongest * circuit.R.max() if strongest else 0.0)
        per_lane = (plan.stop, plan.dt, plan.hold, settings.spread, plan.first_step, reach)
        for target, values in zip(
            (tile.stop, tile.dt, tile.hold, tile.spread, tile.wanted, watcher.reach), per_lane, strict=True
        ):
            layout.fill(target, values)
        tile.h[:] = 1.0
        self._timed_per_run = np.ndim(settings.stop) or np.ndim(plan.dt) or any(s.runs > 1 for s in excitation.signals)
        if plan.noisy:
            self._lasting = lasting_noise(plan)
            self._timed_per_run |= np.ndim(self._lasting) or count_runs(excitation.scheduled_noise) > 1
        if not self._timed_per_run:
            for load in self._set_times(slice(0, 1)):
                put(*load)
        return [state for state in (*lane_states, own, signals.active) if state.size]

    def rewire(self, plan: Plan) -> None:
        """Serve another plan of the same `rewiring.likeness`."""
        self.plan, tile = plan, self.tile
        rewire(tile.model, plan.circuit, plan.excitation.bias, self.layout)
        changes = (tile.watch.reach, plan.scales.reach), (tile.rounding, plan.rounding.in_rates(plan.real))
        self._batches.restate((lanes, np.atleast_1d(value)) for lanes, value in changes)

    def _follow(self, readings: Branches | None) -> list[Array]:
        """Set up what takes note of each step, and return the arrays that must be fresh for each batch."""
        tile, circuit, fresh = self.tile, self.plan.circuit, []
        self._followers: list[tuple[Any, Any]] = []
        self._margins: Any = ()
        if readings and self._branches:
            working, _, carries = self._branches
            self._memory = followers.Memory(
                tile.real, tile=tile, accepted=readings.memory, working=working, carries=carries
            )
            self._followers.append((followers.remember, self._memory))
            fresh.append(carries)
        if circuit.margins:
            margins = build_margins(circuit.margins, self.plan.excitation.signals, tile, self.layout)
            self._followers.append((followers.note_margins, margins))
            self._margins = self.layout.resized(len(circuit.margins.names)).grid(margins.least)
            fresh.append(margins.least)
        self._energy_trace = None
        if interpolates_energy(self.plan, self.layout.lanes):
            self._energy_trace, changed = trace_energy(self.plan, tile, self.layout)
            self._followers.append((energy_trace.follow, self._energy_trace))
            fresh += changed
        if self._scores:
            self._followers.append((scoring.score, self.scorer))
        if self._followers:
            addresses = [(leaf.address(struct), struct.address) for leaf, struct in self._followers]
            tile.update(followed=len(addresses), followers=np.array(addresses, np.int64))
        return fresh

    def _control_errors(self) -> None:
        plan, tile, settings = self.plan, self.tile, self.plan.settings
        with np.errstate(divide="ignore"):
            linear_range = 1 / np.abs(plan.peak_gains)
        # A jump is crossed in a short step, and a run that slides along it must still get on.
        shortest = 1e-30 * settings.stop
        if plan.scales.jumps:
            fastest = np.minimum(plan.scales.fastest, settings.stop)
            if plan.circuit.coupling.products and plan.instant:  # a switch that closes makes a far shorter RC
                fastest = 1 / (1 / fastest + plan.loop_rate)
            shortest = np.clip(1e-7 * settings.stop, 1e-5 * fastest, 1e-3 * fastest)
        if (undriven := plan.rounding.undriven).any():
            tile.update(partly_undriven=True, undriven=self.layout.field(undriven.astype(np.float64), plan.real))
        tile.update(
            differentiate=model.differentiate.address(tile.model),
            rtol=max(plan.rtol, 1e-14),
            atol=np.inf if settings.atol is None else settings.atol,
            floor=0.01 if settings.atol is None else 1.0,
            rectifies=plan.scales.rectifies,
            # A junction's current is a difference, which keeps no digits as its voltage goes to 0.
            least_scale=0.1 if plan.circuit.tables and plan.scales.rectifies else 1e-280,
            linear_range=self.layout.field(np.minimum(linear_range, 1e30), plan.real),
        )
        self.layout.fill(tile.shortest_step, shortest)

    def _set_times(self, runs: slice) -> list[Load]:
        """Make room for the signals, corners and samples of `runs`, and return what is to be loaded there."""
        plan, tile, layout = self.plan, self.tile, self.layout
        signals = [signal.take(runs) if signal.runs > 1 else signal for signal in plan.excitation.signals]
        stop = of_runs(plan.stop, runs, 0)
        table = Timetable.of(signals, stop, fitted_breaks=plan.method.adaptive)
        loads = table.install(tile.model.signals, layout)
        breaks = table.breaks[-1:] if plan.clocked else table.breaks
        if plan.sampling and plan.lands_on_samples:
            breaks = np.sort(side_by_side([breaks.T, np.atleast_2d(of_runs(plan.sampling.taken_at, runs))])).T
        tile.breaks = columns(breaks, layout, loads)
        tile.columns = tile.breaks.shape[1]
        still, free = table.still, table.free
        if (scheduled := plan.excitation.scheduled_noise) is not None:
            lasting, noisy = of_runs(self._lasting, runs, 0), of_runs(scheduled, runs).any(axis=-1)
            at_stop = signals[NOISE].at(np.reshape(stop, (-1, 1)), stop)[:, 0]
            still = np.where(lasting | noisy & (at_stop != 0), np.inf, still)
            free = np.where(lasting | noisy & (signals[NOISE].segments(stop).peak() != 0), np.inf, free)
        # Ruling out an oscillation costs a pass over T. It pays only where the steps then need no watching.
        watched = plan.clocked or (plan.method.adaptive and not plan.method.corrects)
        only_zigzags = not (watched or plan.scales.can_oscillate)
        loads += [(tile.watch.still, still), (tile.watch.free, np.array([np.inf]) if only_zigzags else free)]
        if plan.sampling:
            times = np.atleast_2d(of_runs(plan.sampling.taken_at, runs)).T
            tile.recorder.times = columns(np.vstack([times, np.full(times.shape[1], np.inf)]), layout, loads)
            tile.recorder.columns = tile.recorder.times.shape[1]
        return loads

    def _begin(self, runs: slice, starts: Starts) -> None:
        tile, grid = self.tile, self.layout.grid
        loads: list[Load] = [(self._y, starts.u)]
        own = self._set_times(runs) if self._timed_per_run else []
        if self._branches:
            loads = [(grid(self._memory.accepted), starts.u), (grid(self._memory.working), starts.u)]
            own.append((self._y, np.where(self.plan.circuit.instant, 0.0, np.atleast_2d(of_runs(starts.u, runs)))))
        if starts.v is not None:
            loads.append((grid(tile.model.v), starts.v.reshape(-1, self.layout.n)))
        if starts.keys is not None:
            loads.append((tile.streams, starts.keys))
        self._batches.begin(runs, loads, own)

    def load(self, runs: slice, starts: Starts) -> None:
        """Put `runs` in the tile's lanes."""
        self._begin(runs, starts)
        batch.run(self._batches.struct, 0)

    def run(self, runs: slice, starts: Starts, outcome: Outcome, report: Callable[[float], None]) -> None:
        """Run `runs` to their end. `report` is told now and then how far they are, and may raise to stop them.

        They may be more than the lanes, unless they are scored.
        """
        tile, struct = self.tile, self._batches.struct
        self._begin(runs, starts)
        struct.point(u=outcome.u, v=outcome.v, slopes=outcome.slopes, ends=outcome.ends)
        if outcome.trace:
            u, v, energy = outcome.trace
            tile.recorder.point(u=u, v=v, energy=energy)
            if self._energy_trace:
                self._energy_trace.point(energy=energy)
        with self.helped():
            budget, began = self.budget, time.perf_counter()
            while batch.run(struct, budget):
                budget = next_budget(budget, began)
                done = tile.place[FIRST_RUN] + tile.place[RUNS] * np.mean(tile.t / tile.stop)
                report(float(done - runs.start) / (runs.stop - runs.start))
                began = time.perf_counter()
        if self._scores and outcome.watched is not None:
            self._scores.report(self.scorer, self.layout, outcome.watched[runs])
