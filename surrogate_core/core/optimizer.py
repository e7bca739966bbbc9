"""The interface of a solver that only proposes points, and the loop that drives one."""

from collections.abc import Callable, Collection, Sequence
from typing import Protocol

from surrogate_core.core.arrays import Array
from surrogate_core.core.budget import Budget
from surrogate_core.core.evaluation import Evaluation


class Optimizer(Protocol):
    """A solver that says which points to try, and leaves calling them to its driver.

    Its constructor takes the start, and then whichever of these keywords it names: `bounds`,
    `constraints`, `projection`, `maxfev`, `seed`, `noisy`, `parallel`, `limits` (their number),
    and its own settings. One that names `space` gets the problem's `Space`, and works on its
    points. Any other works on `Space.relaxed`.
    """

    def suggest(self, count: int) -> Sequence[Array]:
        """Return at most `count` further points. Earlier ones may still be waiting for values.

        No points means that it needs those values first or, with none waiting, that it is done.
        """

    def ingest(self, evaluations: Sequence[Evaluation]) -> None:
        """Take some evaluations. An `id` is the number of points suggested before that one.

        A class whose `supports` has "earlier_calls" or "resume" may first get some that it never
        suggested, whose ids are negative.
        """

    def recommend(self) -> Array:
        """Return the point that the solver now believes to be best."""


class Calls(Protocol):
    """What a driver needs of a referee."""

    budget: Budget

    def submit(self, x: Array) -> int: ...

    def result(self, id: int) -> Evaluation: ...


def drive(
    optimizer: Optimizer,
    calls: Calls,
    parallel: int = 1,
    pick: Callable[[Collection[int]], int] = min,
) -> Array:
    """Run an optimiser to its end with so many calls in flight, and return its point.

    `pick` says which call in flight to ingest next. By default that is the oldest, so that the
    calls' durations change no number.
    """
    in_flight: set[int] = set()
    while True:
        if (room := min(parallel - len(in_flight), calls.budget.left)) > 0:
            in_flight.update(map(calls.submit, optimizer.suggest(room)))
        if not in_flight:
            return optimizer.recommend()
        in_flight.remove(id := pick(in_flight))
        optimizer.ingest([calls.result(id)])
