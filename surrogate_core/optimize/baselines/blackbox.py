"""A design problem as a library meets it, where the library makes the calls itself."""

import sys
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.budget import BudgetSpent
from surrogate_core.core.evaluation import Evaluation, best_point
from surrogate_core.core.optimizer import Calls
from surrogate_core.core.space import Space

Solver = TypeVar("Solver")


def takes_design_problems(most_in_flight: int = sys.maxsize) -> Callable[[Solver], Solver]:
    """Return a decorator that declares the abilities of a solver that takes a `blackbox`."""

    def declared(solver: Solver) -> Solver:
        vars(solver).update(supports={"space", "limits", "noisy"}, most_in_flight=most_in_flight)
        return solver

    return declared


class Blackbox:
    """A function from rows of free inputs to rows of a value and an excess for each limit.

    Its coordinates are the inputs that are not fixed: real ones scaled to [0, 1], in logs where
    they ask for it, and discrete ones as they are.
    """

    def __init__(self, calls: Calls, space: Space, limits: int, parallel: int, noisy: bool) -> None:
        self._calls, self._space, self._noisy = calls, space, noisy
        self.limits, self.parallel = limits, parallel  # their number, and the calls in flight
        self._ends = np.array(space.bounds).T
        self._is_free = self._ends[0] < self._ends[1]
        self.lower, self.upper = self._coordinates(self._ends)
        self.is_discrete = space.is_discrete[self._is_free]
        self.is_category = space.is_category[self._is_free]
        self._made: list[Evaluation] = []
        self._known: dict[bytes, Evaluation] = {}
        # What ended the run. Compiled libraries swallow or wrap what their callbacks raise.
        self._stop: BaseException | None = None

    def _coordinates(self, x: Array) -> Array:
        """Return the library's coordinates of points of the space."""
        unit = np.clip(self._space.to_unit_cube(x), 0, 1)
        return np.where(self._space.is_discrete, x, unit)[..., self._is_free]

    def __call__(self, rows: Array) -> Array:
        """Return the outputs at some rows, which are NaN if a call fails or the run has ended."""
        outputs = np.full((len(rows), 1 + self.limits), np.nan)
        if self._stop is None:
            try:
                for row, each in enumerate(self._evaluate([self._point(z) for z in rows])):
                    if np.isfinite(each.value):
                        outputs[row] = each.value, *each.excess
            except BaseException as stop:
                self._stop = stop
        return outputs

    def or_raise(self, rows: Array) -> Array:
        """Return the outputs too, but raise an error to stop the library once the run has ended."""
        outputs = self(rows)
        if not self.calls_left:
            raise RuntimeError("The run has ended.")
        return outputs

    @property
    def calls_left(self) -> int:
        return 0 if self._stop else self._calls.budget.left

    def restart(
        self, search: Callable[[Array], None], start: Array, size: int, rng: np.random.Generator
    ) -> Array:
        """Search from one Latin hypercube after another, and return the best call's point.

        The first design begins with the start. A search that makes no new call is the last.
        """
        from scipy.stats import qmc  # which takes long to import, and most runs do not need

        before = None
        while self.calls_left not in (0, before) and len(self.lower):
            x = self._space.from_unit_cube(qmc.LatinHypercube(len(start), rng=rng).random(size))
            if before is None:
                x[0] = start
            rows, before = self._coordinates(x), self.calls_left
            try:
                search(rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])])
            except (KeyboardInterrupt, SystemExit):
                raise
            except BaseException:  # as a panic in Rust is
                # A library may give up where calls fail, and an error is also how one is stopped.
                if self.calls_left and all(np.isfinite(each.value) for each in self._made):
                    raise
        if self._stop and not isinstance(self._stop, BudgetSpent):
            raise self._stop
        return best_point(self._made, start)

    def _point(self, z: Array) -> Array:
        full = self._ends[0].copy()
        full[self._is_free] = z
        real = self._space.from_unit_cube(np.where(self._is_free, full, 0.0).clip(0, 1))
        return np.where(self._space.is_discrete, np.rint(full) + 0.0, real).clip(*self._ends)

    def _evaluate(self, points: list[Array]) -> list[Evaluation]:
        """Call the points, `parallel` at a time. Without noise, a repeat costs nothing."""
        known = {} if self._noisy else self._known
        new = list({x.tobytes(): x for x in points if x.tobytes() not in known}.values())
        while new:
            if not (count := min(self.parallel, self.calls_left)):
                raise BudgetSpent
            batch, new = new[:count], new[count:]
            for x, id in [(x, self._calls.submit(x)) for x in batch]:
                self._made.append(known.setdefault(x.tobytes(), self._calls.result(id)))
        return [known[x.tobytes()] for x in points]
