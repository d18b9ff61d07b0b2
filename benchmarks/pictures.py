"""The work-precision and scaling plots."""

from itertools import groupby
from pathlib import Path
from typing import Any

from hopfield_circuit.plot.style import label_axis, new_figure, save

PLOTS = {  # name: title, the key along x, and its label
    "precision": ("1,024 annealed runs of 100 amplifiers, one core", "error", ("error in the final voltages", "V")),
    "scaling": ("Annealed runs at rtol 1e-6, one core", "n", ("amplifiers", "")),
}


def draw(points: list[dict[str, Any]], folder: Path) -> str:
    """Draw each plot into `folder`, and say where they are."""
    paths = []
    for plot, (title, key, label) in PLOTS.items():
        figure, ax = new_figure(size=(8, 4.5))
        for name, group in groupby((point for point in points if point["plot"] == plot), lambda point: point["name"]):
            x, y = zip(*((point[key], point["seconds"]) for point in group), strict=True)
            ax.loglog(
                x, y, "s--" if "stacked" in name else "o-", label=name, linewidth=3 if "hopfield" in name else 1.2
            )
        ax.set_title(title)
        label_axis(ax.xaxis, *label)
        label_axis(ax.yaxis, "time for each run", "s")
        figure.legend(loc="outside right center", frameon=False, fontsize="small")
        paths.append(folder / f"{plot}.png")
        save(figure, paths[-1])
    return "Drawn: " + ", ".join(map(str, paths))
