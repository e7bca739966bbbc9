"""A problem as a peer solver meets it: in our solver's frame, and with our solver's restarts."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, NonlinearConstraint, OptimizeResult

from surrogate_core.core.arrays import Array
from surrogate_core.core.constraints import Ball
from surrogate_core.core.feasible_set import FeasibleSet, listed
from surrogate_core.optimize.careful import CarefulFunction
from surrogate_core.optimize.frame import Frame, choose_frame
from surrogate_core.optimize.history import OutOfCalls
from surrogate_core.optimize.restarts import RESTARTS

FEASIBLE = 1.5e-8  # how far outside the set a point may lie, as in COBYQA's own test
WIDEST_RADIUS = 0.45  # of a restart, over the box's narrowest side; BOBYQA refuses more than half


class Run(NamedTuple):
    """One descent of a peer, in the coordinates x / `scales`."""

    function: Callable[..., float]
    start: Array
    box: Bounds
    scales: Array
    radius: float
    final_radius: float
    maxfev: int

    @property
    def free(self) -> NDArray[np.bool_]:
        """The inputs that are not fixed by equal bounds, which some peers refuse."""
        return self.box.lb < self.box.ub

    def filled(self, free_inputs: Array) -> Array:
        """The whole point that has these values of the free inputs."""
        point = self.start.copy()
        point[self.free] = free_inputs
        return point


class PeerProblem:
    """The function, feasible set and budget that all descents of one peer share."""

    def __init__(
        self,
        fun: Callable[[Array], float],
        x0: Array,
        maxfev: int,
        radius: float | None,
        tol: float | None,
        bounds: Any,
        constraints: Any = (),
        projection: Any = None,
    ) -> None:
        given, x0 = listed(constraints), np.array(x0, dtype=float)
        self._nonconvex = [
            each
            for each in given
            if isinstance(each, NonlinearConstraint) and not isinstance(each, Ball)
        ]
        convex = [each for each in given if each not in self._nonconvex]
        self.feasible = FeasibleSet.of(len(x0), bounds, convex, projection)
        self._x0 = self.feasible.project(x0)
        self._frames = [
            choose_frame(self._x0, self.feasible, radius, tol, trust_x0=trust)
            for trust in (True, False)
        ]
        self.function = CarefulFunction(fun, self._x0, maxfev, self._is_feasible)

    def solve(self, descend: Callable[[Run], object], restarts: bool, seed: int) -> OptimizeResult:
        """The lowest feasible call of one descent or, with `restarts`, of as many as fit."""
        with suppress(OutOfCalls):
            for run in self._runs(np.random.default_rng(seed)):
                if not run.free.any():
                    break
                descend(run)
                # A peer that refuses the problem makes no call, and would do so for ever.
                if not restarts or self.function.calls_left in (0, run.maxfev):
                    break
        return OptimizeResult(x=self.function.lowest_at, nfev=self.function.calls)

    def _runs(self, rng: np.random.Generator) -> Iterator[Run]:
        yield self._run(self._x0, self._frames[0], 1.0)
        # Every other restart ignores the sizes in x0, in case they mislead.
        for restart, frame in zip(cycle(RESTARTS), cycle(self._frames[::-1])):
            way = rng.standard_normal(len(self._x0))
            way *= restart.distance * frame.radius * frame.scales / np.linalg.norm(way)
            yield self._run(
                self.feasible.project(self.function.lowest_at + way), frame, restart.radius
            )

    def _run(self, start: Array, frame: Frame, growth: float) -> Run:
        scales, radius, final_radius = frame
        box = Bounds(self.feasible.lower / scales, self.feasible.upper / scales)
        sides = box.ub - box.lb
        widest = WIDEST_RADIUS * sides.min(where=sides > 0, initial=np.inf)
        return Run(
            lambda z, *_: self.function(z * scales),
            start / scales,
            box,
            scales,
            max(radius, min(growth * radius, widest)),
            final_radius,
            self.function.calls_left,
        )

    def _is_feasible(self, x: Array) -> bool:
        for each in self._nonconvex:
            value = np.asarray(each.fun(x))
            if not np.all((value + FEASIBLE >= each.lb) & (value - FEASIBLE <= each.ub)):
                return False
        return self.feasible.contains(x, FEASIBLE)
