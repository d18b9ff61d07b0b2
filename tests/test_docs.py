"""The manual's examples run, in Python and in the shell, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
from contextlib import redirect_stdout
from functools import cache
from io import StringIO
from pathlib import Path

import pytest

import hopfield_circuit as hc
from hopfield_circuit.cli import main
from hopfield_circuit.cli.app import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FROM_AN_EMPTY_FOLDER = ("teacher.md", "designer.md", "researcher.md", "gallery.md", "notebooks.md")
#: Stand-ins for a reader's own instance, by what ``hopfield solve`` is asked for.
INSTANCES = {
    "tsp": "TYPE: TSP\nDIMENSION: 4\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n1 0 0\n2 3 4\n3 3 0\n4 0 4\nEOF\n",
    "maxcut": "4 4\n1 2 1\n2 3 1\n3 4 1\n1 4 1\n",
    "sat": "p cnf 2 2\n1 -2 0\n2 0\n",
    "lp": "NAME one\nROWS\n N cost\n L room\nCOLUMNS\n x cost -1 room 2\nRHS\n rhs room 4\nENDATA\n",
}
#: A block goes to a file after "as `NAME`:" or "end of `NAME`:", or if it is YAML that begins with "# NAME".
BLOCK = re.compile(r"(?:(?:as|end\sof)\s`([\w./-]+)`:\n\n)?^```(\w*)\n(.*?)^```", re.S | re.M)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def printed_by(words):
    searches = words[0] == "tune"  # which is cut short, and so may just miss a constraint
    with redirect_stdout(StringIO()) as out:
        assert main([*words, *["--effort", "0.1"] * (searches and "--effort" not in words)]) <= searches, shlex.join(
            ["hopfield", *words]
        )
    return out.getvalue()


def follow(line, shown):
    """Carry out a shell line. What the page shows below it must be printed, apart from spacing and from "..."."""
    program, *words = shlex.split(line, comments=True)
    if (program == "ngspice" or "characterize" in words) and not shutil.which("ngspice"):
        pytest.skip("the rest of this page needs ngspice")
    if program == "ngspice":
        assert subprocess.run([program, *words], capture_output=True, timeout=300).returncode == 0, line
    elif program == "hopfield" and "--scheduler" not in words:  # there is no cluster to send it to
        if words[0] == "solve" and not Path(words[2]).exists():
            Path(words[2]).write_text(INSTANCES[words[1]])
        if "--seed" in options_of(words[0]) and not {"--seed", "--after", "--help"} & set(words):
            words += ["--seed", "1"]
        printed = " ".join(printed_by(words).split())
        pattern = ".*".join(re.escape(" ".join(piece.split())) for piece in shown.split("..."))
        assert re.search(pattern, printed), f"{line} printed: {printed}"


@each_page
def test_examples_run(page, tmp_path, monkeypatch):
    if page.name not in FROM_AN_EMPTY_FOLDER:
        shutil.copytree(ROOT / "netlists", tmp_path / "netlists")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for file, language, code in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            if "hc.explore" in code:
                pytest.importorskip("ipywidgets")
            exec(compile(code, page.name, "exec"), namespace)
        elif language == "console":
            for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", code, re.M):
                follow(line, shown)
        elif file:
            with Path(file).open("a", encoding="utf-8") as stream:
                stream.write(code)
        elif language == "yaml" and (name := re.match(r"# (\S+\.yaml)\n", code)):
            Path(name[1]).write_text(code, "utf-8")
            assert not hc.load(name[1]).run().failed.any()


@cache
def options_of(command):
    return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", printed_by([*command.split(), "--help"])))


@pytest.mark.parametrize("path", [*PAGES, *sorted(ROOT.glob("netlists/*.yaml"))], ids=lambda path: path.name)
def test_commands_that_are_only_mentioned_have_the_options_that_they_name(path):
    commands = "|".join(command.__name__ for command in COMMANDS)
    for command, rest in re.findall(rf"\bhopfield ({commands})\b([^`#\n]*)", path.read_text("utf-8")):
        assert set(re.findall(r" (--?[a-z][\w-]*)", rest)) <= options_of(command), f"hopfield {command}{rest}"


def links_in(page):
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S | re.M)
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose)
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in links]


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in links_in(page):
        assert target.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    ("page", "listed"),
    [
        ("README.md", "docs/*.md"),
        ("docs/index.md", "docs/*.md"),
        ("docs/gallery.md", "netlists/*.yaml"),
        ("docs/notebooks.md", "notebooks/*.ipynb"),
    ],
)
def test_the_lists_leave_nothing_out(page, listed):
    linked = {target for target, _ in links_in(ROOT / page)}
    assert {path.resolve() for path in ROOT.glob(listed) if path != ROOT / page} - linked == set()
