"""Values as engineers type them: 10k, 4k7, 1meg, 100nF, "10 kΩ", 1e-9."""

import math
import re
import unicodedata
from decimal import Decimal
from functools import lru_cache

from hopfield_circuit.errors import InputError

#: The units that a field can ask for, each with the name of its quantity. "" takes any unit.
QUANTITIES = {
    "ohm": "resistance",
    "F": "capacitance",
    "A": "current",
    "V": "voltage",
    "s": "time",
    "S": "conductance",
    "Hz": "frequency",
    "W": "power",
}
_SPELLINGS = {**{unit.lower(): unit for unit in QUANTITIES}, "ω": "ohm", "ohms": "ohm", "r": "ohm", "sec": "s", "%": ""}
_NEVER_MEGA = ("F", "A", "s", "S")
_EXPONENTS = {"f": -15, "p": -12, "n": -9, "u": -6, "μ": -6, "m": -3, "k": 3, "meg": 6, "g": 9, "t": 12}
_PREFIXES = {-15: "f", -12: "p", -9: "n", -6: "u", -3: "m", 0: "", 3: "k", 6: "M", 9: "G", 12: "T"}
_LETTERS = r"[^\W\d_]"
_VALUE = re.compile(rf"([+-]?) ?([0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE]([+-]?[0-9]{{1,4}}))? *((?:{_LETTERS}|%)*)")
_INFIX = re.compile(rf"([+-]?)([0-9]+)({_LETTERS}+)([0-9]+) *({_LETTERS}*)")
_NOT_FINITE = re.compile(r"[+-]?\.?(inf|infinity|nan)", re.IGNORECASE)


def normalized(text: str) -> str:
    """`text` with one spelling for micro, ohm, minus and space. Superscripts stay, so 10³ is never 103."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(str.maketrans("µ−–×\xa0\u2009\u202f", "μ--*   "))
    return text.strip()


@lru_cache(maxsize=4096)
def literal(text: str, unit: str = "") -> float | None:
    """The value that `text` spells, or None if it does not have the form of one. It may be infinite or NaN."""
    text = normalized(text)
    if match := _VALUE.fullmatch(text):
        sign, digits, exponent, suffix = match.groups()
    elif match := _INFIX.fullmatch(text):
        sign, digits, exponent, suffix = match[1], f"{match[2]}.{match[4]}", None, match[3] + match[5]
    elif _NOT_FINITE.fullmatch(text):
        return float(text.replace(".", ""))
    elif re.fullmatch(r"[+-]?[0-9.]*,[0-9,.]+ *\w*", text):
        if re.search(r",[0-9]{3}(?![0-9])", text):
            raise InputError(f'"{text}" has a comma. Write decimals with a point, and thousands with k.')
        raise InputError(f'"{text}" has a comma. Write {text.replace(",", ".")}.')
    else:
        return None
    # One decimal conversion, so that 4k7, 4.7k and 4700 are the same float.
    return float(f"{sign}{digits}e{int(exponent or 0) + _suffix_exponent(suffix, text, unit)}")


def _suffix_exponent(suffix: str, text: str, unit: str) -> int:
    lower = suffix.lower()
    if lower in ("", "%"):
        return -2 * len(lower)
    if lower in _SPELLINGS and suffix != "f":
        prefix, written = "", lower
    else:
        prefix = suffix[:3] if lower.startswith("meg") else suffix[0]
        written = lower[len(prefix) :]
    if (prefix and prefix.lower() not in _EXPONENTS) or (written and not _SPELLINGS.get(written)):
        raise InputError(f'"{text}" has an unknown suffix. Use f, p, n, u, m, k, M, G or T, then the unit if you like.')
    stated = _SPELLINGS.get(written, unit)
    if unit and stated.lower() != unit.lower():
        raise InputError(f'"{text}" is a {QUANTITIES[stated]}. Give a {QUANTITIES[unit]}, in {unit}.')
    if prefix == "M" and stated in _NEVER_MEGA:
        raise InputError(
            f'"{text}" is ambiguous for a {QUANTITIES[unit or stated]}: M is mega here, and milli in SPICE. '
            "Write m for milli, u for micro or meg for mega."
        )
    if prefix == "m" and suffix == "mhz":
        raise InputError(f'"{text}" is ambiguous. Write MHz or mHz.')
    return 6 if prefix == "M" else _EXPONENTS.get(prefix.lower(), 0)


def parse_value(text: str, unit: str = "") -> float:
    """The finite value of `text`. `unit` is one of `QUANTITIES`; a value written in another unit is refused."""
    value = literal(text, unit)
    if value is None or not math.isfinite(value):
        raise InputError(f'"{text:.60}" is not a finite number. Write one such as 4.7k, 100n or 1e-9.')
    return value


def format_value(value: float, digits: int | None = None) -> str:
    """`value` with an engineering prefix. It reads back as the same float, unless cut to `digits` figures."""
    if not math.isfinite(value) or value == 0:
        return f"{value:g}"
    exact = Decimal(repr(float(value)) if digits is None else f"{value:.{digits}g}")
    exponent = 0 if 0.1 <= abs(value) < 1 else exact.adjusted() // 3 * 3
    if exponent not in _PREFIXES:
        return f"{exact.normalize():e}"
    return f"{exact.scaleb(-exponent).normalize():f}{_PREFIXES[exponent]}"
