"""The package as it reaches a user: from a wheel, with or without its extras, and in worker processes."""

import ast
import json
import multiprocessing
import os
import re
import subprocess
import sys
import tomllib
import zipfile
from contextlib import chdir
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
LATCH = ROOT / "netlists" / "latch.yaml"


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=900, **options)


def built(kind, folder):
    backend = pytest.importorskip("hatchling.build", reason='building needs hatchling: pip install ".[test]"')
    with chdir(ROOT):
        return zipfile.ZipFile(folder / getattr(backend, f"build_{kind}")(str(folder)))


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_the_wheel_holds_the_stubs_and_every_example(tmp_path):
    with built("wheel", tmp_path) as wheel:
        names = set(wheel.namelist())
    wanted = {"py.typed", "__init__.pyi", "plot/__init__.pyi", *(f"examples/{name}" for name in files_in(LATCH.parent))}
    assert {f"hopfield_circuit/{name}" for name in wanted} <= names
    assert all(name.startswith("hopfield_circuit") for name in names)


def test_an_editable_install_holds_no_copy_that_could_shadow_the_source(tmp_path):
    with built("editable", tmp_path) as wheel:
        [entry] = [name for name in wheel.namelist() if ".dist-info/" not in name]
        assert entry.endswith(".pth") and Path(wheel.read(entry).decode().strip()) == ROOT.resolve()


def test_the_wheel_runs_an_example_with_no_home_and_no_display_and_writes_nothing_to_itself(tmp_path):
    site, folder, blocked = tmp_path / "mes paquets é", tmp_path / "Übung 1", tmp_path / "a file"
    with built("wheel", tmp_path) as wheel:
        wheel.extractall(site)
    installed = files_in(site)
    folder.mkdir()
    blocked.touch()  # nobody, not even root, can create a folder below a file
    kept = {name: value for name, value in os.environ.items() if not re.match("XDG_|NUMBA_|MPL|.*DISPLAY", name)}
    given = {"PYTHONPATH": site, "HOME": blocked / "home", "TMPDIR": tmp_path, "PYTHONDONTWRITEBYTECODE": 1}
    options = {"cwd": folder, "env": kept | {name: str(value) for name, value in given.items()} | {"PYTHONUTF8": "1"}}

    assert str(site) in python("-c", "import hopfield_circuit as hc; print(hc.__file__)", **options).stdout
    for name in ("latch", "crossbar"):
        assert python("-m", "hopfield_circuit", "example", name, **options).returncode == 0
    done = python("-m", "hopfield_circuit", "run", "latch.yaml", "--json", "--plot", "é.png", **options)

    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["nodes"]["u1"] == pytest.approx([0.831116], abs=1e-5)
    assert {"é.png", "crossbar_weights.csv"} <= files_in(folder)
    assert files_in(site) == installed


WORKERS = """
import multiprocessing, sys
import numpy as np
import hopfield_circuit as hc

def work(jobs):
    latch, large = jobs
    return latch.run(runs=200, threads=2), hc.simulate(large, stop=1.0, threads=2)

if __name__ == "__main__":
    jobs = hc.load(sys.argv[2]), hc.Circuit(np.full((1500, 1500), -1e-3), 0.1)
    _, ours = work(jobs)  # so that a fork inherits machine code, kept workspaces and whatever the threads left behind
    with multiprocessing.get_context(sys.argv[1]).Pool(1) as pool:
        latch, theirs = pool.apply_async(work, [jobs]).get(600)
    print(latch.nodes["u1"][-1], abs(theirs.u - ours.u).max())
"""


@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_experiments_and_results_travel_to_worker_processes_and_back(method, tmp_path):
    (tmp_path / "workers.py").write_text(WORKERS)
    done = python(tmp_path / "workers.py", method, LATCH)
    assert done.returncode == 0, done.stderr
    u1, difference = map(float, done.stdout.split())
    assert u1 == pytest.approx(0.831116, abs=1e-5) and difference == 0


@pytest.mark.parametrize(
    ("extra", "use"),
    [
        ("dimod", "hc.HopfieldSampler"),
        ("dask", "hc.load(sys.argv[1]).sweep(scheduler='unused')"),
        ("notebook", "hc.explore(sys.argv[1])"),
    ],
)
def test_a_missing_extra_names_the_command_that_installs_it(extra, use):
    without = (
        "import sys; sys.modules.update(dimod=None, distributed=None, ipywidgets=None); import hopfield_circuit as hc"
    )
    done = python("-c", f"{without}; {use}", LATCH)
    assert f'pip install ".[{extra}]"' in done.stderr.splitlines()[-1]
    assert extra in PROJECT["optional-dependencies"]


def test_the_declared_dependencies_are_those_that_are_imported():
    imported = set()
    for path in ROOT.glob("hopfield_circuit/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported.update(alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.split(".")[0])
    owners = packages_distributions()
    foreign = imported - sys.stdlib_module_names - {"hopfield_circuit"}
    used = {owners[module][0].lower().replace("_", "-") for module in foreign}
    assert used == {re.match(r"[\w-]+", requirement)[0] for requirement in PROJECT["dependencies"]}
