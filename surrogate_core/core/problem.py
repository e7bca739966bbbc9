"""A problem, and the interface of the sources that give problems their values."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from numpy.random import Generator

from surrogate_core.core import arithmetic
from surrogate_core.core.arrays import Array
from surrogate_core.core.digests import digest
from surrogate_core.core.evaluation import IN_TURN, Concurrency, Evaluation, Evaluator, Progress
from surrogate_core.core.limits import Limit
from surrogate_core.core.space import Space
from surrogate_core.core.streams import stream

# A design with its values: `unit` (points, inputs), in the unit cube, and `y` (points,), which is
# NaN where a call failed. A source may add `x`, the points in its own units, and `clusters`.
Sample = dict[str, Array]


class Design(NamedTuple):
    """A request for a design of experiments."""

    seed: int
    purpose: str  # "train" or "test"
    kind: str  # as a study names it, such as "maximin_lhs"
    points: int
    draw: Callable[[int, int, Generator], Array]  # gives so many points, in so many inputs


class PointLog:
    """The points that an adaptive design has chosen. This one, for free calls, keeps nothing."""

    def read(self) -> tuple[Sequence[Array], int]:
        """Return the points in their order, and how many of the first came from other designs."""
        return [], 0

    def write(self, points: Array) -> None:
        """Keep these points, unless more are kept already."""


class Source(ABC):
    """Whatever gives a problem its values: a formula, a simulator or a table.

    Code outside `sources/` asks a source what it can do and what that costs, never what it is.
    """

    is_costly = False  # whether its calls are paid for, and so kept in a ledger

    @property
    def fixed_points(self) -> Array | None:
        """The only points at which it has values, or None if it can be called anywhere."""
        return None

    @property
    def rows(self) -> int:
        """The number of its fixed points, or 0."""
        return 0 if self.fixed_points is None else len(self.fixed_points)

    @property
    def notice(self) -> str:
        """A sentence that tells the user, before a run, what was read."""
        return ""

    @property
    def offset(self) -> float:
        """The arbitrary constant in its values, which noise in proportion to them leaves out."""
        return 0.0

    @property
    def own_noise(self) -> Callable[[float, Generator], float] | None:
        """The noise that is part of its definition, but that scores must be free of."""
        return None

    @property
    def packages(self) -> dict[str, str]:
        """The versions of the installed packages that define its values."""
        return {}

    @property
    def modules(self) -> dict[str, str]:
        """The path of each of the user's modules that runs call in their own process, by name."""
        return {}

    @property
    @abstractmethod
    def identity(self) -> bytes:
        """A digest of all that determines its values."""

    @property
    @abstractmethod
    def stream(self) -> str:
        """The name of the random numbers of its designs, starts and folds.

        All the outputs of one source share them. Different simulators do not, since the tests
        take problems for independent.
        """

    @property
    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """What the results record of it: some of the fields of `ProblemFacts`."""

    @abstractmethod
    def sample(self, problem: "Problem", design: Design, progress: Progress) -> Sample:
        """Return the points of a design, with the problem's values there."""

    def points(self, space: Space, design: Design) -> Array:
        """Return the points of a design in the problem's own units, without calling anything."""
        rng = stream(self.stream, design.seed, f"{design.purpose} points")
        return space.from_unit_cube(design.draw(design.points, space.inputs, rng))

    def point_log(self, space: Space, seed: int, name: bytes) -> PointLog:
        """Return the log of the adaptive design whose settings have the digest `name`."""
        return PointLog()

    def points_of(self, problem: "Problem", sample: Sample) -> Array:
        """Return a sample's points in the problem's own units, exactly as they were evaluated."""
        exact = sample.get("x", self.fixed_points)
        return problem.space.from_unit_cube(sample["unit"]) if exact is None else exact

    def without_history(self) -> "Source":
        """Return the source as any output folder would have it, whatever was called there."""
        return self

    def for_solvers(self, problem: "Problem") -> "Problem":
        """Return the problem with its inputs in the order in which solvers should meet them."""
        return problem

    def evaluator(
        self, problem: "Problem", progress: Progress, concurrency: Concurrency = IN_TURN
    ) -> Evaluator:
        """Return the evaluator of one run. A source that has `rows` has none."""
        raise NotImplementedError

    def nearby_minimiser(self, problem: "Problem", start: Array) -> Array:
        """Return a local minimiser. Only a source that is free to call can find one."""
        raise NotImplementedError

    def has_changed(self, facts: Any, data: Callable[[], tuple[Array, Array]]) -> bool:
        """Return whether results with these `ProblemFacts` and `data` came from other values."""
        return bool(facts.kind != self.facts["kind"] or facts.version not in (None, self.stream))


SourceType = TypeVar("SourceType", bound=Source, covariant=True)


@dataclass(frozen=True, eq=False)
class ProblemOf(Generic[SourceType]):
    """One output of a source, over a search space: the thing that is fitted or minimised."""

    space: Space
    source: SourceType
    output: str | None = None  # None where the source gives a plain number
    minimum: float = math.nan  # of `sign` × output, if known; it only scores, so it is in no key
    is_standard: bool = False  # whether the source defines the space, and no study has changed it
    sign: int = 1  # −1 where the goal is the highest value
    limits: tuple[Limit, ...] = ()
    derived: tuple[tuple[str, str], ...] = ()  # further outputs: each name, and its formula
    start_value: float = math.nan  # that gaps are measured from, in place of the start's own
    noise: dict[str, float] = field(default_factory=dict)  # the levels that its experiment adds
    coordinates: dict[str, Any] = field(default_factory=dict)  # that describe it in the results

    @cached_property
    def identity(self) -> bytes:
        """A digest of all that determines the results of its trials, besides the noise."""
        if self.is_standard:
            return self.source.identity
        return digest(self.source, self.space, self.output, self.sign, self.limits, self.derived)

    def __str__(self) -> str:
        return f"{', '.join(self.space.names)} → {self.output or self.source.stream}"

    @cached_property
    def needed_outputs(self) -> list[str | None]:
        """The outputs that a call must give, for the objective and the limits to have values."""
        names = [self.output, *(limit.output for limit in self.limits)]
        for name, formula in reversed(self.derived):
            names += arithmetic.names_in(formula) if name in names else []
        # The objective may share an input's name, and must then still come from the call.
        known = {*dict(self.derived), *(name for name in self.space.names if name != self.output)}
        return [name for name in dict.fromkeys(names) if name not in known]

    def assess(self, id: int, x: Array, given: Mapping[str, float]) -> Evaluation:
        """Return the evaluation that a call's outputs make, with its derived outputs and limits."""
        outputs, inputs = dict(given), self.space.named(x) if self.derived or self.limits else {}
        for name, formula in self.derived:
            outputs[name] = arithmetic.evaluate(formula, inputs | outputs)
        known: dict[str, Any] = inputs | outputs
        for name in (self.output or "", *(limit.output for limit in self.limits)):
            if not math.isfinite(known.get(name, math.nan)):
                return Evaluation(id, x, math.nan, outputs, f"{name or 'It'} has no finite value.")
        excess = tuple(limit.excess(known[limit.output]) for limit in self.limits)
        return Evaluation(id, x, self.sign * known[self.output or ""], outputs, excess=excess)

    def starting_point(self, seed: int) -> Array:
        return self.space.starting_point(self.source.stream, seed)


Problem = ProblemOf[Source]
