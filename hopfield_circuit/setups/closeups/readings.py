"""What a decoder makes of a run's outputs on the way: its variables, its objective, and how far it is from valid."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from hopfield_circuit.circuit import Array
from hopfield_circuit.circuit.watch import Criterion
from hopfield_circuit.problems.energy.objective import Domain

_OBJECTIVES = {"TourDecoder": "tour length", "PulseDecoder": "squared residual"}


def layers(decoder: Any) -> Iterator[Any]:
    """`decoder`, then the decoders that it builds on."""
    while callable(decoder):
        yield decoder
        decoder = getattr(decoder, "choice", None) or getattr(decoder, "program", None)


def program_of(decoder: Any) -> Any:
    """The convex program whose variables the outputs stand for, or None."""
    return getattr([*layers(decoder)][-1], "program", None)


def is_cut(decoder: Any) -> bool:
    """Whether `decoder` scores the weight of the edges between two sides of a graph."""
    if not hasattr(decoder, "spins") or decoder.sense != "max" or decoder.off or decoder.offset:
        return False
    sums = decoder.quadratic @ np.ones(len(decoder.linear))
    return bool(not decoder.quadratic.diagonal().any() and np.allclose(decoder.linear, -sums))


def names_in(domain: Domain) -> Iterator[str]:
    """Each variable as a formula would write it, such as ``x[2, 0]``."""
    for block in domain.blocks:
        for index in np.ndindex(block.lower.shape):
            yield f"{block.name}{list(index)}" if index else block.name


class Variables(NamedTuple):
    """The problem's own variables, without the slacks, stores and capacitors that the circuit adds."""

    values: Array  #: (times, variables)
    names: list[str] | None  #: without them, the circuit's are used
    noun: str = "output"
    unit: str = "V"


def variables(decoder: Any, v: Array, most_names: int = 100_000) -> Variables:
    """From the outputs `v` ``(times, n)``. A convex program's are in its own scale, and others are the outputs."""
    domain = next((layer.domain for layer in layers(decoder) if hasattr(layer, "domain")), None)
    names = list(islice(names_in(domain), most_names)) if domain and domain.n <= most_names else None
    if program_of(decoder) is not None:
        x = decoder(v).solution.reshape(len(v), -1)
        if hasattr(decoder, "problem"):  # its circuit's variables are mixtures of these
            return Variables(x, [f"θ{k + 1}" for k in range(x.shape[1])], "parameter", "")
        return Variables(x, names or [f"x{k + 1}" for k in range(x.shape[1])], "variable", "")
    if domain:
        return Variables(v[:, : domain.n], names, "variable")
    if hasattr(decoder, "distances") and (n := len(decoder.distances)) ** 2 <= min(v.shape[1], most_names):
        cities = decoder.names or [f"city {k + 1}" for k in range(n)]
        return Variables(v[:, : n * n], [f"{city}, stop {k + 1}" for city in cities for k in range(n)])
    if criterion := getattr(decoder, "criterion", None):
        return Variables(v[:, : len(criterion.linear)], None, "node" if is_cut(decoder) else "variable")
    return Variables(v, None)


def progress(decoder: Any, v: Array) -> tuple[dict[str, Array], dict[str, str]]:
    """The curves of `Closeup.progress` that come from the problem, and what to call them.

    A network, which has no objective to lower, gets none.
    """
    if hasattr(decoder, "take") or hasattr(decoder, "network"):
        return {}, {}
    answers, name = decoder(v), "cut" if is_cut(decoder) else _OBJECTIVES.get(type(decoder).__name__, "objective")
    curves, words = {"objective": answers.objective}, {"objective": name, "violation": "constraints broken"}
    criterion = next((layer.criterion for layer in layers(decoder) if hasattr(layer, "criterion")), None)
    if (program := program_of(decoder)) is not None:
        if "primal_residual" not in answers.details:
            return {}, {}
        x = answers.solution.reshape(len(v), -1)
        value = program.offset + x @ program.c + (x * (x @ program.Q)).sum(axis=1) / 2
        curves = {"objective": value if program.sense == "min" else -value}
        curves["violation"] = answers.details["primal_residual"]
        return _informative(curves), words | {"violation": "largest violation"}
    if hasattr(decoder, "false_clauses"):
        clause, sample = decoder.false_clauses(v[:, : decoder.variables] > 0.5)
        hard = decoder.hard[clause]
        curves["objective"] = np.bincount(sample[~hard], decoder.weights[clause[~hard]], len(v)).astype(float)
        curves |= {"violation": np.bincount(sample[hard], minlength=len(v)) * 1.0} if decoder.hard.any() else {}
        words = {"objective": "weight false" if decoder.weighted else "false clauses", "violation": "hard ones false"}
    elif criterion and criterion.B:
        curves["violation"] = _broken(criterion, v)
        if hasattr(decoder, "criterion"):
            curves["objective"] = _relaxed(criterion, v)
    elif "undecided" in answers.details:
        curves["violation"], words["violation"] = answers.details["undecided"] * 1.0, "share undecided"
    better = np.fmin if decoder.sense == "min" else np.fmax
    curves["best"] = better.accumulate(answers.objective)
    if answers.valid[-1] and not np.isclose(answers.objective[-1], curves["best"][-1], 1e-7, 0):
        words["last"] = f"{answers.objective[-1]:.7g}"
    return _informative(curves), words


def _informative(curves: dict[str, Array]) -> dict[str, Array]:
    """Without an objective that is always the same, or else without a violation that is always 0."""
    if "violation" not in curves:
        return curves
    if len(np.unique(curves["objective"][np.isfinite(curves["objective"])])) < 2:
        return {"violation": curves["violation"]}
    return {name: values for name, values in curves.items() if name != "violation" or values.any()}


def _broken(criterion: Criterion, v: Array) -> Array:
    """How many constraints the outputs break, read as the decoder reads them."""
    assert criterion.B
    outputs = v[:, : len(criterion.linear)]
    x = np.where(np.isnan(criterion.threshold), outputs, outputs > criterion.threshold)
    sums = x[:, : criterion.B.shape[1]] @ criterion.B.matrix().T
    return ((sums < criterion.lower) | (sums > criterion.upper)).sum(axis=1) * 1.0


def _relaxed(criterion: Criterion, v: Array) -> Array:
    """The objective with each bit counted as far as it is on.

    Rounded outputs would not do: while all are below a half, they choose nothing, at no cost.
    """
    bits, outputs = ~np.isnan(criterion.threshold), v[:, : len(criterion.linear)]
    x = np.where(bits, np.clip(outputs, 0, 1), outputs)
    value = criterion.constant + x @ criterion.linear
    if quadratic := criterion.quadratic:
        own = x[:, : quadratic.shape[1]]
        value += np.einsum("ti,ti->t", own, quadratic.apply(own))
        value += (own - own**2) @ (quadratic.diagonal() * bits[: quadratic.shape[1]])
    if products := criterion.products:
        value += [products.factors.at(row) @ products.weight for row in x]
    return value
