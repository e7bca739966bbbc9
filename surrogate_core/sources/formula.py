"""A built-in test function, as a source of values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.optimize import least_squares, minimize

from surrogate_core.core.arrays import Array
from surrogate_core.core.digests import digest
from surrogate_core.core.errors import CannotCall
from surrogate_core.core.evaluation import Evaluation, Evaluator, Progress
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
            return float(values @ values if self.is_least_squares else values)

    @cached_property
    def space(self) -> Space:
        names = tuple(f"x{number + 1}" for number in range(self.inputs))
        return Space(names, self.bounds, self.start, self.constraints)

    @cached_property
    def problem(self) -> Problem:
        """The problem as its suite defines it."""
        return Problem(self.space, self, None, self.minimum, is_standard=True)

    @cached_property
    def version(self) -> bytes:
        """A digest of its own source alone, so that a new problem beside it reruns nothing."""
        return definition_digest(self.function)

    @cached_property
    def identity(self) -> bytes:
        # Some starts and constraints are computed, and their last digits differ between CPUs.
        numbers = [np.array(each, np.float32).tolist() for each in self.space.numbers]
        return digest(self.name, self.version, self.is_least_squares, numbers)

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
        for row, point in enumerate(problem.space.from_unit_cube(unit)):
            y[row] = self(point)
            progress()
        return {"unit": unit, "y": y}

    def evaluator(self, problem: Problem, progress: Progress) -> Evaluator:
        self._require_own_version()
        return _InlineEvaluator(self)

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
    def __init__(self, formula: Formula) -> None:
        super().__init__()
        self._formula = formula

    def _evaluate(self, id: int, x: Array) -> Evaluation:
        return Evaluation(id, x, self._formula(x))

    def measure(self, start: Array, final: Array) -> dict[str, Any]:
        return {"f_final": self._formula(final), "f_start": self._formula(start)}
