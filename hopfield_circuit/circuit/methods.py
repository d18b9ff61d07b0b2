"""The integration methods, and all that the rest of the package knows of each."""

from math import inf
from typing import NamedTuple


class Method(NamedTuple):
    """A method's traits. The defaults are those of an explicit one-step method with a fixed step."""

    scheme: str  #: ``module:NAME`` of its `Scheme` in `simulation.methods`, which is imported when it is first run
    adaptive: bool = False
    implicit: bool = False
    multistep: bool = False  #: whether a step builds on earlier ones, so that it starts anew after each jump
    brownian: bool = False  #: whether its steps can follow white noise, and need not hold each draw
    under_noise: str = ""  #: the method that stands in for a multistep one under noise; with none, noise is refused
    clocked: bool = False  #: whether a step can be a tick
    ordered: bool = False  #: whether nodes take turns, in the settings' `order`
    steady: bool = False  #: whether it heads for an equilibrium by ever longer steps, and does not follow the way
    splits_penalties: bool = False  #: whether it steps the coupling's `Sums` apart from the rest
    linear_decay: bool = False  #: whether a step takes a lone RC to ``1 - h/RC``, far from the exponential
    fused_stages: bool = False  #: whether its stages can share the amplifiers' pass over the nodes
    expands: bool = False  #: whether it needs the series of every current, which only some circuits have
    confines: bool = False  #: whether it can hold the states between limits
    stable_up_to: float = inf  #: in time constants, for a lone RC
    finest_rtol: float = 1e-10  #: that rounding lets it reach, for a few times its usual steps

    @property
    def corrects(self) -> bool:
        """Whether it is a predictor-corrector: two evaluations a step, close together, and large tables."""
        return self.multistep and not self.implicit


METHODS = {
    "auto": Method("", clocked=True, confines=True),  # planning puts another in its place
    "exact": Method("exponential:EXACT", clocked=True, confines=True),
    "sequential": Method("sequential:SEQUENTIAL", clocked=True, ordered=True, confines=True),
    "etd2": Method("exponential:ETD2", confines=True),
    "euler": Method("runge_kutta:EULER", fused_stages=True, linear_decay=True, confines=True, stable_up_to=2.0),
    "rk4": Method("runge_kutta:RK4", fused_stages=True, confines=True, stable_up_to=2.785),
    "rk45": Method(
        "runge_kutta:RK45", fused_stages=True, adaptive=True, brownian=True, confines=True, finest_rtol=1e-11
    ),
    "adams": Method("adams:ADAMS", adaptive=True, multistep=True, finest_rtol=1e-13),
    "taylor": Method("taylor:TAYLOR", adaptive=True, expands=True, finest_rtol=1e-13),
    "stiff": Method("implicit:ROSENBROCK", adaptive=True, implicit=True, brownian=True),
    "bdf": Method("implicit:BDF", adaptive=True, implicit=True, multistep=True, under_noise="stiff"),
    "implicit": Method("implicit:PSEUDO_TRANSIENT", adaptive=True, implicit=True, steady=True),
    "penalty": Method("penalty:PENALTY", splits_penalties=True),
}
