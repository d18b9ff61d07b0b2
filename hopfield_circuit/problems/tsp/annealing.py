"""The derived circuit: its couplings, its schedules, and the lock that leaves only tours stable.

Voltages are in units of the mean spacing of the cities, and ``R = C = 1``. docs/tsp.md gives the equations.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from hopfield_circuit.circuit import Array, Circuit, Drive, Penalty, Settings
from hopfield_circuit.circuit.lines import line_sums
from hopfield_circuit.problems.encoding import Encoding, count_steps
from hopfield_circuit.problems.options import Checked, NotNegative, Positive, Whole
from hopfield_circuit.problems.schedules import through
from hopfield_circuit.problems.tsp.decoder import TourDecoder
from hopfield_circuit.problems.tsp.grid import travel
from hopfield_circuit.problems.tsp.landscape import extent, survey


class _Recipe(NamedTuple):
    """What depends on the number of cities. Schedules have a value at each of the `_KNOTS`."""

    gain: Any  #: at the last three knots; the first two follow the critical gain
    noise: Any  #: rms, in the amplifiers' argument
    feedback: Any  #: times the city's spacing
    winding: float  #: times the extent, at an extent of 1
    crowding: float  #: the share of their distance that two cities pay for holding one position

    @staticmethod
    def of(n: int) -> "_Recipe":
        share = np.interp(np.log(n), np.log([6, 36]), [0, 1])
        gain = np.power(_FEW.gain, 1 - share) * np.power(_MANY.gain, share)
        pairs = zip(_FEW[1:], _MANY[1:], strict=True)
        return _Recipe(gain, *(np.multiply(few, 1 - share) + np.multiply(many, share) for few, many in pairs))


# These numbers come from searches on uniform, clustered, gridded and published instances.
_KNOTS = (0.0, 0.24, 0.78, 0.9, 1.0)  # fractions of the anneal
# At a crowding of 1, no barrier stands between two tours that differ by an exchange of neighbours, so a high gain finds
# the shorter. That decides among a few cities. Among many the outline matters more, and it forms better without.
_FEW = _Recipe((2.8, 12.0, 60.0), (0.9, 0.9, 0.7, 0.35, 0.08), (0.4, 0.3, 0.08, 0.0, 0.0), 0.1, 1.0)
_MANY = _Recipe((2.05, 4.7, 7.6), (1.3, 1.45, 1.15, 0.9, 0.27), (1.4, 1.2, 0.55, 0.2, 0.7), 0.18, 0.0)
_FIRST_GAIN = 1.2  # times the critical gain
_DWELL = 0.36  # how far, in ratio, the gain has risen at the second knot towards the third
_LINGER = 0.43  # what a city gains, in its spacings, by filling two positions in a row
# Far-apart clusters hardly feel each other, and early noise would turn one the wrong way round.
_CALM = (6.0, 10.0), (1.0, 0.3)  # extents, and factors on that noise
_MOST_WINDING = 1.45  # on a large map, times the recipe's
_GAIN_POWER, _NOISE_POWER, _WINDING_POWER = -0.26, 0.36, 0.85  # of a city's spacing
_PENALTY = 10.0
_NOISE_HOLD = 7.0  # RC. Noise this slow tilts the landscape, and so sends the runs to different tours.
_LOCK_STEPS = 160
_LOCK_GAIN = 15.0  # gain times self-feedback: enough to hold every output near a rail, and no stiffer
_FINAL_GAIN = 100.0  # times A, a tenth of which is the least input at a corner
_SAFE_PENALTY = 2.5
_schedule = partial(through, relative=False)
_GUARANTEE = (
    "At the end of the run the stable corners are exactly the tours. "
    "That a run reaches one, and how short it is, are measured and not proved."
)


@dataclass(frozen=True, eq=False, kw_only=True)
class TourAnnealer(Checked):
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

    penalty: Positive | None = None
    gain: Positive = 1.0
    noise: NotNegative = 1.0
    feedback: NotNegative = 1.0
    winding: NotNegative = 1.0
    steps: Whole | None = None
    dt: Positive = 0.5
    runs: Whole | None = None

    def anneal(self, decoder: TourDecoder, effort: float) -> Encoding:
        """The derived circuit for the decoder's distances."""
        n = len(decoder.distances)
        (d, spacing, unit), recipe = survey(decoder.distances), _Recipe.of(n)
        d = d - np.diag(_LINGER * spacing)
        d -= d.min()
        own_gain = spacing**_GAIN_POWER
        size = max(extent(d, own_gain), 0.1)
        winding = self.winding * size * float(recipe.winding) * min(size**0.3, _MOST_WINDING)
        calm = np.interp(size, *_CALM)
        recipe = recipe._replace(noise=recipe.noise * [calm, calm, 1, 1, 1])
        penalty = self.penalty or _PENALTY
        A, critical = penalty * max(d.max(), 1.0), 1 / ((2 + float(recipe.crowding)) * size + winding / 2)

        T = travel(d, recipe.crowding) + _constraints(A, winding * spacing**_WINDING_POWER)
        circuit = Circuit(T, 2 * A, transfer="logistic", gain=np.repeat(own_gain, n))
        runs, steps = _budget(n)
        steps = count_steps(self.steps or steps, effort)
        settings = Settings(
            stop=(steps + _LOCK_STEPS) * self.dt,
            initial=-np.log(max(n - 1, 1)) / (_FIRST_GAIN * critical * circuit.gain),
            method="penalty",
            dt=self.dt,
            noise_hold=max(round(_NOISE_HOLD / self.dt), 1) * self.dt,
            precision="single",
            runs=self.runs or runs,
            **self._schedules(recipe, steps, _FIRST_GAIN * critical, A, spacing, recipe.crowding * np.diag(d)),
        )
        parameters = {"circuit": "derived", "distance_unit": unit, "A": float(A), "winding": winding}
        parameters |= {"critical_gain": critical, "steps": steps, "dt": self.dt}
        unproved = f"None: the penalty is under {_SAFE_PENALTY}, so a state with a city left out may be stable."
        return Encoding(circuit, settings, decoder, _GUARANTEE if penalty >= _SAFE_PENALTY else unproved, parameters)

    def _schedules(
        self, recipe: _Recipe, steps: int, start: float, A: float, spacing: Array, own: Array
    ) -> dict[str, Any]:
        """The anneal, and then the lock: self-feedback rises to ``2A + own``, where it cancels the diagonal of ``T``.

        The gain begins at `start`. It falls as the lock closes, which keeps the circuit gentle enough to mend a row.
        """
        n, spacing = len(spacing), np.repeat(spacing, len(spacing))
        end, knots = steps * self.dt, np.round(np.multiply(_KNOTS, steps)) * self.dt
        quiet, locked, stop = (steps + np.round(np.array([0.3, 0.8, 1.0]) * _LOCK_STEPS)) * self.dt
        levels = self.gain * np.array([start, start ** (1 - _DWELL) * recipe.gain[0] ** _DWELL, *recipe.gain])
        # Outputs that are shared evenly among m coincident cities split only once gain times feedback exceeds m.
        splitting = _LOCK_GAIN + 2 * n
        gains = [*levels, levels[-1], splitting / (2 * A), max(_FINAL_GAIN, splitting) / A]
        gain = _schedule([*knots, quiet, locked, stop], gains, "geometric")
        first = min(_LOCK_GAIN / levels[-1], A)
        # It creeps on to the very end: a run at rest would get a test of stability that writes the coupling out.
        lock = _schedule([end, end, quiet, locked, stop], [1e-9, first / 10, first, 1.96 * A, 2 * A], "geometric")
        feedback = _schedule([*knots, quiet, locked], self.feedback * np.r_[recipe.feedback, recipe.feedback[-1], 0.0])
        # As a voltage, the noise falls as the gain rises.
        times = np.append(np.unique(np.round(np.linspace(0, steps, 25))) * self.dt, [quiet, locked])
        noise = np.interp(times, [*knots, quiet, locked], [*recipe.noise, recipe.noise[-1] / 3, 0.0])
        return {
            "gain": gain,
            "noise": Drive(
                _schedule(times, self.noise * noise / gain.at(times, stop)), spacing ** (_NOISE_POWER - _GAIN_POWER)
            ),
            "feedback": [Drive(feedback, spacing), Drive(lock, np.repeat(1 + own / (2 * A), n))],
            "bias": Drive(lock, -0.55),
        }


def _constraints(A: float, winding: Array) -> Any:
    """``-A`` within each row and column, and ``-winding[x] (1 - cos(2 pi (i - j) / n))`` within city x's row."""
    n = len(winding)
    angles = 2 * np.pi * np.arange(n) / n
    waves = sparse.kron(sparse.eye_array(n), np.array([np.cos(angles), np.sin(angles)]), "csr")
    return Penalty(line_sums(n, n), np.concatenate([A + winding, np.full(n, A)])) + Penalty(
        waves, -np.repeat(winding, 2)
    )


def _budget(n: int) -> tuple[int, int]:
    """Runs, and steps for each. Small instances gain from more runs, and large ones from longer runs."""
    runs = 256 if n <= 20 else 128 if n <= 45 else 48 if n <= 80 else 24 if n <= 250 else 2
    return runs, min(max((120 if n > 80 else 100) * n, 800), 16_000)
