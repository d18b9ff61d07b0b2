"""The Ising machine: one amplifier for each spin of ``E = h's + s'Js/2``, with schedules derived from ``h`` and ``J``.

The clocked circuit sets ``V_i = clip(gain_i g(t) (T V + I + noise)_i - r(t) V_i)`` for one node after another. Each
amplifier's own gain is the inverse of its node's load, so that a hub and a leaf freeze together. It anneals in one of
two ways:

- By overshoot. A negative self-feedback ``r`` above 1 keeps weakly held spins moving, with no need of noise, and a
  rising gain freezes them. On large problems this needs far fewer ticks.
- By noise, at high gain. The runs differ more from each other, which finds the very optimum of a small problem
  more surely. So it does on a lattice, given time: there many spins feel no net field, and overshoot favours the
  states with most of those, however long it runs.

The continuous circuit has tanh amplifiers on RC nodes, and anneals by noise.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from hopfield_circuit.circuit import Array, Circuit, Drive, Piecewise, Settings
from hopfield_circuit.errors import InputError
from hopfield_circuit.problems.encoding import Decoder, Encoding, count_steps
from hopfield_circuit.problems.matrices import largest, with_values
from hopfield_circuit.problems.options import Checked, NotNegative, Positive, Whole
from hopfield_circuit.problems.schedules import through


class _Schedule(NamedTuple):
    """Values at the fractions `_KNOTS` of the anneal, for inputs of size 1. Between them they change geometrically."""

    gain: tuple[float, ...]
    feedback: tuple[float, ...]
    noise: tuple[float, ...]


_KNOTS = (0.0, 0.03, 0.47, 0.93, 1.0)
_SCHEDULES = {
    "overshoot": _Schedule((1.2, 1.8, 2.7, 6.2, 20), (1.25, 0.83, 0.6, 0.22, 0.05), (0.25, 0.17, 0.11, 0.05, 0.015)),
    "noise": _Schedule((50, 50, 50, 100, 500), (0.3, 0.2, 0.08, 0.02, 0.002), (1.5, 0.6, 0.22, 0.06, 0.005)),
}
# A lattice has one barrier height, so all is decided in a narrow range of noise.
_LATTICE = _Schedule((50, 50, 50, 50, 500), (0.35, 0.35, 0.35, 0.35, 0.002), (1.0, 0.36, 0.23, 0.15, 0.02))
_LATTICE_TICKS = 1500  # in fewer, overshoot does as well
_SMALL, _SMALL_WITH_FIELDS = 512, 2000  # spins
_WORK = 1.2e10  # multiplications of all runs at effort 1
_CONTINUOUS_STEP = 0.25  # RC
_FINAL_GAIN = 1e7
_LATCH = 1e-6  # the final self-feedback, which holds a spin that feels no field at its rail


@dataclass(frozen=True, eq=False, kw_only=True)
class Machine(Checked):
    """The options that QUBO, Ising and max-cut problems share. Each is derived if it is left out.

    Parameters
    ----------
    circuit
        ``"clocked"`` or ``"continuous"``.
    anneal
        How the clocked circuit anneals: by ``"noise"`` if the problem is small, or is a lattice with a long run, and
        else by ``"overshoot"``.
    steps
        Clock ticks, or time steps of RC / 4, at effort 1.
    runs
        How many runs to make.
    gain, noise, feedback
        Factors on the derived schedules.
    """

    circuit: Literal["clocked", "continuous"] = "clocked"
    anneal: Literal["overshoot", "noise"] | None = None
    steps: Whole | None = None
    runs: Whole | None = None
    gain: Positive = 1.0
    noise: NotNegative | None = None
    feedback: NotNegative = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.circuit == "continuous" and self.anneal == "overshoot":
            raise InputError("the continuous circuit anneals by noise. Choose that, or leave this out.", field="anneal")

    def encode_spins(self, h: Array, J: sparse.csr_array, decoder: Decoder, effort: float) -> Encoding:
        """The circuit for fields `h` and a symmetric `J` with a zero diagonal."""
        n, clocked = len(h), self.circuit == "clocked"
        T, I, load = _normalised(h, J)
        work = J.nnz + 8 * n
        steps = self.steps or int(np.clip(min(_WORK / 32 / work, 200 + 10 * n), 200, 3000))
        affordable = 2 ** int(np.log2(_WORK / (work * steps)))
        runs = self.runs or int(np.clip(affordable, 64 if n <= 200_000 else 2, 512))
        steps = count_steps(steps, effort)
        large = n > (_SMALL_WITH_FIELDS if h.any() else _SMALL)
        lattice = steps >= _LATTICE_TICKS and _is_lattice(h, J)
        anneal = self.anneal or ("overshoot" if clocked and large and not lattice else "noise")
        schedule = _LATTICE if lattice and anneal == "noise" else _SCHEDULES[anneal]
        circuit = Circuit(T, I, transfer="clip" if clocked else "tanh", gain=1 / load)
        noise = 1.0 if anneal == "noise" else _noise_beside_overshoot(steps, bool(h.any()))
        noise = noise if self.noise is None else self.noise
        weights = load if anneal == "overshoot" else 1.0
        settings = self._clocked(steps, schedule, noise * weights, load) if clocked else self._continuous(steps, noise)
        guarantee = (
            "Every run gives a valid answer. One that comes to rest cannot be improved by changing one variable. "
            "None is proved optimal."
        )
        parameters = {"circuit": self.circuit, "anneal": anneal, "steps": steps}
        return Encoding(circuit, settings.replace(runs=runs), decoder, guarantee, parameters)

    def _clocked(self, ticks: int, schedule: _Schedule, noise: Array | float, load: Array) -> Settings:
        descent = 1 - min(0.3, 0.005 + 6 / ticks)
        knots = np.union1d(_KNOTS, np.linspace(0, 1, 12))

        def falling(values: tuple[float, ...], last: float) -> Piecewise:
            """Short straight pieces, since a geometric ramp could not end at 0 or change its sign."""
            levels = np.exp(np.interp(knots, _KNOTS, np.log(values)))
            return through([*(descent * knots), (2 * descent + 1) / 3], [*levels, last])

        gains = [*(self.gain * np.array(schedule.gain)), _FINAL_GAIN]
        return Settings(
            stop=ticks,
            clock=1.0,
            method="sequential",
            gain=through([*(descent * np.array(_KNOTS)), descent], gains, "geometric"),
            feedback=Drive(falling(schedule.feedback, -_LATCH), -self.feedback * load) if self.feedback else (),
            noise=Drive(falling(schedule.noise, 0.0), noise) if np.any(noise) else 0.0,
            spread=0.1,
            precision="single",
        )

    def _continuous(self, steps: int, noise: float) -> Settings:
        quiet = 1 - min(0.3, 0.02 + 40 / steps)
        return Settings(
            stop=steps * _CONTINUOUS_STEP,
            dt=_CONTINUOUS_STEP,
            method="sequential",
            gain=through([0.0, quiet, 1.0], [self.gain * gain for gain in (1.5, 4.0, 1000.0)], "geometric"),
            noise=through([0.0, quiet, quiet], [0.8 * noise, 0.05 * noise, 0.0]),
            spread=0.1,
            precision="single",
        )


def _is_lattice(h: Array, J: sparse.csr_array) -> bool:
    """Whether most spins have four couplings, or most have six, all of about one size, and none has a field."""
    degrees = np.diff(J.indptr)
    if h.any() or max(np.mean(degrees == 4), np.mean(degrees == 6)) < 0.8:
        return False
    sizes = np.abs(J.data)
    return bool(np.mean(np.isclose(sizes, np.median(sizes), rtol=0.05, atol=0)) > 0.95)


def _noise_beside_overshoot(ticks: int, fields: bool) -> float:
    """Noise only slows a short run. A long one would fall into a cycle without it, and fields draw all runs one way."""
    return float(np.clip(2 * np.log10(ticks / 3000), fields, 2))


def _normalised(h: Array, J: sparse.csr_array) -> tuple[sparse.csr_array, Array, Array]:
    """``T`` and ``I``, scaled so that a random state gives a typical node an input of 1, and each node's load."""
    factor = -1 / (max(largest(h), largest(J.data)) or 1.0)
    T, I = with_values(J, J.data * factor), h * factor
    load = with_values(T, abs(T.data)) @ np.ones(len(I)) + abs(I)
    if not load.any():
        return T, I, np.ones(len(I))
    squares = T.data @ T.data
    # A repulsion of all from all, as in a dense graph, only holds the sides in balance. It decides nothing.
    mode = T @ load
    repulsion = min(mode @ (T @ mode) / (mode @ mode), 0.0) if mode @ mode else 0.0
    variance = max(squares - repulsion**2, 0.2 * squares) or I @ I
    scale = np.sqrt(np.count_nonzero(load) / variance)
    T.data *= scale
    return T, I * scale, np.where(load > 0, np.maximum(load / load[load > 0].mean(), 1e-9), 1.0)
