"""The test functions of the package UQTestFuns, for models."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import uqtestfuns as library

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import require_choice, require_whole
from surrogate_core.core.feasible_set import listed
from surrogate_core.core.suite_problem import Members, SuiteProblem

TAIL = 0.001  # the share of a distribution that is cut off at each end
MOST_INPUTS = 1000


def uqtestfuns(
    names: str | Sequence[str] | None = None,
    tag: str = "metamodeling",
    max_inputs: int = MOST_INPUTS,
    dimension: int = 5,
) -> Members:
    """Return the functions with one output that have a tag, or those with these names.

    `dimension` is the number of inputs of those that take any number.
    """
    registry = library.get_registry()
    known = {name: about for name, about in registry.items() if about.output_dimension == 1}
    require_choice("tag", tag, sorted({each for about in known.values() for each in about.tags}))
    require_whole("max_inputs", max_inputs, 1, MOST_INPUTS)
    require_whole("dimension", dimension, 1, MOST_INPUTS)
    if names is None:
        names = sorted(name for name, about in known.items() if tag in about.tags)
    members = {}
    for name in listed(names):
        require_choice("names", name, known)
        fixed = known[name].input_dimension
        if (fixed or dimension) <= max_inputs:
            label = name if fixed else f"{name}_{dimension}"
            members[label] = partial(_problem, name, None if fixed else dimension)
    return members


# A problem's name holds its size, so `dimension` too only selects.
uqtestfuns.selectors = {"names", "tag", "max_inputs", "dimension"}  # type: ignore[attr-defined]


def _problem(name: str, dimension: int | None) -> SuiteProblem:
    """Return a function on the box of its inputs. A distribution's tails are cut off."""
    function = library.create(name, dimension)
    ranges = [
        (each.lower, each.upper)
        if each.distribution == "uniform"
        else each.icdf(np.array([TAIL, 1 - TAIL]))
        for each in function.prob_input.marginals
    ]
    box = np.array(ranges, dtype=float)

    def objective(x: Array) -> float:
        # The library refuses a point outside its domain, even by rounding.
        return float(function(x.clip(*box.T)[None]).item())

    about = {"function": name, "dimension": len(box)}
    return SuiteProblem(objective, box.tolist(), coordinates=about)
