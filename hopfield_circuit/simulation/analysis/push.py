"""The stability of a linear circuit that is too large for eigenvalues: push it, and see what becomes of the push.

Krylov methods miss a rightmost eigenvalue that has many beside it, or faster ones far to its left. The integrators
do not, and they keep the coupling's structure.
"""

import numpy as np

from hopfield_circuit.circuit import Array, Circuit, Settings
from hopfield_circuit.engine import codes
from hopfield_circuit.simulation.evaluation.scales import Scales
from hopfield_circuit.simulation.evaluation.snapshot import evaluate
from hopfield_circuit.simulation.running.execution import execute

_ROUNDS = 24  # each four times as long as the last
_SURE_GROWTH = 20.0  # nepers in one round, which no passing amplification reaches
UNLUCKY = 1e-5  # of its usual share, a mode has less in a random push about this often
_WORK = 2e10  # multiplications, for one evaluation a step


def _rate(circuit: Circuit, u: Array) -> float:
    """``|du/dt| / |u|`` at a state of length 1."""
    states = ~circuit.instant
    current = circuit.passed_on(u, circuit.gain) - u / circuit.R if states.all() else evaluate(circuit, u).current[0]
    return float(np.linalg.norm(current[states] / circuit.C[states]))


def growth_of_a_push(circuit: Circuit, briefly: bool) -> complex | None:
    """About the eigenvalue that grows fastest, in 1/s; 0 if none is seen to, and None if `briefly` cannot tell."""
    u = np.random.default_rng(0).standard_normal(circuit.n) * ~circuit.instant
    u /= np.linalg.norm(u)
    if not (rate := _rate(circuit, u)):
        return 0
    stop, steps = 2 / rate, int(np.clip(_WORK / Scales(circuit).work, 1000, 20_000))
    method, steps = ("rk45", min(steps, 2 * circuit.n)) if briefly else ("auto", steps)
    total, earlier, found = 0.0, 0.0, 0j
    for _ in range(_ROUNDS):
        settings = Settings(stop=stop, initial=u, method=method, rtol=1e-5, max_steps=max(steps, 1))
        outcome = execute(circuit, settings, 1, None)[1]
        _, status, _, taken, _ = outcome.ends[:5, 0]
        if status == codes.OUT_OF_STEPS:
            return None if briefly else found
        if status == codes.DIVERGED:
            return complex(230 / stop)  # at least 1e100 in this time
        u = outcome.u[0] * ~circuit.instant
        growth = np.log(max(size := float(np.linalg.norm(u)), 1e-300))
        if (total := total + growth) < np.log(UNLUCKY / np.sqrt(circuit.n)):
            return 0
        u, real = u / size, growth / stop
        # An exponential grows four times as much in each round. A chain of integrators gains the same in each.
        grows = (growth > 0.5 and growth > 3 * earlier) or growth > _SURE_GROWTH
        found = complex(real, np.sqrt(max(_rate(circuit, u) ** 2 - real**2, 0.0))) if grows else 0j
        if growth > _SURE_GROWTH:
            break
        stop, earlier, steps = 4 * stop, growth, steps - int(taken)
    return found
