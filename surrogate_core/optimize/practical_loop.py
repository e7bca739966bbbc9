"""The default variant: a descent, then a few second looks for what a local method can miss."""

from collections.abc import Iterator

import numpy as np

from surrogate_core.arrays import Array
from surrogate_core.optimize.descent import Descent
from surrogate_core.optimize.feasible_set import FeasibleSet
from surrogate_core.optimize.gauge import Gauge
from surrogate_core.optimize.geometry import hull_directions
from surrogate_core.optimize.history import History, OutOfCalls
from surrogate_core.optimize.leap import Landing
from surrogate_core.optimize.region import Region
from surrogate_core.optimize.standpoint import Standpoint
from surrogate_core.optimize.stepper import Stepper
from surrogate_core.optimize.stop import Stop

# Second looks start this many starting radii from the best point, with this radius.
LOOKS = ((0.0, 3.0), (1.0, 1.0), (3.0, 1.0))
HINT_POWER, LEAST_SHARE = 0.75, 0.03  # how far x0 is trusted as a guide to scales; see _own_scales
SAME_PLACE = 0.03  # of a look's radius: so near the best point, it has nothing new to find
NOISY_PATIENCE = 60  # gradients' worth of calls in which the value moves by less than the noise


class PracticalLoop:
    """Holds the incumbent `x`, its `value`, the `noise` there, and why the loop stopped."""

    def __init__(
        self,
        history: History,
        feasible: FeasibleSet,
        x0: Array,
        radius: float,
        quadratic: bool,
        seed: int | None,
    ) -> None:
        self._history, self._set, self._is_linear = history, feasible, not quadratic
        self._radius, self._rng = radius, np.random.default_rng(seed)
        self._gauge, self._stepper = Gauge(history, len(x0)), Stepper(feasible)
        self._directions = hull_directions(x0, radius, feasible.project)
        self._shape = np.linalg.norm(self._directions.T * _own_scales(x0, feasible), axis=1)
        self._leader: Standpoint | None = None  # of the descent that holds the incumbent
        self.x, self.value, self.stop = x0, np.nan, Stop.FAILING

    @property
    def noise(self) -> float:
        return self._gauge.noise.at(self.value)

    def iterations(self, smallest_radius: float) -> Iterator[None]:
        """Run to the end, pausing after each model."""
        try:
            if self._find_start():
                yield from self._search(smallest_radius)
        except OutOfCalls:
            if self._leader:
                self._follow(self._leader)

    def _search(self, smallest_radius: float) -> Iterator[None]:
        if not self._directions.size:  # the set is one point
            self.stop = Stop.CONVERGED
            return
        if self._gauge.noise:  # a narrow axis would drown in it, were the hint wrong
            self._shape = np.ones_like(self._shape)
        descent = self._start(Landing(self.x, self.value, self._radius))
        self._leader = descent.here
        yield from self._descend(descent, smallest_radius)
        if len(descent.here.fit.samples) == 1:
            self.stop = Stop.FAILING
            return

        # Looking costs at most about as much again as finding did.
        looks, allowed = list(LOOKS), 2 * self._history.calls
        while looks and self._history.calls < allowed:
            if descent.leaper.far_side and descent.here.wall():
                start = descent.leaper.far_side
            elif self._gauge.noise.is_random:  # its wide samples have looked already
                return
            else:
                distance, radius = np.multiply(looks.pop(0), self._radius)
                x = self._nearby(self.x, distance)
                start = Landing(x, self._gauge.measure(x) if distance else self.value, radius)
            if np.isnan(start.value):
                continue
            descent, before = self._start(start), self.value
            yield from self._descend(descent, smallest_radius)
            if self.value < before - 1e-6 * abs(before) and self._leader is descent.here:
                looks, allowed = list(LOOKS), 2 * self._history.calls

    def _start(self, start: Landing) -> Descent:
        region = Region(start.x, self._directions, start.radius * self._shape)
        tools = self._gauge, self._stepper, self._rng
        return Descent(Standpoint(*tools, region, start.value, self._is_linear))

    def _descend(self, descent: Descent, smallest_radius: float) -> Iterator[None]:
        here, stop = descent.here, Stop.CONVERGED
        near = max(SAME_PLACE * here.region.radius, 10 * smallest_radius)
        patience = NOISY_PATIENCE * (len(self.x) + 1)
        mark, marked_at = here.value, self._history.calls
        for _ in descent.steps(smallest_radius):
            if here is not self._leader:
                is_elsewhere = np.linalg.norm(here.region.centre - self.x) > near
                is_lower = here.value < self.value - 3 * self.noise
                if is_elsewhere and is_lower and here.confirm_centre():
                    self._leader, self.stop = here, Stop.BUDGET
                elif here.region.radius < near and here.misses:
                    return
            if here is self._leader:
                self._follow(here)
            yield
            if abs(here.value - mark) > here.noise:
                mark, marked_at = here.value, self._history.calls
            elif here.noise and self._history.calls - marked_at > patience:
                stop = Stop.NOISE
                break
        if here is self._leader:
            self._follow(here)
            self.stop = stop

    def _follow(self, here: Standpoint) -> None:
        self.x, self.value = here.region.centre, here.value

    def _find_start(self) -> bool:
        """The given start or, if calls fail there, a point nearby where they do not."""
        tries = 20 + 5 * self._directions.shape[1]
        for distance in (0, *self._radius * np.geomspace(1, 64, tries)):
            x = self._nearby(self.x, distance)
            if not np.isnan(value := self._gauge.measure(x)):
                self.x, self.value, self.stop = x, value, Stop.BUDGET
                self.value = self._gauge.confirm(x, value)
                return True
        return False

    def _nearby(self, x: Array, distance: float) -> Array:
        if not distance:
            return x
        way = self._rng.standard_normal(len(self._shape))
        way *= distance * self._shape / (np.linalg.norm(way) or 1.0)
        return self._set.project(x + self._directions @ way)


def _own_scales(x0: Array, feasible: FeasibleSet) -> Array:
    """Shares of the starting radius. Without bounds, a small guess hints at a sensitive input."""
    is_hint = (x0 != 0) & np.isinf(feasible.upper - feasible.lower)
    shares = np.abs(x0) / (np.abs(x0[is_hint]).max(initial=0.0) or 1.0)
    return np.where(is_hint, shares.clip(min=LEAST_SHARE) ** HINT_POWER, 1.0)
