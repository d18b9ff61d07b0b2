"""Choosing the method and its steps."""

from typing import NamedTuple

import numpy as np

from hopfield_circuit import limits
from hopfield_circuit.circuit import Settings
from hopfield_circuit.circuit.methods import METHODS, Method
from hopfield_circuit.circuit.signals import Value
from hopfield_circuit.engine.curves import CURVES
from hopfield_circuit.errors import InputError
from hopfield_circuit.simulation.evaluation.solvers import LARGEST_IN_LANES, can_factor, in_fixed_order, is_sparse
from hopfield_circuit.simulation.planning.noise import longest_interval, patience
from hopfield_circuit.simulation.planning.rounding import Rounding
from hopfield_circuit.simulation.planning.testbench import Testbench, one_or_each

LARGEST_EXPANDED = 20  # amplifiers, above which the products outweigh the rest of a step


class Choice(NamedTuple):
    name: str
    rtol: float
    patience: float = np.inf  # the explicit steps after which a run counts as stiff


def choose_method(bench: Testbench, rounding: Rounding) -> Choice:
    """The method that the settings name, or else the one that should be quickest."""
    settings, circuit, named = bench.settings, bench.circuit, bench.settings.traits
    if named.ordered and not isinstance(settings.order, str):
        if np.shape(settings.order) != (circuit.n,):
            remedy = f"Give {circuit.n} group numbers, one for each unit, which all runs share."
            raise InputError(f"has shape {np.shape(settings.order)}. {remedy}", field="order")
    elif not named.ordered:
        for key, usual in (("order", "index"), ("shuffle", "none")):
            if not (isinstance(value := getattr(settings, key), str) and value == usual):
                raise InputError('only the sequential method has an order. Set method to "sequential".', field=key)
    if (limited := bool(bench.excitation.limits)) and not (named.confines and not bench.is_brownian(named)):
        able = [name for name, method in METHODS.items() if method.confines and not bench.is_brownian(method)]
        message = f"{settings.method} cannot keep to a floor or a ceiling{' under white noise' * named.confines}."
        raise InputError(f"{message} Use {', '.join(able[:-1])} or {able[-1]}.", field="method")
    if named.expands and (obstacle := _without_series(bench)):
        raise InputError(f"{settings.method} cannot step {obstacle}. Use auto or rk45.", field="method")
    name = settings.method
    if circuit.instant.all():  # there is nothing to integrate
        name = "exact"
    elif named.multistep and bench.noisy:
        if not (name := named.under_noise):
            message = f"{settings.method} needs a smooth past, which noise destroys. Use auto or rk45."
            raise InputError(message, field="method")
    elif name == "auto":
        if bench.clocked:
            name = "exact"
        elif bench.noisy and (settings.dt is not None or (limited and settings.noise_hold is None)):
            name = "etd2"
        elif limited:
            name = "rk45"
        elif bench.noisy and settings.noise_hold is None:  # a run that proves stiff goes on alone, to the same result
            name = "stiff" if np.all(settings.stop / longest_interval(bench, False) > 2 * patience(bench)) else "rk45"
        else:
            return _by_stiffness(bench, _explicit_method(bench, rounding))
    return Choice(name, settings.rtol)


def _without_series(bench: Testbench) -> str:
    """What keeps Taylor's method from a circuit, if anything does."""
    circuit = bench.circuit
    for code in sorted(set(circuit.curves.tolist())):
        if code >= len(CURVES) or not (tangent := CURVES[code].tangent) or tangent[0] * tangent[1]:
            return f"the curve {circuit.kinds[code].name}"
    obstacles = {
        "noise": bench.noisy,
        "a node with no capacitance": bench.instant,
        "multipliers": circuit.coupling.products,
        "scheduled feedback": bench.excitation.feedback,
    }
    return next((name for name, present in obstacles.items() if present), "")


def _by_stiffness(bench: Testbench, explicit: str) -> Choice:
    circuit, scales, stop, rtol = bench.circuit, bench.scales, bench.stop, bench.settings.rtol
    if not can_factor(circuit):
        return Choice(explicit, rtol)
    steps = 6000.0 if is_sparse(circuit) else 600 + 25 * circuit.n**3 / scales.work  # that an implicit run costs
    steps = min(steps, 2000.0) if circuit.instant.any() and in_fixed_order(circuit, METHODS["stiff"]) else steps
    spread = np.minimum(stop, np.maximum(scales.slowest, stop / 100)) / scales.fastest
    if (np.median(spread) if spread.ndim else spread) > 3 * steps:
        return when_stiff(bench)._replace(patience=steps)
    # A multistep method's step costs a third as much, and implicit steps multiply as the tolerance tightens.
    return Choice(explicit, rtol, steps * (3 if METHODS[explicit].multistep else 1) * max(1e-6 / rtol, 1.0) ** 0.2)


def _explicit_method(bench: Testbench, rounding: Rounding) -> str:
    """Taylor's and Adams' methods need every node to be smooth. Adams' needs the fewest products with the coupling."""
    circuit, per_node = bench.circuit, bench.scales.work / bench.circuit.n
    if circuit.n <= LARGEST_EXPANDED and bench.smooth and not _without_series(bench):
        return "taylor"
    # In a large sparse circuit some node is always switching, and its few neighbours feel that as a corner.
    pays = circuit.n >= 12 and (circuit.n <= 1000 or per_node > 200)
    # A state that shrinks and grows again by hundreds of decades adds up its errors; those of rk45 are smaller.
    pays = pays and not (rounding.unbiased and np.any(bench.stop > 200 * bench.scales.slowest))
    return "adams" if pays and bench.smooth and circuit.traits("smooth").all() else "rk45"


def when_stiff(bench: Testbench) -> Choice:
    """A multistep method factors seldom. Long steps blur the onset of an oscillation, so the default rtol tightens."""
    rtol = bench.settings.rtol
    if bench.scales.rectifies and not bench.noisy:  # only Newton's method finds which diodes conduct
        return Choice("bdf", rtol)
    rtol = 1e-8 if rtol == Settings.rtol and not bench.noisy and bench.scales.can_oscillate else rtol
    multistep = bench.circuit.n > LARGEST_IN_LANES and bench.smooth
    multistep = multistep and not in_fixed_order(bench.circuit, METHODS["stiff"])
    return Choice("bdf" if multistep else "stiff", rtol)


def choose_steps(bench: Testbench, method: Method) -> tuple[Value, Value]:
    """The fixed step or the longest, and for how long a draw of noise is held."""
    settings, stop, brownian = bench.settings, bench.stop, bench.is_brownian(method)
    if settings.clock is not None:
        dt = settings.clock
    elif method.adaptive:
        dt = stop if settings.dt is None or method.steady else settings.dt
        for signal in bench.excitation.signals if not method.steady else ():
            if np.any(pace := signal.pace(stop)):  # error control can miss a wave that a step spans many times
                radians = (
                    0.5 if method.implicit and not bench.noisy else 2.0
                )  # a fast node shows no error, yet is interpolated
                radians = 0.2 if bench.scales.rectifies else radians  # it may conduct only near a peak
                dt = one_or_each(dt / np.maximum(dt * pace / radians, 1.0))
    else:
        dt = one_or_each(bench.stable_step) if settings.dt is None else settings.dt
        if bench.noisy or settings.dt is None:  # the last draw of noise must be held as long as the others
            dt = one_or_each(stop / np.ceil(stop / dt * (1 - 1e-9)))
    hold = dt
    if bench.noisy and settings.noise_hold is not None:
        hold = one_or_each(np.maximum(np.round(settings.noise_hold / dt), 1) * dt)
    if bench.noisy and method.adaptive:
        interval = settings.noise_hold
        if brownian:
            interval = longest_interval(bench, method.implicit)
        elif interval is None:  # the way to a steady state is not followed; faster nodes still get their variance
            interval = np.clip(bench.scales.fastest / 5, np.minimum(stop / 5000, bench.scales.slowest / 5), stop / 100)
        hold = one_or_each(stop / np.ceil(stop / interval * (1 - 1e-9)))
    counts = stop / np.minimum(dt, hold)
    if brownian and not method.implicit:  # a run that needs more is done by implicit steps
        counts = np.minimum(counts, patience(bench))
    steps = float(np.max(counts))
    limits.require_within(steps, settings.max_steps, "steps", "Shorten the run, lengthen the step, or raise max_steps.")
    return dt, hold


def first_step(bench: Testbench, method: Method, hold: Value) -> Value:
    """Of an adaptive method. An implicit one under white noise returns to it whenever the run is looked at."""
    settings, fastest = bench.settings, bench.scales.fastest
    if bench.is_brownian(method):
        return one_or_each(0.5 / (1 / fastest + bench.loop_rate + 1 / hold)) if method.implicit else hold / 4
    if method.steady and settings.dt is not None:
        return settings.dt
    if method.expands:  # it shortens a step for nothing
        return np.minimum(3 * fastest, settings.stop)
    return np.minimum(0.02 * fastest, 0.01 * np.asarray(settings.stop))
