"""Progress on stderr, shown only once the work has proved long."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock
from time import monotonic

from hopfield_circuit.cli.printing import tell

QUIET_SECONDS = 1.0
_SECONDS_BETWEEN_LINES = 5.0


@contextmanager
def progress_bar(activity: str) -> Iterator[Callable[[float], None]]:
    """Yield a function of the fraction done. A terminal gets a bar, and a log file a line now and then."""
    due, lock = monotonic() + QUIET_SECONDS, Lock()
    show: Callable[[float], None] | None = None

    def report(fraction: float) -> None:
        nonlocal show
        with lock:
            if show is None and fraction < 1 and monotonic() >= due:
                show = _bar(activity, stack) if sys.stderr and sys.stderr.isatty() else _lines(activity)
            if show is not None:
                show(fraction)

    with ExitStack() as stack:
        yield report


def _bar(activity: str, stack: ExitStack) -> Callable[[float], None]:
    from rich.console import Console
    from rich.progress import Progress

    bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True, redirect_stdout=False))
    task = bar.add_task(activity, total=1)
    return lambda fraction: bar.update(task, completed=fraction)


def _lines(activity: str) -> Callable[[float], None]:
    due = 0.0

    def show(fraction: float) -> None:
        nonlocal due
        if monotonic() >= due:
            due = monotonic() + _SECONDS_BETWEEN_LINES
            tell(f"{activity}: {fraction:.0%}")

    return show
