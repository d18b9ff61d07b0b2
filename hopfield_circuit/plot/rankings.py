"""What each part contributes, and what retraining wins back."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hopfield_circuit.explain.gradients import Gradients
from hopfield_circuit.explain.retraining import Retraining
from hopfield_circuit.explain.sensitivity import Sensitivity
from hopfield_circuit.plot.style import (
    COLORS,
    axes_or_new,
    caption,
    figure_of,
    label_axis,
    legend,
    new_figure,
    panel_figure,
    plain,
)

_BELOW = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.16), "ncols": 2}


def _percent(share: float, _: float) -> str:
    return f"{100 * share:.6g}%"


def _some(shown: int, count: int, noun: str) -> str:
    return f"the {shown} of {count:,} {noun} that matter most" * (shown < count)


def _rows(ax: Axes, names: Sequence[str]) -> np.ndarray:
    ax.set_yticks(rows := np.arange(len(names)), [plain(name[:40]) for name in names], fontsize="small")
    ax.set_ylim(len(names) - 0.4, -0.6)
    return rows


def sensitivity(found: Sensitivity, top: int = 15) -> Figure:
    """The `top` parts' shares, beside a tornado chart of the measure with each part low and high."""
    names = found.names[:top]
    figure, (shares, swings) = new_figure(1, 2, (10, 2.4 + 0.22 * len(names)), sharey=True, width_ratios=(2, 3))
    shares.barh(rows := _rows(shares, names), found.share[:top], color=COLORS[2])
    shares.set_xlabel(plain(f"share of the variance of {found.measure:.40}"))
    shares.xaxis.set_major_formatter(_percent)
    shares.locator_params("x", nbins=5)
    caption(shares, [_some(len(names), len(found.names), "parts")])
    middle = found.value if found.failure_rate is None else found.failure_rate
    words = (
        ("in its lowest quarter", "in its highest quarter")
        if found.chips
        else ("at its low limit", "at its high limit")
    )
    handles = {
        f"part {word}": swings.barh(rows + shift, values[:top] - middle, 0.4, middle, color=color)
        for word, values, shift, color in zip(words, (found.low, found.high), (-0.2, 0.2), COLORS, strict=False)
    }
    swings.axvline(middle, color=COLORS[6], linewidth=0.8)
    swings.use_sticky_edges = False
    swings.set_xlabel("runs that fail" if found.chips else plain(found.measure[:60]))
    swings.locator_params("x", nbins=6)
    if found.chips:
        legend(shares, [shares.axvline(found.chance, color=COLORS[6], linestyle=":")], ["chance"], **_BELOW)
        swings.xaxis.set_major_formatter(_percent)
    form = ".1%" if found.chips else ".5g"
    corners = ", ".join(f"{name} corner {corner.value:{form}}" for name, corner in found.corners.items())
    swings.set_title(f"nominal {found.value:{form}}, {corners}", fontsize="medium")
    legend(swings, list(handles.values()), list(handles), **_BELOW)
    return figure


def gradients(found: Gradients, top: int = 15, *, ax: Axes | None = None) -> Figure:
    """How far the measure moves when each of the `top` values grows by 1%."""
    effect = found.effect[:top]
    ax = axes_or_new(ax, (6.8, 1.6 + 0.22 * len(effect)))
    ax.barh(_rows(ax, found.names[:top]), effect, color=np.where(effect < 0, COLORS[0], COLORS[1]))
    ax.axvline(0, color=COLORS[6], linewidth=0.8)
    ax.locator_params("x", nbins=6)
    ax.set_xlabel(plain(f"change in {found.of:.40} for 1% more"))
    caption(ax, [f"{found.of:.40} = {found.value:.6g} at rest", _some(len(effect), len(found.names), "values")])
    return figure_of(ax)


def retraining(found: Retraining) -> Figure:
    """The loss of each step, beside the accuracy or the error before and after."""
    return panel_figure([partial(_losses, found), partial(_scores, found)], "")


def _losses(found: Retraining, ax: Axes) -> None:
    ax.plot(np.arange(len(found.losses)) + 1, found.losses, linewidth=1)
    ax.set(xlabel="step", yscale="log" if found.losses.min() > 0 else "linear")
    label_axis(ax.yaxis, "loss on the hardware")


def _scores(found: Retraining, ax: Axes) -> None:
    scores, classifies = np.array([found.ideal, found.before, found.after]), found.network.classes is not None
    names, colors = ["ideal parts", "hardware", "retrained"], [COLORS[7], COLORS[1], COLORS[2]]
    ax.bar_label(ax.bar(names, scores[:, int(not classifies)], color=colors), fmt="{:.1%}" if classifies else "{:.3g}")
    rows = f"{found.rows:,} {'held-out' if found.held_out else 'training'} rows"
    ax.set_ylabel(f"{'accuracy' if classifies else 'mean square error'} on {rows}")
    if classifies:
        ax.yaxis.set_major_formatter(_percent)
