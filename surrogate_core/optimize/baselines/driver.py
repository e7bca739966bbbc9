"""What every baseline gets besides its library: our scaling, our restarts, and retries."""

from collections.abc import Callable, Iterator
from functools import partial, wraps
from inspect import Signature, signature
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, NonlinearConstraint, OptimizeResult

from surrogate_core.core.arrays import Array
from surrogate_core.core.budget import Budget
from surrogate_core.core.constraints import Ball
from surrogate_core.core.errors import SettingError, require_number
from surrogate_core.core.feasible_set import FeasibleSet, listed
from surrogate_core.optimize.history import ValuedPoint, until_spent
from surrogate_core.optimize.starts import RESTARTS, choose_scaling, narrowest_side

Function = Callable[[Array], float]

FEASIBLE = 1.5e-8  # how far outside the set a point may lie, as in COBYQA's own test
WIDEST_RADIUS = 0.45  # of a restart, over the box's narrowest side; BOBYQA refuses more than half
MOST_RETRIES = 3
RETRY_PATIENCE = 3  # failed points, none of them cured by a retry, after which retrying stops


def check_settings(**settings: object) -> None:
    """Raise a SettingError for a value that no baseline can use."""
    require_number("radius", settings.get("radius"))
    require_number("tol", settings.get("tol"))
    if not isinstance(restarts := settings.get("restarts", True), bool):
        raise SettingError("restarts", f"must be true or false, not {restarts!r}.")


class Descent(NamedTuple):
    """The task of one call of a library's solver, in the coordinates x / `feasible.scales`."""

    start: Array
    feasible: FeasibleSet
    constraints: list[Any]  # in the user's units, with any that are not convex
    radius: float
    final_radius: float
    maxfev: int

    @property
    def box(self) -> Bounds:
        return Bounds(self.feasible.lower, self.feasible.upper)

    @property
    def free(self) -> NDArray[np.bool_]:
        """A mask of the inputs that are not fixed by equal bounds, which some libraries refuse."""
        return self.feasible.lower < self.feasible.upper

    def filled(self, free_inputs: Array) -> Array:
        """Return the whole point that has these values of the free inputs."""
        point = self.start.copy()
        point[self.free] = free_inputs
        return point


class Baseline:
    """A run of a baseline, whose descents share one budget and one lowest feasible call."""

    def __init__(
        self,
        x0: Array,
        *,
        maxfev: int,
        bounds: Any = None,
        constraints: Any = (),
        projection: Any = None,
        radius: float | None = None,
        tol: float | None = None,
        restarts: bool = True,
        seed: int = 0,
        **_: Any,
    ) -> None:
        self.budget, self.seed, self.has_bounds = Budget(maxfev), seed, bounds is not None
        self._constraints, self._restarts = listed(constraints), restarts
        self._nonconvex = [each for each in self._constraints if _may_be_nonconvex(each)]
        convex = [each for each in self._constraints if not _may_be_nonconvex(each)]
        self._set = FeasibleSet.of(len(x0), bounds, convex, projection)
        self.lowest = ValuedPoint(self._set.project(np.array(x0, dtype=float)), np.inf)
        scaling = partial(choose_scaling, self.lowest.x, self._set, radius, tol)
        self._scalings = scaling(trust_x0=True), scaling(trust_x0=False)
        self._highest, self._retries, self._cured, self._uncured = -np.inf, 0, 0, 0

    def descents(self) -> Iterator[Descent]:
        """Yield the first descent and then, with `restarts`, more for as long as calls are left."""
        rng, plan = np.random.default_rng(self.seed), cycle(RESTARTS)
        # Every other restart ignores the sizes in x0, in case they mislead.
        for index, (scales, radius, tol) in enumerate(cycle(self._scalings)):
            start, feasible, left = self.lowest.x, self._set.in_units_of(scales), self.budget.left
            if index:
                restart, way = next(plan), rng.standard_normal(len(start))
                way *= restart.distance * radius * scales / np.linalg.norm(way)
                start, widest = self._set.project(start + way), narrowest_side(feasible)
                radius = max(radius, min(restart.radius * radius, WIDEST_RADIUS * widest))
            if (feasible.lower < feasible.upper).any():
                yield Descent(start / scales, feasible, self._constraints, radius, tol, left)
            # A library that refuses the problem makes no call, and would do so for ever.
            if not self._restarts or self.budget.left in (0, left):
                return

    def record(self, x: Array, value: float) -> float | None:
        """Note a call, and return the value to give the library, or None to call at x again.

        A point that keeps failing gets the worst value so far, since the libraries cannot use NaN.
        """
        if np.isfinite(value):
            self._cured += self._retries > 0
            self._highest, self._retries = max(self._highest, value), 0
            if value < self.lowest.value and self._is_feasible(x):
                self.lowest = ValuedPoint(x, value)
            return value
        if self._retries < MOST_RETRIES and (self._cured or self._uncured < RETRY_PATIENCE):
            self._retries += 1
            return None
        self._uncured, self._retries = self._uncured + 1, 0
        return self._highest if np.isfinite(self._highest) else 1e30

    def evaluate(self, fun: Function, scales: Array, z: Array) -> float:
        """Return the value at the scaled point z, after any retries."""
        x, value = z * scales, None
        while value is None:
            self.budget.spend()
            value = self.record(x, float(fun(x.copy())))
        return value

    def _is_feasible(self, x: Array) -> bool:
        for each in self._nonconvex:
            value = np.asarray(each.fun(x))
            if not np.all((value + FEASIBLE >= each.lb) & (value - FEASIBLE <= each.ub)):
                return False
        return self._set.contains(x, FEASIBLE)


def _may_be_nonconvex(constraint: Any) -> bool:
    return isinstance(constraint, NonlinearConstraint) and not isinstance(constraint, Ball)


def custom_method(*supports: str) -> Callable[[Callable[..., None]], Callable[..., OptimizeResult]]:
    """Return a decorator that makes a custom method of `scipy.optimize.minimize` from one descent.

    The decorated function is called as `descend(fun, descent, **its_own_settings)`. The method
    takes those settings and the ones of `Baseline`, and returns its lowest feasible call.
    `supports` names its abilities, for studies.
    """

    def decorate(descend: Callable[..., None]) -> Any:
        first, _, *own = signature(descend).parameters.values()

        def solve(fun: Function, x0: Array, **options: Any) -> OptimizeResult:
            run = Baseline(x0, **options)
            settings = {each.name: options.get(each.name, each.default) for each in own}
            with until_spent(run.budget):
                for task in run.descents():
                    descend(partial(run.evaluate, fun, task.feasible.scales), task, **settings)
            return OptimizeResult(x=run.lowest.x, nfev=run.budget.used)

        # A study reads the names of a solver's settings from its signature.
        *shared, others = signature(Baseline).parameters.values()
        declared = Signature([first, *shared, *own, others])
        vars(solve).update(__signature__=declared, supports=frozenset(supports))
        return wraps(descend)(solve)

    return decorate
