"""Tours: on the map, on the grid of cities and positions, and as they form."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.animation import FuncAnimation, PillowWriter
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hopfield_circuit.circuit import Array
from hopfield_circuit.errors import InputError
from hopfield_circuit.files.output import atomic, check_output, suffix_of, write_text
from hopfield_circuit.plot.style import COLORS, axes_or_new, figure_of, new_figure, plain, round_ticks
from hopfield_circuit.problems.encoding import Answers
from hopfield_circuit.problems.tsp import TourDecoder
from hopfield_circuit.setups.solve import Solution

ANIMATIONS = (".gif", ".html")
_MOST_NAMED = 30


def tour(solution: Solution, run: int | None = None, *, ax: Axes | None = None) -> Figure:
    """One run's tour, by default the best. Cities with no coordinates are placed to match their distances."""
    (decoder, run), ax = _chosen(solution, run), axes_or_new(ax, (5.5, 5.0))
    draw(ax, decoder, solution.answers, run)
    return figure_of(ax)


def tour_grid(solution: Solution, run: int | None = None, *, ax: Axes | None = None) -> Figure:
    """One run's final outputs, by city and position. A tour has one dark cell in each row and each column."""
    (decoder, run), ax = _chosen(solution, run), axes_or_new(ax, (5.8, 5.0))
    image = _grid(ax, decoder, decoder.grid(solution.result.v[run]), np.arange(len(decoder.distances)))
    figure_of(ax).colorbar(image, ax=ax, label="output (V)", shrink=0.8)
    ax.set_title(_verdict(solution.answers, run), fontsize="small")
    return figure_of(ax)


def animate_tour(solution: Solution, path: str | Path, run: int | None = None, *, fps: float = 10.0) -> None:
    """Write the forming of a tour as a GIF or an HTML page, one frame for each recorded time.

    The curve joins, for each position, the mean of the cities' places weighted by their outputs. The grid beside it
    lists the cities in the order of the final tour.
    """
    (decoder, run), trace = _chosen(solution, run), solution.result.trace
    if trace is None or not np.array_equal(trace.units, np.arange(decoder.distances.size)):
        raise InputError("an animation needs every output over time. Solve with record=60, say.", field="record")
    if not 0 < fps < np.inf:
        raise InputError(f"is {fps}. Give a positive number of frames a second.", field="fps")
    check_output(path, suffixes=ANIMATIONS)
    grids, times = np.nan_to_num(decoder.grid(trace.v[run])), np.broadcast_to(trace.t, trace.v.shape[:2])[run]
    order = np.argsort(grids[-1].argmax(axis=1), kind="stable")
    figure, (on_map, on_grid) = new_figure(1, 2, (9.0, 4.4))
    points = _cities(on_map, decoder)
    (curve,) = on_map.plot([], [], ".-", color=COLORS[0], markersize=3)
    image = _grid(on_grid, decoder, grids[0], order)

    def show(frame: int) -> Any:
        weights = np.maximum(grids[frame], 1e-30)
        places = weights.T @ points / weights.sum(axis=0)[:, None]
        curve.set_data(*np.vstack([places, places[:1]]).T)
        image.set_data(grids[frame][order])
        last = frame == len(grids) - 1
        on_map.set_title(_verdict(solution.answers, run) if last else f"t = {times[frame]:.4g} RC", fontsize="small")

    show(0)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # so that the frames do not shift
    frames = [*range(len(grids)), *[len(grids) - 1] * min(int(fps), 30)]
    animation = FuncAnimation(figure, show, frames, interval=1000 / fps)
    if suffix_of(path, ANIMATIONS) == ".html":
        with rc_context({"animation.embed_limit": np.inf, "savefig.dpi": 80}):
            write_text(path, f'<!DOCTYPE html>\n<meta charset="utf-8">\n{animation.to_jshtml()}')
    else:
        with atomic(path) as scratch:
            animation.save(scratch, PillowWriter(fps), dpi=80)  # type: ignore[arg-type]


def draw(ax: Axes, decoder: TourDecoder, answers: Answers, run: int) -> None:
    """The cities, and the run's tour if it is valid. Arrows show the direction where it matters."""
    points = _cities(ax, decoder)
    if answers.valid[run]:
        stops = points[np.append(answers.solution[run], answers.solution[run][0]) - 1]
        ax.plot(*stops.T, color=COLORS[0], linewidth=1.3)
        if not np.array_equal(decoder.distances, decoder.distances.T):
            style = {"arrowstyle": "-|>", "color": COLORS[0], "linewidth": 0, "shrinkB": 0}
            for start, end in pairwise(stops):
                ax.annotate("", 0.4 * start + 0.6 * end, start, arrowprops=style)
    ax.set_title(_verdict(answers, run), fontsize="small")


def _chosen(solution: Solution, run: int | None) -> tuple[TourDecoder, int]:
    decoder = getattr(getattr(solution, "encoding", None), "decoder", None)
    if not isinstance(decoder, TourDecoder):
        raise InputError("expected what hc.solve returns for a TSP.", field="solution")
    if run is not None and run not in range(solution.result.runs):
        raise InputError(f"is {run}. Give a whole number from 0 to {solution.result.runs - 1}.", field="run")
    return decoder, (solution.best or 0) if run is None else int(run)


def _verdict(answers: Answers, run: int) -> str:
    verdict = f"length {answers.objective[run]:.7g}" if answers.valid[run] else "no valid tour"
    return f"{verdict}, {answers.valid.sum():,} of {len(answers.valid):,} runs valid"


def _cities(ax: Axes, decoder: TourDecoder) -> Array:
    points = _placed(decoder.distances) if decoder.coordinates is None else decoder.coordinates
    ax.plot(*points.T, "o", color=COLORS[1], markersize=min(5.0, 40 / np.sqrt(len(points))), zorder=3)
    for point, name in zip(points, _names(decoder), strict=True) if len(points) <= _MOST_NAMED else ():
        ax.annotate(name, point, (4, 4), textcoords="offset points", fontsize="x-small")
    ax.set_aspect("equal", "datalim")
    ax.margins(0.08)
    if decoder.coordinates is None:
        ax.set(xticks=[], yticks=[], xlabel="cities placed to match their distances")
    else:
        ax.set(xlabel="x", ylabel="y")
    return points


def _placed(distances: Array) -> Array:
    """Classical scaling: the points in the plane whose distances fit best. Forbidden roads are cut down first."""
    lengths = np.maximum(distances + distances.T, 0.0)
    lengths = np.minimum(lengths, 5 * np.median(lengths) or np.inf)
    squares = (lengths / (lengths.max() or 1.0)) ** 2
    values, vectors = np.linalg.eigh(squares.mean(axis=0) + squares.mean(axis=1)[:, None] - squares - squares.mean())
    return np.pad(vectors * np.sqrt(np.maximum(values, 0.0)), ((0, 0), (1, 0)))[:, [-1, -2]]


def _names(decoder: TourDecoder) -> list[str]:
    return [plain(name)[:24] for name in decoder.names or range(1, len(decoder.distances) + 1)]


def _grid(ax: Axes, decoder: TourDecoder, outputs: Array, order: Any) -> Any:
    n = len(outputs)
    image = ax.imshow(outputs[order], cmap="Blues", vmin=0, vmax=1, extent=(0.5, n + 0.5, n + 0.5, 0.5))
    round_ticks(ax.xaxis, integer=True)
    ax.set(xlabel="position", ylabel="city")
    ax.spines[:].set_visible(True)
    if n <= _MOST_NAMED:
        ax.set_yticks(np.arange(1, n + 1), np.array(_names(decoder))[order], fontsize="x-small")
    elif (np.diff(order) < 0).any():
        ax.set(yticks=[], ylabel="city, in the order of the tour")
    return image
