"""The values of an S2MPJ problem, from its own element and group functions.

S2MPJ slices a sparse matrix and parses some source text for every term of every call. Here that is
done once. The arithmetic and its order are the same, so the values are too, to the last bit.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from surrogate_core.core.arrays import Array

LEAST_SCALE = 1e-15  # S2MPJ takes a smaller scale for none


class _Group(NamedTuple):
    """One term of the SIF format: outer(row @ x + Σ weight · element − constant) / scale."""

    number: int
    constant: float
    row: Array | None  # (1, inputs)
    elements: list[tuple[Callable[..., Any], Any, Any, Any]]  # function, number, inputs, weight
    outer: Callable[..., Any] | None
    scale: Any


class GroupSum:
    """A replacement for a problem's method `evalgrsum`, for values without derivatives."""

    def __init__(self, problem: Any) -> None:
        self._problem, self._groups = problem, dict[bool, list[_Group]]()

    def __call__(self, is_objective: bool, numbers: Any, x: Array, outputs: int) -> Any:
        """Return the objective, or a column of the constraints, at the column x."""
        problem = self._problem
        if outputs > 1:
            return type(problem).evalgrsum(problem, is_objective, numbers, x, outputs)
        if is_objective not in self._groups:
            rows = _rows(problem, len(x))
            self._groups[is_objective] = [_group(problem, int(k), rows) for k in numbers]
        terms = (self._term(group, x) for group in self._groups[is_objective])
        if not is_objective:
            column = np.zeros((len(numbers), 1))
            for row, term in enumerate(terms):
                column[row] = term
            return column
        total = (0.5 * x.T.dot(problem.H.dot(x))).item() if hasattr(problem, "H") else 0.0
        for term in terms:
            total = total + term
        return total

    def _term(self, group: _Group, x: Array) -> Any:
        number, inner, row, elements, outer, scale = group
        if row is not None:
            inner += row.dot(x).item()
        for element, index, inputs, weight in elements:
            value = element(self._problem, 1, x[inputs], index)
            inner = inner + (value if weight is None else weight * value)
        return (outer(self._problem, 1, inner, number) if outer else inner) / scale


def _rows(problem: Any, inputs: int) -> Array:
    """Return the linear parts of the groups, of which the last may have none."""
    given = problem.A.toarray() if hasattr(problem, "A") else np.zeros((0, inputs))
    return np.pad(given, [(0, 0), (0, inputs - given.shape[1])])


def _group(problem: Any, number: int, rows: Array) -> _Group:
    def entry(table: str) -> Any:
        entries = getattr(problem, table, ())
        return entries[number] if number < len(entries) else None

    constant, scale, outer, weights = map(entry, ("gconst", "gscale", "grftype", "grelw"))
    elements = [
        (
            getattr(problem, problem.elftype[index]),
            index,
            np.array(list(problem.elvar[index])),
            None if weights is None else weights[position],
        )
        for position, index in enumerate(() if entry("grelt") is None else entry("grelt"))
    ]
    return _Group(
        number,
        0.0 if constant is None else -np.asarray(constant).item(),
        rows[number : number + 1] if number < len(rows) else None,
        elements,
        None if outer in (None, "TRIVIAL") else getattr(problem, outer),
        scale if scale is not None and abs(scale) > LEAST_SCALE else 1.0,
    )
