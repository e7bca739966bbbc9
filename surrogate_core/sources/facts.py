"""What a study's results record of each problem, so that they can be read without its source."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from surrogate_core.core.inputs import InputType
from surrogate_core.core.limits import Limit
from surrogate_core.core.problem import Problem
from surrogate_core.core.space import Space


@dataclass(frozen=True)
class ProblemFacts:
    """One entry of an experiment's attribute `problems`. A field that does not apply is absent."""

    kind: str  # "built-in", "suite", "function", "command" or "table"
    inputs: list[str]
    output: str | None = None
    bounds: list[list[float]] | None = None
    has_known_minimum: bool = False
    version: str | None = None  # a formula's name, or a ledger's key and revision
    score_calls: int = 0
    file: str = ""
    rows: int = 0
    failed_rows: int = 0
    test_points: int | None = None  # 0 where fits are cross-validated, and None for runs
    scored_on_grid: bool = False
    types: list[list[Any]] | None = None  # for each input, the fields of `InputType`
    has_constraints: bool = False  # on the inputs, besides their bounds
    goal: str = "min"
    output_limits: list[list[Any]] | None = None  # for each, the fields of `Limit`
    derived: list[list[str]] | None = None  # for each derived output, its name and its formula
    coordinates: dict[str, Any] = field(default_factory=dict)  # see `Problem.coordinates`

    @property
    def sign(self) -> int:
        """The factor that turns the output into a value to minimise."""
        return -1 if self.goal == "max" else 1

    @property
    def limits(self) -> list[Limit]:
        return [Limit(*each) for each in self.output_limits or ()]

    @cached_property
    def space(self) -> Space:
        types = (InputType(log, whole, tuple(choices)) for log, whole, choices in self.types or ())
        bounds = tuple((low, high) for low, high in self.bounds or ())
        return Space(tuple(self.inputs), bounds or None, types=tuple(types))

    @property
    def is_costly(self) -> bool:
        """Whether its values were paid for, so that a refit uses those of every seed."""
        return self.kind in ("function", "command")

    @property
    def is_own(self) -> bool:
        """Whether it is a problem to solve, rather than a benchmark to compare methods on."""
        if self.kind == "built-in":
            return self.test_points is None and not self.has_known_minimum
        return not self.is_from_a_suite

    @property
    def is_from_a_suite(self) -> bool:
        """Whether a plug-in suite, such as CUTEst, gave it."""
        return self.kind == "suite"


def facts_of(problem: Problem) -> dict[str, Any]:
    """Return the facts that do not depend on the experiment, as they are stored."""
    goal = "max" if problem.sign < 0 else None
    optional: dict[str, Any]
    optional = {"types": problem.space.types, "goal": goal, "output_limits": problem.limits}
    optional |= {"derived": problem.derived, "coordinates": problem.coordinates}
    optional["has_constraints"] = bool(problem.space.constraints or problem.space.projection_code)
    return (
        {name: each for name, each in optional.items() if each}
        | {
            "inputs": problem.space.names,
            "output": problem.output,
            "bounds": problem.space.bounds,
            "has_known_minimum": not math.isnan(problem.minimum),
        }
        | problem.source.facts
    )
