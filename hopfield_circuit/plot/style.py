"""What all pictures share: figures, colours, axes with units, and saving."""

import io
import math
import textwrap
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator, EngFormatter, Formatter, LogLocator, MaxNLocator, NullFormatter
from matplotlib.transforms import ScaledTranslation

from hopfield_circuit.display import UNPREFIXED
from hopfield_circuit.files.output import atomic, suffix_of
from hopfield_circuit.plot.formats import SUFFIXES

# Okabe and Ito's colours, which readers with colour blindness can tell apart.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
STEPS = (1, 2, 5, 10)  #: between round ticks
_SIGNED = LinearSegmentedColormap.from_list("signed", [COLORS[4], "white", "#08437f"])  # its ends differ in grey too
_DPI = 150
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class _Figure(Figure):
    """Shows itself in a notebook, which a figure made without pyplot would not."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def new_figure(rows: int = 1, columns: int = 1, size: tuple[float, float] | None = None, **options: Any) -> Any:
    """A figure of `size` inches and its axes, as ``pyplot.subplots(rows, columns, **options)`` gives them."""
    figure = blank_figure(size or (1.2 + 5.0 * columns, 0.6 + 3.4 * rows))
    axes = figure.subplots(rows, columns, **options)
    for ax in figure.axes:
        styled(ax)
    return figure, axes


def blank_figure(size: tuple[float, float]) -> Figure:
    """A figure of `size` inches with no axes."""
    figure = _Figure(figsize=size, layout="constrained")
    FigureCanvasAgg(figure)
    return figure


def styled(ax: Axes) -> Axes:
    """`ax` with our colours, round ticks and no frame."""
    ax.set_prop_cycle(color=COLORS)
    ax.spines[["top", "right"]].set_visible(False)
    ax.locator_params(steps=STEPS)
    return ax


def round_ticks(axis: Axis, most: Any = "auto", *, integer: bool = False) -> None:
    """Ticks at multiples of 1, 2 or 5 times a power of ten."""
    axis.set_major_locator(MaxNLocator(most, steps=STEPS, integer=integer, min_n_ticks=1 if integer else 2))


def panel_figure(panels: Sequence[Callable[..., object]], title: str) -> Figure:
    """A row of pictures, or a square of four. Each panel is called with its ``ax``."""
    rows, columns = (2, 2) if len(panels) == 4 else (1, len(panels))
    figure, _ = new_figure(rows, columns)
    for draw, ax in zip(panels, list(figure.axes), strict=True):
        draw(ax=ax)
    if title:
        figure.suptitle(plain(textwrap.shorten(title, 60 * columns, placeholder=" ...")))
    return figure


def axes_or_new(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    """`ax`, or the axes of a new figure."""
    return new_figure(size=size)[1] if ax is None else ax


def figure_of(ax: Axes) -> Figure:
    """The whole figure that `ax` is part of."""
    figure: Any = ax.figure
    return figure.figure


def plain(text: object) -> str:
    """Users' text, made safe for a label: a ``$`` starts no formula, and no control character spoils an SVG file."""
    return "".join(letter if letter.isprintable() else " " for letter in str(text)).replace("$", r"\$")


def shortened(name: str) -> str:
    """A user's name for a tick, with the middle of a long one left out."""
    return plain(name if len(name) <= 24 else f"{name[:11]}…{name[-12:]}")


def caption(ax: Axes, notes: Iterable[str], **options: Any) -> None:
    """Say above `ax` what it shows and what it leaves out. Empty `notes` are skipped."""
    lines = textwrap.wrap("; ".join(filter(None, notes)), 76)
    ax.set_title("\n".join(map(plain, lines)), fontsize="small", **options)


def legend(ax: Axes, handles: Sequence[Artist], names: Sequence[str], **options: Any) -> None:
    """A legend of users' `names`. They are set afterwards because matplotlib drops those that begin with ``_``."""
    box = ax.legend(handles, ["name"] * len(handles), **{"frameon": False, "fontsize": "small", **options})
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set_text(plain(name))


def legend_above(ax: Axes, handles: Sequence[Artist], names: Sequence[str]) -> None:
    """A legend in one line on top of `ax`."""
    tight = {"columnspacing": 1, "handlelength": 1.3, "handletextpad": 0.4, "borderpad": 0, "borderaxespad": 0.2}
    legend(ax, handles, names, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, fontsize=8, **tight)


def legend_below(ax: Axes, handles: Sequence[Artist], names: Sequence[str], gap: float = 0.0) -> None:
    """A legend `gap` points under `ax`."""
    under = ax.transAxes + ScaledTranslation(0, -gap / 72, figure_of(ax).dpi_scale_trans)
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": under}
    legend(ax, handles, names, ncols=len(names) if len(names) < 6 else -(-len(names) // 2), columnspacing=1.2, **place)


def shades(values: Any) -> dict[str, Any]:
    """The colours for an image of voltages, in which 0 is white."""
    top = float(abs(values).max()) or 1.0
    signed = values.min() < -0.02 * top
    return {"cmap": _SIGNED if signed else "Blues", "vmin": -top * signed, "vmax": top}


def color_bar(ax: Axes, image: Any, quantity: str, unit: str = "") -> None:
    """A scale of colours beside `ax`, which keeps its width and so stays in line with those below."""
    bar = figure_of(ax).colorbar(image, cax=ax.inset_axes((1.015, 0.0, 0.025, 1.0)))
    round_ticks(bar.ax.yaxis, 5)
    label_axis(bar.ax.yaxis, quantity, unit)
    bar.ax.tick_params(labelsize="x-small")
    bar.ax.yaxis.label.set_fontsize("small")


def label_axis(axis: Axis, quantity: str, unit: str = "") -> None:
    """Label an axis as ``time (µs)``, with the prefix that suits its range. Set a log scale before calling this."""
    axis.set_label_text(plain(f"{quantity} ({unit})" if unit else quantity))
    unit = "" if unit in UNPREFIXED else unit
    if axis.get_scale() == "log":
        low, high = sorted(axis.get_view_interval())
        prefixed = unit and (unit != "s" or high < 1e3)
        formatter = EngFormatter(unit=plain(unit)) if prefixed else lambda x, _: power_of_ten(x)
        if prefixed:  # the ticks carry the unit
            axis.set_label_text(plain(quantity))
        if high < 300 * low:  # whole decades alone might give a single tick
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter(formatter)
        axis.set_minor_formatter(NullFormatter() if high > 10 * low else formatter)
        return
    if type(axis.get_major_locator()) is AutoLocator:
        round_ticks(axis)
    if unit:
        ticks = _Prefixed(axis, quantity, unit)
        axis.set_major_formatter(ticks)
        ticks.set_locs(axis.get_majorticklocs().tolist())


def power_of_ten(x: float) -> str:
    """A number in plain digits if they are few, and else such as ``2×10⁶``."""
    if not x or 1e-3 <= abs(x) < 1e4:
        return f"{x:g}"
    digits, power = f"{x:.3e}".split("e")
    return f"{float(digits):g}×".removeprefix("1×") + "10" + str(int(power)).translate(_RAISED)


class _Prefixed(Formatter):
    """Ticks in multiples of one engineering prefix, which the axis's label states and which follows the zoom."""

    def __init__(self, axis: Axis, quantity: str, unit: str) -> None:
        self.labelled, self.quantity, self.unit = axis, quantity, unit
        self.label, self.scale, self.digits = axis.get_label_text(), 1.0, 6

    def set_locs(self, locs: Sequence[float]) -> None:
        low, high = sorted(self.labelled.get_view_interval())
        largest, ours = max(-low, high), self.labelled.get_label_text() == self.label
        power = 0 if 0.1 <= largest < 1e3 or not largest or not ours else 3 * math.floor(math.log10(largest) / 3)
        power = min(max(power, -24), 0 if self.unit == "s" else 24)  # nobody reads kiloseconds
        self.scale = 10.0**power
        self.digits = 6 + (round(math.log10(largest / (high - low))) if high > low else 0)
        if ours:  # a label that the user has set since is left alone, over ticks in plain units
            self.label = plain(f"{self.quantity} ({EngFormatter.ENG_PREFIXES[power]}{self.unit})")
            self.labelled.label.set_text(self.label)

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.fix_minus(f"{x / self.scale + 0.0:.{self.digits}g}")


def save(figure: Figure, path: str | Path) -> None:
    """Write a figure atomically, in the format that the suffix names: one of `SUFFIXES`."""
    suffix = suffix_of(path, SUFFIXES)
    with atomic(path) as scratch:
        figure.savefig(scratch, format=suffix[1:], dpi=_DPI)
