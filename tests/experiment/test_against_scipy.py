"""Random netlists with real-world values, at default settings, against nodal analysis and SciPy."""

import json
from functools import partial

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import approx_fprime

import hopfield_circuit as hc

CURVES = {
    "tanh": np.tanh,
    "sigmoid": lambda x: (1 + np.tanh(x)) / 2,
    "logistic": lambda x: (1 + np.tanh(x / 2)) / 2,
    "clip": lambda x: np.clip(x, -1, 1),
}


def random_netlist(seed):
    """Amplifiers on the nodes u, a bare capacitive node x, and nodes w with no capacitance."""
    rng = np.random.default_rng(seed)
    n = rng.integers(2, 8)
    states, bare = [*(f"u{k}" for k in range(n)), "x"], ["w0", "w1"]
    outputs = [f"{side}{k}" for k in range(n) for side in "vn"]

    def part(a, others, low, high):
        return {"between": [a, str(rng.choice([b for b in others if b != a]))], "value": 10 ** rng.uniform(low, high)}

    amplifiers = [
        {"input": f"u{k}", "output": f"v{k}", "inverted": f"n{k}", "transfer": str(rng.choice(list(CURVES)))}
        | {"gain": rng.uniform(0.5, 2), "offset": rng.normal(0, 0.05), "swing": rng.uniform(1, 3)}
        for k in range(n)
    ]
    resistors = [part(node, outputs, 3, 6) for node in 2 * states + bare]
    resistors += [part(node, [*states, *bare, "in", "gnd"], 3, 6) for node in states + bare]
    capacitors = [part(node, ["gnd"], -12, -6) for node in states]
    capacitors += [part(str(rng.choice(states)), states, -12, -6) for _ in range(seed % 3)]
    stop = 3e4 * max(capacitor["value"] for capacitor in capacitors)
    return {
        "amplifiers": amplifiers,
        "resistors": resistors,
        "capacitors": capacitors,
        "sources": [
            {"node": "in", "voltage": {"sine": [1, 2 / stop]}},
            {"into": "u0", "current": {"ramp": [0, rng.normal(0, 2e-5), stop / 2]}},
            {"into": "w0", "current": rng.normal(0, 1e-6)},
        ],
        "run": {
            "stop": stop,
            "gain": {"geometric": [0.3, 4]},
            "initial": {node: rng.normal(0, 0.2) for node in states},
        },
    }


def reference(netlist, times):
    """Each free node's voltage over time."""
    amplifiers, run, (_, ramp, steady) = netlist["amplifiers"], netlist["run"], netlist["sources"]
    states = list(run["initial"])
    nodes = [*states, "w0", "w1", "in", *(a[side] for a in amplifiers for side in ("output", "inverted")), "gnd"]
    S, W, D = slice(len(states)), slice(len(states), len(states) + 2), slice(len(states) + 2, None)

    def laplacian(parts, power):
        ends = np.array([[(node == a) - (node == b) for node in nodes] for a, b in (p["between"] for p in parts)])
        return ends.T * [part["value"] ** power for part in parts] @ ends

    Y, C = laplacian(netlist["resistors"], -1), laplacian(netlist["capacitors"], 1)

    def voltages(t, u):
        gain = 0.3 * (4 / 0.3) ** (t / run["stop"])
        v = [
            a["swing"] * CURVES[a["transfer"]](gain * a["gain"] * (x - a["offset"]))
            for a, x in zip(amplifiers, u, strict=False)
        ]
        driven = np.r_[np.sin(4 * np.pi * t / run["stop"]), np.kron(v, [1, -1]), 0]
        return np.r_[u, np.linalg.solve(Y[W, W], [steady["current"], 0] - Y[W, S] @ u - Y[W, D] @ driven), driven]

    def slope(t, u):
        current = -Y[S] @ voltages(t, u)
        current[0] += ramp["current"]["ramp"][1] * min(2 * t / run["stop"], 1)
        return np.linalg.solve(C[S, S], current)

    start = list(run["initial"].values())
    solution = solve_ivp(slope, (0, run["stop"]), start, "LSODA", times, rtol=1e-10, atol=1e-12)
    assert solution.success
    rates = [np.linalg.eigvals(approx_fprime(u, partial(slope, t))) for t, u in zip(times, solution.y.T, strict=True)]
    spirals_out = np.array([((rate.real * run["stop"] > 1000) & (rate.imag != 0)).any() for rate in rates])
    return dict(zip(nodes[:-1], np.array(list(map(voltages, times, solution.y.T))).T, strict=False)), spirals_out


@pytest.mark.parametrize("seed", [*range(12), 5019])
def test_default_settings_agree_with_scipy(tmp_path, seed):
    netlist = random_netlist(seed)
    (tmp_path / "random.yaml").write_text(json.dumps(netlist))
    result = hc.load(tmp_path / "random.yaml").run(record=21, threads=1)
    expected, spirals_out = reference(netlist, result.trace.t)
    # Once a fast oscillation has grown out of rounding, no two solvers agree on its phase, and LSODA may miss it.
    assert not spirals_out[-1] or result.status[0] == "oscillating"
    comparable = ~np.maximum.accumulate(spirals_out)
    assert comparable.sum() > 10
    full_scale = max(np.abs(volts).max() for volts in expected.values())
    for node, volts in expected.items():
        ours = np.append(result.trace.nodes[node][0, :-1], result.nodes[node][0])
        np.testing.assert_allclose(ours[comparable], volts[comparable], rtol=0, atol=1e-4 * full_scale, err_msg=node)


def test_an_oscillation_that_grows_from_a_small_motion_takes_the_right_branch(tmp_path):
    netlist = random_netlist(5195)
    (tmp_path / "random.yaml").write_text(json.dumps(netlist))
    trace = hc.load(tmp_path / "random.yaml").run(record=21, threads=1).trace
    # The other branch is volts away. LSODA differs from our tightest run by 1.5e-4 of full scale.
    np.testing.assert_allclose(trace.nodes["v3"][0], reference(netlist, trace.t)[0]["v3"], rtol=0, atol=2e-3)
