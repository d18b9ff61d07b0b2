"""The gallery: a page for each bundled netlist, whose pictures and output come from running the commands on it."""

import hashlib
import io
import re
import shutil
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

from pages import publish, toctree
from sphinx.application import Sphinx
from sphinx.errors import ExtensionError
from sphinx.util.display import status_iterator

import hopfield_circuit as hc
from hopfield_circuit.cli import main

NETLISTS = Path(__file__).parents[2] / "netlists"
_ROW = re.compile(r"^\| \[(\w+)\]\(\.\./netlists/\1\.yaml\) \| (.*) \|$", re.MULTILINE)
_TABLE = re.compile(r"^\| Example \|.*\n(?:\|.*\n)+", re.MULTILINE)
_HEADINGS = {"run": "Running it", "sweep": "Its sweep", "tune": "Tuning it"}


def _pictures(netlist: Path) -> dict[str, str]:
    """The commands that suit a netlist, and the picture of each. One that its comments recommend comes first."""
    text = netlist.read_text("utf-8")
    study = [block for block in ("tune", "sweep") if re.search(f"^{block}:", text, re.MULTILINE)][:1]
    commands = sorted(["run", *study], key=lambda command: f"hopfield {command}" not in text)
    return {command: f"{netlist.stem}{'' if command == 'run' else '-' + command}.png" for command in commands}


def _printed(line: str) -> str:
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as remarks:
        code = main(line.split()[1:])
    if code:
        raise ExtensionError(f"{line} ended with code {code}:\n{remarks.getvalue()}")
    return out.getvalue()


def _page(netlist: Path, folder: Path) -> str:
    """Follow the page's own commands in an empty folder, and keep their pictures in `folder`."""
    copying = f"hopfield example {netlist.stem}"
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        _printed(copying)
        data = [f"[{path}](../../netlists/{path})" for path in sorted(Path().iterdir()) if path.name != netlist.name]
        blocks = [f"# {hc.load(netlist.name).title}", f"```console\n$ {copying}\n```"]
        for command, picture in _pictures(netlist).items():
            line = f"hopfield {command} {netlist.name} --seed 1 --plot {picture}"
            blocks += [f"## {_HEADINGS[command]}", f"[![What {line} draws]({picture})]({picture})"]
            blocks.append(f"```console\n$ {line}\n{_printed(line)}```")
            shutil.move(picture, folder / picture)
    blocks += ["## The netlist", f"```yaml\n{netlist.read_text('utf-8')}```"]
    blocks.append(f"Download {', '.join([f'[{netlist.name}](../../netlists/{netlist.name})', *data])}.")
    return "\n\n".join(blocks) + "\n"


def _fingerprint() -> str:
    """Of all that the pages depend on."""
    paths = [Path(__file__), *sorted(NETLISTS.glob("*.*")), *sorted(Path(hc.__file__).parent.rglob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def _write_pages(app: Sphinx) -> None:
    folder = Path(app.srcdir, "examples")
    stamp, fingerprint = folder / "fingerprint", _fingerprint()
    if stamp.exists() and stamp.read_text() == fingerprint:
        return
    folder.mkdir(exist_ok=True)
    netlists = sorted(NETLISTS.glob("*.yaml"))
    drawing = status_iterator(netlists, "running examples... ", length=len(netlists), stringify_func=lambda p: p.stem)
    publish(folder, {f"{netlist.stem}.md": _page(netlist, folder) for netlist in drawing})
    stamp.write_text(fingerprint)


def _cards(table: re.Match[str]) -> str:
    cards = ["{.gallery}"]
    for name, about in _ROW.findall(table[0]):
        picture, *_ = _pictures(NETLISTS / f"{name}.yaml").values()
        cards.append(f"- [![](examples/{picture})**{name}**](examples/{name}.md): {about}")
    return "\n".join(cards) + "\n"


def _with_pictures(block: re.Match[str]) -> str:
    """A page's shell example, followed by the gallery's picture for each of its commands that draws the same."""
    pictures = [
        f"\n[![What hopfield {command} draws for {name}](examples/{picture})](examples/{name}.md)\n"
        for command, name in re.findall(r"^\$ hopfield (\w+) (\w+)\.yaml --plot \S+$", block[0], re.MULTILINE)
        if (netlist := NETLISTS / f"{name}.yaml").exists() and (picture := _pictures(netlist).get(command))
    ]
    return "".join([block[0], *pictures])


def _show_pictures(app: Sphinx, name: str, source: list[str]) -> None:
    if "/" not in name and name != "gallery":
        source[0] = re.sub(r"(?ms)^```console\n.*?^```\n", _with_pictures, source[0])
    if name == "gallery":
        pages = toctree(f"{example} <examples/{example}>" for example, _ in _ROW.findall(source[0]))
        source[0] = _TABLE.sub(_cards, source[0]) + pages


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", _write_pages)
    app.connect("source-read", _show_pictures)
