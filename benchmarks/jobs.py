"""A seeded job for each feature. One at `scale` 10 has about ten times the input of one at `scale` 1."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import workloads
from scipy.signal import lfilter

import hopfield_circuit as hc

RUN = {"stop": 100e-6, "spread": 0.01, "seed": 1}


class Command(NamedTuple):
    """What is done with an experiment, and the command line that does the same with the netlist ``{}``."""

    line: str
    call: Callable[[Any], Any]


class Job(NamedTuple):
    """The same work as a Python function and as a netlist, whose arrays go into CSV files."""

    feature: str
    size: str
    python: Callable[[], Any] | None  #: gives an `Experiment`, or what `hc.solve` takes
    netlist: dict[str, Any] | str | None  #: or the name of one of the `files`
    action: str | Command = "run"  #: or sweep, plot, export or save; import and load read what the last two write
    suffix: str = ""  #: of the file that the action writes
    files: Mapping[str, str | Callable[[str], Any]] = {}  #: by name, a text or a function that writes the file


def side(usual: int, scale: int) -> int:
    return round(usual * scale**0.5)


def encoded(feature: str, size: str, cls: type, block: str, kind: str, **options: Any) -> Job:
    return Job(feature, size, lambda: cls(**options), {block: {"kind": kind, **options}})


def crossbar(feature: str, n: int, runs: int = 1, **faults: Any) -> Job:
    weights = workloads.dense(n, 1).T.round(4)
    u, v, inverted = (f"{letter}1..{n}" for letter in "uvn")

    def python() -> hc.Experiment:
        parts = hc.NetlistBuilder()
        parts.amplifier(u, v, inverted=inverted, R="1M", C="1n")
        parts.crossbar(u, v, weights, unit="10u")
        ideal = hc.Experiment.from_netlist(parts.build(), gain=hc.Geometric(1, 200), runs=runs, **RUN)
        return ideal.with_imperfections(**faults) if faults else ideal

    netlist = {
        "amplifiers": [{"input": u, "output": v, "inverted": inverted, "R": "1M", "C": "1n"}],
        "crossbars": [{"into": u, "outputs": v, "weights": weights, "unit": "10u"}],
        "run": RUN | {"gain": {"geometric": [1, 200]}, "runs": runs},
    }
    counts = [f"{count:,} {what}" for count, what in ((runs, "runs"), (faults.get("chips", 1), "chips")) if count > 1]
    size = ", ".join([f"{n} x {n}", *counts])
    return Job(feature, size, python, netlist | ({"imperfections": faults} if faults else {}))


def _listed(n: int) -> Job:
    rng = np.random.default_rng(0)
    resistors = [(f"v{rng.integers(n) + 1}", f"u{k // 9 + 1}", f"{rng.integers(10, 999)}k") for k in range(9 * n)]

    def python() -> hc.Experiment:
        parts = hc.NetlistBuilder()
        parts.amplifier(f"u1..{n}", f"v1..{n}", C="1n")
        for a, b, ohms in resistors:
            parts.resistor(a, b, ohms)
        return hc.Experiment.from_netlist(parts.build(), gain=5, **RUN)

    netlist = {
        "amplifiers": [{"input": f"u1..{n}", "output": f"v1..{n}", "C": "1n"}],
        "resistors": [{"between": [a, b], "value": ohms} for a, b, ohms in resistors],
        "run": RUN | {"gain": 5},
    }
    return Job("listed parts", f"{10 * n:,} parts", python, netlist)


def circuits(scale: int) -> Iterator[Job]:
    n = side(100, scale)
    yield _listed(100 * scale)
    yield crossbar("crossbar", side(316, scale))
    yield crossbar("with output resistance", side(316, scale), output_resistance=10)
    yield crossbar("with wire resistance", side(32, scale), wire_resistance=1)
    yield crossbar("imperfect chips", 100, chips=100 * scale, resistor_tolerance=0.01)
    swept = crossbar("sweep", 32, 100 * scale)
    axes = {"imperfections.resistor_tolerance": [0.01, 0.05], "run.stop": [1e-5, 3e-5, 1e-4, 3e-4, 1e-3]}
    yield swept._replace(size=f"10 points of {swept.size}", netlist=swept.netlist | {"sweep": axes}, action="sweep")
    for what, suffix in (("SPICE", ".cir"), ("flat YAML", ".yaml"), ("parts list", ".csv"), ("schematic", ".svg")):
        yield crossbar(f"export: {what}", n)._replace(action="export", suffix=suffix)
    yield crossbar("run a SPICE deck", n)._replace(action="import", suffix=".cir")
    for what, action, suffix in (
        ("run and save netCDF", "save", ".nc"),
        ("run and save CSV", "save", ".csv"),
        ("run and plot", "plot", ".png"),
        ("load netCDF and plot", "load", ".nc"),
        ("load CSV and plot", "load", ".csv"),
    ):
        yield crossbar(what, 100, 500 * scale)._replace(action=action, suffix=suffix)


def problems(scale: int) -> Iterator[Job]:
    rng = np.random.default_rng(scale)

    def problem(feature: str, size: str, cls: type, **options: Any) -> Job:
        return encoded(feature, size, cls, "problem", cls.__name__.lower(), **options)

    n = side(20, scale)
    yield problem("TSP", f"{n} cities", hc.TSP, coordinates=rng.random((n, 2)), runs=16)
    edges = rng.integers(0, n := 800 * scale, (5 * n, 2))
    edges = edges[edges[:, 0] != edges[:, 1]]
    yield problem("max-cut", f"{n:,} nodes", hc.MaxCut, edges=edges, nodes=n, runs=64)
    n = side(100, scale)
    yield (qubo := problem("QUBO", f"{n} x {n}", hc.QUBO, Q=rng.integers(-99, 100, (n, n)), runs=64))
    yield Job(
        "realize and run",
        f"QUBO of {n} x {n}",
        lambda: hc.Experiment.from_problem(qubo.python()).with_imperfections(resistor_series="E96"),
        qubo.netlist | {"imperfections": {"resistor_series": "E96"}},
    )
    n = side(60, scale)
    yield problem("LP", f"{n} x {n}", hc.LP, c=-rng.random(n), A_ub=rng.random((n, n)), b_ub=1 + rng.random(n))
    n = 1000 * scale
    yield problem("ADC", f"8 bits, {n:,} inputs", hc.ADC, bits=8, inputs=255 * rng.random(n))

    costs = rng.integers(1, 100, (side(10, scale),) * 2)

    def assignment() -> Any:
        x = hc.Binary(costs.shape)
        return hc.minimize((costs * x).sum(), [x.sum(axis=0) == 1, x.sum(axis=1) == 1])

    stated = {"kind": "energy", "binary": {"x": list(costs.shape)}, "data": {"costs": costs}}
    stated |= {"minimize": "(costs * x).sum()", "subject_to": ["x.sum(axis=0) == 1", "x.sum(axis=1) == 1"]}
    yield Job("energy builder", "assignment of {} x {}".format(*costs.shape), assignment, {"problem": stated})

    centres = np.arange(10, (n := side(100, scale)) - 9, 5)
    pulses = np.exp(-(((np.arange(n) - centres[:, None]) / 6) ** 2))
    signal = pulses[::5].sum(axis=0) + 0.05 * rng.normal(size=n)
    yield problem("decomposition", f"{len(pulses)} pulses, {n} samples", hc.Decomposition, signal=signal, pulses=pulses)
    x = rng.normal(size=10_000 * scale)
    y = lfilter([0, 1, 0.5], [1, -1.5, 0.7], x)
    yield problem("identification", f"{len(x):,} samples", hc.Identification, input=x, output=y, poles=2, input_terms=2)
    model = rng.random((side(8, scale), 2))
    scene = np.vstack([rng.random((len(model) // 2, 2)), model]) @ [[0.6, 0.8], [-0.8, 0.6]]
    yield problem("recognition", f"{len(model)} among {len(scene)}", hc.Recognition, model=model, scene=scene)
    left = rng.random((side(48, scale),) * 2).round(3)
    right = np.roll(left, -3, axis=1)
    yield problem("stereo", "{} x {} x 8".format(*left.shape), hc.Stereo, left=left, right=right, disparities=8)


def networks(scale: int) -> Iterator[Job]:
    rng = np.random.default_rng(scale)

    def network(feature: str, size: str, cls: type, kind: str, **options: Any) -> Job:
        return encoded(feature, size, cls, "network", kind, **options)

    rows = rng.normal(size=(1000 * scale, 16)).round(4)
    size, labels = f"{len(rows):,} rows of 16", rows[:, :4].argmax(axis=1)
    layers = [{"weights": rng.normal(0, 0.3, shape)} for shape in ((32, 16), (4, 32))]
    yield Job(
        "feedforward",
        size,
        lambda: hc.Feedforward([hc.Layer(**layer) for layer in layers], rows),
        {"network": {"kind": "feedforward", "layers": layers, "inputs": rows}},
    )
    untrained, train = [{"neurons": 32}, {"neurons": 4}], {"epochs": 50, "holdout": 0.2}
    yield Job(
        "training",
        size,
        lambda: hc.Feedforward([hc.Layer(32), hc.Layer(4)], rows, labels, train=hc.Training(**train)),
        {
            "network": {"kind": "feedforward", "layers": untrained, "inputs": rows, "labels": labels.tolist()},
            "train": train,
        },
    )
    yield Job(
        "Kohonen",
        size,
        lambda: hc.Kohonen((8, 8), rows, train=hc.MapTraining()),
        {"network": {"kind": "kohonen", "shape": [8, 8], "inputs": rows}, "train": {"seed": 0}},
    )
    yield network("MaxNet", size, hc.MaxNet, "maxnet", inputs=abs(rows))
    yield network("winner-take-all", size, hc.WinnerTakeAll, "wta", inputs=rows, k=3)
    bits = np.where(rows > 0, 1, -1)
    yield network("Hamming", size, hc.Hamming, "hamming", exemplars=bits[:10], inputs=bits)
    yield network("Mexican hat", size, hc.MexicanHat, "mexican_hat", inputs=abs(rows))
    weights = {"input_weights": rng.normal(0, 0.3, (32, 16)), "hidden_weights": rng.normal(0, 0.1, (32, 32))}
    yield network("recurrent", f"{len(rows):,} steps", hc.Recurrent, "recurrent", inputs=rows, **weights)
    patterns = rng.choice([-1, 1], (side(20, scale), side(400, scale)))
    yield network(
        "memory", "{} patterns of {:,}".format(*patterns.shape), hc.Memory, "memory", patterns=patterns, flip=0.1
    )
