"""More jobs, as in jobs.py: real parts, decks, cells, searches, explanations, machines and data files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import workloads
from jobs import Command, Job, crossbar, encoded, side
from scipy import io, sparse

import hopfield_circuit as hc

NETLISTS = Path(__file__).parents[1] / "netlists"
_SIGNALS = {"sine": hc.Sine, "geometric": hc.Geometric, "linear": hc.Linear}


def _value(value: Any) -> Any:
    """The Python form of a value in a netlist."""
    if isinstance(value, dict) and (kind := next(iter(value))) in _SIGNALS:
        return _SIGNALS[kind](*value[kind])
    return value


def _parts(feature: str, size: str, run: dict[str, Any], action: Any = "run", **blocks: Any) -> Job:
    """A job on lists of parts, whose keys the builder's methods share."""

    def python() -> hc.Experiment:
        parts = hc.NetlistBuilder()
        for kind, entries in blocks.items():
            for entry in entries if isinstance(entries, list) else ():
                given = {key: _value(value) for key, value in entry.items()}
                name = {"sources": "voltage_source" if "node" in given else "current_source"}
                name |= {"switches": "switch", "multipliers": "voltage_multiplier"}
                getattr(parts, name.get(kind, kind[:-1]))(*given.pop("between", ()), **given)
        ideal = hc.Experiment.from_netlist(parts.build(), **{key: _value(value) for key, value in run.items()})
        return ideal.with_imperfections(**blocks["imperfections"]) if "imperfections" in blocks else ideal

    return Job(feature, size, python, blocks | {"run": run}, action)


def _chain(n: int) -> tuple[str, str, str]:
    """The inputs, outputs and inner nodes of n stages, each of which feeds the next."""
    return f"x0..{n - 1}", f"x1..{n}", f"m1..{n}"


def real_parts(scale: int) -> Iterator[Job]:
    def stages(feature: str, n: int, volts: Any = None, **blocks: Any) -> Job:
        sources = [{"node": "x0", "voltage": volts or {"sine": [2, 1e3]}}]
        return _parts(feature, f"{n} stages", {"stop": 1e-3}, sources=sources, **blocks)

    def passives(*ends: Any) -> list[dict[str, Any]]:
        return [{"between": [a, b], "value": value} for a, b, value in zip(*[iter(ends)] * 3, strict=True)]

    a, b, m = _chain(n := 4 * scale)
    opamps = [{"part": "TL072", "plus": "gnd", "minus": m, "output": b, "rails": [-9, 9]}]
    yield stages("parts: named op-amps", n, opamps=opamps, resistors=passives(a, m, "10k", m, b, "10k"))
    a, b, m = _chain(n := 10 * scale)
    ladder = {"resistors": passives(a, b, "100"), "capacitors": passives(b, "gnd", "100n")}
    yield stages("parts: diodes", n, diodes=[{"anode": b, "cathode": "gnd"}], **ladder)
    yield stages("parts: switches", n, switches=[{"between": [b, "gnd"], "plus": "x0", "threshold": 1}], **ladder)
    coils = [{"between": [a, b], "value": "10m", "resistance": 10}]
    yield stages("parts: inductors", n, inductors=coils, capacitors=ladder["capacitors"])
    squares = [{"left": b, "right": b, "output": m}]
    yield stages("parts: voltage multipliers", n, multipliers=squares, **ladder)
    diodes = [{"anode": b, "cathode": "gnd"}]
    yield stages("parts: loop with no capacitance", n, 5, diodes=diodes, resistors=ladder["resistors"])
    n, x = side(100, scale), np.linspace(-6, 6, 241)
    u, v, inverted = (f"{letter}1..{n}" for letter in "uvn")
    curve = {"table": np.c_[x, np.tanh(x)].tolist()}
    yield _parts(
        "parts: measured curves",
        f"{n} x {n}, 64 runs",
        {"stop": 1e-4, "gain": {"geometric": [1, 200]}, "spread": 0.01, "runs": 64},
        amplifiers=[{"input": u, "output": v, "inverted": inverted, "R": "1M", "C": "1n", "transfer": curve}],
        crossbars=[{"into": u, "outputs": v, "weights": workloads.dense(n, 1).T.round(4), "unit": "10u"}],
    )


def decks(scale: int) -> Iterator[Job]:
    def deck(n: int, *analysis: str) -> dict[str, str]:
        lines = ["Clamped filters", ".param r=1k", ".model small D(Is=2n N=1.8 Rs=1)", "V1 x0 0 SIN(0 2 1k)"]
        lines += [".subckt stage in out params: c=10n", "R1 in m {r}", "C1 m 0 {c}", "D1 m 0 small", "E1 out 0 m 0 1"]
        lines += [".ends", *(f"X{k} x{k} x{k + 1} stage c={10 + k % 7}n" for k in range(n)), f"Rload x{n} 0 1k"]
        return {"deck.cir": "\n".join([*lines, *analysis, ".end\n"])}

    yield Job("deck: subcircuits", f"{20 * scale} stages", None, "deck.cir", files=deck(20 * scale, ".tran 1u 1m"))
    stepped = deck(3, f".dc V1 0 2 {0.04 / scale}", ".step param r list 1k 2k 5k")
    yield Job("deck: .dc and .step", f"{150 * scale + 3:,} points", None, "deck.cir", "sweep", files=stepped)


def cells(scale: int) -> Iterator[Job]:
    n, curve = side(100, scale), {"formula": "sinh(x / 2)", "range": [-3, 3]}
    yield crossbar("cells: drift and errors", n, cell="pcm", age=86400, read_noise=0, chips=16)
    yield crossbar("cells: read noise", side(32, scale), read_noise=0.02)
    yield crossbar("cells: curve", side(32, scale), cell_curve=curve)
    yield crossbar("cells: curve and wires", side(8, scale), cell_curve=curve, wire_resistance=1)
    yield crossbar("cells: converters and tiles", side(32, scale), adc_bits=6, dac_bits=6, tile=16, wire_resistance=1)
    yield crossbar("cells: thermal noise of wires", side(32, scale), wire_resistance=1, temperature=300)


def _network(feature: str, n: int, action: Command, **blocks: Any) -> Job:
    """A small symmetric network with a few stable states."""
    u, v, inverted = (f"{letter}1..{n}" for letter in "uvn")
    work = workloads.dense(n, 1)
    amplifier = {"input": u, "output": v, "inverted": inverted, "R": "100k", "C": "1n", "summing": "active"}
    blocks |= {"amplifiers": [amplifier], "sources": [{"into": u, "current": (1e-5 * work.I).round(9).tolist()}]}
    blocks |= {"crossbars": [{"into": u, "outputs": v, "weights": work.T.round(4), "unit": "10u"}]}
    return _parts(feature, f"{n} x {n}", {"stop": 2e-3, "gain": {"geometric": [0.3, 2]}, "seed": 1}, action, **blocks)


def searches(scale: int) -> Iterator[Job]:
    faults = {"resistor_tolerance": 0.05, "offset": 0.05}
    over, study = {"run.stop": {"log": [1e-4, 1e-2]}}, {"chips": 100 * scale, "success": "v1 * v2 > 0"}
    tune = {"maximize": "yield", "effort": 0.1, "seed": 1}
    action = Command("tune {}", lambda subject: hc.tune(subject, over, sweep=study, **tune))
    job = _network("tune", 4, action, imperfections=faults, sweep=study, tune=tune | {"over": over})
    yield job._replace(size=f"{study['chips']:,} chips")
    trim = {"parts": "amplifiers.offset", "range": 0.2, "trials": 40}
    trimmed = {"chips": 20 * scale, "success": "abs(v1) < 0.01", "trim": trim}
    job = _network("trim", 4, "sweep", imperfections=faults, sweep=trimmed)
    yield job._replace(size=f"{trimmed['chips']} chips")
    family = {"instances": {"sizes": [16, 24, 32], "count": scale}, "problem.steps": [5, 20], "runs": 64, "seed": 1}
    action = Command("sweep {}", lambda subject: hc.scaling(subject.sweep()))
    netlist = {"problem": {"kind": "maxcut", "generate": {"size": 16}}, "sweep": family}
    yield Job("instances and scaling", f"{3 * scale} instances", None, netlist, action)
    weights = np.triu(np.random.default_rng(0).integers(1, 4, (n := side(3, scale), n)), 1)
    action = Command("build {} board --boards=16", lambda subject: hc.build(subject, boards=16).write("board"))
    yield encoded("build", f"{n} x {n}", hc.MaxCut, "problem", "maxcut", weights=weights + weights.T)._replace(
        action=action
    )
    library = {"cmos.lib": (NETLISTS / "cmos.lib").read_text()}
    for kind, name in (("amplifier", "neuron"), ("op-amp", "miller")):
        line = f"characterize cmos.lib {name} --supply=5"
        action = Command(line, lambda name: hc.characterize("cmos.lib", name, supply=5))
        yield Job(f"characterize an {kind}", "CMOS", lambda name=name: name, None, action, files=library)


def explanations(scale: int) -> Iterator[Job]:
    line = "sensitivity {} --measure=v1 --tolerance=1% --seed=1"
    action = Command(line, lambda subject: hc.sensitivity(subject, "v1", tolerance=0.01, seed=1))
    yield _network("sensitivity", side(8, scale), action)
    action = Command("gradients {} v1", lambda subject: hc.gradients(subject, "v1"))
    yield _network("gradients", side(32, scale), action)
    yield _network("gradients with wires", side(32, scale), action, imperfections={"wire_resistance": 1})
    yield _network("equilibria", side(3, scale), Command("equilibria {}", hc.equilibria))
    yield _network("branches", side(3, scale), Command("branches {}", hc.branches))
    points = side(50, scale)
    action = Command(f"basins {{}} --points={points}", lambda subject: hc.basins(subject, points=points))
    yield _network("basins", 4, action)._replace(size=f"{points} x {points} starts")
    rng, n = np.random.default_rng(0), side(16, scale)
    layers = [{"weights": rng.normal(0, 0.3, shape).round(4)} for shape in ((n, n), (4, n))]
    rows, faults = rng.normal(size=(200, n)).round(4), {"max_conductance": 1e-4, "levels": 16, "wire_resistance": 20}
    labels = (np.tanh(rows @ layers[0]["weights"].T) @ layers[1]["weights"].T).argmax(axis=1)
    network = {"kind": "feedforward", "layers": layers, "inputs": rows, "labels": labels.tolist()}

    def python() -> hc.Experiment:
        ideal = hc.Feedforward([hc.Layer(**layer) for layer in layers], rows, labels)
        return hc.Experiment.from_problem(ideal).with_imperfections(**faults)

    action = Command("retrain {} --steps=5 --seed=1", lambda subject: hc.retrain(subject, steps=5, seed=1))
    yield Job("retrain", f"{n} x {n}, 5 steps", python, {"network": network, "imperfections": faults}, action)


def machines(scale: int) -> Iterator[Job]:
    rng, n = np.random.default_rng(scale), 100 * scale
    planted = rng.choice([-1, 1], n)
    clauses = np.array([(1 + rng.choice(n, 3, replace=False)) * rng.choice([-1, 1], 3) for _ in range(4 * n)])
    clauses = clauses[(np.sign(clauses) == planted[abs(clauses) - 1]).any(axis=1)]
    text = f"p cnf {n} {len(clauses)}\n" + "".join("{} {} {} 0\n".format(*clause) for clause in clauses)
    netlist = {"problem": {"kind": "sat", "file": "formula.cnf"}}
    yield Job("SAT", f"{n:,} variables", lambda: hc.SAT(clauses.tolist()), netlist, files={"formula.cnf": text})
    edges = rng.integers(0, n := 800 * scale, (5 * n, 2))
    cut = encoded(
        "watching", f"{n:,} nodes", hc.MaxCut, "problem", "maxcut", edges=edges[np.ptp(edges, 1) > 0], runs=64
    )
    yield cut._replace(
        python=lambda: hc.Experiment.from_problem(cut.python(), watch=True),
        netlist=cut.netlist | {"run": {"watch": True}},
    )
    whole = crossbar("resume a run", 100, 500 * scale)
    action = Command("run {} --after=first.nc", lambda subject: subject.resume(hc.load_result("first.nc")))
    yield whole._replace(action=action, files={"first.nc": lambda name: hc.save(whole.python().run(), name)})
    graph = np.triu(rng.random((n := side(60, scale), n)) < 0.5, 1) * 1.0
    files = {"machine_graph.csv": lambda name: np.savetxt(name, (graph + graph.T) * (60 / n) ** 0.5, "%.3g", ",")}
    for name in ("bifurcation", "amplitude_control", "chaotic_annealing", "oscillators", "hysteretic"):
        netlist = {"machine.yaml": (NETLISTS / f"{name}.yaml").read_text().replace("1..60", f"1..{n}")}
        yield Job(f"machine: {name.replace('_', ' ')}", f"{n} x {n}", None, "machine.yaml", files=files | netlist)
    u, v, inverted = (f"{letter}1..{n}" for letter in "uvn")
    bits = {"input": u, "output": v, "inverted": inverted, "transfer": "sign", "R": 1, "C": 1, "summing": "active"}
    run = {"stop": 100, "clock": 1, "method": "sequential", "noise": 2, "noise_distribution": "logistic", "runs": 256}
    crossbars = [{"into": u, "outputs": v, "weights": -graph - graph.T}]
    yield _parts("machine: p-bits", f"{n} x {n}", run, amplifiers=[bits], crossbars=crossbars)
    image = np.sign(rng.normal(size=(n := side(64, scale), n)))
    yield encoded("machine: cellular", f"{n} x {n}", hc.Cellular, "network", "cellular", inputs=image, template="edges")


def _workbook(name: str, matrix: np.ndarray) -> None:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in matrix.tolist():
        sheet.append(row)
    book.save(name)


def readers(scale: int) -> Iterator[Job]:
    Q = np.triu(np.random.default_rng(0).integers(-99, 100, (n := side(100, scale), n)))
    listed = "".join(f"{i} {j} {Q[i, j]}\n" for i, j in np.argwhere(Q))
    for kind, name, content in (
        ("workbook", "Q.xlsx", lambda name: _workbook(name, Q)),
        ("MATLAB", "Q.mat", lambda name: io.savemat(name, {"Q": Q})),
        ("Matrix Market", "Q.mtx", lambda name: io.mmwrite(name, sparse.coo_array(Q))),
        ("dimod's list", "Q.coo", f"# vartype=BINARY\n{listed}"),
        ("UTF-16 table", "Q.txt", lambda name: np.savetxt(name, Q, "%d", "\t", encoding="utf-16")),
    ):
        netlist = {"problem": {"kind": "qubo", "file": name, "runs": 16}}
        yield Job(
            f"read: {kind}", f"{n} x {n}", lambda f=name: hc.QUBO.read(f, runs=16), netlist, files={name: content}
        )


GROUPS = real_parts, decks, cells, searches, explanations, machines, readers
