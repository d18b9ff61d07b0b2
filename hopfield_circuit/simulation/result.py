"""What a simulation returns."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hopfield_circuit.circuit import Array, IntArray, Settings
from hopfield_circuit.display import card, counted, listed, span
from hopfield_circuit.errors import suggest
from hopfield_circuit.simulation.watched import Watched


class Status(StrEnum):
    """How a run ended. A result holds these as strings, so ``result.status == "settled"`` works."""

    SETTLED = "settled"
    ENDED = "reached the end"
    OSCILLATING = "oscillating"
    DIVERGED = "diverged"
    OUT_OF_STEPS = "out of steps"
    SADDLE = "on a saddle"
    ROUNDING = "decided by rounding"
    HIT = "hit the target"

    @property
    def explanation(self) -> str:
        """What the status means, and what to do about it."""
        return _EXPLANATIONS[self]

    @property
    def failed(self) -> bool:
        """Whether the run stopped short, so that its final values are no answer."""
        return self in (Status.DIVERGED, Status.OUT_OF_STEPS)


_EXPLANATIONS = {
    Status.SETTLED: "It came to rest at a stable point.",
    Status.ENDED: "The state, a schedule, a source or noise was still changing at the stop time.",
    Status.OSCILLATING: "It was still swinging at the stop time. A longer run shows whether that ever dies down.",
    Status.DIVERGED: "A voltage grew without bound. Limit the outputs or the gain.",
    Status.OUT_OF_STEPS: "It ran out of steps before the stop time. Use the auto method, or raise max_steps or rtol.",
    Status.SADDLE: "It rests on an unstable point that a real circuit would leave. Add noise, a bias or spread.",
    Status.ROUNDING: "Rounding broke a tie, or a symmetry at a low gain. Add noise or a bias, or anneal faster.",
    Status.HIT: "It was stopped as soon as the watched objective met its target.",
}


class Nodes(Mapping[str, Array]):
    """Voltages by node name. `array` holds them all, with the nodes on its last axis."""

    def __init__(self, names: Sequence[str], array: Array) -> None:
        self.names, self.array = names, array

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {name: column for column, name in enumerate(self.names)}

    def __getitem__(self, name: str) -> Array:
        if name not in self:
            raise KeyError(f'there is no node "{name}". {suggest(str(name), self.names)}')
        return self.array[..., self._columns[name]]

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"<Nodes: {', '.join(self.names[:12])}{', ...' if len(self) > 12 else ''}>"


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """Recorded trajectories. A run that failed holds NaN from then on.

    Where every node's `u` was recorded, the values that follow from it are worked out when they are first read.
    """

    t: Array  #: seconds, (times,); (runs, times) if the runs stop at different times
    units: IntArray  #: which units `u` and `v` hold
    u: Array  #: (runs, times, units)
    v: Array  #: (runs, times, units)
    energy: Array  #: (runs, times); NaN where it is undefined or was not asked for
    gain: Array  #: the gain schedule, (times,) or (runs, times)
    nodes: Nodes  #: the recorded named nodes, each (runs, times)

    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        if isinstance(value, partial):
            value = vars(self)[name] = value()
        return value

    def __repr__(self) -> str:
        return "<Trace of {:,} runs at {:,} times, {:,} units>".format(*self.u.shape)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in list(vars(self))}


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The end of each run, and what produced it."""

    u: Array  #: node voltages, (runs, n)
    v: Array  #: amplifier outputs, (runs, n)
    energy: Array  #: (runs,); NaN where it is undefined
    status: NDArray[np.str_]  #: `Status` values, (runs,)
    settling_time: Array  #: seconds, (runs,); NaN unless the run settled
    steps: IntArray  #: steps tried, (runs,)
    nodes: Nodes  #: final voltages of the named nodes, each (runs,)
    trace: Trace | None
    method: str  #: the method that ran; never ``auto``
    seed: int
    settings: Settings  #: as given, with the seed and an automatic gain filled in
    notes: tuple[str, ...] = ()  #: what the user should know about choices made for them
    power: Array | None = None  #: mean watts, (runs,), if the circuit has a `dissipation`
    margins: Nodes | None = None  #: the least volts by which each pin with a range was inside its low and its high end
    watched: Watched | None = None  #: the best that each run saw, and its first hit, if the settings have a `watch`

    @property
    def scored(self) -> str:
        """From which state a run's answer is read: its ``"end"`` or its ``"best"``."""
        return getattr(self.settings.watch, "score", "end") if self.watched else "end"

    @property
    def end_time(self) -> Array:
        """When each run ended, in seconds: at its hit if it was stopped there, and else at the stop time."""
        hits = self.watched.hit_time if self.watched else np.nan
        return np.where(self.status == Status.HIT.value, hits, self.settings.stop)

    @property
    def runs(self) -> int:
        """How many runs there are."""
        return len(self.u)

    @property
    def failed(self) -> NDArray[np.bool_]:
        """Which runs stopped short, ``(runs,)``."""
        return np.isin(self.status, [status.value for status in Status if status.failed])

    def __repr__(self) -> str:
        counts = ", ".join(f"{count:,} {status}" for status, count in Counter(self.status.tolist()).most_common())
        energies = self.energy[np.isfinite(self.energy)]
        lowest = f"; lowest energy {energies.min():.6g}" if len(energies) else ""
        return f"<Result of {self.u.shape[1]:,} amplifiers by {self.method}: {counts}{lowest}>"

    def _repr_html_(self) -> str:
        counts = Counter(self.status.tolist()).most_common()
        voltages = (f"{name}: {span(values, 'V')}" for name, values in self.nodes.items())
        facts = {
            **{f"{count:,} {status}": Status(status).explanation for status, count in counts},
            "final voltages": listed(voltages, len(self.nodes), "\n"),
            "final outputs": None if self.nodes else span(self.v, "V"),
            "Lyapunov energy": span(self.energy),
            "settling time": span(self.settling_time, "s"),
            "first hit": self.watched and span(self.watched.hit_time, "s"),
            "method": f"{self.method}, {span(self.steps)} steps, seed {self.seed}",
            "recorded": self.trace and counted(self.trace.t.shape[-1], "time"),
            "notes": " ".join(self.notes),
        }
        return card(f"Result: {counted(self.runs, 'run')} of {counted(self.u.shape[1], 'amplifier')}", facts)
