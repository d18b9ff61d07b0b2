"""Several small pictures in the place of one, and colours for any number of classes."""

from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes

from hopfield_circuit.plot.style import COLORS, styled


def split(ax: Axes, widths: tuple[float, ...], gap: float = 0.14) -> list[Axes]:
    """Axes side by side within `ax`, which is hidden. `gap` is a share of its width."""
    ax.set_axis_off()
    scale, left, parts = (1 - gap * (len(widths) - 1)) / sum(widths), 0.0, []
    for width in widths:
        parts.append(styled(ax.inset_axes((left, 0.0, width * scale, 1.0))))
        left += width * scale + gap
    return parts


def stacked(ax: Axes, heights: tuple[float, ...], gap: float) -> list[Axes]:
    """Axes one under the other within `ax`, which is hidden. `gap` is the share of its height under the first."""
    ax.set_axis_off()
    gaps = [gap, *[gap / 2] * (len(heights) - 2), 0.0]
    scale, top, parts = (1 - sum(gaps)) / sum(heights), 1.0, []
    for height, below in zip(heights, gaps, strict=True):
        parts.append(styled(ax.inset_axes((0.0, top - height * scale, 1.0, height * scale))))
        top -= height * scale + below
    return parts


def class_colors(count: int) -> list[Any]:
    """A colour for each class. Past 20 they repeat."""
    many = colormaps["tab10" if count <= 10 else "tab20"]
    return list(COLORS[:count]) if count <= 6 else [many(k % many.N) for k in range(count)]
