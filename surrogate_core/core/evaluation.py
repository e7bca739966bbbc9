"""One evaluation of a problem at a point, and the interface of whatever carries it out."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import count
from typing import Any, NamedTuple, Protocol

from surrogate_core.core.arrays import Array

# A trial calls this whenever a fit ends or a call returns. It restarts the trial's timeout.
Progress = Callable[[], None]


class Evaluation(NamedTuple):
    """The result of calling a problem's source at one point."""

    id: int  # the number of points that were submitted before this one
    x: Array
    value: float  # to minimise: the output, negated if the goal is max; NaN if the call failed
    outputs: Mapping[str, float] = {}  # all that a simulator gave, by name
    error: str = ""
    seconds: float = math.nan  # that a simulator's call took when it was made
    excess: tuple[float, ...] = ()  # for each limit: above 0 if it is broken; see `Limit.excess`

    @property
    def violation(self) -> float:
        """The largest excess over a limit: 0 where all are kept, and inf if the call failed."""
        return math.inf if math.isnan(self.value) else max((0.0, *self.excess))


def best_point(evaluations: Iterable[Evaluation], default: Array) -> Array:
    """Return the point of the lowest feasible call, or else that of the least violation."""
    worked = [each for each in evaluations if math.isfinite(each.value)]
    return min(worked, key=lambda each: (each.violation, each.value)).x if worked else default


class Workers(Protocol):
    """The other processes that make the calls of one run."""

    def start(self, key: bytes, arguments: dict[str, Any]) -> None:
        """Have a call made, with the arguments of `trials.call.call_at`."""

    def wait(self) -> dict[bytes, dict[str, Any]]:
        """Wait until a call has ended, and return by key the results that are new."""


class PathName(NamedTuple):
    """The name under which a run's points are logged, so that it can resume on any processor."""

    run: str  # a digest of all that determines them, apart from the budget and from rounding
    budget: int


class PathLeft(BaseException):
    """The signal that a resumed solver has asked for another point than it did before."""


class Concurrency(NamedTuple):
    """The way in which one run's costly calls are made and collected."""

    workers: Workers | None = None  # without them, each call is made when it is collected
    order_log: str = ""  # if calls are collected as they end, the name under which to log that
    path: PathName | None = None  # if the solver can resume from calls that it did not ask for


IN_TURN = Concurrency()


class Evaluator(ABC):
    """The place where one run's calls are made: in this process, or through a ledger."""

    def __init__(self) -> None:
        self._ids, self._waiting = count(), dict[int, Array]()
        self.seconds = math.nan  # that the run's calls took when made, where they are timed
        # The range of each limit's excess, over the calls at the point that `measure` last scored.
        self.scatter: Array | float = 0.0
        # From a point, which it leaves as it is, to its value, if a call is cheap and that simple.
        self.function: Callable[[Array], float] | None = None

    def submit(self, x: Array) -> int:
        """Ask for a call at x, and return its id."""
        self._waiting[id := next(self._ids)] = x
        return id

    def result(self, id: int) -> Evaluation:
        """Return a submitted call, once it is made. Each id can be collected once."""
        return self._evaluate(id, self._waiting.pop(id))

    def earlier_calls(self) -> list[Evaluation]:
        """Return the calls that a run may start from, which are the same whenever it asks."""
        return []

    def earlier_path(self) -> list[Array]:
        """Return the points that this run asked for before. It must then submit those first."""
        return []

    def next_to_collect(self, ids: Collection[int]) -> int:
        """Return which of these submitted calls to collect first: by default, the oldest."""
        return min(ids)

    @abstractmethod
    def _evaluate(self, id: int, x: Array) -> Evaluation: ...

    @abstractmethod
    def measure(self, start: Array, final: Array) -> tuple[Evaluation | None, Evaluation]:
        """Return the evaluations that score a run: at its start, if that is known, and its end."""
