"""Numbers as people read them, and the card that an object shows in a notebook."""

import math
from collections.abc import Iterable, Mapping
from html import escape
from itertools import islice
from typing import Any

_PREFIXES = dict(zip(range(-15, 13, 3), ["f", "p", "n", "µ", "m", "", "k", "M", "G", "T"], strict=True))
UNPREFIXED = ("", "RC", "ticks")  #: an encoder's own units
_MOST_ITEMS = 12
_MOST_CHARACTERS = 600
_CELL = 'style="text-align: left; vertical-align: top; white-space: pre-line"'


def quantity(value: float, unit: str, digits: int = 4) -> str:
    """A value with an engineering prefix, such as ``4.7 kΩ``."""
    if math.isnan(value):
        return "undefined"
    value = float(f"{value:.{digits}g}")
    power = 3 * math.floor(math.log10(abs(value)) / 3) if value and math.isfinite(value) else 0
    power = power if power in _PREFIXES else 0
    return f"{value / 10.0**power:.{digits}g} {_PREFIXES[power]}{unit}"


def in_units(value: float, unit: str, digits: int = 4) -> str:
    """As `quantity`, but with no prefix on an encoder's own units."""
    return f"{value + 0.0:.{digits}g} {unit}".strip() if unit in UNPREFIXED else quantity(value, unit, digits)


def unit_in(dataset: Any, name: Any) -> str:
    """The unit of a sweep's axis or measure as it is shown. An encoder's times and energy are in its own."""
    unit, about = dataset[name].attrs.get("units", "").replace("ohm", "Ω"), dataset.attrs
    if name == "energy" and unit == "W":
        return about.get("energy_unit", "S·V²")
    return about.get("time_unit", "s") if unit == "s" and name not in dataset.coords else unit


def counted(count: int, noun: str) -> str:
    """Such as ``1 run`` or ``1,024 runs``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def span(values: Any, unit: str = "") -> str:
    """The range of an array, such as ``1 nF to 6.2 nF``, without its NaNs. It is empty if nothing else is left."""
    known = values[values == values]
    ends = (known.min(), known.max()) if known.size else ()
    return " to ".join(dict.fromkeys(quantity(end, unit) if unit else _text(float(end)) for end in ends))


def listed(items: Iterable[Any], count: int, separator: str = ", ") -> str:
    """The first few of `count` items."""
    rest = [f"... ({count:,} in all)"] if count > _MOST_ITEMS else []
    return separator.join([*map(_text, islice(items, _MOST_ITEMS)), *rest])


def card(title: str, facts: Mapping[str, Any]) -> str:
    """An HTML table of the `facts` that are not empty. All of it is escaped, since names come from users' files."""
    texts = {name: _text(value) for name, value in facts.items() if value is not None}
    rows = (
        f"<tr><th {_CELL}>{escape(name)}</th><td {_CELL}>{escape(text[:_MOST_CHARACTERS])}</td></tr>"
        for name, text in texts.items()
        if text
    )
    # The class keeps MathJax from reading a $ in a name as the start of a formula.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f'<caption style="caption-side: top; text-align: left"><b>{escape(title)}</b></caption>{"".join(rows)}</table>'
    )


def _text(value: Any) -> str:
    if isinstance(value, Mapping):
        return listed((f"{name} = {_text(item)}" for name, item in value.items()), len(value))
    if isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0:
        return f"[{listed(value, len(value))}]"
    return f"{value + 0.0:.6g}" if isinstance(value, float) else str(value)
