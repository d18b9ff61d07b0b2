"""How a circuit is run."""

# ruff: noqa: RUF009 (_setting returns a dataclass field)
from __future__ import annotations

import operator
import os
import random
from collections.abc import Collection, Iterable, Sequence
from dataclasses import MISSING, dataclass, field, fields
from itertools import compress
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hopfield_circuit.circuit.arrays import (
    Array,
    Runs,
    common_runs,
    count_runs,
    numbers,
    of_runs,
    own_fields,
    whole_numbers,
)
from hopfield_circuit.circuit.methods import METHODS, Method
from hopfield_circuit.circuit.scheduled import Scheduled
from hopfield_circuit.circuit.signals import Constant, Drive, Signal, SignalLike, as_signal
from hopfield_circuit.circuit.watch import Watch, as_watch
from hopfield_circuit.errors import InputError, suggest


class Spec(NamedTuple):
    """What a setting may be. Its check, its YAML, its schema, its unit in a sweep and its scaling follow from this."""

    default: Any
    form: Literal["amount", "whole", "choice", "by_unit", "noise", "drives", "gain", "record", "watch"]
    quantity: Literal["", "time", "voltage", "output", "current", "conductance", "density"] = ""
    per_run: bool = False  #: whether an amount or a whole number may be ``(runs,)``, as all signals and arrays may
    zero: bool = False  #: whether it may be 0, and not only positive
    choices: Collection[str] = ()
    dynamics: bool = True  #: false if it only chooses the runs, their starts, their accuracy or what is kept of them
    neutral: float = 0.0  #: of a value by unit: what a unit has that is not named

    @property
    def unit(self) -> str:
        """The symbol that may follow a value in text."""
        return {"time": "s", "voltage": "V", "output": "V", "current": "A", "conductance": "S"}.get(self.quantity, "")


def _setting(default: Any, *spec: Any, **more: Any) -> Any:
    return field(default=default, metadata={"spec": Spec(default, *spec, **more)})


@dataclass(frozen=True, eq=False)
class Record:
    """Which trajectories to keep.

    `times` is a number of evenly spaced samples, both ends included, or the times themselves. By default a clocked
    run of up to 1,000 ticks keeps each tick, and any other run 201 samples. `nodes` lists node names or unit
    numbers; ``None`` is all of them and ``()`` none, which leaves the energy alone.
    """

    times: int | ArrayLike | None = None
    nodes: Sequence[str] | Sequence[int] | None = None
    energy: bool = True

    def __post_init__(self) -> None:
        own_fields(self)


@dataclass(frozen=True, eq=False)
class Settings:
    """The settings of a simulation. Times are in seconds, and `stop`, `dt` and `clock` may be ``(runs,)``.

    Parameters
    ----------
    stop
        When the run ends.
    elapsed
        How long the circuit has run before. Sources and timed schedules go on from there, and the noise is fresh.
        `stop` and recorded times still count from this run's start.
    gain
        The gain schedule: a number, a signal, a function of time, or ``"auto"`` for a ramp through the critical gain.
    initial, spread
        The starting ``u``, ``(n,)`` or ``(runs, n)``, and the rms volts of a random offset that each run adds to it.
    initial_outputs
        What ``step`` and ``sign`` amplifiers put out while their input has been exactly 0 since the start.
    inputs
        Currents added to the circuit's ``I``, ``(n,)`` or ``(runs, n)``.
    method, dt
        A name such as ``"auto"``, ``"rk45"``, ``"stiff"`` or ``"exact"``, and the step of a fixed-step method.
        `dt` is also the longest step of an adaptive one, and the first of ``implicit``.
    clock
        Run as a discrete iteration with this period: each tick sets ``u = R (T V + I)``.
    order
        For ``sequential``: ``"index"``, ``"random"``, or a group number for each unit. Groups update in rising order.
    shuffle
        Draw the order of the groups anew for each step: ``"shared"`` by all runs of a seed, which keeps an ensemble's
        speed, or ``"independent"`` for each run.
    damping
        Under a clock, the share of its voltage that a node keeps: ``u+ = damping u + (1 - damping) R (T V + I)``.
    floor, ceiling
        Hard limits on the states ``u``. These and `damping` are a number, ``(n,)`` or ``(runs, n)``.
    rtol, atol
        Error allowed in a step. `atol`, in volts, defaults to ``rtol / 100`` of the run's largest voltage.
    runs, seed, first_run
        How many runs, and their random streams: run k uses stream ``first_run + k`` of `seed`. `first_run` may
        instead list each run's stream.
    noise, noise_density
        The stationary rms voltage on an uncoupled node, and a one-sided current density in A/sqrt(Hz). Each is a
        number, a signal, or a `Drive` that weights it node by node.
    noise_distribution
        That of each held draw of `noise`, at the same rms: ``"gaussian"``, ``"uniform"`` or ``"logistic"``.
    noise_hold
        How long a draw of noise is held. By default one step.
    feedback, bias
        Scheduled self-feedback (siemens) and input current (amperes): a signal for all nodes, or `Drive` objects.
        `feedback` also takes `Scheduled` terms of the coupling.
    record
        ``True``, a number of samples, an array of times, a list of node names, or a `Record`.
    settle
        A run is at rest once no node is further from its target than this fraction of the largest voltage.
    max_steps
        After this many adaptive steps a run ends as out of steps. More fixed steps than this are refused.
    precision
        Of the couplings and curves. ``"auto"`` uses single precision only where the tolerance hides it.
    watch
        ``True`` or a `Watch`: keep each run's best objective and the time of its first hit, and perhaps stop there.
    """

    stop: float | Array = _setting(MISSING, "amount", "time", per_run=True)
    gain: SignalLike | Literal["auto"] = _setting(1.0, "gain")
    initial: ArrayLike | None = _setting(None, "by_unit", "voltage", dynamics=False)
    spread: float | Array = _setting(0.0, "amount", "voltage", per_run=True, zero=True, dynamics=False)
    initial_outputs: ArrayLike | None = _setting(None, "by_unit", "output", dynamics=False)
    inputs: ArrayLike | None = _setting(None, "by_unit", "current")
    method: str = _setting("auto", "choice", choices=METHODS)
    dt: float | Array | None = _setting(None, "amount", "time", per_run=True)
    clock: float | Array | None = _setting(None, "amount", "time", per_run=True)
    order: str | ArrayLike = _setting("index", "by_unit", choices=("index", "random"))
    rtol: float = _setting(1e-6, "amount", dynamics=False)
    atol: float | None = _setting(None, "amount", "voltage", zero=True, dynamics=False)
    runs: int | None = _setting(None, "whole", dynamics=False)
    seed: int | None = _setting(None, "whole", zero=True, dynamics=False)
    first_run: int | ArrayLike = _setting(0, "whole", per_run=True, zero=True, dynamics=False)
    noise: SignalLike | Drive = _setting(0.0, "noise", "voltage")
    noise_density: SignalLike | Drive = _setting(0.0, "noise", "density")
    noise_hold: float | Array | None = _setting(None, "amount", "time", per_run=True)
    feedback: SignalLike | Drive | Sequence[Drive] = _setting((), "drives", "conductance")
    bias: SignalLike | Drive | Sequence[Drive] = _setting((), "drives", "current")
    record: Record | bool | int | ArrayLike | Sequence[str] | None = _setting(None, "record", dynamics=False)
    settle: float = _setting(1e-3, "amount", dynamics=False)
    max_steps: int = _setting(100_000_000, "whole", dynamics=False)
    precision: str = _setting("auto", "choice", choices=("auto", "single", "double"), dynamics=False)
    shuffle: str = _setting("none", "choice", choices=("none", "shared", "independent"))
    damping: ArrayLike | None = _setting(None, "by_unit")
    floor: ArrayLike | None = _setting(None, "by_unit", "voltage", neutral=-np.inf)
    ceiling: ArrayLike | None = _setting(None, "by_unit", "voltage", neutral=np.inf)
    noise_distribution: str = _setting("gaussian", "choice", choices=("gaussian", "uniform", "logistic"))
    elapsed: float | Array = _setting(0.0, "amount", "time", per_run=True, zero=True)
    watch: Watch | bool | None = _setting(None, "watch", dynamics=False)

    def __post_init__(self) -> None:
        self._check(self.given())

    @classmethod
    def _made(cls, held: dict[str, Any], changes: dict[str, Any]) -> Settings:
        """With values that are `held` already, and `changes` to them. Only those are checked."""
        settings = object.__new__(cls)
        vars(settings).update(held)
        settings._check(changes.items())
        return settings

    def _check(self, changes: Iterable[tuple[str, Any]]) -> None:
        own = vars(self)
        for name, value in changes:
            own[name] = value if value is spec_of(name).default else checked(name, value)
        if self.clock is not None and self.dt is not None:
            raise InputError("a clocked run steps once a tick. Give dt or clock, not both.", field="dt")
        if self.clock is not None and not self.traits.clocked:
            raise InputError(f"{self.method} cannot run clocked. Use exact or sequential.", field="method")
        if (damping := own["damping"]) is not None:
            if (outside := damping[(damping < 0) | (damping >= 1)]).size:
                raise InputError(f"is {outside[0]:g}. Give a share from 0 to below 1.", field="damping")
            if self.clock is None and damping.any():
                raise InputError("needs a clock. Without one, a node's RC is its damping.", field="damping")
        if self.shuffle != "none" and isinstance(self.order, str) and self.order == "random":
            raise InputError("a random order is shuffled already. Give groups, or order: index.", field="shuffle")

    @property
    def traits(self) -> Method:
        """Those of the `method`."""
        return METHODS[self.method]

    @property
    def drives(self) -> tuple[tuple[Drive, ...], tuple[Drive, ...]]:
        """`bias` and `feedback`, each as the tuple that it has been turned into."""
        return vars(self)["bias"], vars(self)["feedback"]

    @property
    def noisy(self) -> bool:
        """Whether `noise` or `noise_density` is given."""
        return isinstance(self.noise, Drive) or isinstance(self.noise_density, Drive)

    @property
    def limited(self) -> bool:
        """Whether `floor` or `ceiling` is given."""
        return self.floor is not None or self.ceiling is not None

    @property
    def shuffles_each_run(self) -> bool:
        """Whether each run draws an order of its own."""
        return self.shuffle == "independent" or (isinstance(self.order, str) and self.order == "random")

    def updates(self, instant: ArrayLike) -> int:
        """How many updates follow one another in a tick, given which units are `instant`. Without a clock, 1."""
        if self.clock is None or not self.traits.ordered:
            return 1
        states = np.flatnonzero(~np.asarray(instant))
        groups = states if isinstance(self.order, str) else np.unique(np.asarray(self.order)[states])
        return max(len(groups), 1)

    def given(self) -> list[tuple[str, Any]]:
        """The names and values of the settings that were not left alone."""
        own = vars(self)  # in the order of the fields
        return list(compress(own.items(), map(operator.is_not, own.values(), _DEFAULTS.values())))

    def replace(self, **changes: Any) -> Settings:
        """A copy with some settings changed."""
        return self._made(vars(self), changes)

    def count(self) -> int:
        """How many runs the settings ask for or hold values for."""
        return common_runs([self.runs or 1, count_runs(self.first_run, 0), self.cases])

    @property
    def cases(self) -> int:
        """For how many runs the settings hold values, apart from their random streams."""
        counts = []
        for name, value in self.given():
            if type(value) in (float, int, str) or name == "first_run":
                continue
            if isinstance(value, np.ndarray):
                counts.append(count_runs(value, SPECS[name].form == "by_unit"))
            elif isinstance(value, Signal | Drive):
                counts.append(value.runs)
            elif isinstance(value, tuple):
                counts += [drive.runs for drive in value]
        return common_runs(counts)

    def take(self, runs: Runs) -> Settings:
        """The settings of some of the runs, which keep their random streams."""
        streams = np.asarray(self.first_run)
        streams = np.atleast_1d(streams[runs] if streams.size > 1 else streams + np.arange(self.count())[runs])
        changes: dict[str, Any] = {}
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                changes[name] = of_runs(value, runs, SPECS[name].form == "by_unit")
            elif isinstance(value, Signal | Drive):
                changes[name] = value.take(runs)
            elif isinstance(value, tuple):
                changes[name] = [drive.take(runs) for drive in value]
        return self.replace(**changes | {"first_run": streams, "runs": len(streams)})


def settings_from(keywords: dict[str, Any]) -> Settings:
    """As ``Settings(**keywords)``, and quicker. `stop` must be among them."""
    return Settings._made(_DEFAULTS, keywords)


def draw_seed() -> int:
    """A fresh seed, below 2^53 so that JSON readers keep it whole."""
    return _SEEDS.getrandbits(53)


def spec_of(name: str) -> Spec:
    """What the setting `name`, which a user has typed, may be."""
    if name not in SPECS:
        raise InputError(f'there is no setting "{name}". {suggest(name, SPECS)}')
    return SPECS[name]


def checked(name: str, value: Any) -> Any:
    """`value` as `Settings` holds it under `name`."""
    return _CHECKS[SPECS[name].form](value, name)


def _amount(value: Any, name: str) -> Any:
    if isinstance(value, (float, int)) and 0 < value < np.inf:
        return float(value)
    amount, spec = numbers(value, name), SPECS[name]
    if amount.ndim > spec.per_run or not amount.size:
        raise InputError(f"has shape {amount.shape}. Give a number.", field=name)
    if (amount < 0 if spec.zero else amount <= 0).any():
        raise InputError(f"is {amount.min():g}. Give a positive number.", field=name)
    return amount if amount.ndim else float(amount)


def _whole(value: Any, name: str) -> Any:
    if type(value) is int and 0 < value < 2**63:
        return value
    least = 0 if SPECS[name].zero else 1
    if SPECS[name].per_run and np.ndim(value) == 1:
        return whole_numbers(value, name)
    if not isinstance(value, int | float | np.integer | np.floating) or not least <= value < 2**63 or value % 1:
        raise InputError(f"is {value!r}. Give a whole number from {least} to 2^63 - 1.", field=name)
    return int(value)


def _choice(value: Any, name: str) -> Any:
    if str(value).lower() not in (choices := SPECS[name].choices):
        raise InputError(f'"{value}" is unknown. {suggest(str(value), choices)}', field=name)
    return value.lower()


def _by_unit(value: Any, name: str) -> Any:
    spec = SPECS[name]
    if spec.choices and isinstance(value, str):
        return _choice(value, name)
    values = numbers(value, name, infinite=bool(spec.neutral))
    if spec.neutral and (values == -spec.neutral).any():
        raise InputError(f"holds {-spec.neutral}. For no limit, give {spec.neutral}.", field=name)
    return values


def _gain(value: Any, name: str) -> Any:
    if isinstance(value, str) and value != "auto":
        raise InputError(f'"{value}" is unknown. Give a number, a schedule or "auto".', field=name)
    return value if isinstance(value, str) else as_signal(value)


def _noise(value: Any, name: str) -> Any:
    if value is None or (isinstance(value, int | float | np.number) and value == 0):
        return _DEFAULTS[name]
    drive = _drives(value if isinstance(value, Drive) else Drive(value), name)[0]
    if isinstance(drive.signal, Constant) and (least := np.asarray(drive.signal.value).min()) < 0:
        raise InputError(f"is {least:g}, and cannot be negative. Give 0 or more.", field=name)
    return drive


def _drives(value: Any, name: str) -> tuple[Drive, ...]:
    if value is None:
        return ()
    if not (isinstance(value, list | tuple) and all(isinstance(drive, Drive) for drive in value)):
        value = [value if isinstance(value, Drive) else Drive(value)]
    if name != "feedback" and any(isinstance(drive, Scheduled) for drive in value):
        raise InputError("cannot weight outputs. Give a scheduled coupling as feedback.", field=name)
    return tuple(value)


def _record(value: Any, name: str) -> Record | None:
    value = value.item() if isinstance(value, np.bool_) else value
    if value is None or isinstance(value, bool | Record):
        return Record() if value is True else value or None
    if isinstance(value, str):
        return Record(nodes=[value])
    named = isinstance(value, list | tuple) and all(isinstance(node, str) for node in value)
    return Record(nodes=value) if named else Record(times=value)


_SEEDS = random.Random()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_SEEDS.seed)
SPECS: dict[str, Spec] = {entry.name: entry.metadata["spec"] for entry in fields(Settings)}
_DEFAULTS = {name: spec.default for name, spec in SPECS.items()}
_CHECKS = {"amount": _amount, "whole": _whole, "choice": _choice, "by_unit": _by_unit}
_CHECKS |= {"noise": _noise, "drives": _drives, "gain": _gain, "record": _record, "watch": as_watch}
