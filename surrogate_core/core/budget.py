"""The count of an objective's calls against the number that is allowed."""

from dataclasses import dataclass


class BudgetSpent(BaseException):
    """The signal that ends a run. It is no Exception, so that a solver cannot swallow it."""


@dataclass(slots=True)
class Budget:
    """The number of calls that a run may make, and the number that it has made."""

    limit: int
    used: int = 0

    @property
    def left(self) -> int:
        return self.limit - self.used

    def spend(self) -> int:
        """Count one call and return its number, from 1. Raises BudgetSpent if none is left."""
        if self.used >= self.limit:
            raise BudgetSpent
        self.used += 1
        return self.used
