"""The default variant: a descent, then restarts for what one descent can miss."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import count

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.feasible_set import FeasibleSet
from surrogate_core.optimize.calibration import calibrate_axes
from surrogate_core.optimize.descent import Descent
from surrogate_core.optimize.evaluator import Call, RobustEvaluator
from surrogate_core.optimize.geometry import hull_directions
from surrogate_core.optimize.hidden_constraints import Start
from surrogate_core.optimize.history import History, OutOfCalls
from surrogate_core.optimize.region import Region
from surrogate_core.optimize.restarts import RESTARTS, Restart
from surrogate_core.optimize.sampling import reuse_calls
from surrogate_core.optimize.state import Progress, TrustRegionState
from surrogate_core.optimize.stepper import Stepper
from surrogate_core.optimize.stop import Stop

NOISY_PATIENCE = 60  # gradients' worth of calls in which the value moves by less than the noise
# A run ends at this multiple of the calls that found its best point; the second, once it has met
# more than one minimum.
EFFORT, MULTIMODAL_EFFORT = 2, 5
GAIN = 1e-6  # of the value: a restart that gains less has confirmed the best point
# The largest radii, over the narrowest side of the box: of a restart at the best point, of one
# elsewhere, and at which roughness counts as a ripple.
WIDEST_AT_BEST, WIDEST_ELSEWHERE, WIDEST_RIPPLE = 0.3, 0.1, 0.05
# A restart that is not ahead ends when its radius has fallen to the first share, or to the second
# if it is elsewhere or rough; when it is within MERGED radii of the best point; or when it is more
# than HOPELESS times its model's variation behind.
SHRUNK, WELL_SHRUNK, MERGED, HOPELESS = 0.1, 0.01, 0.5, 2.0
OTHER_MINIMUM = 10.0  # in place of HOPELESS until one is met, since a bent valley can look like one
INSIDE = 0.9  # in radii: a shorter step ends at the model's own minimum
SECOND_DESCENT, MOST_SECOND_DESCENTS = Restart(0.3, 0.3), 3  # that try to confirm an end at a kink


class PracticalLoop:
    """The state of a run: its result `x` and `value` so far, and why it stopped."""

    def __init__(
        self,
        history: History,
        feasible: FeasibleSet,
        x0: Array,
        radius: float,
        longest: Array,
        quadratic: bool,
        seed: int | None,
    ) -> None:
        """`longest` (n,) limits, in radii, how far calibration may lengthen each input's step."""
        self._history, self._set, self._is_linear = history, feasible, not quadratic
        self._radius, self._longest, self._rng = radius, longest, np.random.default_rng(seed)
        self._evaluator, self._stepper = RobustEvaluator(history, len(x0)), Stepper(feasible)
        self._basis = hull_directions(x0, radius, feasible.project)
        sides = feasible.upper - feasible.lower
        self._side = float(sides.min(where=sides > 0, initial=np.inf))
        self._leader: Descent | None = None  # the descent that has come lowest
        self._start, self.stop = Call(x0, np.nan), Stop.FAILING
        self._found_after, self._is_multimodal = 0, False

    @property
    def x(self) -> Array:
        return self._incumbent.x

    @property
    def value(self) -> float:
        return self._incumbent.value

    @property
    def noise(self) -> float:
        """The standard deviation of repeated calls at `x`."""
        noise = self._evaluator.noise
        return noise.at(self.value) if noise.is_random else 0.0

    @property
    def ripple(self) -> float:
        """The standard deviation near `x` of noise that repeats."""
        return self._leader.ripple.deviation if self._leader else 0.0

    @property
    def _incumbent(self) -> Call:
        """The lowest call or, if that may be a lucky one, the leading descent's centre."""
        evaluator, lowest = self._evaluator, self._evaluator.lowest
        may_be_outlier = evaluator.outliers and not evaluator.is_confirmed(lowest.x)
        if not (evaluator.noise.is_random or may_be_outlier) and np.isfinite(lowest.value):
            return lowest
        if self._leader is None:
            return self._start
        return Call(self._leader.here.region.centre, self._leader.here.value)

    def iterations(self, smallest_radius: float) -> Iterator[None]:
        """Run to the end, pausing after each model."""
        with suppress(OutOfCalls):
            if self._find_start():
                yield from self._search(smallest_radius)

    def _find_start(self) -> bool:
        """Call at the given start or, if calls fail there, at points ever further from it."""
        x0, tries = self._start.x, 20 + 5 * self._basis.shape[1]
        for distance in (0, *self._radius * np.geomspace(1, 64, tries)):
            x = self._nearby(x0, distance) if distance else x0
            if not np.isnan(value := self._evaluator.measure(x)):
                self._start, self.stop = Call(x, value), Stop.BUDGET
                self._start = Call(x, self._evaluator.confirm(x, value))
                return True
        return False

    def _search(self, smallest_radius: float) -> Iterator[None]:
        if not self._basis.size:  # the set is one point
            self.stop = Stop.CONVERGED
            return
        region = Region(self._start.x, self._basis, self._radius)
        self._basis = calibrate_axes(
            self._evaluator, self._stepper, region, self._start.value, self._longest
        )
        descent = self._leader = self._new_descent(Start(*self._start, self._radius))
        yield from self._descend(descent, smallest_radius)
        if len(descent.here.fit.samples) == 1:
            self.stop = Stop.FAILING
            return

        yield from self._restart(descent, smallest_radius)
        yield from self._confirm_kink(smallest_radius)

    def _confirm_kink(self, smallest_radius: float) -> Iterator[None]:
        """Descend afresh from nearby, until two descents end at the same value.

        A descent can stall anywhere along a curved kink, and a restart from that point stalls too.
        Two that come different ways seldom stall at the same value, unless it is the minimum.
        """
        fruitless = 0
        while self.stop is Stop.STALLED and fruitless < MOST_SECOND_DESCENTS:
            assert self._leader is not None
            start, accuracy = self._restart_at(SECOND_DESCENT), self._leader.accuracy
            best, fruitless = self.value, fruitless + 1
            if np.isnan(start.value):
                continue
            descent = self._new_descent(start)
            yield from self._descend(descent, smallest_radius, may_abandon=False)
            if self.noise:
                return
            margin = max(self._tolerance(best), accuracy)
            agrees = best - margin <= self.value and descent.here.value <= best + margin
            self.stop = Stop.CONVERGED if agrees or self.ripple else Stop.STALLED
            if self.value < best - margin:
                fruitless = 0

    def _restart(self, descent: Descent, smallest_radius: float) -> Iterator[None]:
        """Check a doubtful end from the best point, then try other starts while they may pay."""
        self._found_after, fruitless = self._history.calls, 0
        restarts = widening_restarts(skip_first=self.stop is Stop.BUDGET)
        while self.stop is Stop.BUDGET or (
            self._has_effort_left and (self._is_multimodal or fruitless < len(RESTARTS))
        ):
            is_check = False
            if descent.crossing.far_side and descent.here.wall():
                descent = self._new_descent(descent.crossing.far_side)
            elif self._evaluator.noise.is_random:  # its wide samples have looked around already
                self.stop = self.stop if self.stop.is_success else Stop.NOISE
                return
            else:
                is_check = self.stop is Stop.BUDGET
                start = self._restart_at(RESTARTS[0] if is_check else next(restarts))
                if np.isnan(start.value):
                    fruitless += 1
                    continue
                descent = self._new_descent(start)
            assert self._leader is not None
            goal = self.value - max(self._tolerance(self.value), self._leader.accuracy)
            yield from self._descend(descent, smallest_radius)
            if self.value < goal:
                fruitless, self._found_after, self._is_multimodal = 0, self._history.calls, True
                if descent is not self._leader:  # it passed a lower point than it ended at
                    self.stop = Stop.BUDGET
            else:
                fruitless += 1
                if is_check:
                    self.stop = self._verdict()

    def _verdict(self) -> Stop:
        """The status of a leading descent that has ended, and that needs no further restart."""
        assert self._leader is not None
        is_stalled = self._leader.is_at_kink and not (self.ripple or self.noise)
        return Stop.STALLED if is_stalled else Stop.CONVERGED

    def _tolerance(self, value: float) -> float:
        """The least gain that counts. Near a minimum of 0, any gain is large beside the value."""
        descended = abs(self._start.value - value)
        return max(GAIN * min(abs(value), descended), GAIN**2 * descended)

    @property
    def _has_effort_left(self) -> bool:
        effort = MULTIMODAL_EFFORT if self._is_multimodal else EFFORT
        return self._history.calls < effort * self._found_after

    def _restart_at(self, restart: Restart) -> Start:
        x, value = self._evaluator.confirmed_lowest()
        if restart.distance:
            x = self._nearby(x, restart.distance * self._radius)
            value = self._evaluator.measure(x)
        widest = WIDEST_ELSEWHERE if restart.distance else WIDEST_AT_BEST
        return Start(x, value, min(restart.radius * self._radius, widest * self._side))

    def _nearby(self, x: Array, distance: float) -> Array:
        """A random feasible point, about `distance` at most from x along each axis."""
        reach = distance * np.linalg.norm(self._basis, axis=1)
        lower, upper = (
            np.maximum(x - reach, self._set.lower),
            np.minimum(x + reach, self._set.upper),
        )
        return self._set.project(self._rng.uniform(lower, upper))

    def _new_descent(self, start: Start) -> Descent:
        leader, evaluator = self._leader, self._evaluator
        evaluator.noise.forget_ripple()
        region = Region(start.x, self._basis, start.radius)
        here = TrustRegionState(
            evaluator, self._stepper, self._rng, region, start.value, self._is_linear
        )
        is_at_best = leader is not None and np.array_equal(start.x, self.x)
        if is_at_best:
            reuse_calls(here)
        is_rough = is_at_best and leader is not None and leader.is_doubtful
        return Descent(here, WIDEST_RIPPLE * self._side, is_rough)

    def _descend(
        self, descent: Descent, smallest_radius: float, may_abandon: bool = True
    ) -> Iterator[None]:
        """Run a descent until it ends or, if it is a restart, until it has no chance to lead."""
        here, best, progress = descent.here, self._incumbent, Progress(descent.here)
        start = Start(here.region.centre, here.value, here.region.radius)
        # A test for a ripple costs calls, which a restart elsewhere must first earn.
        has_ripple = self.ripple > 0 or np.array_equal(start.x, best.x)
        descent.ripple.is_on = has_ripple or descent is self._leader
        stop = None
        for _ in descent.steps(smallest_radius):
            if descent is not self._leader:
                margin = 3 * here.noise + self._tolerance(best.value)
                if here.value < best.value - margin and here.confirm_centre():
                    self._leader, self.stop, descent.ripple.is_on = descent, Stop.BUDGET, True
                elif may_abandon and self._is_lost(descent, start, best):
                    return
            yield
            if progress.idle_calls() > NOISY_PATIENCE * (len(start.x) + 1) and self.noise:
                stop = Stop.NOISE
                break
        if descent is self._leader:
            # BUDGET stands until a restart from the best point has found nothing lower.
            is_beaten = self.value < here.value - max(self._tolerance(here.value), descent.accuracy)
            is_doubtful = (descent.is_doubtful or is_beaten) and not self.noise
            self.stop = stop or (Stop.BUDGET if is_doubtful else self._verdict())

    def _is_lost(self, descent: Descent, start: Start, best: Call) -> bool:
        here, is_elsewhere = descent.here, not np.array_equal(start.x, best.x)
        if self.stop is not Stop.BUDGET and not self._has_effort_left and not self.noise:
            return True
        if is_elsewhere and np.linalg.norm(here.region.local(best.x)) < MERGED:
            return True
        if not here.misses:
            return False
        share = here.region.radius / start.radius
        hopeless = HOPELESS if self._is_multimodal else OTHER_MINIMUM
        reach = hopeless * (descent.accuracy + here.noise)
        if here.value - reach > best.value and (descent.step_length < INSIDE or share < SHRUNK):
            self._is_multimodal = True
            return True
        return share < (WELL_SHRUNK if is_elsewhere or descent.regime.is_rough else SHRUNK)


def widening_restarts(skip_first: bool) -> Iterator[Restart]:
    """The usual round of restarts, and then rounds that reach ever further from the best point."""
    yield from RESTARTS[skip_first:]
    for reach in count(2):
        yield from (each._replace(distance=reach * each.distance) for each in RESTARTS[1:])
