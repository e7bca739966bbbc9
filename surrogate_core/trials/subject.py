"""What a trial works on: a built-in problem by name, a problem that a study poses, or a table."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy.optimize import LinearConstraint

from surrogate_core.core.arrays import Array
from surrogate_core.core.constraints import Ball, Simplex
from surrogate_core.core.digests import digest
from surrogate_core.core.streams import stream
from surrogate_core.problems.problem import Problem
from surrogate_core.problems.registry import PROBLEMS
from surrogate_core.sources.simulator.simulator import Simulator
from surrogate_core.sources.simulator.stored_design import StoredDesign
from surrogate_core.sources.table.table import Table
from surrogate_core.trials.plugins import load


@dataclass(frozen=True, eq=False)
class Posed:
    """A simulator, or a built-in function, with a study's own bounds, start and constraints."""

    source: Simulator | str
    names: tuple[str, ...]
    bounds: tuple[tuple[float, float], ...] | None
    start: tuple[float, ...] | None
    output: str | None
    score_calls: int
    linear: tuple[tuple[tuple[float, ...], float, float], ...]  # coefficients, lowest, highest
    balls: tuple[tuple[tuple[float, ...], float], ...]
    simplex: float | None
    projection: tuple[str, bytes] | None  # module:attribute, and the version of its code
    minimum: float  # NaN if unknown; it only scores, so it is no part of the identity

    @cached_property
    def identity(self) -> bytes:
        source = self.source if isinstance(self.source, str) else self.source.identity
        sets = self.bounds, self.linear, self.balls, self.simplex, self.projection
        return digest(source, self.names, self.start, self.output, self.score_calls, sets)

    def with_function(self, function: Callable[[Array], float]) -> Problem:
        constraints: list[Any] = [LinearConstraint(*each) for each in self.linear]
        constraints += [Ball(*each) for each in self.balls]
        constraints += [] if self.simplex is None else [Simplex(len(self.names), self.simplex)]
        inputs, projection = len(self.names), self.projection and load(self.projection[0])
        problem = Problem(function, inputs, self.minimum, self.bounds, self.start, (*constraints,))
        return replace(problem, projection=projection)

    @property
    def simulator(self) -> Simulator:
        assert isinstance(self.source, Simulator)
        return self.source

    def design(self, seed: int, purpose: str, kind: str) -> StoredDesign:
        """A simulator's design, which has any number of points."""
        rng = partial(stream, stream_name(self), seed, f"{purpose} points")
        return StoredDesign(self.simulator, self.bounds or (), seed, purpose, kind, rng)

    def design_points(self, seed: int, purpose: str, kind: str, count: int) -> Array:
        """The first points of a simulator's design, in its own units. They are stored."""
        design = self.design(seed, purpose, kind)
        design.save(points := design.points(count))
        return design.in_order_of_inputs(points)

    def in_first_order(self) -> Self:
        """The problem with its inputs in the order that its simulator's first call had.

        A solver's path depends on the order, so reordering the bounds would otherwise cost calls.
        """
        order = self.simulator.history.order
        if order in ((), self.names) or self.projection:  # which takes them as the study has them
            return self
        places = [self.names.index(name) for name in order]

        def moved(values: Any) -> Any:
            return values and tuple(values[place] for place in places)

        return replace(
            self,
            source=replace(self.simulator, inputs=order),
            names=order,
            bounds=moved(self.bounds),
            start=moved(self.start),
            linear=tuple((moved(row), low, high) for row, low, high in self.linear),
            balls=tuple((moved(centre), radius) for centre, radius in self.balls),
        )


Subject = str | Posed | Table


def simulator_of(subject: Subject) -> Simulator | None:
    source = subject.source if isinstance(subject, Posed) else None
    return source if isinstance(source, Simulator) else None


def stream_name(subject: Subject) -> str:
    """All outputs of a simulator or a table share their points, starts and folds.

    Different simulators do not, since the tests take problems for independent.
    """
    if isinstance(subject, Table):
        return "table"
    source = subject.source if isinstance(subject, Posed) else subject
    return source if isinstance(source, str) else source.history.stream


def problem_of(subject: Subject) -> Problem:
    """That of a simulator or a table has its bounds and so on, but cannot be called."""
    if isinstance(subject, str):
        return PROBLEMS[subject]
    if isinstance(subject, Table):
        return Problem(_uncallable, len(subject.names), np.nan, subject.bounds)
    is_built_in = isinstance(subject.source, str)
    return subject.with_function(PROBLEMS[str(subject.source)] if is_built_in else _uncallable)


def input_names(subject: Subject) -> tuple[str, ...]:
    if isinstance(subject, str):
        return tuple(f"x{number + 1}" for number in range(PROBLEMS[subject].inputs))
    return subject.names


def _uncallable(_: Array) -> float:
    raise TypeError("This problem's values come from its simulator or its table.")
