"""The derived circuit: its couplings, its schedules, and the lock that leaves only tours stable.

Voltages are in units of the mean spacing of the cities, and ``R = C = 1``. docs/tsp.md gives the equations.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from hopfield_circuit.circuit import Array, Circuit, Drive, Penalty, Piecewise, Settings
from hopfield_circuit.problems.encoding import Encoding, check_options, count_steps
from hopfield_circuit.problems.tsp.decoder import TourDecoder
from hopfield_circuit.problems.tsp.grid import line_sums, travel
from hopfield_circuit.problems.tsp.landscape import extent, survey


class _Recipe(NamedTuple):
    """Found by search on a mix of uniform, clustered and published instances. Schedules have a value for each knot."""

    knots: tuple[float, ...]  # fractions of the anneal
    gain: tuple[float, ...]  # the first two are times the critical gain
    noise: tuple[float, ...]  # rms, in the amplifiers' argument
    feedback: tuple[float, ...]
    winding: float  # times the extent
    linger: float  # what a city gains, in spacings, by filling two positions in a row
    gain_power: float  # of the spacing
    winding_power: float


_SYMMETRIC = _Recipe(
    (0, 0.22, 0.5, 0.75, 1),
    (1, 0.28, 1.55, 3.2, 4.8),
    (0.8, 1.5, 1.5, 1.3, 1),
    (0.8, 0.85, 0.9, 0.75, 1.4),
    0.43,
    0.5,
    -0.4,
    0.7,
)
_ASYMMETRIC = _SYMMETRIC
_LOCK_STEPS = 160
_LOCK_GAIN = 15.0  # gain times self-feedback: enough to hold every output near a rail, and no stiffer
_SAFE_PENALTY = 2.5
_GUARANTEE = (
    "At the end of the run the stable corners are exactly the tours. "
    "That a run reaches one, and how short it is, are measured and not proved."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Annealer:
    """The options of the derived circuit. Each is derived if it is left out.

    Parameters
    ----------
    penalty
        The weight ``A`` of the constraints, as a multiple of the longest reduced distance. The guarantee needs 2.5.
    gain, noise, feedback, winding
        Factors on the derived schedules, and on the term that keeps a tour from winding round twice.
    steps, dt
        The number of steps of the anneal at effort 1, and their length in RC.
    runs
        How many runs to make.
    """

    penalty: float | None = None
    gain: float = 1.0
    noise: float = 1.0
    feedback: float = 1.0
    winding: float = 1.0
    steps: int | None = None
    dt: float = 0.5
    runs: int | None = None

    def __post_init__(self) -> None:
        positive, not_negative = ("penalty", "gain", "dt"), ("noise", "feedback", "winding")
        check_options(self, positive=positive, whole=("steps", "runs"), not_negative=not_negative)

    def anneal(self, decoder: TourDecoder, effort: float) -> Encoding:
        """The derived circuit for the decoder's distances."""
        n = len(decoder.distances)
        recipe = _SYMMETRIC if np.array_equal(decoder.distances, decoder.distances.T) else _ASYMMETRIC
        d, spacing, unit = survey(decoder.distances)
        d = d - np.diag(recipe.linger * spacing)
        d -= d.min()
        own_gain = spacing**recipe.gain_power
        size = max(extent(d, own_gain), 0.1)
        winding = self.winding * recipe.winding * size
        penalty = self.penalty or 8.0
        A, critical = penalty * max(d.max(), 1.0), 1 / (2 * size + winding / 2)

        T = travel(d) + _constraints(A, winding * spacing**recipe.winding_power)
        circuit = Circuit(T, 2 * A, transfer="logistic", gain=np.repeat(own_gain, n))
        runs, steps = _budget(n)
        steps = count_steps(self.steps or steps, effort)
        settings = Settings(
            stop=(steps + _LOCK_STEPS) * self.dt,
            initial=-np.log(max(n - 1, 1)) / (critical * circuit.gain),
            method="penalty",
            dt=self.dt,
            noise_hold=2 * self.dt,
            precision="single",
            runs=self.runs or runs,
            **self._schedules(recipe, steps, critical, A, np.repeat(spacing, n), circuit.gain),
        )
        parameters = {"circuit": "derived", "distance_unit": unit, "A": float(A), "winding": winding}
        parameters |= {"critical_gain": critical, "steps": steps, "dt": self.dt}
        unproved = f"None: the penalty is under {_SAFE_PENALTY}, so a state with a city left out may be stable."
        return Encoding(circuit, settings, decoder, _GUARANTEE if penalty >= _SAFE_PENALTY else unproved, parameters)

    def _schedules(
        self, recipe: _Recipe, steps: int, critical: float, A: float, spacing: Array, own_gain: Array
    ) -> dict[str, Any]:
        """The anneal, and then the lock: self-feedback rises to ``2A``, where it cancels the penalty's diagonal."""

        def schedule(times: Any, values: Any, shape: Any = "linear") -> Piecewise:
            return Piecewise([(float(t), float(value)) for t, value in zip(times, values, strict=True)], shape)

        end = steps * self.dt
        knots = np.round(np.multiply(recipe.knots, steps)) * self.dt
        quiet, locked, stop = end + np.array([0.3, 0.8, 1.0]) * _LOCK_STEPS * self.dt
        gain = np.array(recipe.gain, dtype=float)
        gain[1] = critical ** (1 - recipe.gain[1]) * gain[2] ** recipe.gain[1]
        gain[0] *= critical
        gain *= self.gain
        gains = schedule([*knots, quiet, locked, stop], [*gain, gain[-1], _LOCK_GAIN / (2 * A), 80 / A], "geometric")
        first_lock = min(_LOCK_GAIN / gain[-1], A)
        lock = schedule([end, end, quiet, locked], [1e-9, first_lock / 10, first_lock, 2 * A], "geometric")
        feedback = self.feedback * np.array([*recipe.feedback, recipe.feedback[-1], 0.0])

        # The noise is set in the amplifiers' argument, so as a voltage it falls as the gain rises.
        times = np.append(np.unique(np.round(np.linspace(0, steps, 33))) * self.dt, quiet)
        noise = np.interp(times, [*knots, quiet], [*recipe.noise, 0.0]) / gains.at(times, stop)
        rms_per_ampere = np.sqrt(np.tanh(self.dt))  # of a draw that is held for two steps
        return {
            "gain": gains,
            "noise": Drive(schedule(times, self.noise * rms_per_ampere * noise), 1 / own_gain),
            "feedback": [Drive(schedule([*knots, quiet, locked], feedback), spacing), Drive(lock)],
            "bias": Drive(lock, -0.55),
        }


def _constraints(A: float, winding: Array) -> Any:
    """``-A`` within each row and column, and ``-winding[x] (1 - cos(2 pi (i - j) / n))`` within city x's row."""
    n = len(winding)
    angles = 2 * np.pi * np.arange(n) / n
    waves = sparse.kron(sparse.eye_array(n), np.array([np.cos(angles), np.sin(angles)]), "csr")
    return Penalty(line_sums(n), np.concatenate([A + winding, np.full(n, A)])) + Penalty(waves, -np.repeat(winding, 2))


def _budget(n: int) -> tuple[int, int]:
    """Runs, and steps for each."""
    return 32, 2200
