"""A table of like parts, held as columns.

A terminal is a node's number: `GROUND`, a place in the netlist's list of nodes, or `ABSENT`. A value has shape
``(parts,)``, or ``(runs, parts)`` to give each run its own.
"""

# ruff: noqa: RUF009 (column_field returns a dataclass field)
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hopfield_circuit import limits
from hopfield_circuit.circuit import IntArray
from hopfield_circuit.circuit.arrays import Runs, common_runs, count_runs, of_runs, side_by_side
from hopfield_circuit.errors import InputError

GROUND, ABSENT = 0, -1
REQUIRED: Any = ...
Objects = NDArray[np.object_]
Flags = NDArray[np.bool_]


class Column(NamedTuple):
    """What one column of a table holds."""

    role: Literal["node", "value", "flag", "curve", "table", "object", "line"]
    default: Any = REQUIRED
    unit: str = ""
    sign: Literal["any", "positive", "not negative"] = "any"
    infinite: bool = False
    drives: bool = False  #: the terminal sets its node's voltage, so it may be left unconnected

    def fault(self, value: Any) -> tuple[int, str] | None:
        """The first part whose `value` a user may not give, and why."""
        value = np.atleast_2d(value)
        for wrong, remedy in (
            (np.isnan(value) if self.infinite else ~np.isfinite(value), "Give a finite number."),
            ((value <= 0) & (self.sign == "positive"), "Give a value above 0."),
            ((value < 0) & (self.sign == "not negative"), "It cannot be negative."),
        ):
            if wrong.any():
                return int(np.argwhere(wrong)[0, 1]), f"is {value[wrong][0]:g}. {remedy}"
        return None


_TYPES: dict[str, Any] = {"node": np.int64, "value": float, "flag": bool, "curve": np.int8, "line": np.int64}
_TYPES |= {"table": object, "object": object}


def column_field(*args: Any, **options: Any) -> Any:
    return field(metadata={"column": Column(*args, **options)})


def _joined(columns: list[Any]) -> Any:
    """A value that all parts share stays stored once."""
    most = max(columns, key=len)
    plain = most.strides == (0,) and (most.dtype == float or isinstance(most[0], str))
    if plain and all(c.ndim == 1 and (c[: 1 if c.strides == (0,) else None] == most[0]).all() for c in columns):
        return np.broadcast_to(most[:1], sum(map(len, columns)))
    return side_by_side(columns)


def require_few_values(runs: int, parts: float) -> None:
    """Refuse more per-run values than fit in memory."""
    limits.require_within(runs * parts, limits.PART_VALUES, "values (runs x parts)", "Take fewer runs at a time.")


@dataclass(frozen=True, eq=False, repr=False)
class Parts:
    """The parts of one kind. `name` is "" and `line` is 0 where a part has none."""

    kind: ClassVar[str]  #: the table's name in a `Netlist`
    name: Objects = column_field("object", "")
    line: IntArray = column_field("line", 0)

    @classmethod
    @cache
    def columns(cls, role: str | None = None) -> dict[str, Column]:
        """The table's columns, or those with one role."""
        every = {entry.name: entry.metadata["column"] for entry in fields(cls)}
        return {name: column for name, column in every.items() if role in (None, column.role)}

    @classmethod
    def make(cls, count: int = 0, **given: Any) -> Self:
        """A table of `count` parts. Single values are repeated, and missing columns take their defaults."""
        if not (count or given):
            return cls._empty()
        return cls._made(count, given)

    @classmethod
    @cache
    def _empty(cls) -> Self:
        return cls._made(0, {})

    @classmethod
    def _made(cls, count: int, given: dict[str, Any]) -> Self:
        table = {}
        for name, column in cls.columns().items():
            value = given.pop(name, column.default)
            if value is REQUIRED and count:
                raise InputError("is missing.", field=f"{cls.kind}.{name}")
            array = np.asarray(0 if value is REQUIRED else value, _TYPES[column.role])
            if array.ndim > 1 + (column.role == "value") or array.shape[-1:] not in ((), (1,), (count,)):
                raise InputError(f"has shape {array.shape}. Give one, or {count}.", field=f"{cls.kind}.{name}")
            table[name] = array if array.shape[-1:] == (count,) else np.broadcast_to(array, (*array.shape[:-1], count))
        return cls(**table, **given)

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        """All the parts of `tables`, in order."""
        tables = [table for table in tables if len(table)]
        if len(tables) < 2:
            return tables[0] if tables else cls.make()
        return cls(**{name: _joined([getattr(table, name) for table in tables]) for name in cls.columns()})

    def __len__(self) -> int:
        return len(self.line)

    @property
    def runs(self) -> int:
        """For how many runs the table holds values."""
        return common_runs(count_runs(getattr(self, name)) for name in self.columns("value")) if len(self) else 1

    def label(self, index: Any) -> str:
        """What to call a part in a message."""
        return self.name[index] or f"{self.kind}[{index}]"

    def replace(self, **changes: Any) -> Self:
        """A copy with some columns changed."""
        return self.make(len(self), **vars(self) | changes)

    def select(self, which: Any) -> Self:
        """The parts that a mask or an index array picks."""
        return replace(self, **{name: column[..., which] for name, column in vars(self).items()})

    def take(self, runs: Runs) -> Self:
        """The parts as one run, or some runs, see them."""
        if not len(self):
            return self.make()
        return self.replace(**{name: of_runs(getattr(self, name), runs) for name in self.columns("value")})

    def __repr__(self) -> str:
        return f"<{len(self):,} {self.kind}>"
