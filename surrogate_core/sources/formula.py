"""A built-in test function, as a source of values."""

from collections.abc import Callable, Sequence
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy.optimize import least_squares, minimize

from surrogate_core.core.arrays import Array
from surrogate_core.core.digests import digest
from surrogate_core.core.errors import CannotCall
from surrogate_core.core.evaluation import IN_TURN, Concurrency, Evaluation, Evaluator, Progress
from surrogate_core.core.inputs import InputType
from surrogate_core.core.limits import Limit
from surrogate_core.core.problem import Design, Problem, Sample, Source
from surrogate_core.core.space import Box, Space
from surrogate_core.core.streams import stream
from surrogate_core.sources.definitions import definition_digest

Residuals = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Formula(Source):
    """A function that is free to call, with the space and the minimum that its suite gives it.

    Fits need its bounds. Runs need the bounds or a start.
    """

    function: Callable[[Array], Any]
    inputs: int
    minimum: float
    bounds: Box | None = None
    start: tuple[float, ...] | None = None
    constraints: tuple[Any, ...] = ()
    is_least_squares: bool = False  # then `function` gives residuals, whose squares are summed
    name: str = ""
    types: tuple[InputType, ...] = ()
    limits: int = 0  # if any, `function` gives its value and then so many, which must be 0 or less
    start_value: float = np.nan  # see `Problem.start_value`
    names: tuple[str, ...] = ()  # of the inputs, if they are not x1, x2 and so on

    @classmethod
    def on_box(
        cls, function: Callable[[Array], float], minimum: float, box: Sequence[tuple[float, float]]
    ) -> Self:
        bounds = tuple((float(low), float(high)) for low, high in box)
        return cls(function, len(bounds), float(minimum), bounds)

    @classmethod
    def of_squares(cls, residuals: Residuals, minimum: float, start: Sequence[float]) -> Self:
        point = tuple(map(float, start))
        return cls(residuals, len(point), minimum, start=point, is_least_squares=True)

    def __call__(self, x: Array) -> float:
        # Solvers do visit points that overflow; they get inf or NaN, as from a simulator.
        with np.errstate(all="ignore"):
            values = self.function(x)
            values = values[0] if self.limits else values
            return float(values @ values if self.is_least_squares else values)

    @property
    def bare(self) -> Callable[[Array], float]:
        """The function from a point to its value, with no care for overflow."""
        return self if self.is_least_squares else self.function

    @cached_property
    def space(self) -> Space:
        names = self.names or tuple(f"x{number + 1}" for number in range(self.inputs))
        return Space(names, self.bounds, self.start, self.constraints, types=self.types)

    @cached_property
    def problem(self) -> Problem:
        """The problem as its suite defines it."""
        limits = tuple(Limit(f"g{number + 1}", "max", 0.0) for number in range(self.limits))
        standard = Problem(self.space, self, None, self.minimum, is_standard=True)
        return replace(standard, limits=limits, start_value=self.start_value)

    @cached_property
    def version(self) -> bytes:
        """A digest of its own source alone, so that a new problem beside it reruns nothing."""
        return definition_digest(self.function)

    @cached_property
    def identity(self) -> bytes:
        # Some starts and constraints are computed, and their last digits differ between CPUs.
        numbers = [np.array(each, np.float32).tolist() for each in self.space.numbers]
        return digest(self.name, self.version, self.is_least_squares, numbers, self.types)

    @property
    def stream(self) -> str:
        return self.name

    @property
    def facts(self) -> dict[str, Any]:
        return {"kind": "built-in", "version": self.name}

    def sample(self, problem: Problem, design: Design, progress: Progress) -> Sample:
        self._require_own_version()
        rng = stream(self.name, design.seed, f"{design.purpose} points")
        unit, y = design.draw(design.points, self.inputs, rng), np.empty(design.points)
        for row, point in enumerate(x := problem.space.from_unit_cube(unit)):
            y[row] = self(point)
            progress()
        return {"y": y} | (
            {"unit": problem.space.encode(x), "x": x} if problem.space.types else {"unit": unit}
        )

    def evaluator(
        self, problem: Problem, progress: Progress, concurrency: Concurrency = IN_TURN
    ) -> Evaluator:
        self._require_own_version()
        return _InlineEvaluator(self, problem)

    def nearby_minimiser(self, problem: Problem, start: Array) -> Array:
        with np.errstate(all="ignore"):
            sets = {"bounds": problem.space.bounds, "constraints": problem.space.constraints}
            if self.is_least_squares and problem.is_standard and not any(sets.values()):
                return least_squares(self.function, start, ftol=1e-12).x
            size = abs(self(start)) or 1.0
            return minimize(lambda x: self(x) / size, start, method="SLSQP", tol=1e-12, **sets).x

    def _require_own_version(self) -> None:
        """Stop a worker whose copy of the function is not the one that the task's key names."""
        if self.version != definition_digest(self.function):
            raise CannotCall(f"A worker has another version of '{self.name}' than the run has.")


class _InlineEvaluator(Evaluator):
    def __init__(self, formula: Formula, problem: Problem) -> None:
        super().__init__()
        self._formula, self._problem = formula, problem
        if not formula.limits and problem.sign > 0:
            # Entering `errstate` costs more than many a function. A context keeps its effect.
            with np.errstate(all="ignore"):
                run: Callable[..., float] = copy_context().run
            self.function = partial(run, formula.bare)

    def _evaluate(self, id: int, x: Array) -> Evaluation:
        if not self._formula.limits:
            return Evaluation(id, x, self._problem.sign * self._formula(x))
        names = ["", *(limit.output for limit in self._problem.limits)]
        with np.errstate(all="ignore"):
            values = map(float, self._formula.function(x))
        return self._problem.assess(id, x, dict(zip(names, values, strict=True)))

    def measure(self, start: Array, final: Array) -> tuple[Evaluation, Evaluation]:
        return self._evaluate(0, start), self._evaluate(0, final)
