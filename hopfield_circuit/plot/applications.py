"""The answers of signal decomposition, system identification, object recognition and stereo."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from hopfield_circuit.plot.style import COLORS, caption, figure_of, round_ticks
from hopfield_circuit.problems.decomposition import PulseDecoder
from hopfield_circuit.problems.encoding import Answers
from hopfield_circuit.problems.identification import ParameterDecoder
from hopfield_circuit.problems.recognition import MatchDecoder
from hopfield_circuit.problems.stereo import DisparityDecoder

_MOST_SAMPLES = 300


def pulses(ax: Axes, decoder: PulseDecoder, answers: Answers, run: int) -> None:
    """The signal, the pulses that were found, and their sum."""
    found = decoder.pulses[answers.solution[run] > 0]
    ax.plot(decoder.signal, ".", color=COLORS[7], markersize=4, label="signal")
    for count, pulse in enumerate(found[:100]):
        ax.fill_between(np.arange(len(pulse)), pulse, color=COLORS[1], alpha=0.25, label=None if count else "pulses")
    ax.plot(found.sum(axis=0), color=COLORS[0], label="their sum")
    ax.legend(frameon=False, fontsize="small")
    ax.set(xlabel="sample", ylabel="value")
    ax.set_title(f"{len(found):,} of {len(decoder.pulses):,} pulses", fontsize="small")


def prediction(ax: Axes, decoder: ParameterDecoder, answers: Answers, run: int) -> None:
    """The start of the recorded outputs, and the model's prediction of each sample from those before it."""
    past, present = decoder.problem.regression
    samples = (len(decoder.problem.records[1]) - len(present) + np.arange(len(present)))[:_MOST_SAMPLES]
    predicted = past[:_MOST_SAMPLES] @ np.atleast_2d(answers.solution[run]).T
    dots = ax.plot(samples, present[:_MOST_SAMPLES, :8], ".", color=COLORS[7], markersize=4)
    lines = ax.plot(samples, predicted[:, :8], linewidth=1)
    ax.legend([dots[0], lines[0]], ["recorded", "predicted"], frameon=False, fontsize="small")
    ax.set(xlabel="sample", ylabel="output")
    some = [f"the first {len(samples)} of {len(present):,} samples" * (len(samples) < len(present))]
    some += [f"the first 8 of {present.shape[1]:,} outputs" * (present.shape[1] > 8)]
    caption(ax, [f"rms error {answers.details['rms_error'][run]:.3g}, one step ahead", *some])


def matches(ax: Axes, decoder: MatchDecoder, answers: Answers, run: int) -> None:
    """The model, moved to where it was found in the scene; or, if there are no points, the table of matches."""
    (model, scene), match, details = decoder.problem.graphs, answers.solution[run], answers.details
    found = match >= 0
    ax.set_title(f"{details['status'][run]}: {found.sum()} of {len(match)} features matched", fontsize="small")
    if decoder.problem.relations or model.shape[1] < 2:
        ax.plot(match[found], np.flatnonzero(found), "s", color=COLORS[0])
        ax.set(xlabel="scene feature", ylabel="model feature", xlim=(-1, len(scene)), ylim=(len(model), -1))
        for axis in (ax.xaxis, ax.yaxis):
            round_ticks(axis, integer=True)
        return
    moved, scene = (model @ details["rotation"][run].T + details["shift"][run])[:, :2], scene[:, :2]
    first, second = np.triu_indices(found.sum(), 1)
    edges: Any = np.stack([scene[match[found]][first], scene[match[found]][second]], axis=1)
    ax.add_collection(LineCollection(edges, colors=COLORS[5], linewidths=0.4))
    ax.plot(*scene.T, ".", color=COLORS[6], label="scene")
    for where, color, name in ((found, COLORS[0], "model, matched"), (~found, COLORS[1], "model, missing")):
        if where.any():
            ax.plot(*moved[where].T, "o", color=color, fillstyle="none", markersize=9, label=name)
    ax.legend(fontsize="small")
    ax.set_aspect("equal", "datalim")
    ax.set(xlabel="x", ylabel="y")


def disparity(ax: Axes, decoder: DisparityDecoder, answers: Answers, run: int) -> None:
    """The disparity of each pixel of the left image. An undecided one is red."""
    values, colors = np.ma.masked_less(answers.solution[run], 0), colormaps["viridis"].with_extremes(bad="red")
    highest = decoder.lowest + decoder.costs.shape[2] - 1
    image = ax.imshow(values, cmap=colors, vmin=decoder.lowest, vmax=highest, interpolation="nearest")
    bar = figure_of(ax).colorbar(image, cax=ax.inset_axes((1.03, 0.0, 0.04, 1.0)), label="disparity (pixels)")
    round_ticks(bar.ax.yaxis, integer=True)
    ax.set(xlabel="column", ylabel="row")
