"""The circuit that anneals a penalised energy.

Its amplifiers clip and are clocked one after another. ``T`` has a zero diagonal, so at gain ``g / D_i`` a tick puts
``V_i`` at the minimum of ``E + D_i (V_i - 1/2)^2 / 2g``, however stiff the penalties are. ``D_i`` is chosen so that this
sum is convex, or nearly, at ``g = 1``, where the circuit solves the relaxed problem. Raising ``g`` removes the extra term
and drives the outputs to corners. Continuous and slack amplifiers keep ``g = 1``, and ``D_i`` is their true curvature.
"""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from hopfield_circuit.circuit import Array, Circuit, Coupling, Drive, Penalty, Piecewise, Settings, Sparse
from hopfield_circuit.problems.energy.penalties import Penalties
from hopfield_circuit.problems.energy.rows import over_rows

P = dict(stiff=4.0, l0=1e-3, l1=0.5, n0=0.1, n1=0.1, f0=0.1, f1=0.75, f2=0.9, n2=0.1, lean=0.01, w=1.0001, steps=1000, curv=1.0, gmid=2.0)
_FINAL_GAIN = 1e9


@dataclass(frozen=True, eq=False)
class Annealer:
    """The energy ``scale * objective + penalties`` with the rows' `weights`. Units: variables, slacks, multipliers."""

    penalties: Penalties
    weights: Array
    scale: float
    working_scale: float  #: the objective's weight while the runs search, if it is linear

    @cached_property
    def _sums(self) -> sparse.csr_array:
        """The rows with a slack in [0, 1] added to each inequality, so that each sum should equal its upper limit."""
        rows = self.penalties.rows
        loose = np.flatnonzero(~rows.equal)
        shape = (len(rows), len(loose))
        slacks = sparse.csr_array(((rows.upper - rows.lower)[loose], (loose, np.arange(len(loose)))), shape)
        return sparse.hstack([rows.B, slacks], format="csr")

    def _padded(self, variables: Array, rest: float = 0.0) -> Array:
        extra = self._sums.shape[1] - len(variables) + np.count_nonzero(~self.penalties.rows.whole)
        return np.pad(variables, (0, extra), constant_values=rest)

    def build(self, ticks: int, noise: float, runs: int) -> tuple[Circuit, Settings]:
        """The circuit and its schedules. `noise` multiplies the derived noise."""
        penalties, pad = self.penalties, self._padded
        rows, layout, objective = penalties.rows, penalties.layout, penalties.objective
        B, n = self._sums, layout.n
        binary, width = pad(layout.binary), pad(np.where(penalties.width > 0, penalties.width, 1.0), 1.0)

        # Roots of the finished penalties; on the way there every sum is pulled to its upper limit.
        target = rows.upper - np.where(rows.narrow, 0.5, (0.5 - penalties.rho) * rows.one_hot)
        diagonal = pad(self.weights @ B**2) + pad(self.scale * objective.diagonal)
        relaxed = pad((self.weights * rows.upper) @ B) - pad(self.scale * objective.linear)
        I = relaxed + pad((self.weights * (target - rows.upper)) @ B) - binary * diagonal / 2
        fading = n + np.flatnonzero(rows.narrow[~rows.equal])  # these slacks are driven off as the gain rises
        I[fading] = (self.weights * (rows.least - 1))[rows.narrow]

        floor = self.working_scale * typical_slope(penalties) / width**2
        convex = np.maximum(self.scale * objective.diagonal, P["curv"] * self.scale * coupling_strength(penalties))
        D = np.where(binary, pad(self.weights @ B**2) + pad(convex), diagonal)
        D = np.where(D > 0, np.maximum(D, 1e-3 * floor * binary), floor)
        units = np.arange(len(D))
        own = np.where(binary, diagonal, D)
        terms = [*objective.scaled_terms(-self.scale), *([Penalty(B, self.weights)] if len(rows) else [])]
        coupling = Coupling([*terms, Sparse.from_entries(units, units, own, (len(D),) * 2)])
        low, high = pad(layout.lower), pad(layout.upper, 1.0)

        if not rows.whole.all():
            # A penalty alone would miss a real-valued limit by its multiplier over its weight, so an amplifier sums
            # the misses and pushes back.
            missed = B[~rows.whole]
            weights, stores = self.weights[~rows.whole], units[B.shape[1] :]
            weighted = sparse.diags_array(weights) @ missed
            coupling += sparse.block_array([[None, -weighted.T], [_SUMMING * missed, None]], format="csr")
            I[stores] = relaxed[stores] = -_SUMMING * rows.upper[~rows.whole]
            low[stores], high[stores] = -np.inf, np.inf

        when, g = _gain_ramp()
        f2 = P["f2"]
        omega = np.where(when <= f2, P["w"], 1.0)
        level = [(0, P["n0"]), (P["f0"], P["n0"]), (P["f1"], P["n1"]), (f2, P["n2"]), (f2, 1e-12)]
        start = relaxed + binary * (D - diagonal) / 2
        bias = [Drive(_through(when, 1 / g), start - I)]
        if self.working_scale > self.scale:
            extra = (self.scale - self.working_scale) * pad(objective.linear)
            bias.append(Drive(_through(np.array([f2 + .01, 0.97, 0.98]), np.array([1, 1e-3, 1e-15])), extra))
        side = ((rows.upper < rows.most) * 1.0 - (rows.lower > rows.least)) * ~rows.narrow
        if side.any():
            lean = pad((self.weights * side) @ (rows.B * abs(rows.B))) * binary
            bias.append(Drive(Piecewise([(P["f1"], 0), (f2, P["lean"]*.49*(1-1/g[-5])), (f2+.01, .49*(1-1/g[-5])), (0.97, .49*(1-1/g[-5])), (0.975, 0)], relative=True), -lean))
        circuit = Circuit(coupling, I, transfer="clip", gain=1 / D, low=low, high=high, annealed=binary)
        settings = Settings(
            stop=ticks,
            clock=1.0,
            method="sequential",
            gain=_through(when, g * omega),
            feedback=Drive(_through(when, (omega - 1 + 1e-12) / omega / g), -D * binary),
            bias=bias,
            noise=Drive(Piecewise(level, "geometric", relative=True), noise * binary * np.sqrt(D * np.minimum(D, floor * P["stiff"]))),
            initial=pad(np.clip(penalties.centre, layout.lower, layout.upper)) * D,
            runs=runs,
        )
        return circuit, settings


_SUMMING = 0.2


def _gain_ramp() -> tuple[Array, Array]:
    concave = np.geomspace(P["l0"], P["l1"], 12)
    when = np.r_[0, np.linspace(P["f0"], P["f1"], 12), P["f2"], P["f2"], 0.97, 0.98, 0.99, 1][:-1]
    top = P["gmid"] / (1 - P["l1"])
    return when, np.r_[1, 1 / (1 - concave), top, top, top, 100, _FINAL_GAIN]


def _through(when: Array, values: Array) -> Piecewise:
    return Piecewise(list(zip(when.tolist(), values.tolist(), strict=True)), "geometric", relative=True)


def coupling_strength(penalties: Penalties) -> Array:
    """An estimate of the objective's coupling on each variable: the root of the sum of squares in its row."""
    objective, width = penalties.objective, penalties.width
    if objective.off_diagonal is not None:
        return np.sqrt(objective.off_diagonal**2 @ width**2)
    probe = width * np.random.default_rng(0).choice([-1.0, 1.0], len(width))
    return np.full(len(width), np.std(objective.times(probe) - objective.diagonal * probe))


def typical_slope(penalties: Penalties) -> float:
    """How much the objective usually changes with one variable, or 1 if it does not."""
    objective, centre = penalties.objective, penalties.centre
    slope = objective.linear + objective.times(centre) + objective.diagonal * (0.5 - centre) * penalties.layout.binary
    share = np.clip((centre - penalties.layout.lower) / np.where(penalties.width > 0, penalties.width, 1), 0, 1)
    size = np.sqrt(np.mean(penalties.width**2 * (slope**2 + coupling_strength(penalties) ** 2 * np.mean(share * (1 - share)))))
    return float(size) if size > 1e-9 * abs(penalties.stated.linear * penalties.width).max() else 1.0
