"""A whole run of the practical variant: a descent, and then restarts for what one can miss."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.feasible_set import FeasibleSet
from surrogate_core.optimize.history import Diverged, History, Stop, ValuedPoint, until_spent
from surrogate_core.optimize.hull import hull_directions
from surrogate_core.optimize.starts import RESTARTS, Restart, narrowest_side
from surrogate_core.optimize.trust_region import resuming
from surrogate_core.optimize.trust_region.calibration import calibrate_axes
from surrogate_core.optimize.trust_region.evaluator import RobustEvaluator
from surrogate_core.optimize.trust_region.hidden_constraints import nearby_wall
from surrogate_core.optimize.trust_region.iteration import descend
from surrogate_core.optimize.trust_region.region import Boundary, Region
from surrogate_core.optimize.trust_region.ripple import confirmed_ripple
from surrogate_core.optimize.trust_region.sampling import confirm_centre, reuse_calls
from surrogate_core.optimize.trust_region.state import Progress, Start, TrustRegionState
from surrogate_core.optimize.tuning import Tuning

INSIDE = 0.9  # in radii: a shorter step ends at the model's own minimum


@dataclass
class PracticalRun:
    """A run of the practical variant, with its `best` point so far and the reason to `stop`.

    Until the end has been checked, `stop` is BUDGET, which is true if the run ends there.
    """

    history: History
    feasible: FeasibleSet
    start: ValuedPoint
    radius: float
    final_radius: float
    longest: Array  # (n,): the most radii that calibration may lengthen each input's step to
    is_quadratic: bool
    tuning: Tuning
    rng: np.random.Generator
    stop: Stop = Stop.FAILING

    def __post_init__(self) -> None:
        self._evaluator = RobustEvaluator(self.history, len(self.start.x), self.tuning)
        self._boundary, self._side = Boundary(self.feasible), narrowest_side(self.feasible)
        self._basis = hull_directions(self.start.x, self.radius, self.feasible.project)
        self._leader: TrustRegionState | None = None  # the descent that has come lowest
        self._found_after, self._is_multimodal = 0, False

    @property
    def best(self) -> ValuedPoint:
        """The lowest call or, if that may be a lucky one, the leading descent's centre."""
        evaluator, leader = self._evaluator, self._leader
        may_be_lucky = evaluator.noise.is_random or evaluator.is_lowest_doubtful()
        if not may_be_lucky and np.isfinite(evaluator.lowest.value):
            return evaluator.lowest
        return ValuedPoint(leader.region.centre, leader.value) if leader else self.start

    @property
    def noise(self) -> float:
        """The standard deviation of repeated calls at the best point."""
        return self._evaluator.noise.at(self.best.value) if self._evaluator.noise.is_random else 0.0

    @property
    def ripple(self) -> float:
        """The standard deviation, near the best point, of noise that repeats."""
        return confirmed_ripple(self._leader) if self._leader else 0.0

    def iterations(self) -> Iterator[None]:
        """Run to the end, pausing after each model."""
        with until_spent(self.history.budget):
            try:
                yield from self._from_start()
            except Diverged:
                yield from self._from_calls()

    def _from_start(self) -> Iterator[None]:
        if not self._find_start():
            return
        if not self._basis.size:  # the set is one point
            self.stop = Stop.CONVERGED
            return
        x0, value = self.start
        region = Region(x0, self._basis, self.radius, self._boundary)
        self._basis = calibrate_axes(self._evaluator, region, value, self.longest, self.tuning)
        yield from self._from(self._new_descent(Start(x0, value, self.radius)))

    def _from_calls(self) -> Iterator[None]:
        """Go on from an earlier run's calls, with what this run learnt while it repeated them."""
        evaluator = self._evaluator
        evaluator.catch_up()
        if not evaluator.calls or not self._basis.size:
            yield from self._from_start()
            return
        if np.isnan(self.start.value):
            self.start = next(iter(evaluator.calls.values()))
        region, self.stop = (
            Region(self.start.x, self._basis, self.radius, self._boundary),
            Stop.BUDGET,
        )
        value = resuming.place_region(region, evaluator).value
        first = TrustRegionState(
            self.tuning, evaluator, self.rng, self.is_quadratic, region, value, False
        )
        resuming.take_samples(first)
        yield from self._from(first)

    def _from(self, first: TrustRegionState) -> Iterator[None]:
        self._leader = first
        yield from self._descend(first)
        if len(first.model.samples) == 1:
            self.stop = Stop.FAILING
            return
        yield from self._restart(first)
        yield from self._confirm_kink()

    def _find_start(self) -> bool:
        """Call at the start, and ever further away while calls fail. Return whether one works."""
        x0, tries = self.start.x, 20 + 5 * self._basis.shape[1]
        for distance in (0, *self.radius * np.geomspace(1, 64, tries)):
            x = self._nearby(x0, distance) if distance else x0
            if not np.isnan(value := self._evaluator.measure(x)):
                # The budget may end during the repeat.
                self.start, self.stop = ValuedPoint(x, value), Stop.BUDGET
                self.start = ValuedPoint(x, self._evaluator.confirm(x, value))
                return True
        return False

    def _restart(self, state: TrustRegionState) -> Iterator[None]:
        """Check a doubtful end from the best point, then try other starts while they may pay."""
        assert self._leader is not None
        self._found_after, fruitless = self.history.budget.used, 0
        restarts = _widening_restarts(skip_first=self.stop is Stop.BUDGET)
        while self.stop is Stop.BUDGET or self._has_effort_left(fruitless):
            if state.far_side and nearby_wall(state):
                is_check, start = False, state.far_side
            elif self._evaluator.noise.is_random:  # its wide samples have looked around already
                self.stop = self.stop if self.stop.is_success else Stop.NOISE
                return
            else:
                is_check = self.stop is Stop.BUDGET
                start = self._start_of(RESTARTS[0] if is_check else next(restarts))
            fruitless += 1
            if np.isnan(start.value):
                continue
            state = self._new_descent(start)
            goal = self.best.value - max(self._least_gain(self.best.value), self._leader.accuracy)
            yield from self._descend(state)
            if self.best.value < goal:
                fruitless, self._found_after, self._is_multimodal = 0, state.calls, True
                if state is not self._leader:  # it passed a lower point than it ended at
                    self.stop = Stop.BUDGET
            elif is_check:
                self.stop = self._ending(self._leader)

    def _confirm_kink(self) -> Iterator[None]:
        """Descend afresh from near an end at a kink, until two descents end at the same value.

        A descent can stall anywhere along a curved kink, and a restart from that point stalls too.
        Two that come different ways seldom stall at the same value, unless it is the minimum.
        """
        assert self._leader is not None
        fruitless, nearby = 0, Restart(self.tuning.second_descent, self.tuning.second_descent)
        while self.stop is Stop.STALLED and fruitless < self.tuning.most_second_descents:
            start, accuracy = self._start_of(nearby), self._leader.accuracy
            best, fruitless = self.best.value, fruitless + 1
            if np.isnan(start.value):
                continue
            state = self._new_descent(start)
            yield from self._descend(state, may_abandon=False)
            if self.noise:
                return
            margin = max(self._least_gain(best), accuracy)
            agrees = best - margin <= self.best.value and state.value <= best + margin
            self.stop = Stop.CONVERGED if agrees or self.ripple else Stop.STALLED
            if self.best.value < best - margin:
                fruitless = 0

    def _descend(self, state: TrustRegionState, may_abandon: bool = True) -> Iterator[None]:
        """Run a descent until it ends or, if it is a restart, until it has no chance to lead."""
        best, progress = self.best, Progress(state.value, state.calls)
        first_radius, is_at_best = state.region.radius, np.array_equal(state.region.centre, best.x)
        # A test for a ripple costs calls, which a restart elsewhere must first earn.
        state.ripple.may_test = self.ripple > 0 or is_at_best or state is self._leader
        stop, patience = None, self.tuning.noisy_patience * (len(best.x) + 1)
        for _ in descend(state, self.final_radius):
            if state is not self._leader:
                margin = 3 * state.noise + self._least_gain(best.value)
                if state.value < best.value - margin and confirm_centre(state):
                    self._leader, self.stop, state.ripple.may_test = state, Stop.BUDGET, True
                elif may_abandon and self._is_hopeless(state, best, first_radius, is_at_best):
                    return
            yield
            if progress.idle_calls(state) > patience and self.noise:
                stop = Stop.NOISE
                break
        if state is self._leader:
            # BUDGET stands until a restart from the best point has found nothing lower.
            goal = state.value - max(self._least_gain(state.value), state.accuracy)
            is_doubtful = (state.is_doubtful or self.best.value < goal) and not self.noise
            self.stop = stop or (Stop.BUDGET if is_doubtful else self._ending(state))

    def _ending(self, leader: TrustRegionState) -> Stop:
        """Return the status of a leading descent that has ended, and needs no further restart."""
        is_at_kink = leader.kinks.ends_at_kink(is_constrained=not leader.last_step.is_free)
        return Stop.STALLED if is_at_kink and not (self.ripple or self.noise) else Stop.CONVERGED

    def _is_hopeless(
        self, state: TrustRegionState, best: ValuedPoint, first_radius: float, began_at_best: bool
    ) -> bool:
        """Return whether a restart that is not ahead should end."""
        tuning, share = self.tuning, state.region.radius / first_radius
        if self.stop is not Stop.BUDGET and not self._has_effort_left() and not self.noise:
            return True
        if not began_at_best and np.linalg.norm(state.region.local(best.x)) < tuning.merge_distance:
            return True
        if not state.unsuccessful:
            return False
        # A bent valley can look like another minimum, so the first one needs more evidence.
        lag = tuning.multimodal_lag if self._is_multimodal else tuning.hopeless_lag
        has_settled = state.last_step.length < INSIDE or share < tuning.abandon_radius
        if has_settled and state.value - lag * (state.accuracy + state.noise) > best.value:
            self._is_multimodal = True
            return True
        is_patient = state.kinks.is_rough or not began_at_best
        return share < (tuning.patient_abandon_radius if is_patient else tuning.abandon_radius)

    def _least_gain(self, value: float) -> float:
        """Return the least gain that counts. Near a minimum of 0, any is large beside the value."""
        descended, share = abs(self.start.value - value), self.tuning.least_gain
        return max(share * min(abs(value), descended), share**2 * descended)

    def _has_effort_left(self, fruitless: int = 0) -> bool:
        """Return whether restarts may go on, after so many in a row have gained nothing."""
        used, tuning = self.history.budget.used, self.tuning
        if self._is_multimodal:
            return used < tuning.multimodal_effort * self._found_after
        return used < tuning.effort * self._found_after and fruitless < len(RESTARTS)

    def _start_of(self, restart: Restart) -> Start:
        """Return where a restart begins. Its value is NaN if the call there fails."""
        while self._evaluator.is_lowest_doubtful():
            self._evaluator.confirm(*self._evaluator.lowest)
        (x, value), widest = self._evaluator.lowest, self.tuning.widest_at_best
        if restart.distance:
            x = self._nearby(x, restart.distance * self.radius)
            value, widest = self._evaluator.measure(x), self.tuning.widest_elsewhere
        return Start(x, value, min(restart.radius * self.radius, widest * self._side))

    def _nearby(self, x: Array, distance: float) -> Array:
        """Return a random feasible point, at most about `distance` from x along each axis."""
        reach, feasible = distance * np.linalg.norm(self._basis, axis=1), self.feasible
        lower, upper = np.maximum(x - reach, feasible.lower), np.minimum(x + reach, feasible.upper)
        return feasible.project(self.rng.uniform(lower, upper))

    def _new_descent(self, start: Start) -> TrustRegionState:
        """Return the state in which a descent begins."""
        self._evaluator.noise.forget_ripple()
        region = Region(start.x, self._basis, start.radius, self._boundary)
        continued = self._leader if np.array_equal(start.x, self.best.x) else None
        is_rough = continued is not None and continued.is_doubtful
        state = TrustRegionState(
            self.tuning, self._evaluator, self.rng, self.is_quadratic, region, start.value, is_rough
        )
        if continued:
            reuse_calls(state)
        return state


def _widening_restarts(skip_first: bool) -> Iterator[Restart]:
    """Yield the usual round of restarts, and then rounds that reach ever further from the best."""
    yield from RESTARTS[skip_first:]
    for reach in count(2):
        yield from (each._replace(distance=reach * each.distance) for each in RESTARTS[1:])
