import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import hopfield_circuit as hc

COMMAND = [sys.executable, "-m", "hopfield_circuit"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and pipes as on POSIX")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rnu my.yaml", '"run"'),
        ("run", "FILE"),
        ("run none.yaml --json", "none.yaml: cannot be read"),
        ("run .", "cannot be read"),
        ("run my.yaml --runs 1.5", "whole number"),
        ("run my.yaml --runs 0", "--runs"),
        ("run my.yaml --runs 1e12 --plot a.png", "limit"),
        ("run my.yaml --method stif", '"stiff"'),
        ("run my.yaml --set rw", "NAME=VALUE"),
        ("run my.yaml --set wr=1", "no such parameter"),
        ("run my.yaml --out no/r.nc", "no folder"),
        ("run my.yaml --plot a.doc", ".png"),
        ("solve maxcat ring.txt", '"maxcut"'),
        ("solve maxcut my.yaml", "my.yaml"),
        ("solve maxcut ring.txt --effort nan", "effort"),
        ("solve maxcut ring.txt --set circuit=clocke", '"clocked"'),
        ("plot my.yaml", ".nc"),
        ("example lacth", '"latch"'),
    ],
)
def test_bad_input_exits_2_with_its_cause_on_stderr(hopfield, line, cause):
    outcome = hopfield(line)
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err


def test_help_loads_no_numerics():
    script = (
        "import sys; from hopfield_circuit.cli import main; main(['run', '--help']); sys.exit('numpy' in sys.modules)"
    )
    assert "--seed" in subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout


def test_every_example_is_listed_and_loads_from_its_copy(hopfield, tmp_path, monkeypatch):
    names = [line.split()[0] for line in hopfield("example").out.split("\n\n")[0].splitlines()]
    assert "latch" in names
    for name in names:
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        assert hopfield(f"example {name}").code == 0
        assert hc.load(f"{name}.yaml").circuit.n > 0


def test_an_edited_example_is_kept(hopfield):
    assert (hopfield("example latch").code, hopfield("example latch").code) == (0, 0)
    Path("latch.yaml").write_text("mine")
    assert (hopfield("example latch").code, Path("latch.yaml").read_text()) == (2, "mine")


@posix
def test_a_closed_pipe_is_silent():
    reading, writing = os.pipe()
    os.close(reading)
    finished = subprocess.run([*COMMAND, "example"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (finished.returncode, finished.stderr) == (141, b"")


@posix
def test_long_work_shows_progress_and_stops_at_ctrl_c(hopfield):
    Path("r.nc").write_text("earlier")
    line = "run my.yaml --method rk4 --set run.dt=1p --runs 64 --threads 1 --out r.nc --json"
    with subprocess.Popen(
        [*COMMAND, *line.split()],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits "ignore"
    ) as job:
        assert any(line.startswith("Simulating") for line in job.stderr)
        job.send_signal(signal.SIGINT)
        assert (job.stdout.read(), job.stderr.read().splitlines()[-1]) == ("", "Interrupted.")
    assert (job.returncode, Path("r.nc").read_text()) == (-signal.SIGINT, "earlier")


@posix
def test_ctrl_c_does_not_wait_for_a_thread_that_cannot_stop():
    script = """
import signal, threading
from hopfield_circuit.cli.interrupt import answer_promptly
signal.signal(signal.SIGINT, signal.default_int_handler)
answer_promptly()
try:
    signal.raise_signal(signal.SIGINT)
finally:
    threading.Event().wait()
"""
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (finished.returncode, finished.stderr) == (-signal.SIGINT, "Interrupted.\n")


@posix
@pytest.mark.parametrize("option", ["--out r.nc", "--out r.csv", "--plot r.png"])
def test_a_full_disk_keeps_the_earlier_file(hopfield, option):
    assert hopfield(f"run my.yaml {option}").code == 0
    before = {path: path.read_bytes() for path in Path().iterdir()}
    script = "import resource; from hopfield_circuit.cli import main; import sys; "
    script += "resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)); sys.exit(main())"
    finished = subprocess.run([sys.executable, "-Bc", script, "run", "my.yaml", *option.split()], capture_output=True)
    assert finished.returncode == 2 and b"cannot be written" in finished.stderr and b"Traceback" not in finished.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
