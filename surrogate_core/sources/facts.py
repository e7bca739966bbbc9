"""What a study's results record of each problem, so that they can be read without its source."""

import math
from dataclasses import dataclass
from typing import Any

from surrogate_core.core.problem import Problem
from surrogate_core.core.space import Space


@dataclass(frozen=True)
class ProblemFacts:
    """One entry of an experiment's attribute `problems`. A field that does not apply is absent."""

    kind: str  # "built-in", "function", "command" or "table"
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

    @property
    def space(self) -> Space:
        return Space(tuple(self.inputs), tuple((low, high) for low, high in self.bounds or ()))

    @property
    def is_costly(self) -> bool:
        """Whether its values were paid for, so that a refit uses those of every seed."""
        return self.kind in ("function", "command")

    @property
    def is_own(self) -> bool:
        """Whether it is a problem to solve, rather than a benchmark whose answer is known."""
        return self.kind != "built-in" or (self.test_points is None and not self.has_known_minimum)


def facts_of(problem: Problem) -> dict[str, Any]:
    """Return the facts that do not depend on the experiment, as they are stored."""
    return {
        "inputs": problem.space.names,
        "output": problem.output,
        "bounds": problem.space.bounds,
        "has_known_minimum": not math.isnan(problem.minimum),
    } | problem.source.facts
