"""What competitive, recurrent and memory networks start with, and what they end with."""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes

from hopfield_circuit.networks.cellular import ImageDecoder
from hopfield_circuit.networks.contest import WinnerDecoder
from hopfield_circuit.networks.memory import RecallDecoder
from hopfield_circuit.networks.mexican_hat import ActivityDecoder
from hopfield_circuit.networks.recurrent import LastOutputDecoder
from hopfield_circuit.plot.panels import split
from hopfield_circuit.plot.style import COLORS, caption, round_ticks
from hopfield_circuit.problems.encoding import Answers

_MOST_CUES = 6


def winners(ax: Axes, decoder: WinnerDecoder, answers: Answers, run: int) -> None:
    """One run's scores, with the neurons that won picked out."""
    scores = answers.details["scores"][run]
    won, neurons = np.isin(np.arange(len(scores)), answers.solution[run]), np.arange(len(scores))
    if len(scores) <= 40:
        ax.bar(neurons[~won] + 1, scores[~won], color="0.8")
    else:
        ax.stairs(scores, np.append(neurons, len(scores)) + 0.5, fill=True, color="0.8")
    if won.any():
        ax.bar(neurons[won][:1000] + 1, scores[won][:1000], color=COLORS[0], edgecolor=COLORS[0], label="left on")
        ax.legend(frameon=False, fontsize="small")
    _name_neurons(ax, len(scores))
    ax.set_ylabel("score")
    caption(
        ax, [f"run {run} of {len(answers.valid):,}" * (len(answers.valid) > 1), str(answers.details["status"][run])]
    )


def _name_neurons(ax: Axes, count: int) -> None:
    """As the circuit does, from y1."""
    round_ticks(ax.xaxis, 10, integer=True)
    ax.xaxis.set_major_formatter(lambda x, _: f"y{x:.0f}" if 1 <= x <= count else "")
    ax.set(xlabel="neuron", xlim=(0.4, count + 0.6))


def bubble(ax: Axes, decoder: ActivityDecoder, answers: Answers, run: int) -> None:
    """One run's activity at the start and at the end."""
    both = {"start": decoder.each(decoder.inputs, len(answers.valid))[run], "end": answers.solution[run]}
    if both["end"].ndim > 1:
        for part, (name, values) in zip(split(ax, (1, 1), 0.1), both.items(), strict=True):
            part.imshow(values.reshape(-1, values.shape[-1]), vmin=0, vmax=np.max(list(both.values())), cmap="viridis")
            part.set_title(name, fontsize="small")
        return
    for (name, values), color in zip(both.items(), (COLORS[7], COLORS[0]), strict=True):
        ax.plot(np.arange(len(values)) + 1, values, "o-" if len(values) < 60 else "-", color=color, label=name)
    ax.legend(frameon=False, fontsize="small")
    _name_neurons(ax, len(both["end"]))
    ax.set_ylabel("activity (V)")


def processed(ax: Axes, decoder: ImageDecoder, answers: Answers, run: int) -> None:
    """One run's input image beside its output."""
    both = {"input": decoder.each(decoder.inputs, len(answers.valid))[run], "output": answers.solution[run]}
    for part, (name, image) in zip(split(ax, (1, 1), 0.1), both.items(), strict=True):
        part.imshow(image, vmin=-1, vmax=1, cmap="Greys")
        part.set(xticks=[], yticks=[])
        part.spines[:].set_visible(True)
        part.set_title(name, fontsize="small")


def response(ax: Axes, decoder: LastOutputDecoder, answers: Answers, run: int) -> None:
    """The outputs for each step of one sequence of inputs, from the network with exact parts."""
    sequences = decoder.network.respond()
    for number, outputs in enumerate(sequences[run % len(sequences)].T[: len(COLORS)], 1):
        ax.plot(outputs, "o-" if len(outputs) < 60 else "-", drawstyle="steps-mid", label=f"y{number}")
    ax.legend(frameon=False, fontsize="small", loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)
    round_ticks(ax.xaxis, integer=True)
    if (count := sequences.shape[-1]) > len(COLORS):
        caption(ax, [f"the first {len(COLORS)} of {count:,} outputs"], pad=40)
    ax.set(xlabel="step", ylabel="output with exact parts (V)")


def recalled(ax: Axes, decoder: RecallDecoder, answers: Answers, run: int) -> None:
    """The first cues, above the states that they led to and the stored patterns nearest to those."""
    runs, n = len(answers.valid), decoder.patterns.shape[1]
    shown, status = min(runs, _MOST_CUES), answers.details["status"]
    states = answers.solution[:shown].reshape(shown, n)
    rows = {
        "cue": decoder.each(decoder.cues, runs),
        "result": 2 * states - 1 if decoder.binary else states,
        "nearest\npattern": decoder.patterns[answers.details["pattern"][:shown]],
    }
    width = decoder.shape[-1] if len(decoder.shape) > 1 else int(np.ceil(np.sqrt(n)))
    height = -(-n // width)
    down, across = 1.15 * height, 1.15 * width
    for row, values in enumerate(rows.values()):
        for column in range(shown):
            image = np.pad(values[column] * 1.0, (0, height * width - n), constant_values=np.nan).reshape(height, width)
            left, top = column * across - width / 2, row * down - height / 2
            extent = (left, left + width, top + height, top)
            ax.imshow(image, cmap="Blues", vmin=-1.25, vmax=1, extent=extent, interpolation="nearest")
    ax.set(xlim=(-across / 2, (shown - 0.5) * across), ylim=(2.5 * down, -down / 2))
    ax.set_xticks(np.arange(shown) * across, [name.replace(" ", "\n") for name in status[:shown]], fontsize="small")
    ax.set_yticks(np.arange(3) * down, list(rows), fontsize="small")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    tally = Counter(status.tolist()).most_common()
    some = f"the first {shown} of {runs:,} cues are shown" * (shown < runs)
    caption(ax, [", ".join(f"{count:,} {name}" for name, count in tally), some])
