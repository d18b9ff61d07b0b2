"""Freeing finished ensembles in time.

A simulation's objects refer to each other, so only the cycle collector frees their arrays. It goes by the number of
objects, not by their size, and would let gigabytes pile up.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_MOST_VALUES = 4_000_000
_waiting = 0


def discard(values: int) -> None:
    """Count the numbers that an ensemble has left behind, and collect once they are many."""
    global _waiting
    _waiting += values
    if _waiting > _MOST_VALUES:
        _waiting = 0
        gc.collect()


@contextmanager
def quick_collections() -> Iterator[None]:
    """Hide the objects that exist now from the collector, which would spend 0.1 s on the imported modules each time."""
    if ours := not gc.get_freeze_count():
        gc.freeze()
    try:
        yield
    finally:
        if ours:
            gc.unfreeze()
