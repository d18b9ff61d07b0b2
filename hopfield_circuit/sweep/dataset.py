"""A finished sweep as a labelled dataset. docs/sweeps.md lists its variables."""

import json
from typing import Any

import numpy as np

from hopfield_circuit import __version__
from hopfield_circuit.circuit import Array, IntArray
from hopfield_circuit.errors import suggest
from hopfield_circuit.files.readings import joined
from hopfield_circuit.hints import Dataset
from hopfield_circuit.setups.repeatable import Units
from hopfield_circuit.simulation.watched import repeats
from hopfield_circuit.sweep.columns import MEASURE, NODE, STATUSES, TRIM
from hopfield_circuit.sweep.hits import CUTOFFS, best_cutoff, chances_by_cutoff
from hopfield_circuit.sweep.instances import NAME, OPTIMUM, SIZE, TARGET, is_searched
from hopfield_circuit.sweep.job import Job
from hopfield_circuit.sweep.repeats import chance
from hopfield_circuit.sweep.scaling import over_instances
from hopfield_circuit.sweep.statistics import independent_trials, wilson
from hopfield_circuit.sweep.study import Study
from hopfield_circuit.sweep.tally import Tally

#: Each measure's name in words, its unit, and whether a high or a low value is better.
MEASURES: dict[str, tuple[str, str, str | None]] = {
    "yield": ("yield", "", "max"),
    "success_rate": ("success rate", "", "max"),
    "untrimmed_yield": ("yield before trimming", "", "max"),
    "untrimmed_success_rate": ("success rate before trimming", "", "max"),
    "trim_trials": ("trials to trim a chip", "", "min"),
    "valid_rate": ("valid rate", "", "max"),
    "time_to_solution": ("time to solution", "s", "min"),
    "shortest_time_to_solution": ("time to solution at the best cutoff", "s", "min"),
    "best_cutoff": ("best cutoff", "s", "min"),
    "energy_to_solution": ("energy to solution", "J", "min"),
    "best_objective": ("best objective", "", None),
    "objective": ("objective", "", None),
    "energy": ("final Lyapunov energy", "W", "min"),
    "settled_rate": ("settled rate", "", "max"),
    "settling_time": ("settling time", "s", "min"),
    "power": ("power", "W", "min"),
    "run_time": ("run time", "s", "min"),
    "runs": ("runs", "", None),
}
_DIMENSIONS = ("chip", "run", "direction", "pair", "sample", "about")
_SPENT = {*MEASURES, *_DIMENSIONS, "valid", "success", "status", "chip_success_rate", "chip_good"}
_ENDINGS = ("_std", "_low", "_high", "_by_run", "_by_cutoff")


def check_measures(study: Study) -> None:
    """Refuse names that could not stand in the dataset, before any work is spent."""
    axes = {axis.name for _, axis in study.axes}
    for name, formula in study.measures.items():
        if name in _SPENT | axes or name.endswith(_ENDINGS):
            raise formula.field.error(f'the result has a "{name}" of its own. Choose another name for this measure.')


def ranking(job: Job, senses: dict[str, str | None]) -> list[tuple[str, str]]:
    """The measures by which the best point is chosen, each with its sense. Later ones break ties."""
    if (study := job.study).carried is not None and "best" not in study.options:
        return []
    order = ["valid_rate", "objective", "run_time"] if "objective" in senses else []
    if job.aimed:
        order = ["yield", "shortest_time_to_solution", "time_to_solution", "success_rate", *order]
    ranks = [(name, sense) for name in order if (sense := senses.get(name))]
    if stated := study.options.get("best"):
        entries = stated.mapping(("min", "max")) if isinstance(stated.value, dict) else {"": stated}
        if len(entries) != 1:
            raise stated.error("name one measure, as in best: time_to_solution or best: {max: u1}.")
        ((sense, field),) = entries.items()
        if field.text() not in senses:
            raise field.error(f'this sweep does not measure "{field.value:.60}". {suggest(field.value, senses)}')
        if not (sense := sense or senses[field.value]):
            raise field.error(f"say which way is better: {{min: {field.value}}} or {{max: {field.value}}}.")
        ranks.insert(0, (field.value, sense))
    return ranks


class Report:
    """Turns a tally into variables. It can be made after any batch, which shows early what will be measured."""

    def __init__(self, tally: Tally) -> None:
        self.tally, self.job, self.study = tally, tally.job, tally.job.study
        spent = _SPENT | {own.name for own in self.study.dimensions if own.kind == "instances"}
        spent |= set() if tally.hits is None else {"cutoff"}
        self.labels = {axis.name: _free(axis.name, spent, "params.{}") for _, axis in self.study.axes}
        taken = spent | set(self.labels.values()) | set(self.study.measures)
        self.names = {NODE + node: _free(node, taken, "V({})") for node in self.job.nodes}
        self.names |= {MEASURE + name: name for name in self.study.measures}

    def senses(self) -> dict[str, str | None]:
        """Whether a high or a low value is better, for each measure."""
        tally, moments = self.tally, self.tally.moments
        names = ["valid_rate", "settled_rate", *(self.names.get(name, name) for name in moments)]
        if tally.successes is not None:
            names += ["success_rate", "time_to_solution"]
            names += ["yield"] * (self.study.chips > 1) + ["energy_to_solution"] * ("power" in moments)
        if tally.hits is not None:
            names += ["shortest_time_to_solution", "best_cutoff"]
        if self.study.trim:
            names += [f"untrimmed_{name}" for name in ("success_rate", "yield") if name in names]
        senses = {name: MEASURES[name][2] if name in MEASURES else None for name in names}
        return senses | (dict.fromkeys(("objective", "best_objective"), self.job.sense) if self.job.sense else {})

    def measures(self) -> dict[str, np.ndarray]:
        """All by name. Each is ``(points,)``, ``(points, chips)`` or ``(points, cutoffs)``."""
        tally = self.tally
        found: dict[str, np.ndarray] = {"runs": tally.runs, "valid_rate": tally.valid / tally.runs}
        found["settled_rate"] = tally.settled / tally.runs
        for column, moments in tally.moments.items():
            found[name := self.names.get(column, column)] = moments.mean
            if not moments.single and name not in ("run_time", "trim_trials"):
                found[f"{name}_std"] = moments.deviation
        if self.job.sense:
            found["best_objective"] = tally.best
        if tally.successes is not None:
            found |= self._rates(tally.successes.sum(axis=2))
            if self.study.trim:
                before = self._rates(tally.untrimmed)
                found |= {f"untrimmed_{name}": values for name, values in before.items() if values.ndim == 1}
                found |= {f"chip_trim_{name[len(TRIM) :]}".replace("/", "|"): x for name, x in tally.trims.items()}
            rate, low, high = chances = self._chance(tally.successes)
            if tally.hits is not None:
                found |= self._cut_off(
                    tally.hits.cumsum(axis=1), tally.successes.sum(axis=(1, 2)), chances, found["run_time"]
                )
            for ending, p in (("", rate), ("_low", high), ("_high", low)):
                found[f"time_to_solution{ending}"] = time = found["run_time"] * repeats(p)
                if "power" in found:
                    with np.errstate(invalid="ignore"):
                        found[f"energy_to_solution{ending}"] = time * found["power"]
        order = {name: place for place, name in enumerate(MEASURES)}
        return dict(sorted(found.items(), key=lambda item: order.get(_stem(item[0]), len(order))))

    def _rates(self, successes: np.ndarray) -> dict[str, np.ndarray]:
        study, runs = self.study, self.tally.runs // self.study.chips
        found = {"success_rate": (rate := successes.sum(axis=1) / self.tally.runs)}
        found["success_rate_low"], found["success_rate_high"] = wilson(rate, independent_trials(successes, runs))
        if study.chips > 1:
            rates = successes / runs[:, None]
            good = rates >= study.pass_rate * (1 - 1e-12)
            found["yield"] = good.mean(axis=1)
            found["yield_low"], found["yield_high"] = wilson(found["yield"], study.chips)
            found |= {"chip_success_rate": rates, "chip_good": good} if study.keep != "points" else {}
        return found

    def _cut_off(self, hits: IntArray, successes: IntArray, chance: Array, length: Array) -> dict[str, np.ndarray]:
        """What the `hits` by each cutoff say of shorter runs. Cutoffs well before the first hit are left out."""
        hits[:, -1] = successes
        first = max(int(np.argmax(np.r_[hits[:, :-1].any(axis=0), True])) - 1, 0)
        hits, lengths = hits[:, first:], length[:, None] * CUTOFFS[first:]
        times = lengths * repeats(chances_by_cutoff(chance, hits, successes, self.tally.random))
        best = np.arange(len(hits)), best_cutoff(times[0], np.where(self.tally.random[:, None], hits, np.inf))
        ends = zip(("", "_high", "_low"), times, strict=True)
        found = {f"shortest_time_to_solution{ending}": time[best] for ending, time in ends}
        found |= {"best_cutoff": lengths[best], "time_to_solution_by_cutoff": times[0]}
        return found | {"success_rate_by_cutoff": hits / self.tally.runs[:, None]}

    def _chance(self, by_case: np.ndarray) -> np.ndarray:
        """Repeating a run mends neither a bad chip nor a bad input, so this is for the median chip's hardest input."""
        cases, tries = self.tally.cases, self.tally.runs // self.study.chips // self.tally.cases
        found = np.empty((3, len(cases)))
        for count, each in np.unique([cases, tries], axis=1).T.tolist():
            points = (cases == count) & (tries == each)
            found[:, points] = chance(by_case[points, :, :count], each, self.tally.random[points])
        return found

    def dataset(self) -> Dataset:
        """The whole result."""
        from xarray import Dataset

        study, measures = self.study, self.measures()
        dims = [self.labels[d.name] if d.kind == "grid" else d.name for d in study.dimensions]
        shape, coordinates = list(study.shape), self._coordinates(dims)
        if study.directions:
            dims, shape = ["direction", *dims], [len(study.directions), *shape]
            coordinates["direction"] = ("direction", np.array(study.directions))
        variables = {}
        for name, values in measures.items():
            more = ["chip"] if values.ndim == 2 else []
            if name.endswith("_by_cutoff"):
                more, coordinates["cutoff"] = ["cutoff"], ("cutoff", CUTOFFS[-values.shape[1] :], {"kind": "share"})
            variables[name] = ([*dims, *more], values.reshape([*shape, *values.shape[1:]]), self._about(name))
        for column, values in self.tally.kept.items():
            name = f"{self.names.get(column, column)}_by_run"
            variables[name] = ([*dims, "chip", "run"], values.reshape(*shape, study.chips, -1), self._about(name))
        for dim, first, size in (("chip", study.first_chip, study.chips), ("run", 0, self.job.runs)):
            if any(dim in variable[0] for variable in variables.values()):
                coordinates[dim] = (dim, first + np.arange(size))
        return Dataset(variables, coordinates, self._attributes(measures, dims, shape))

    def _coordinates(self, dims: list[str]) -> dict[str, Any]:
        coordinates: dict[str, Any] = {}
        for dim, dimension in zip(dims, self.study.dimensions, strict=True):
            if dimension.kind != "grid":
                coordinates[dim] = (dim, np.arange(len(dimension)), {"kind": dimension.kind})
            for axis in dimension.axes:
                about = {"units": axis.unit} if axis.unit else {"shown_as": "percent"} if axis.is_share else {}
                coordinates[self.labels[axis.name]] = (dim, axis.labels, about)
            coordinates |= {name: (dim, x, {"kind": "fact"}) for name, x in dimension.facts.items() if name != TARGET}
        return coordinates

    def _about(self, name: str) -> dict[str, Any]:
        if name == "status_by_run":
            meanings = " ".join(status.value.replace(" ", "_") for status in STATUSES)
            return {"flag_meanings": meanings, "flag_range": f"0 to {len(STATUSES) - 1}"}
        stem = _stem(name)
        column = next((column for column, known in self.names.items() if known == stem), "")
        words, unit, _ = MEASURES.get(stem, (stem.replace("_", " "), "", None))
        about = {"long_name": words} if stem == name else {}
        if column:
            unit, about = "V" * column.startswith(NODE), {"kind": column.split()[0]} if stem == name else {}
        return about | ({"units": unit} if unit else {})

    def _attributes(self, measures: dict[str, np.ndarray], dims: list[str], shape: list[int]) -> dict[str, Any]:
        job, study, tally, notes = self.job, self.study, self.tally, sorted(self.tally.notes)
        scattered = (measures.get("objective_std", np.zeros(1)) > 0).any() and not job.case_params
        if job.sense and scattered and not job.aimed:
            sign = "<=" if job.sense == "min" else ">="
            notes.append(f"Any valid answer counts as a success. To ask for more, write success: objective {sign} N.")
        if study.chips == 1 and job.base.imperfections and job.base.imperfections.differ(job.base.netlist):
            notes.append("All runs were on one chip. For a yield, add a line such as chips: 100 to the sweep.")
        single = tally.random & (tally.runs == study.chips * tally.cases)
        if study.chips > 1 and tally.successes is not None and single.any():
            notes.append("With one run on each, the time to solution takes the chips as alike. Give runs: 5 to tell.")
        notes += self._remarks_on_optima(measures)
        attributes = {
            "title": job.base.title,
            "netlist": job.base.text,
            "overrides": as_json(job.overridden),
            "sweep": as_json(study.block.value),
            "seed": study.seed,
            "version": __version__,
            "points": study.points,
            "chips": study.chips,
            "runs": job.runs,
            "scored": " or ".join(sorted(tally.scored)),
            "statuses": as_json({s.value: n for s, n in zip(STATUSES, tally.statuses.tolist(), strict=True) if n}),
            "notes": as_json(notes),
            "time_unit": Units.of(job.base).timing(job.base.ideal.settings),
            "energy_unit": Units.of(job.base).energy,
        }
        if job.sense:
            attributes["sense"] = job.sense
        if study.carried is not None:
            attributes["carried"] = dims[1 + study.carried]
        return attributes | self._best(measures, dims, shape)

    def _remarks_on_optima(self, measures: dict[str, np.ndarray]) -> list[str]:
        study, points = self.study, np.arange(self.study.points)
        if (optimum := study.fact(OPTIMUM, points)) is None or study.family is None:
            return []
        notes = ["The optima are the best that a long run of the encoder's own circuit found. None is proved."]
        notes *= is_searched(study.dimensions[study.family])
        gain = (measures["best_objective"] - optimum) * (-1 if self.job.sense == "min" else 1)
        if len(beaten := np.unique(study.fact(NAME, points)[gain > 1e-6 * abs(optimum) + 1e-12])):
            notes.append(f"A run beat the optimum of {joined([name[-40:] for name in beaten])}. Give better optima.")
        return notes

    def _best(self, measures: dict[str, np.ndarray], dims: list[str], shape: list[int]) -> dict[str, str]:
        """Where the best point is, and by which measure. A setting is judged on all instances together."""
        study, ranks = self.study, ranking(self.job, self.senses())
        if not (ranks and measures.get("success_rate", measures["valid_rate"]).any() | ("best" in study.options)):
            return {}
        values = each = {name: measures[name].reshape(shape) for name, _ in ranks}
        if study.family is not None:
            family, axis = study.dimensions[study.family], study.family + bool(study.directions)
            values = {name: over_instances(name, x, family.facts[SIZE], axis) for name, x in each.items()}
        order, deciding = _ranked(values, ranks)
        places: list[Any] = list(np.unravel_index(order[0], values[ranks[0][0]].shape))
        if study.family is not None:
            places[axis] = slice(None)
            if family.kind != "instances":  # a plain axis of files still gives one point: its median instance
                order, within = _ranked({name: x[tuple(places)] for name, x in each.items()}, ranks)
                places[axis], deciding = order[len(order) // 2], deciding or within
        best = {dim: int(place) for dim, place in zip(dims, places, strict=True) if not isinstance(place, slice)}
        return {"best": as_json(best), "best_by": deciding} if deciding else {}


def _ranked(values: dict[str, np.ndarray], ranks: list[tuple[str, str]]) -> tuple[np.ndarray, str | None]:
    """The points from the best to the worst, and the first measure that tells any of them apart."""
    keys = {name: values[name].ravel() * (1 if sense == "min" else -1) for name, sense in reversed(ranks)}
    keys = {name: np.where(np.isnan(key), np.inf, key) for name, key in keys.items()}
    deciding = next((name for name, _ in ranks if keys[name].min() < keys[name].max()), None)
    return np.lexsort([keys[name] for name, _ in reversed(ranks)]), deciding


def finer_dims(dataset: Dataset) -> set[Any]:
    """The dimensions that lie within a point, such as its chips and runs."""
    return set(dataset.dims) - set(dataset["runs"].dims)


def _stem(name: str) -> str:
    return next((name.removesuffix(ending) for ending in _ENDINGS if name.endswith(ending)), name)


def _free(name: str, taken: set[str], pattern: str) -> str:
    """`name`, or `pattern` around it where it would be taken for something else. netCDF reads / as a folder."""
    name = name.replace("/", "|")
    return pattern.format(name) if name in taken or (name.endswith(_ENDINGS) and "." not in name) else name


def as_json(value: Any) -> str:
    """A document's tree, or overrides, as text."""
    return json.dumps(value, default=lambda item: item.squeeze().tolist() if hasattr(item, "squeeze") else str(item))


def best_point(dataset: Dataset) -> Dataset | None:
    """A sweep's `dataset` at its best setting. None if no run succeeded, or if no point is better than another.

    Like its chips, the instances of an ``instances:`` block all stay.
    """
    return dataset.isel(json.loads(dataset.attrs["best"])) if "best" in dataset.attrs else None
