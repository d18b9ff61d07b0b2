"""One figure that shows whatever a result holds."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hopfield_circuit.circuit import Circuit
from hopfield_circuit.experiment.experiment import Experiment
from hopfield_circuit.hints import Dataset
from hopfield_circuit.plot import ends, progress
from hopfield_circuit.plot.energy_landscape import has_landscape, landscape
from hopfield_circuit.plot.pictures import answer
from hopfield_circuit.plot.style import blank_figure, caption, legend_above, plain, styled
from hopfield_circuit.plot.sweeps import sweep
from hopfield_circuit.plot.timeline import Peak, Timeline, stands_still
from hopfield_circuit.plot.traces import draw_outputs, peak_of
from hopfield_circuit.plot.transient import featured, height_of, notes_on, result_of
from hopfield_circuit.setups.closeups.closeups import closeups, setup_of
from hopfield_circuit.setups.repeatable import Closeup, Repeatable, units_of
from hopfield_circuit.setups.setup import Setup
from hopfield_circuit.setups.solve import Solution
from hopfield_circuit.simulation.result import Result

_WIDTH = 5.9  # inches, of a column


class _Panel(NamedTuple):
    draw: Callable[..., object]  #: called with its ``ax``
    height: float  #: the least inches
    stretch: float = 1.35  #: by how much it may grow to fill a column that has no timeline


def summary(subject: Result | Solution | Dataset, circuit: Circuit | None = None, *, title: str = "") -> Figure:
    """The pictures that suit `subject`: one run's outputs, objective, energy and schedules, and how all runs ended.

    A solution adds its answer, and a circuit of two amplifiers its landscape. A sweep's data gets `sweep`. The result
    of `simulate` needs its `circuit` to be looked at more closely than it was recorded.
    """
    if hasattr(subject, "data_vars"):
        return sweep(cast("Dataset", subject))
    solution, result = subject if isinstance(subject, Solution) else None, result_of(subject)
    if circuit is not None and not getattr(result, "source", None) and circuit.n == result.u.shape[1]:
        result = Repeatable.of(Setup(circuit, result.settings).repeatable(result), units=units_of(result))
    shown = replace(solution, result=result) if solution else result
    found = closeups(result, featured(shown))
    found = [] if found and stands_still(found[0]) and not found[0].words.get("caveat") else found
    timeline = Timeline.of(result, found) if found else None
    outputs, falling = _timed(shown, found, timeline) if timeline else ([], [])
    others = _untimed(shown, found, timeline)
    columns = [outputs + falling, others] if others else [falling, outputs]
    timed = [True, False] if others else [True, True]
    return _laid_out([(c, timeline if on else None) for c, on in zip(columns, timed, strict=True) if c], title)


def experiment(experiment: Experiment, *, threads: int | None = None, **settings: Any) -> Figure:
    """Run an experiment, and draw what ``hopfield run --plot`` does. `settings` are as for `Experiment.run`."""
    run = experiment.solve if experiment.decoder else experiment.run
    return summary(run(threads=threads, **settings), title=experiment.title)


def _timed(subject: Result | Solution, found: list[Closeup], timeline: Timeline) -> tuple[list[_Panel], list[_Panel]]:
    """The panel of the outputs, and those of what falls and of the schedules."""
    first, unit = found[0], units_of(result_of(subject)).energy
    # Runs with inputs of their own have energies of their own, which would only stretch the axis.
    starts = [closeup.progress.get("energy", np.zeros(1))[0] for closeup in found]
    alike = found if np.ptp(starts) <= np.ptp(first.progress.get("energy", 0.0)) else found[:1]

    def outputs(ax: Axes) -> None:
        caption(ax, notes_on(subject, first, timeline, draw_outputs(ax, found, timeline)))

    def energy(ax: Axes) -> None:
        handles, names = progress.energy(ax, alike, timeline, unit)
        if len(names) > 1:
            legend_above(ax, handles, names)
        elif progress.is_steered(result_of(subject), first):
            legend_above(ax, handles, [progress.STEERED])
        if not first.outputs and falling[0].draw is energy:
            caption(ax, notes_on(subject, first, timeline), pad=16)

    panels = {
        "objective": _Panel(partial(progress.objective, closeups=found, timeline=timeline), 1.25),
        "violation": _Panel(partial(progress.violation, closeups=found, timeline=timeline), 0.7),
        "energy": _Panel(energy, 1.35 if "objective" in first.progress or "violation" in first.progress else 1.8),
    }
    falling = [panel for name, panel in panels.items() if name in first.progress]
    if first.schedules:
        draw = partial(progress.schedules, closeups=found, timeline=timeline)
        falling.append(_Panel(draw, 0.1 + 0.3 * len(first.schedules)))
    panel = [_Panel(outputs, height_of(first, timeline))] * bool(first.outputs)
    return (panel, falling) if first.progress else (panel + falling, [])


def _untimed(subject: Result | Solution, found: list[Closeup], timeline: Timeline | None) -> list[_Panel]:
    """The answer, a closer look at a narrow peak, the landscape, and how the runs ended."""
    result, panels = result_of(subject), []
    if isinstance(subject, Solution):
        panels.append(_Panel(partial(answer, subject), 3.8))
    if timeline and (closer := timeline.around_a_peak(found[0])):
        panels.append(_Panel(partial(_closer, found[0], *closer), height_of(found[0], timeline), np.inf))
    setup = setup_of(result, found[0].run) if found and "energy" in found[0].progress else None
    if setup and not panels and has_landscape(setup.circuit):
        panels.append(_Panel(partial(landscape, setup.circuit, result), 3.8))
    if draw := ends.picture_of(subject, found[0] if found else None):
        panels.append(_Panel(draw, 1.6 if panels else 3.2))
    return panels


def _closer(closeup: Closeup, timeline: Timeline, peak: Peak, ax: Axes) -> None:
    draw_outputs(ax, [closeup], timeline)
    timeline.label(ax)
    caption(ax, [f"enlarged around {peak_of(peak.name, peak.value, closeup.words.get('unit', 'V'))}"])


def _laid_out(columns: Sequence[tuple[list[_Panel], Timeline | None]], title: str) -> Figure:
    """Columns of panels. Those of a column with a timeline share it."""
    height = max(2.9, *(sum(panel.height + 0.12 for panel in panels) for panels, _ in columns))
    figure = blank_figure((max(_WIDTH * len(columns), 7.0), height + 1.3))
    for part, (panels, timeline) in zip(figure.subfigures(1, len(columns), squeeze=False)[0], columns, strict=True):
        heights = [panel.height for panel in panels]
        spare = 0 if timeline else max(height / max(panel.stretch for panel in panels) - sum(heights), 0) / 2
        grid = part.add_gridspec(
            len(panels) + 2 * bool(spare), height_ratios=np.pad(heights, int(spare > 0), constant_values=spare)
        )
        for row, panel in enumerate(panels):
            panel.draw(ax=(ax := styled(part.add_subplot(grid[row + bool(spare)]))))
            if timeline:
                timeline.label(ax, named=panel is panels[-1])
                ax.yaxis.label.set_fontsize("small")
    if title:
        figure.suptitle(plain(textwrap.shorten(title, 60 * len(columns), placeholder=" ...")))
    return figure
