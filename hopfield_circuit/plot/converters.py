"""An A/D converter's codes against its input."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MultipleLocator

from hopfield_circuit.display import counted
from hopfield_circuit.plot.style import COLORS, label_axis, new_figure, round_ticks
from hopfield_circuit.problems.adc.converter import CodeDecoder
from hopfield_circuit.problems.adc.staircase import Staircase
from hopfield_circuit.problems.encoding import Answers


def staircase(measured: Staircase) -> Figure:
    """The transfer staircase from rest, rising and falling, beside the DNL and INL of each code."""
    figure, (ax, errors) = new_figure(1, 2)
    _ideal(ax, measured.bits, measured.low, measured.lsb)
    if measured.hysteresis:
        for codes, name, color in ((measured.rising, "rising", COLORS[1]), (measured.falling, "falling", COLORS[2])):
            ax.step(measured.inputs, codes, where="mid", color=color, label=f"input {name}")
    ax.step(measured.inputs, measured.codes, where="mid", color=COLORS[0], label="from rest")
    if measured.undecided.any():
        where = measured.undecided
        ax.plot(measured.inputs[where], measured.codes[where], "x", color=COLORS[3], label="undecided")
    ax.legend(frameon=False, fontsize="small", loc="upper left")
    ax.set_title(f"{measured.wrong.mean():.1%} wrong, hysteresis {measured.hysteresis:.3g} LSB", fontsize="small")

    for values, name in ((measured.dnl, "DNL"), (measured.inl, "INL")):
        errors.step(np.arange(len(values)), values, where="mid", label=name)
    errors.set_ylim(np.array([-1.2, 1.2]) * max(0.5, abs(measured.dnl).max(), abs(measured.inl).max()))
    errors.legend(frameon=False, fontsize="small", ncols=2)
    linear = f"offset {measured.offset_error:.2g} LSB, gain error {measured.gain_error:.2g} LSB"
    errors.set_title(f"{linear}, {counted(len(measured.missing_codes), 'missing code')}", fontsize="small")
    round_ticks(errors.xaxis, integer=True)
    errors.set(xlabel="code", ylabel="error (LSB)")
    return figure


def draw(ax: Axes, decoder: CodeDecoder, answers: Answers, run: int) -> None:
    """Each run's code at its input, over the ideal staircase."""
    _ideal(ax, decoder.bits, decoder.low, decoder.lsb)
    undecided = answers.details["undecided_bits"] > 0
    for where, marker, name, color in (
        (answers.valid, "o" if len(undecided) <= 64 else ".", "right", COLORS[0]),
        (~answers.valid & ~undecided, "x", "wrong", COLORS[1]),
        (undecided, "+", "undecided", COLORS[3]),
    ):
        if where.any():
            ax.plot(answers.details["input"][where], answers.solution[where], marker, color=color, label=name)
    ax.legend(frameon=False, fontsize="small", loc="upper left")
    ax.set_title(f"{answers.valid.sum():,} of {len(undecided):,} conversions right", fontsize="small")


def _ideal(ax: Axes, bits: int, low: float, lsb: float) -> None:
    codes = np.linspace(0, 2**bits - 1, min(2**bits, 1024))
    ax.step(
        low + lsb * codes,
        codes,
        where="mid",
        color=COLORS[7],
        linewidth=1.2 if bits > 4 else 2.5,
        alpha=0.8,
        label="ideal",
    )
    ax.yaxis.set_major_locator(MultipleLocator(2 ** max(bits - 3, 0)))
    label_axis(ax.xaxis, "input", "V")
    label_axis(ax.yaxis, "code")
