"""The CUTEst problems, in the Python translation S2MPJ that the package optiprofiler ships."""

import inspect
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from optiprofiler.problem_libs.s2mpj import s2mpj_collect_info, s2mpj_load
from scipy.optimize import LinearConstraint

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import SettingError, require_choice, require_whole
from surrogate_core.core.feasible_set import listed
from surrogate_core.core.suite_problem import Members, SuiteProblem
from surrogate_core.problems.suites.group_sum import GroupSum

Names = str | Sequence[str]
TYPES = {"u": "unconstrained", "b": "bounds", "l": "linear", "n": "nonlinear"}
DEFAULT_TYPES, DEFAULT_MAX_INPUTS, MOST_INPUTS = ("unconstrained", "bounds"), 10, 1000
EQUALITY_TOLERANCE = 1e-6  # no call would meet a nonlinear equality exactly


def cutest(
    types: Names | None = None,
    min_inputs: int = 1,
    max_inputs: int | None = None,
    names: Names | None = None,
    exclude: Names = (),
) -> Members:
    """Return the problems of some types and sizes, or those with these names.

    Without `names`, the default is the unconstrained and the bounded ones of up to ten inputs, each
    at its default size, and systems of equations with no objective are left out.
    """
    catalogue, is_named = _catalogue(), names is not None
    types = listed(types if types is not None else [*TYPES.values()] if is_named else DEFAULT_TYPES)
    if max_inputs is None:
        max_inputs = MOST_INPUTS if is_named else DEFAULT_MAX_INPUTS
    require_whole("min_inputs", min_inputs, 1, MOST_INPUTS)
    require_whole("max_inputs", max_inputs, min_inputs, MOST_INPUTS)
    given = {"types": types, "names": listed(names or ()), "exclude": listed(exclude)}
    for setting, words in given.items():
        for word in words:
            require_choice(setting, word, TYPES.values() if setting == "types" else catalogue)
    for name in given["names"]:
        if catalogue[name]["dim"] > MOST_INPUTS:
            raise SettingError("names", f"has {name}, with over {MOST_INPUTS:,} inputs.")
    usual = (
        n for n, row in catalogue.items() if n == row["problem_name"] and not row["isfeasibility"]
    )
    return {
        name: partial(_problem, name)
        for name in (given["names"] if is_named else usual)
        if name not in given["exclude"]
        and TYPES[catalogue[name]["ptype"]] in types
        and min_inputs <= catalogue[name]["dim"] <= max_inputs
    }


cutest.selectors = set(inspect.signature(cutest).parameters)  # type: ignore[attr-defined]


@cache
def _catalogue() -> dict[str, dict[str, Any]]:
    """Return S2MPJ's facts by name. NAME_n and NAME_n_m are other sizes, with m constraints."""
    rows = {}
    for row in s2mpj_collect_info():
        rows[name := row["problem_name"]] = row
        if isinstance(row["dims"], str):
            for inputs, count in zip(row["dims"].split(), row["mcons"].split(), strict=True):
                rows[f"{name}_{inputs}" + f"_{count}" * (count != "0")] = row | {"dim": int(inputs)}
    return rows


def _problem(name: str) -> SuiteProblem:
    problem, row = s2mpj_load(name), _catalogue()[name]
    native = inspect.getclosurevars(problem._fun).nonlocals["p"]  # optiprofiler's only handle on it
    native.evalgrsum = GroupSum(native)
    sides = [(problem.aub, -np.inf, problem.bub), (problem.aeq, problem.beq, problem.beq)]
    has_bounds = np.isfinite([problem.xl, problem.xu]).any()

    def inequalities(x: Array) -> Array:
        parts = [problem.cub(x)] if problem.m_nonlinear_ub else []
        if problem.m_nonlinear_eq:
            residuals = problem.ceq(x)
            parts += [residuals - EQUALITY_TOLERANCE, -residuals - EQUALITY_TOLERANCE]
        return np.concatenate(parts)

    return SuiteProblem(
        problem.fun,
        np.c_[problem.xl, problem.xu].tolist() if has_bounds else None,
        problem.x0,
        linear=[LinearConstraint(*each) for each in sides if len(each[0])],
        inequalities=inequalities if problem.mnlcon else None,
        coordinates={
            "function": row["problem_name"],
            "type": TYPES[row["ptype"]],
            "dimension": problem.n,
        },
    )
