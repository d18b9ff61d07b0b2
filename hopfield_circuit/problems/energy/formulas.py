"""An energy written as text, in the same notation as in Python. This is the ``kind: energy`` block."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import simpleeval

from hopfield_circuit.circuit import Array
from hopfield_circuit.errors import InputError, suggest
from hopfield_circuit.problems.encoding import Encoding
from hopfield_circuit.problems.energy import model
from hopfield_circuit.problems.energy.expressions import Expression, checked_size, common_shape
from hopfield_circuit.problems.energy.variables import Binary, Continuous

_METHODS = ("T", "diagonal", "quadratic", "reshape", "sum")
_LONGEST = 10_000  # characters of a formula, and items of a range


@dataclass(frozen=True, eq=False)
class Bounded:
    """A continuous variable's shape and bounds."""

    shape: Array | None = None
    lower: Array | None = None
    upper: Array | None = None


@dataclass(frozen=True, eq=False)
class Formulas(model.Options):
    """Variables by name, with their shapes; `data` by name; an objective; and constraints."""

    binary: Mapping[str, Array] = field(default_factory=dict)
    continuous: Mapping[str, Bounded] = field(default_factory=dict)
    data: Mapping[str, Array] = field(default_factory=dict)
    minimize: str | None = None
    maximize: str | None = None
    subject_to: Sequence[str] = ()

    def energy(self) -> model.Energy:
        """The problem that the formulas state."""
        if self.minimize is not None and self.maximize is not None:
            raise InputError("there are two objectives. Keep minimize or maximize.", field="maximize")
        names = self._names()
        constraints = []
        for k, text in enumerate(self.subject_to):
            stated = _evaluate(text, names, f"subject_to[{k}]")
            constraints += stated if isinstance(stated, list) else [stated]
        options = {option.name: getattr(self, option.name) for option in fields(model.Options)}
        if self.maximize is not None:
            return model.maximize(_evaluate(self.maximize, names, "maximize"), constraints, **options)
        return model.minimize(_evaluate(self.minimize or "0", names, "minimize"), constraints, **options)

    def encode(self, effort: float = 1.0) -> Encoding:
        """The circuit for this instance. `effort` scales the annealing time."""
        return self.energy().encode(effort)

    def _names(self) -> dict[str, Any]:
        declared = [*self.binary, *self.continuous, *self.data]
        for name in declared:
            if declared.count(name) > 1 or not name.isidentifier():
                raise InputError(f'"{name}" is used twice, or is no name. Use distinct names such as x or costs_2.')
        names: dict[str, Any] = {name: _data(value) for name, value in self.data.items()}
        names |= {name: Binary(shape, name) for name, shape in self.binary.items()}
        for name, bounded in self.continuous.items():
            given = {key: _data(value) for key, value in vars(bounded).items() if value is not None}
            names[name] = Continuous(**given, name=name)
        return names


def _data(value: Any) -> Array:
    """A file of one row or one column holds a vector."""
    array = np.asarray(value, dtype=float)
    return array.ravel() if array.ndim == 2 and 1 in array.shape else array


def _whole(index: Any) -> Any:
    """All data are floats, so those that serve as an index or a count are turned back into integers."""
    if isinstance(index, slice):
        return slice(*map(_whole, (index.start, index.stop, index.step)))
    if isinstance(index, tuple):
        return tuple(map(_whole, index))
    if index is None or index is Ellipsis:
        return index
    if np.any(np.mod(index, 1)):
        raise InputError("an index is not a whole number.")
    checked_size(np.shape(index))
    return np.asarray(index).astype(np.int64)[()]


def _range(*ends: Any) -> range:
    numbers = range(*_whole(ends))
    if len(numbers) > _LONGEST:
        raise InputError(f"a range is over the limit of {_LONGEST:,} items. Use whole arrays instead.")
    return numbers


def _sum(terms: Any, **options: Any) -> Any:
    return sum(terms) if isinstance(terms, list) else terms.sum(**options)


def _arithmetic(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """The operation on arrays of floats, so that no number or list can grow without bound."""

    def apply(left: Any, right: Any) -> Any:
        left, right = (side if isinstance(side, Expression) else np.asarray(side, float) for side in (left, right))
        if operation is operator.matmul:
            checked_size(left.shape[:-1] + right.shape[:-2] + right.shape[1:][-1:])
        else:
            common_shape(left.shape, right.shape)
        return operation(left, right)

    return apply


_OPERATORS: dict[type, Any] = {
    ast.USub: operator.neg,
    ast.UAdd: lambda value: value,
    **{
        node: _arithmetic(getattr(operator, name))
        for node, name in {
            ast.Add: "add",
            ast.Sub: "sub",
            ast.Mult: "mul",
            ast.Div: "truediv",
            ast.Pow: "pow",
            ast.Mod: "mod",
            ast.MatMult: "matmul",
            ast.Eq: "eq",
            ast.NotEq: "ne",
            ast.LtE: "le",
            ast.GtE: "ge",
            ast.Lt: "lt",
            ast.Gt: "gt",
        }.items()
    },
}


class _Evaluator(simpleeval.EvalWithCompoundTypes):
    def __init__(self, names: Mapping[str, Any]) -> None:
        super().__init__(_OPERATORS, {"range": _range, "len": len, "sum": _sum}, dict(names))
        self.nodes |= {ast.Attribute: self._attribute, ast.Subscript: self._subscript}

    def _attribute(self, node: ast.Attribute) -> Any:
        if node.attr not in _METHODS:
            raise InputError(f'there is no ".{node.attr}". {suggest(node.attr, _METHODS)}')
        found = getattr(self._eval(node.value), node.attr)
        if node.attr == "T":
            return found
        return lambda *values, **options: found(*(v if np.ndim(v) == 2 else _whole(v) for v in values), **options)

    def _subscript(self, node: ast.Subscript) -> Any:
        value, index = self._eval(node.value), _whole(self._eval(node.slice))
        parts = [np.shape(part) for part in (index if isinstance(index, tuple) else (index,))]
        checked_size(np.broadcast_shapes(*parts) + np.shape(getattr(value, "constant", value))[len(parts) :])
        return value[index]


def _evaluate(text: str, names: Mapping[str, Any], where: str) -> Any:
    if len(text) > _LONGEST:
        raise InputError(f"is over the limit of {_LONGEST:,} characters. Put its numbers under data.", field=where)
    try:
        formula = ast.parse(" ".join(text.translate(_SPELLINGS).split()), mode="eval").body
        with np.errstate(all="ignore"):
            return _Evaluator(names).eval(text, previously_parsed=formula)
    except InputError as error:
        raise InputError(error.message, field=where) from None
    except simpleeval.NameNotDefined as error:
        raise InputError(f'"{error.name}" is not declared. {suggest(error.name, names)}', field=where) from None
    except (SyntaxError, RecursionError, MemoryError):
        remedy = "Write it as in Python, such as x.sum(axis=0) == 1."
        raise InputError(f'"{text:.80}" is no formula. {remedy}', field=where) from None
    except (simpleeval.InvalidExpression, ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f'"{text:.80}" cannot be evaluated: {error}', field=where) from None


_SPELLINGS = str.maketrans({"^": "**", "−": "-", "≤": "<=", "≥": ">=", "×": "*"})
