"""Ctrl-C, answered within a second even while a kernel compiles."""

import signal
import sys
import threading
from types import FrameType

from hopfield_circuit.cli.printing import tell

_GRACE_SECONDS = 0.7
_SHOW_CURSOR = "\x1b[?25h\n"  # which a progress bar hides


def answer_promptly() -> None:
    """On Ctrl-C, let the program unwind as usual, but end it if that takes long: compiling cannot be interrupted."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)


def end_by_signal() -> None:
    """End the process as Ctrl-C would, so that a shell's loop stops too. Does nothing unless Ctrl-C was pressed."""
    if signal.getsignal(signal.SIGINT) is signal.SIG_DFL:
        signal.raise_signal(signal.SIGINT)


def _interrupt(number: int, frame: FrameType | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Timer(_GRACE_SECONDS, _give_up).start()
    raise KeyboardInterrupt


def _give_up() -> None:
    if sys.__stderr__ is not None and sys.__stderr__.isatty():
        print(_SHOW_CURSOR, end="", file=sys.__stderr__, flush=True)
    tell("Interrupted.")
    end_by_signal()
