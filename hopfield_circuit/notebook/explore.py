"""An experiment's picture under sliders."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any

from hopfield_circuit import plot
from hopfield_circuit.errors import InputError
from hopfield_circuit.experiment.experiment import Experiment, load
from hopfield_circuit.notebook.scales import scales

if TYPE_CHECKING:
    from hopfield_circuit.notebook.panel import Panel


def explore(
    experiment: Experiment | str | PathLike[str],
    over: Mapping[str, Any] | Iterable[str] | None = None,
    *,
    draw: Callable[[Experiment], Any] | None = None,
    **settings: Any,
) -> Panel:
    """Show a slider for each parameter in a notebook, and redraw the experiment's picture as they move.

    It needs the ``notebook`` extra. End a cell with the call, or with the widget that it returns.

    Parameters
    ----------
    experiment
        An `Experiment`, a netlist's path, a problem or a network.
    over
        Which sliders to show: names of parameters, or paths such as ``"run.stop"``. A dict also gives each its range:
        ``(low, high)``, ``(low, high, step)``, a list of values, the spelling of a ``tune:`` block, or None for a range
        around the present value.
    draw
        A function from the changed experiment to a matplotlib figure. By default it is `plot.experiment`.
    settings
        Run settings for the default picture, as for `Experiment.run`. The seed is the file's, or else 0, so that only
        the sliders change the picture.

    Returns
    -------
    ipywidgets.VBox
        It has the `sliders` by name, the `values` that were changed, the `experiment` with those values, and its
        `figure`. If the values are refused, the last two are None and `error` is the message that is shown.
    """
    from hopfield_circuit.notebook.panel import Panel

    if isinstance(experiment, str | PathLike):
        experiment = load(str(experiment))
    elif not isinstance(experiment, Experiment):
        experiment = Experiment.from_problem(experiment)
    if draw is None:
        settings.setdefault("seed", experiment.stated_seed or 0)
        draw = partial(plot.experiment, **settings)
    elif not callable(draw):
        raise InputError("give a function that takes the experiment and returns a figure.", field="draw")
    elif settings:
        raise InputError("is for the default picture. Pass it to the run inside draw.", field=min(settings))
    sliders = scales(experiment, over)
    if held := {f"run.{name}" for name in settings} & {scale.name for scale in sliders}:
        name = min(held).removeprefix("run.")
        raise InputError(f"would override the slider run.{name}. Drop it, or choose other sliders.", field=name)
    return Panel(experiment, sliders, draw)
