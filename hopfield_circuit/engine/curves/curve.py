"""What a transfer curve states about itself."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Amplifier(NamedTuple):
    """What a curve may read of its amplifier."""

    swing: Any = 1.0
    low: Any = -1.0
    high: Any = 1.0
    v: Any = 0.0  #: the last output


class Curve(NamedTuple):
    """``V = output(x, amplifier)``, where x is the input after offset and gain.

    The formulas are written in NumPy, and kernels compile the same text: arithmetic, comparisons, ``abs``, and the
    functions that `engine.cpu.tracing` lists.
    """

    name: str
    output: Callable[..., Any]
    #: ``d output / dx`` at a swing of 1. At a corner it is the steeper side's; at a jump, 0.
    slope: Callable[..., Any]
    #: ``(x, v, amplifier)``: the integral of ``x d output`` from 0. Unlike the inverse, it is always finite.
    moment: Callable[..., Any]
    max_slope: float  #: infinite for a curve that jumps
    spice: str  #: at a swing of 1, in ``{x}``, ``{low}`` and ``{high}``
    smooth: bool = False  #: whether it has no corner
    #: ``(a, b, c)`` if the slope is ``a + b (g - c) (1 - g)`` where the curve has the value g
    tangent: tuple[float, float, float] | None = None
    bend: float = float("inf")  #: the range of x over which a smooth curve's slope changes by a factor of e or so
    first_weights: float = 1.0  #: their spread before a neuron is trained, times the root of their number
    direction: int = 1  #: 1 if it never falls, -1 if it never rises, and 0 if it does both
    signed_slope: float | None = None  #: the steepest in the direction that it mainly takes, unless that is `max_slope`
    clipping: tuple[float, float] | None = None  #: ``(a, b)`` if it is ``a x + b clip(x, low, high)``

    @property
    def jumps(self) -> bool:
        return self.max_slope == float("inf")

    @property
    def steepest(self) -> float:
        """The slope that sets the critical gain; 0 for a curve that jumps."""
        return 0.0 if self.jumps else self.max_slope if self.signed_slope is None else self.signed_slope

    @property
    def straight(self) -> bool:
        return self.tangent is not None and self.tangent[1] == 0
