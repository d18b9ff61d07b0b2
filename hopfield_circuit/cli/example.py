"""``hopfield example``."""

import re
import shutil
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hopfield_circuit.cli.printing import say, say_table
from hopfield_circuit.errors import InputError, suggest
from hopfield_circuit.files.output import atomic
from hopfield_circuit.files.text import read_text


def example(
    name: Annotated[str | None, Parameter(help="The netlist to copy into this folder.")] = None,
    /,
) -> int:
    """List the bundled netlists, or copy one with its data files."""
    package = Path(__file__).resolve().parents[1]
    folder = package / "examples" if (package / "examples").is_dir() else package.parent / "netlists"
    netlists = {path.stem: path for path in sorted(folder.glob("*.yaml"))}
    if name is None:
        say_table((stem, _title(path)) for stem, path in netlists.items())
        say("\nCopy one here with: hopfield example NAME")
        return 0
    stem = name.lower().removesuffix(".yaml")
    if stem not in netlists:
        raise InputError(f'there is no example "{name}". {suggest(stem, netlists)}')
    sources = [netlists[stem], *_data_files(netlists[stem])]
    copies = {source: source.relative_to(folder) for source in sources}
    for source, copy in copies.items():
        if copy.exists() and not (copy.is_file() and copy.read_bytes() == source.read_bytes()):
            raise InputError("this file differs from the example's, and is kept. Move it, or use another folder.", copy)
    for source, copy in copies.items():
        if copy.exists():
            say(f"{copy} is already here")
            continue
        copy.parent.mkdir(parents=True, exist_ok=True)
        with atomic(copy) as scratch:
            shutil.copyfile(source, scratch)
        say(f"Wrote {copy}")
    say(f"Next: hopfield run {stem}.yaml --plot {stem}.png")
    return 0


def _title(netlist: Path) -> str:
    found = re.search(r"^title:(.*)", read_text(netlist), re.MULTILINE)
    return found[1].strip(" \"'") if found else ""


def _data_files(netlist: Path) -> list[Path]:
    """The bundled files that the netlist names, those that only its sweep reads included."""
    words = set(re.findall(r"[\w./-]+", re.sub(r"#.*", "", read_text(netlist))))
    files = sorted(path for path in netlist.parent.rglob("*") if path.is_file() and path != netlist)
    return [path for path in files if path.relative_to(netlist.parent).as_posix() in words]
