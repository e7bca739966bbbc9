"""The interface of a solver that only proposes points, and the loop that drives one."""

from collections.abc import Callable, Sequence
from typing import Protocol

from surrogate_core.core.arrays import Array
from surrogate_core.core.budget import Budget
from surrogate_core.core.evaluation import Evaluation


class Optimizer(Protocol):
    """A solver that says which points to try, and leaves calling them to its driver.

    Its constructor takes the start, and then the same keywords as a custom method of
    `scipy.optimize.minimize`: `bounds`, `maxfev`, `seed` and its own settings.
    """

    def suggest(self, count: int) -> Sequence[Array]:
        """Return at most `count` points to evaluate next, or none when the search is over."""

    def ingest(self, evaluations: Sequence[Evaluation]) -> None:
        """Take the evaluations of the points last suggested, in their order."""

    def recommend(self) -> Array:
        """Return the point that the solver now believes to be best."""


def drive(
    optimizer: Optimizer,
    evaluate: Callable[[Sequence[Array]], Sequence[Evaluation]],
    budget: Budget,
) -> Array:
    """Run an optimiser to its end, and return its point. `evaluate` must spend from `budget`."""
    while budget.left and len(points := optimizer.suggest(budget.left)):
        optimizer.ingest(evaluate(points))
    return optimizer.recommend()
