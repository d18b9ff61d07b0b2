"""A feedforward network's training error, and the regions that its circuit gives to each class."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from hopfield_circuit import simulation
from hopfield_circuit.circuit import Array, IntArray
from hopfield_circuit.errors import InputError
from hopfield_circuit.networks.feedforward.layers import off_levels
from hopfield_circuit.networks.feedforward.network import Feedforward, OutputDecoder
from hopfield_circuit.plot.panels import class_colors, split
from hopfield_circuit.plot.style import COLORS, axes_or_new, caption, figure_of, legend, round_ticks
from hopfield_circuit.problems.encoding import Answers

_MOST_POINTS = 3000


def error_curve(network: Feedforward, *, ax: Axes | None = None) -> Figure:
    """The mean square error of each epoch of training."""
    if (history := network.history) is None:
        raise InputError("the network was not trained here, so it has no error curve. Give it a train option.")
    ax, errors = axes_or_new(ax), history.errors
    ax.plot(np.arange(len(errors)) + 1, errors, marker="." if len(errors) < 50 else "", color=COLORS[0])
    if (np.diff(errors) > 0.01 * errors[1:]).sum() > 50:  # or it would be a block of colour
        ax.lines[-1].set(alpha=0.35, linewidth=0.5)
        ax.plot(np.arange(len(errors)) + 1, np.minimum.accumulate(errors), color=COLORS[0], label="lowest so far")
        ax.legend(frameon=False, fontsize="x-small", handlelength=1)
    if errors.min() > 0 and errors.max() > 10 * errors.min():
        ax.set_yscale("log")
    else:
        ax.set_ylim(0, 1.1 * errors.max() or 1)
    round_ticks(ax.xaxis, 3, integer=True)
    ax.set(xlabel="epoch", ylabel="mean square error")
    ax.set_title(f"{history.rule}\n{'converged' if history.converged else 'did not converge'}", fontsize="small")
    return figure_of(ax)


def decision_regions(network: Feedforward, *, ax: Axes | None = None) -> Figure:
    """The class that the circuit gives on a grid of inputs, under the network's own rows.

    With more than two inputs, the grid lies in the plane of the rows' two principal components.
    """
    ax, encoding = axes_or_new(ax), network.encode()
    decoder = encoding.decoder
    assert isinstance(decoder, OutputDecoder)
    _regions(ax, decoder, decoder(simulation.simulate(encoding.circuit, encoding.settings).v))
    return figure_of(ax)


def draw(ax: Axes, decoder: OutputDecoder, answers: Answers, run: int) -> None:
    """The error curve if there is one, beside a classifier's regions or any other network's outputs."""
    network = decoder.network
    if network.history is not None:
        curve, ax = split(ax, (2, 3), 0.15)
        error_curve(network, ax=curve)
    if network.classes is not None or (network.is_logical and len(decoder.curves) == 1):
        _regions(ax, decoder, answers)
        return
    outputs = answers.details["outputs"][:_MOST_POINTS, : len(COLORS)]
    if decoder.targets is None:
        ax.plot(outputs, ".")
        round_ticks(ax.xaxis, 6, integer=True)
    else:
        targets = decoder.each(decoder.targets, len(answers.valid))[:_MOST_POINTS, : len(COLORS)]
        ax.plot(*[[targets.min(), targets.max()]] * 2, color=COLORS[7])
        ax.plot(targets, outputs, ".")
    ax.set(xlabel="row" if decoder.targets is None else "target (V)", ylabel="output (V)")
    rows, count = answers.details["outputs"].shape
    caption(
        ax,
        [
            f"the first {len(outputs):,} of {rows:,} rows" * (len(outputs) < rows),
            f"the first {len(COLORS)} of {count:,} outputs" * (count > len(COLORS)),
        ],
    )


def _classes(decoder: OutputDecoder, y: Array) -> IntArray:
    return (y[:, 0] > (1 + off_levels(decoder.curves)) / 2).astype(int) if y.shape[1] == 1 else y.argmax(axis=1)


def _regions(ax: Axes, decoder: OutputDecoder, answers: Answers) -> None:
    network, x = decoder.network, decoder.each(decoder.inputs, len(answers.valid))
    centre, plane, axis_names = np.zeros(x.shape[1]), np.eye(2, x.shape[1]), ("x1", "x2" if x.shape[1] == 2 else "")
    if x.shape[1] > 2:
        centre, axis_names = x.mean(axis=0), ("first component", "second component")
        plane = np.linalg.svd(np.vstack([x[:_MOST_POINTS], centre]) - centre, full_matrices=False)[2][:2]
    points = (x - centre) @ plane.T
    margin = 0.15 * np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1.0)
    low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
    side = int(np.clip(np.sqrt(1e6 / (x.shape[1] + 10 * len(decoder.curves))), 20, 120))
    grid = np.stack(np.meshgrid(*np.linspace(low, high, side).T), axis=-1).reshape(-1, 2)
    encoding = network.on(centre + grid @ plane).encode()
    regions = simulation.simulate(encoding.circuit, encoding.settings, rtol=1e-4).v[:, -len(decoder.curves) :]

    count = max(len(decoder.curves), 2)
    names = network.classes or (("no", "yes") if len(decoder.curves) == 1 else [f"y{k + 1}" for k in range(count)])
    colors = to_rgba_array(class_colors(count))
    extent = (low[0], high[0], low[1], high[1])
    shades = colors[_classes(decoder, regions)].reshape(side, side, 4)
    ax.imshow(shades, origin="lower", extent=extent, aspect="auto", alpha=0.2, interpolation="nearest")
    shown = _classes(decoder, answers.details["outputs"] if decoder.targets is None else decoder.targets)
    points, valid = points[:_MOST_POINTS], answers.valid[:_MOST_POINTS]
    shown = np.broadcast_to(shown, len(x))[:_MOST_POINTS]
    size = 7 if len(points) < 20 else 4 if len(points) < 300 else 2
    handles = [ax.plot(*points[shown == k].T, "o", color=colors[k], markersize=size)[0] for k in range(count)]
    ax.plot(*points[~valid].T, "x", color="black", markersize=size + 4)
    if count <= 10:
        legend(ax, handles, [str(name) for name in names], loc="center left", bbox_to_anchor=(1, 0.5), handletextpad=0)
    ax.set(xlabel=axis_names[0], ylabel=axis_names[1])
    right = f"{answers.valid.sum():,} of {len(x):,} right" * (decoder.targets is not None)
    caption(ax, [right, "× wrong" * (not valid.all()), f"{len(points):,} drawn" * (len(points) < len(x))])
