"""Sharing a plan's tiles out among threads."""

from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import nullcontext
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from hopfield_circuit.circuit import Watch
from hopfield_circuit.circuit.arrays import of_runs
from hopfield_circuit.engine.cpu.crew import MOST_PARTS
from hopfield_circuit.engine.cpu.processor import available_threads
from hopfield_circuit.engine.relay import READINGS
from hopfield_circuit.simulation.evaluation.solvers import in_fixed_order, is_sparse, one_blas_thread, uses_blas
from hopfield_circuit.simulation.planning.plan import Plan
from hopfield_circuit.simulation.running.refilling import refills, relay_lanes, run_in_relay
from hopfield_circuit.simulation.running.rewiring import likeness
from hopfield_circuit.simulation.running.scoring import Scoring
from hopfield_circuit.simulation.running.watching import REPORTED
from hopfield_circuit.simulation.running.workspace import Outcome, Starts, Workspace

Progress = Callable[[float], None]
_WORKING_BYTES = 4e9  # all threads' tiles together
_BATCH_RUNS = 4096
_KEPT_VALUES = 200_000  # a workspace up to this size is kept for the plan's next use


class _Shares(NamedTuple):
    batches: list[tuple[slice, int]]  # each one's runs, and the lanes of its tiles
    workers: int
    crew: int  # threads for each worker


class Scheduler:
    """Runs one plan, as often as asked, and keeps its small workspaces in between."""

    def __init__(self, plan: Plan) -> None:
        self.plan, circuit = plan, plan.circuit
        self._scores = Scoring(plan, watch) if isinstance(watch := plan.settings.watch, Watch) else None
        self._idle: dict[tuple[int, int], list[Workspace]] = {}
        self._shares: dict[int, _Shares] = {}
        pivots = plan.method.implicit and not in_fixed_order(circuit, plan.method)
        self._blas = pivots and uses_blas(circuit)
        # Python swallows a Ctrl-C that arrives in a callback, so those must not run on the main thread.
        self._calls_back = pivots and is_sparse(circuit)
        self._reports = 6 + len(REPORTED) + (len(circuit.margins.names) if circuit.margins else 0)
        self._run: Callable[..., None] = run_in_relay if refills(plan) else Workspace.run

    @cached_property
    def _likeness(self) -> Any:
        return likeness(self.plan)

    def take_over(self, other: "Scheduler") -> bool:
        """Rewire the workspace of one that has the same settings, if that is possible, and say whether it was."""
        if self._likeness is None or self._likeness != other._likeness:
            return False
        try:
            workspace = other._idle[key := next(iter(other._idle))].pop()
        except (LookupError, StopIteration):
            return False
        workspace.rewire(self.plan)
        self._idle[key] = [workspace]
        return True

    def _share_out(self, cores: int) -> _Shares:
        """A batch is whole tiles of one width, as many as leaves each core several turns."""
        plan, batches = self.plan, []
        varying = (signal.take(0).segments(of_runs(plan.stop, 0, 0)) for signal in plan.excitation.signals)
        one_by_one = self._scores or (plan.runs > 1 and any(len(pieces.begin) > 100 for pieces in varying))
        for runs, lanes in plan.tiles:
            share = min((runs.stop - runs.start) // (4 * cores if cores > 1 else 1), _BATCH_RUNS)
            size = lanes if one_by_one else max(share // lanes, 1) * lanes
            batches += [(slice(k, min(k + size, runs.stop)), lanes) for k in range(runs.start, runs.stop, size)]
        workers = min(cores, len(batches), max(int(_WORKING_BYTES / (100 * plan.circuit.n * plan.tiles[0][1])), 1))
        if self._run is run_in_relay:  # no run depends on its lane, so the number of threads may decide the cuts
            cuts = pairwise(plan.runs * worker // workers for worker in range(workers + 1))
            batches = [(slice(*cut), relay_lanes(plan)) for cut in cuts]
        crew = min(cores // workers, available_threads(), MOST_PARTS) if cores > workers and not self._calls_back else 1
        self._shares[cores] = _Shares(batches, workers, crew)
        return self._shares[cores]

    def _blank_outcome(self) -> Outcome:
        runs, trace = self.plan.runs, None
        if sampling := self.plan.sampling:
            shape = (runs, sampling.t.shape[-1], len(sampling.units))
            outputs = np.empty((*shape[:2], 0) if sampling.deferred else shape)
            trace = np.empty(shape), outputs, np.full(shape[:2], np.nan)
        size, ends = (runs, self.plan.circuit.n), np.empty((self._reports, runs))
        watched = np.empty((runs, READINGS + self._scores.size)) if self._scores else None
        return Outcome(np.empty(size), np.empty(size), np.empty(size), ends[:6], trace, ends[6:], watched)

    def run(self, starts: Starts, threads: int | None, progress: Progress | None) -> Outcome:
        cores, runs, outcome = threads or available_threads(), self.plan.runs, self._blank_outcome()
        batches, workers, crew = self._shares.get(cores) or self._share_out(cores)
        done, numbers, cancelled = [0.0] * len(batches), iter(range(len(batches))), False

        def work(tell: Progress | None) -> None:
            mine: dict[int, Workspace] = {}

            def report(fraction: float) -> None:
                done[number] = fraction * (batch.stop - batch.start)
                if cancelled:
                    raise CancelledError
                if tell:
                    tell(sum(done) / runs)

            for number in numbers:
                batch, lanes = batches[number]
                if lanes not in mine:
                    mine[lanes] = self._workspace(lanes, crew)
                self._run(mine[lanes], batch, starts, outcome, report)
                report(1.0)
            for lanes, workspace in mine.items():
                if self.plan.circuit.n * lanes <= _KEPT_VALUES:
                    self._idle.setdefault((lanes, crew), []).append(workspace)

        pooled = workers > 1 or self._calls_back
        for lanes in {lanes for _, lanes in batches} if pooled else ():  # compile here, where Ctrl-C reaches
            self._idle.setdefault((lanes, crew), []).append(self._workspace(lanes, crew))
        with one_blas_thread() if self._blas else nullcontext():
            if not pooled:
                work(progress)
                return outcome
            with ThreadPoolExecutor(workers) as pool:
                pending = {pool.submit(work, None) for _ in range(workers)}
                try:
                    while pending:
                        finished, pending = wait(pending, 0.1, FIRST_EXCEPTION)
                        for future in finished:
                            future.result()
                        if progress:
                            progress(sum(done) / runs)
                finally:
                    cancelled = True
        return outcome

    def _workspace(self, lanes: int, crew: int) -> Workspace:
        try:
            return self._idle[lanes, crew].pop()
        except LookupError:
            return Workspace(self.plan, lanes, crew, self._scores)
