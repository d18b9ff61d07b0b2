"""The work-precision and scaling plots. Run as a script, it draws the manual's pictures of examples."""

from itertools import groupby
from pathlib import Path
from typing import Any

import hopfield_circuit as hc
from hopfield_circuit.plot.style import label_axis, new_figure, save

PLOTS = {  # name: title, the key along x, and its label
    "precision": ("1,024 annealed runs of 100 amplifiers, one core", "error", ("error in the final voltages", "V")),
    "scaling": ("Annealed runs at rtol 1e-6, one core", "n", ("amplifiers", "")),
}
EXAMPLES = {"adc4": {"vin": 11}, "assignment": {}}  # netlists, with the parameters that are changed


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


if __name__ == "__main__":
    root = Path(__file__).parents[1]
    for name, params in EXAMPLES.items():
        figure = hc.plot.experiment(hc.load(root / "netlists" / f"{name}.yaml", params), seed=1)
        save(figure, root / "docs" / "images" / f"{name}.png")
