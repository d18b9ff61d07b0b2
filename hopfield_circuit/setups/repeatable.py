"""A result that knows what it came from, so that a picture can run it again and look closely."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from hopfield_circuit.circuit import Array, Settings
from hopfield_circuit.simulation.result import Result


class Units(NamedTuple):
    """Of a result's times and energies. The energy is a Lyapunov function and no power, so it is not put in watts."""

    time: str = "s"
    energy: str = "S·V²"

    @classmethod
    def of(cls, description: Any) -> "Units":
        """Those of a `Description`. An encoder has its own, and keeps its time until a ``time_unit`` is stated."""
        if description.compiled or (description.realization and description.realization.time_unit != 1):
            return cls()
        return cls(time=OWN_UNITS.time) if description.is_hardware else OWN_UNITS

    def timing(self, settings: Settings) -> str:
        """The unit in which to print a run's times."""
        return "ticks" if self.time != "s" and settings.clock is not None and np.all(settings.clock == 1) else self.time


#: An encoder's circuit has leaks and capacitances of 1.
OWN_UNITS = Units("RC", "")


@dataclass(frozen=True, eq=False, repr=False)
class Closeup:
    """One run as a picture shows it. Each curve has a value for each of the times `t`."""

    run: int
    t: Array
    outputs: Mapping[str, Array]  #: by name, in the order in which they are drawn
    others: Mapping[str, Array] = field(default_factory=dict)  #: further nodes, which can be asked for
    #: of ``objective``, ``violation``, ``best`` (the best valid objective so far), ``energy``, and ``final energy``,
    #: which is the energy that the same outputs have once all schedules have ended
    progress: Mapping[str, Array] = field(default_factory=dict)
    schedules: Mapping[str, Array] = field(default_factory=dict)  #: those that change
    #: what to call the ``outputs``, the ``objective`` and the ``violation``; the outputs' ``unit``, and what is
    #: ``left out`` of them; the ``last`` objective if it is not the best; a ``caveat`` if the samples may miss
    #: something; and ``noise`` that the settings do not show
    words: Mapping[str, str] = field(default_factory=dict)

    CURVES = ("outputs", "others", "progress", "schedules")


@dataclass(frozen=True, eq=False, repr=False)
class Repeatable(Result):
    """A result with its units, and with either the means to repeat a run or the closeups that were stored."""

    units: Units = field(default_factory=Units)
    source: Callable[[int], Any] | None = None  #: gives the `Setup` of one run, or None
    closeups: list[Closeup] = field(default_factory=list)  #: those made so far, the featured run first

    @classmethod
    def of(cls, result: Result, **more: Any) -> "Repeatable":
        """`result`, with these further fields."""
        return cls(**vars(result) | more)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"source": None}


def units_of(result: Result) -> Units:
    """Seconds and siemens, unless the result is known to be an encoder's."""
    return result.units if isinstance(result, Repeatable) else Units()
