"""The circuit of Hopfield and Tank (1985), with the parameters that they printed."""

import numpy as np

from hopfield_circuit.circuit import Circuit, Kronecker, Penalty, Settings
from hopfield_circuit.circuit.lines import line_sums
from hopfield_circuit.problems.encoding import Encoding, count_steps
from hopfield_circuit.problems.tsp.decoder import TourDecoder
from hopfield_circuit.problems.tsp.grid import travel

_U0 = 0.02
_GUARANTEE = "None: most runs of the original circuit end in a state that is no tour."


def encode(decoder: TourDecoder, effort: float, penalty: float, gain: float, runs: int | None) -> Encoding:
    """``T[xi, yj] = -A [x=y][i≠j] - B [i=j][x≠y] - C - D d_xy [j = i±1]`` and ``I = C n'``.

    ``A = B = D = 500``, ``C = 200`` and ``n' = 1.5 n``. The outputs are ``(1 + tanh(u / 0.02)) / 2``, and start near
    ``1/n``. `penalty` is a factor on ``A`` and ``B``, and `gain` one on the gain.
    """
    n = len(decoder.distances)
    A, C, D, gain = 500.0 * penalty, 200.0, 500.0, gain / _U0
    unit = _unit(decoder)
    T = travel(D * decoder.distances / unit) + Penalty(line_sums(n, n), A) + Penalty(np.ones((1, n * n)), C)
    circuit = Circuit(T + Kronecker(2 * A * np.eye(n), n), 1.5 * n * C, transfer="sigmoid")
    settings = Settings(
        stop=count_steps(1000, effort) / 1000,
        gain=gain,
        initial=-np.log(max(n - 1, 1)) / (2 * gain),
        spread=0.1 / gain / np.sqrt(3),  # the rms of their uniform noise of 0.1 u0
        method="rk45",
        rtol=1e-4,
        runs=runs or (128 if n <= 16 else 16),
    )
    parameters = {"circuit": "original", "A": A, "B": A, "C": C, "D": D, "gain": gain, "distance_unit": unit}
    return Encoding(circuit, settings, decoder, _GUARANTEE, parameters)


def _unit(decoder: TourDecoder) -> float:
    """Their cities lie in a unit square. Cities that fill about that much are taken as they are; others are scaled."""
    longest = float(decoder.distances.max())
    return 1.0 if 0.7 <= longest <= np.sqrt(2) or longest <= 0 else longest
