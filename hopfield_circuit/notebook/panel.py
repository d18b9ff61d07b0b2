"""The widget that `explore` returns. It needs the ``notebook`` extra."""

import io
import sys
import warnings
from base64 import b64encode
from collections.abc import Callable, Sequence
from html import escape
from typing import Any

from matplotlib.figure import Figure

from hopfield_circuit.errors import HopfieldError, InputError, import_extra
from hopfield_circuit.experiment.experiment import Experiment
from hopfield_circuit.notebook.scales import Scale

widgets: Any = import_extra("ipywidgets", "notebook")


class Panel(widgets.VBox):
    """Sliders above a picture. While it draws, the browser keeps only a slider's latest value, so no work piles up."""

    def __init__(self, original: Experiment, scales: Sequence[Scale], draw: Callable[[Experiment], Any]) -> None:
        self._original, self._scales, self._draw = original, scales, draw
        self.sliders = {scale.name: _slider(scale, max(len(each.name) for each in scales)) for scale in scales}
        self._message = widgets.HTML()
        self._picture = widgets.Image(format="png", layout={"max_width": "100%", "align_self": "flex-start"})
        row = widgets.HBox(list(self.sliders.values()), layout={"flex_flow": "row wrap"})
        super().__init__([row, self._message, self._picture])
        self._redraw()
        for slider in self.sliders.values():
            slider.observe(self._redraw, "value")

    @property
    def values(self) -> dict[str, Any]:
        """The overrides of the sliders that have been moved."""
        places = ((scale, self.sliders[scale.name].index) for scale in self._scales)
        return {scale.name: scale.values[place] for scale, place in places if place != scale.start}

    def _redraw(self, _change: Any = None) -> None:
        self.experiment: Experiment | None = None
        self.figure: Figure | None = None
        self.error = ""
        with warnings.catch_warnings(record=True) as caught:
            try:
                experiment = self._original.vary(self.values)
                figure = self._draw(experiment)
                self._picture.value = _png(figure)
                self.experiment, self.figure = experiment, figure
            except Exception as error:  # a notebook hides what a slider's callback raises
                self.error = str(error) if isinstance(error, HopfieldError) else f"{type(error).__name__}: {error}"
        lines = [self.error] if self.error else dict.fromkeys(f"Warning: {each.message}" for each in caught)
        self._message.value = "".join(f'<div role="alert" style="color: #d55e00">{escape(x)}</div>' for x in lines)
        self._picture.layout.visibility = "hidden" if self.error else "visible"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """With the picture too, for viewers that run no kernel."""
        bundle = super()._repr_mimebundle_(**options) | {"text/plain": f"<Sliders for {', '.join(self.sliders)}>"}
        return bundle if self.error else bundle | {"image/png": b64encode(self._picture.value).decode()}


def _slider(scale: Scale, letters: int) -> Any:
    return widgets.SelectionSlider(
        options=list(zip(scale.labels, scale.values, strict=True)),
        index=scale.start,
        description=scale.name,
        style={"description_width": f"{letters + 1}ch"},
        layout={"width": f"{letters + 42}ch", "max_width": "98%"},
    )


def _png(figure: Any) -> bytes:
    if not isinstance(figure, Figure):
        raise InputError(f"returned {type(figure).__name__}. Return a matplotlib figure.", field="draw")
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close(figure)  # else a figure of pyplot's would be kept, and shown again under the cell
    image = io.BytesIO()
    figure.savefig(image, format="png")
    return image.getvalue()
