"""The API reference: for each section of api.md, a page with the docstrings of the names that it lists."""

import inspect
import re
from enum import Enum
from operator import attrgetter
from pathlib import Path

from pages import publish, sections, toctree
from sphinx.application import Sphinx

import hopfield_circuit as hc
from hopfield_circuit.circuit.coupling import Term
from hopfield_circuit.circuit.signals import Signal

_ROW = re.compile(r"^\| `(([\w.]+)(?:\(.*?\))?)` \|", re.MULTILINE)
#: Methods that come from these classes are Python's or another library's, and are described there.
_FOREIGN = "object, str, tuple, BaseException, Enum, Sampler"
#: What these declare is for the simulator to call, and would be repeated under each of their kinds.
_PROTOCOLS = (Term, Signal)


def _stem(heading: str) -> str:
    return re.sub(r"\W+", "-", heading.lower())


def _entry(name: str) -> str:
    if not inspect.isclass(subject := attrgetter(name)(hc)):
        return f".. autofunction:: hopfield_circuit.{name}\n"
    hidden = [member for base in _PROTOCOLS if issubclass(subject, base) for member in dir(base) if member != "at"]
    options = [":members:", f":inherited-members: {_FOREIGN}"]
    options += [f":exclude-members: {', '.join(hidden)}"] * bool(hidden) + [":undoc-members:"] * issubclass(
        subject, Enum
    )
    return "\n   ".join([f".. autoclass:: {name}", *options]) + "\n"


def _page(heading: str, body: str) -> str:
    entries = [_entry(name) for _, name in _ROW.findall(body)]
    module = "hopfield_circuit.plot" if "| `plot." in body else "hopfield_circuit"
    spelling = module.replace("hopfield_circuit", "hc")
    note = f"After ``import hopfield_circuit as hc``, each of these is ``{spelling}.NAME``.\n"
    return "\n".join([heading, "=" * len(heading), "", f".. currentmodule:: {module}\n", note, *entries])


def _write_pages(app: Sphinx) -> None:
    listing = Path(app.srcdir, "api.md").read_text("utf-8")
    publish(
        Path(app.srcdir, "reference"), {f"{_stem(name)}.rst": _page(name, body) for name, body in sections(listing)}
    )


def _link_names(app: Sphinx, name: str, source: list[str]) -> None:
    if name == "api":
        pages = toctree(f"reference/{_stem(heading)}" for heading, _ in sections(source[0]))
        source[0] = _ROW.sub(r"| [`\1`](#hopfield_circuit.\2) |", source[0]) + pages


def _keep_colons(_app: Sphinx, what: str, _name: str, _subject: object, _options: object, lines: list[str]) -> None:
    """Napoleon takes all before the first colon of a property's docstring for its type. So it gets an empty one."""
    if what in ("attribute", "property") and lines and lines[0]:
        lines[0] = f": {lines[0]}"


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-docstring", _keep_colons, priority=400)
    app.connect("builder-inited", _write_pages)
    app.connect("source-read", _link_names)
