"""Batches on this machine's threads."""

from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from functools import partial
from itertools import islice

from hopfield_circuit.engine.cpu.processor import available_threads
from hopfield_circuit.setups.setup import Progress
from hopfield_circuit.sweep.batch import run_batch
from hopfield_circuit.sweep.columns import Columns
from hopfield_circuit.sweep.job import Job

#: Each batch's number and columns, in the order in which they finish.
Finished = Generator[tuple[int, Columns], None, None]


def on_threads(job: Job, numbers: Sequence[int], threads: int | None, progress: Progress) -> Finished:
    """Run the batches `numbers`. `progress` gets, on the caller's thread, how much of those under way is done."""
    cores = threads or available_threads()
    workers = max(min(cores, len(numbers)), 1)
    waiting, cancelled = iter(numbers), False
    running: dict[Future[Columns], int] = {}
    done: dict[int, float] = {}

    def report(number: int, fraction: float) -> None:
        if cancelled:
            raise CancelledError
        done[number] = fraction

    pool = ThreadPoolExecutor(workers)
    try:
        while True:
            for number in islice(waiting, 2 * workers - len(running)):
                running[pool.submit(run_batch, job, number, cores // workers, partial(report, number))] = number
            if not running:
                return
            for future in sorted(wait(running, 0.1, FIRST_COMPLETED).done, key=running.__getitem__):
                yield running.pop(future), future.result()
            progress(sum(done.get(number, 0.0) for number in running.values()))
    finally:
        cancelled = True
        pool.shutdown(wait=False, cancel_futures=True)  # a thread that is compiling would hold Ctrl-C up
