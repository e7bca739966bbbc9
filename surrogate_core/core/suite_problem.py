"""The description of one problem of a suite, which is all that a suite's author needs."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.random import Generator

from surrogate_core.core.arrays import Array


@dataclass(frozen=True)
class SuiteProblem:
    """One problem of a suite: a cheap function, which is called in the solver's own process.

    A suite is a function that takes its settings by name and returns its problems by name. In
    place of a problem that is slow to build, it may give a function of no arguments that builds it.

    Attributes
    ----------
    objective : callable
        The function to minimise or to fit. It takes one array, and returns a number without noise.
    bounds : list or dict, optional
        Each input's range, in order or by name, written as under a study's `bounds`.
    x0 : list, optional
        The point where solvers start. The default is a random point for each seed.
    minimum : float, optional
        The lowest feasible value, if it is known.
    linear : list of LinearConstraint, optional
        The linear constraints on the inputs.
    inequalities : callable, optional
        A function of the same array, which returns numbers that must all be 0 or less.
    noise : callable, optional
        The problem's own noise: a function of the true value and a NumPy random generator, which
        returns the value that a method sees.
    coordinates : dict, optional
        Numbers or texts that describe the problem in the results. Problems with the same text
        under "function" count once in the tests; the default is the problem's name.

    Examples
    --------
    >>> def bowls(dimension=2):
    ...     box = [(-5, 5)] * dimension
    ...     return {
    ...         "sphere": SuiteProblem(lambda x: x @ x, box, minimum=0),
    ...         "cone": SuiteProblem(lambda x: abs(x).sum(), box, minimum=0),
    ...     }
    >>> len(bowls(dimension=3)["cone"].bounds)
    3
    """

    objective: Callable[[Array], float]
    bounds: Sequence[Any] | Mapping[str, Any] | None = None
    x0: Sequence[float] | Array | None = None
    minimum: float = math.nan
    linear: Sequence[Any] = ()
    inequalities: Callable[[Array], Any] | None = None
    noise: Callable[[float, Generator], float] | None = None
    coordinates: Mapping[str, Any] = field(default_factory=dict)


Members = Mapping[str, SuiteProblem | Callable[[], SuiteProblem]]
