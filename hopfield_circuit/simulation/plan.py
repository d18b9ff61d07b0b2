"""Settling everything about a simulation that the user left open: method, step, precision and tiles."""

from functools import cached_property
from typing import Any

import numpy as np

from hopfield_circuit import limits
from hopfield_circuit.circuit import (
    Array,
    Circuit,
    Constant,
    Dense,
    Drive,
    Kronecker,
    Settings,
    Signal,
    as_signal,
)
from hopfield_circuit.circuit.arrays import common_runs, per_unit
from hopfield_circuit.circuit.signals import Value
from hopfield_circuit.engine.simd import WIDTH
from hopfield_circuit.errors import InputError
from hopfield_circuit.simulation.assembly import Excitation
from hopfield_circuit.simulation.penalty import split
from hopfield_circuit.simulation.sampling import Sampling
from hopfield_circuit.simulation.scales import Scales
from hopfield_circuit.simulation.solvers import LARGEST_IN_LANES, is_sparse
from hopfield_circuit.simulation.steppers import METHODS

_TILE_VALUES = 4_000_000  # nodes times lanes; a value takes about 100 bytes in all


def _value(array: Any) -> Value:
    """A float, or one for each run if they differ."""
    array = np.asarray(array, dtype=float)
    return float(array.flat[0]) if (array == array.flat[0]).all() else array


class Plan:
    """How `circuit` is to be run. Nothing here depends on the start, the seed or the threads."""

    def __init__(self, circuit: Circuit, settings: Settings) -> None:
        self.circuit, self.settings, self.scales = circuit, settings, Scales.of(circuit)
        self.runs = common_runs([circuit.runs, settings.count()])
        limits.require_within(
            self.runs * circuit.n, limits.RESULT_VALUES, "values in a result", "Use a sweep, or fewer runs."
        )
        self.gain: Signal = as_signal(settings.gain)  # type: ignore[arg-type]
        self.peak_gain = self.gain.segments(settings.stop).peak()
        self.clocked = settings.clock is not None
        self.noisy = isinstance(settings.noise, Drive) or isinstance(settings.noise_density, Drive)
        self.noisy |= bool(circuit.noise_density.any())
        self.instant = bool(circuit.instant.any())
        self.random = self.noisy or self.shuffles or bool(np.any(settings.spread))
        self.rtol = settings.rtol
        self.patience = np.inf
        self.name = self._choose_method()
        self.method = METHODS[self.name]
        self._choose_steps()
        self.excitation = self._excitation()
        self.sampling = Sampling.of(self) if settings.record is not None else None

    def _choose_method(self) -> str:
        settings, circuit, scales = self.settings, self.circuit, self.scales
        if settings.method == "sequential" and not isinstance(settings.order, str):
            per_unit(settings.order, circuit.n, "order")
        elif settings.method != "sequential" and not (isinstance(settings.order, str) and settings.order == "index"):
            raise InputError('only the sequential method has an order. Set method to "sequential".', field="order")
        if circuit.instant.all():  # there is nothing to integrate
            return "exact"
        if settings.method != "auto":
            if settings.method not in METHODS:
                raise InputError("this method is not available.", field="method")
            return settings.method
        if self.clocked:
            return "exact"
        if self.noisy:
            if settings.dt is not None or np.all(10 * self._stable_step >= self._noise_interval):
                return "etd2"
            self.rtol = 1e-4 if settings.rtol == Settings.rtol else settings.rtol  # the noise hides the rest
        # An implicit run costs about as much as this many explicit steps.
        if circuit.n > 3000 and (scales.structured or not is_sparse(circuit)):
            return "rk45"
        self.patience = 6000.0 if is_sparse(circuit) else 600 + 25 * circuit.n**3 / scales.work
        spread = np.median(np.minimum(settings.stop, np.maximum(scales.slowest, settings.stop / 100)) / scales.fastest)
        return self.stiff_method if spread > 3 * self.patience else "rk45"

    @property
    def stiff_method(self) -> str:
        """A multistep method factors seldom, but must start anew after each jump, corner and draw of noise."""
        settings = self.settings
        signals = [self.gain, *(drive.signal for drive in (*self.circuit.sources, *settings.bias, *settings.feedback))]
        if self.circuit.n <= LARGEST_IN_LANES or self.noisy or self.scales.jumps:
            return "stiff"
        return "bdf" if sum(len(signal.segments(settings.stop).begin) for signal in signals) < 40 else "stiff"

    @cached_property
    def _stable_step(self) -> Array:
        """A parallel fixed step that follows the fastest RC and the fastest loop."""
        scales = Scales.of(split(self.circuit)[1]) if self.settings.method == "penalty" else self.scales
        rate = scales.loop_rate(self.peak_gain)
        for drive in self.settings.feedback:
            strength = np.abs(drive.weights).max() * drive.signal.segments(self.settings.stop).peak() * self.peak_gain
            rate = (
                rate
                + strength * (np.abs(scales.max_slopes) / np.where(self.circuit.instant, np.inf, self.circuit.C)).max()
            )
        return 1 / np.maximum(
            np.maximum(1.5 * rate, (100 if scales.jumps else 5) / scales.fastest), 100 / self.settings.stop
        )

    @cached_property
    def _noise_interval(self) -> Array:
        """How long a draw is held under an adaptive method. Faster nodes still get their variance."""
        stop = self.settings.stop
        return np.clip(self.scales.fastest / 5, np.minimum(stop / 5000, self.scales.slowest / 5), stop / 100)

    def _choose_steps(self) -> None:
        settings, stop = self.settings, self.settings.stop
        self.end: Value = stop
        if settings.clock is not None:
            ticks = np.floor(stop / settings.clock * (1 + 1e-9))
            if np.any(ticks < 1):
                raise InputError("the run ends before the first tick. Make stop at least one period.", field="clock")
            self.dt, self.end = settings.clock, _value(ticks * settings.clock)
        elif self.method.adaptive:
            self.dt = stop if settings.dt is None or self.name == "implicit" else settings.dt
        else:
            self.dt = _value(self._stable_step) if settings.dt is None else settings.dt
            if self.noisy or settings.dt is None:  # the last draw of noise must be held as long as the others
                self.dt = _value(stop / np.ceil(stop / self.dt * (1 - 1e-9)))
        self.hold = self.dt
        if self.noisy and settings.noise_hold is not None:
            self.hold = _value(np.maximum(np.round(settings.noise_hold / self.dt), 1) * self.dt)
        if self.noisy and self.method.adaptive:
            interval = np.minimum(self._noise_interval, self.dt) if settings.noise_hold is None else settings.noise_hold
            self.hold = _value(stop / np.ceil(stop / interval * (1 - 1e-9)))
        steps = float(np.max(stop / np.minimum(self.dt, self.hold)))
        limits.require_within(
            steps, settings.max_steps, "steps", "Shorten the run, lengthen the step, or raise max_steps."
        )

    def _excitation(self) -> Excitation:
        circuit, settings = self.circuit, self.settings
        bias = circuit.I if settings.inputs is None else circuit.I + per_unit(settings.inputs, circuit.n, "inputs")
        quiet = Excitation(self.gain, bias, (*circuit.sources, *settings.bias), settings.feedback)  # type: ignore[arg-type, misc]
        if not self.noisy:
            return quiet
        # A current held for a while has the amplitude that makes u+ = a u + (1 - a) R i the exact Ornstein-Uhlenbeck step.
        hold = np.reshape(self.hold, (-1, 1)) if np.ndim(self.hold) else self.hold
        with np.errstate(divide="ignore", invalid="ignore"):
            z = hold / self.scales.time_constants
            swing = np.tanh(z / 2)
            per_volt = 1 / circuit.R if self.clocked else np.where(z > 0, 1 / (circuit.R * np.sqrt(swing)), 0.0)
            per_density = np.sqrt(np.where(circuit.instant | (z == 0) | self.clocked, 1.0, z / 2 / swing) / (2 * hold))

        def weights(drive: Drive) -> Array:
            units, values = drive.spread(circuit.n)
            spread = np.zeros((*values.shape[:-1], circuit.n))
            spread[..., units] = values
            return spread * (~circuit.instant if drive.units is None else 1.0)

        constant, voltage, density = circuit.noise_density, settings.noise, settings.noise_density
        if isinstance(voltage, Drive) and isinstance(density, Drive):
            table = density.signal.segments(settings.stop)
            if table.still_from(settings.stop).any():
                raise InputError("only one of noise and noise_density can follow a schedule.", field="noise_density")
            constant = np.hypot(constant, weights(density) * table.peak()[:, None])
        noise, scheduled = quiet.noise, np.zeros(circuit.n)
        for drive, scale in ((density, per_density), (voltage, per_volt)):
            if isinstance(drive, Drive):
                noise, scheduled = drive.signal, weights(drive) * scale
        return quiet._replace(
            noise=noise, scheduled_noise=scheduled, constant_noise=constant * per_density if constant.any() else None
        )

    @property
    def shuffles(self) -> bool:
        return isinstance(self.settings.order, str) and self.settings.order == "random"

    @property
    def sweeps(self) -> bool:
        """Whether the sequential method can go row by row, rather than evaluate the whole circuit for each group."""
        circuit = self.circuit
        simple = not (circuit.instant.any() or circuit.G or circuit.coupling.products)
        return self.name == "sequential" and simple and isinstance(self.settings.order, str)

    @cached_property
    def drive_at_zero(self) -> Array:
        """The constant current into each node at ``u = 0``."""
        through_zero = np.isin(
            self.circuit.transfer[:1] if self.circuit.curves.strides == (0,) else self.circuit.transfer, _ODD
        )
        if through_zero.all() and not self.circuit.offset.any():
            return self.excitation.bias
        return self.excitation.bias + self.scales.at_zero.current

    @cached_property
    def unbiased(self) -> bool:
        """Whether ``u = 0`` is an equilibrium, near which the circuit is homogeneous."""
        excitation, circuit = self.excitation, self.circuit
        if self.noisy or excitation.currents or excitation.bias.any() or circuit.offset.any() or self.scales.jumps:
            return False
        return not self.drive_at_zero.any() and not ("at_zero" in vars(self.scales) and self.scales.at_zero.v.any())

    @cached_property
    def degenerate(self) -> bool:
        """Whether two nodes are driven alike, or one not at all, as a symmetry of the circuit would require."""
        with np.errstate(invalid="ignore"):
            volts = np.sort(
                np.abs(np.nan_to_num(self.drive_at_zero * self.circuit.R))[..., ~self.circuit.instant], axis=-1
            )
        alike = np.diff(volts, prepend=0.0) <= 1e-13 * np.maximum(
            volts[..., -1:], np.nan_to_num(self.scales.reach[..., None], posinf=0)
        )
        return bool(alike.mean() > (0 if self.circuit.n < 1000 else 0.01)) if alike.size else False

    @cached_property
    def may_forget(self) -> bool:
        """Whether a run could lose its start in rounding at a low gain, and then be sent either way by rounding."""
        if self.noisy or self.clocked or isinstance(self.gain, Constant) or self.name == "implicit":
            return False
        return bool(np.any(self.settings.stop > 25 * self.scales.slowest)) and self.degenerate and not self.unbiased

    @cached_property
    def real(self) -> Any:
        """The precision of couplings and curves. Single rounds them by 1e-7, which must stay out of sight."""
        settings, circuit, scales = self.settings, self.circuit, self.scales
        if self.method.implicit or settings.precision != "auto":
            return np.float32 if settings.precision == "single" and not self.method.implicit else np.float64
        if scales.work < 700 or scales.work * self.runs < 4000 or self.instant or circuit.G:
            return np.float64
        sizes = np.abs(
            [np.min(circuit.R), np.min(circuit.C), np.max(circuit.C), np.max(scales.row_sums), np.max(circuit.swing)]
        )
        if not ((sizes > 1e-15) & (sizes < 1e15)).all():
            return np.float64
        with np.errstate(invalid="ignore"):
            currents = scales.row_sums * np.abs(circuit.swing).max()
            if self.noisy:
                noise = self.excitation.scheduled_noise * self.excitation.noise.segments(settings.stop).peak().min()
                return np.float32 if (np.abs(noise).mean(axis=-1) > 1e-4 * currents.mean(axis=-1)).all() else np.float64
            if not self.method.adaptive or self.rtol < 1e-6 or self.degenerate:
                return np.float64
            biased = np.abs(self.drive_at_zero).mean(axis=-1) > 1e-3 * currents.mean(axis=-1)
            gentle = scales.reach * self.peak_gain * np.abs(scales.max_slopes).max() < 1e4
        return np.float32 if np.all(biased & gentle) else np.float64

    @cached_property
    def tiles(self) -> list[tuple[slice, int]]:
        """Each tile's runs and its number of lanes."""
        n, terms = self.circuit.n, self.circuit.coupling.terms
        alone, widest = 3, 256 if n <= 8 else 128 if n <= 32 else 64 if n <= 256 else 32 if n <= 2500 else WIDTH
        if isinstance(terms[0], Dense) and not self.sweeps:
            widest = max(widest, 256 // np.dtype(self.real).itemsize)
        if self.sweeps:
            alone = 1
        elif any(isinstance(term, Kronecker) for term in terms) and n > 2500:
            alone = 3 if self.name == "penalty" else 8
        if self.method.implicit:
            widest = WIDTH if n <= LARGEST_IN_LANES and self.name != "bdf" else 1
        if self.shuffles or n * WIDTH > _TILE_VALUES:
            widest = 1
        while widest > WIDTH and (2 * widest > self.runs or n * widest > _TILE_VALUES):
            widest //= 2
        tiles, first = [], 0
        while (left := self.runs - first) > 0:
            lanes = 1 if left <= alone else min(widest, max(WIDTH, 1 << (left - 1).bit_length()))
            tiles.append((slice(first, first := first + min(lanes, left)), lanes))
        return tiles


_ODD = ("tanh", "linear", "relu", "sign", "step")
