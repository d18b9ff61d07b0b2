"""What each slider can be set to: round values over a range that suits its parameter, and their labels."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from hopfield_circuit.display import quantity
from hopfield_circuit.document.description import Description
from hopfield_circuit.document.overrides import as_tree
from hopfield_circuit.errors import InputError
from hopfield_circuit.expressions.parameters import Parameters
from hopfield_circuit.expressions.values import ANY, format_value
from hopfield_circuit.hardware.imperfections.series import rounded
from hopfield_circuit.sweep.axes import read_axis
from hopfield_circuit.sweep.study import unit_in
from hopfield_circuit.tuning.variables import Variable, read_space

_MOST_STEPS = 100
_SIGNED = ("V", "A")
#: How far a slider goes from a value of 0, by unit.
_FROM_ZERO = {"V": 1.0, "A": 1e-5, "ohm": 100.0, "F": 1e-9, "H": 1e-3, "S": 1e-4, "s": 1e-3, "W": 1e-3}


@dataclass(frozen=True)
class Scale:
    """The `values` of one slider, as `Experiment.vary` takes them, with their `labels`. It begins at `start`."""

    name: str
    values: list[Any]
    labels: list[str]
    start: int  #: the place that leaves the experiment as it is. Its value is None if the experiment's is not known


def scales(experiment: Description, over: Mapping[str, Any] | Iterable[str] | None) -> list[Scale]:
    """A scale for each name in `over`, or else for each free parameter. `explore` says how ranges are written."""
    if over is None:
        over = [name for name in experiment.params if _is_free(experiment, name)] or [_length(experiment)]
    if not isinstance(over, Iterable):
        raise InputError('give names, or names with ranges, as in {"rw": ("1k", "1M")}.', field="over")
    ranges = over if isinstance(over, Mapping) else dict.fromkeys([over] if isinstance(over, str) else over)
    if not ranges:
        raise InputError("names no slider. Leave it out to get one for each parameter.", field="over")
    return [_scale(experiment, str(name).removeprefix("params."), given) for name, given in ranges.items()]


def _is_free(experiment: Description, name: str) -> bool:
    """Whether a parameter is one finite number that follows from no other."""
    if np.ndim(experiment.params[name]) or not np.isfinite(experiment.params[name]):
        return False
    fresh = Parameters(experiment.root.parameters.definitions)
    fresh.value(name)
    return fresh.used == {name}


def _length(experiment: Description) -> str:
    """What sets the length of the run."""
    return "problem.effort" if experiment.netlist is None and not experiment.block("network") else "run.stop"


def _own(experiment: Description, name: str) -> float:
    """The number that a parameter or a path has now; NaN if there is no telling."""
    if name in experiment.params:
        return float(experiment.params[name])
    stated = _read(experiment, name, (1, 2)).start
    if name == "run.stop" and math.isnan(stated) and np.ndim(experiment.ideal.settings.stop) == 0:
        return float(experiment.ideal.settings.stop)
    return getattr(experiment.origin, "effort", 1.0) if name == "problem.effort" and math.isnan(stated) else stated


def _scale(experiment: Description, name: str, given: Any) -> Scale:
    if per_run := np.ndim(experiment.params.get(name, 0.0)):
        experiment = experiment.vary({name: experiment.params[name][0]})
    share = "%" in str(experiment.root.parameters.definitions.get(name)) or name.endswith("tolerance")
    variable = _read(experiment, name, _suitable(experiment, name, share) if given is None else given)
    start = (
        _own(experiment, name) if name in ("run.stop", "problem.effort") and not variable.choices else variable.start
    )
    own = None if per_run or not math.isfinite(start) else start
    if choices := variable.choices:
        values = [choices.value(place) for place in range(len(choices.values))]
        own = None if own is None else values[int(own)]
        labels = values if choices.numeric else choices.labels.tolist()
    else:
        numbers = _numbers(variable)
        if given is None and own is not None:
            numbers = _accepted(experiment, name, numbers, own)
        labels = values = [_plain(number) for number in sorted({*numbers, *([] if own is None else [own])})]
    unit = "%" if share else variable.unit or experiment.root.parameters.parameter_unit(name) or ""
    labels = [_label(label, unit) for label in labels]
    if own is None:
        return Scale(name, [None, *values], ["unchanged", *labels], 0)
    return Scale(name, values, labels, values.index(own))


def _read(experiment: Description, name: str, given: Any) -> Variable:
    """A range as a ``tune:`` block has it, or in short as a tuple or a list."""
    written = as_tree(list(given) if isinstance(given, range | np.ndarray) else given)
    over = experiment.root.holding({name: written}, line=0, name="over")
    if isinstance(given, tuple):
        if len(given) not in (2, 3):
            raise over[name].error("give (low, high) or (low, high, step), or else a list of values.")
        ends, step = written[:2], written[2:]
        low, high = sorted(over[name][end].number(ANY) for end in range(2))
        wide = not step and 0 < 10 * low <= high
        written = {"log" if wide else "linear": ends} | ({"step": step[0]} if step else {})
    elif isinstance(written, list):
        written = {"choice": written}
    return read_space(over.holding({name: written}), experiment).variables[0]


def _suitable(experiment: Description, name: str, share: bool) -> Any:
    """The range that the file's ``tune:`` block has, or else one around the value that covers its sweep."""
    with suppress(LookupError, TypeError):
        return experiment.root.value["tune"]["over"][name]
    if not math.isfinite(value := _own(experiment, name)):
        raise InputError(f'has no value to build a range around. Give one, as in {{"{name}": (1, 10)}}.', field=name)
    unit, swept = unit_in(experiment, name), _swept(experiment, name)
    if share:
        ends = [0, min(5 * value, 1) or 0.2]
    elif unit in _SIGNED or value < 0:
        reach = 2 * abs(value) or _FROM_ZERO[unit]
        ends = swept or [-reach, reach]
    elif not unit and value % 1 == 0 and 0 < value < 1000 and (value > 3 or _refuses(experiment, name, value + 0.5)):
        return {"linear": [0, math.ceil(max([2 * value, *swept]))], "step": math.ceil(value / 50)}
    elif value > 0 and min([value, *swept]) > 0:
        return {"log": [min([value / 10, *swept]), max([value * 10, *swept])]}
    else:
        ends = swept or [0, _FROM_ZERO.get(unit, 10)]
    return {"linear": [min([*ends, *swept, value]), max([*ends, *swept, value])]}


def _swept(experiment: Description, name: str) -> list[float]:
    """The ends of the file's sweep along `name`, if it has them."""
    with suppress(InputError, LookupError):
        axis = read_axis(name, experiment.root.holding(experiment.root.value["sweep"] or {})[name], "")
        if axis.numeric and 0 < np.ptp(axis.values) < math.inf:
            return [float(axis.values.min()), float(axis.values.max())]
    return []


def _numbers(variable: Variable) -> list[float]:
    """Round numbers from one end to the other: E24 values on a logarithmic scale, else steps of 1, 2 or 5."""
    low, high = variable.low, variable.high
    if variable.log and not variable.series and abs(math.log10(high / low)) > 0.5:
        numbers = np.sign(low) * rounded(abs(np.geomspace(low, high, 4 * _MOST_STEPS)), "E24")
    elif variable.step or variable.series:
        numbers = variable.exactly_at(np.linspace(0, 1, 4 * _MOST_STEPS))
    else:
        least = (high - low) / _MOST_STEPS
        step = min(x for x in np.array([1, 2, 5, 10]) * 10.0 ** math.floor(math.log10(least)) if x >= least * 0.999)
        numbers = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
    if variable.step or variable.series:
        numbers = variable.at(variable.place(numbers))
    return sorted({float(f"{x:.12g}") + 0.0 for x in (low, *np.clip(numbers, low, high), high)})


def _accepted(experiment: Description, name: str, numbers: list[float], own: float) -> list[float]:
    """`numbers` without the ends that the netlist refuses, such as a share above 1."""
    kept = []
    for side in ([x for x in reversed(numbers) if x < own], [x for x in numbers if x > own]):
        if side and _refuses(experiment, name, side[-1]):
            side = side[: bisect_left(side, True, key=lambda x: _refuses(experiment, name, x))]
        kept += side
    return kept or numbers


def _refuses(experiment: Description, name: str, number: float) -> bool:
    try:
        experiment.vary({name: _plain(number)})
    except InputError:
        return True
    return False


def _plain(number: float) -> float | int:
    return int(number) if number % 1 == 0 and abs(number) < 2**53 else number


def _label(value: Any, unit: str) -> str:
    if isinstance(value, str):
        return value
    if unit == "%":
        return f"{100 * value:.6g}%"
    if unit:
        return quantity(value, unit.replace("ohm", "Ω"), 6)
    return f"{value:.6g}" if 1e-3 <= abs(value) < 1e3 else format_value(value, 6)
