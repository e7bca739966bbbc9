"""One descent of the practical variant, from a starting point to a local minimum."""

from collections.abc import Iterator

import numpy as np

from surrogate_core.optimize import radius_rule
from surrogate_core.optimize.hidden_constraints import FailureCrossing
from surrogate_core.optimize.ripple import RippleWatch
from surrogate_core.optimize.sampling import first_design, improve_geometry, sample_around
from surrogate_core.optimize.state import TrustRegionState
from surrogate_core.optimize.stepper import Step
from surrogate_core.optimize.tuning import Regime

MISSES_BEFORE_DOUBT, SECOND_DOUBTS = 3, (8, 16)  # of the centre's value
LAST_CALLS = 5  # are spent on confirming the centre, if there have been outliers
TRUSTED = 0.1  # a model whose errors are below this share of its least curvature
VISIBLE = 2.0  # deviations of the noise that a step must promise, to be judged by its value
NOISY_SHARE, UNCHECKED = 0.46, 0.6  # of such a step to take, and the length that needs no call
LARGEST_GROWTH = 1e15
TIES = 2  # steps that promise less than the values' last digit, and land on the centre's value
# A long step that changes the value by less than LEVEL of its promise has stayed on a plateau, if
# that promise was over WORTHWHILE of the descent so far. The radius then grows, a few times.
LEVEL, WORTHWHILE, MOST_PLATEAUS = 3e-4, 1e-6, 8
MOST_IDLE = 1000  # models in a row that lead to no call, which no budget would ever end


class Descent:
    """A sequence of trust-region steps from one starting point."""

    def __init__(self, here: TrustRegionState, widest_ripple: float, is_rough: bool) -> None:
        self.here, self.crossing = here, FailureCrossing(here)
        self.regime = Regime(here.region.dimension, is_rough)
        self.ripple = RippleWatch(here, self.regime, widest_ripple)
        self.step_length = 1.0  # of the last model's step, in radii
        self._largest_radius = LARGEST_GROWTH * here.region.radius
        self._ties = self._plateaus = 0
        self._is_constrained = False

    @property
    def is_at_kink(self) -> bool:
        """Whether the descent shows the signs of a kink, along which the value may still fall."""
        return self.regime.shows_kink(self._is_constrained)

    @property
    def is_doubtful(self) -> bool:
        """Whether a kink or a plateau, and not a minimum, may be what holds the centre."""
        return self.regime.is_rough or self._ties >= TIES or self._is_stuck

    @property
    def accuracy(self) -> float:
        """How much lower a value may be, unseen, at the radius and the rounding so far."""
        fit = self.here.fit
        rounding = fit.samples.resolution(self.here.value) if self._ties >= TIES else 0.0
        return fit.quadratic.variation + fit.error + (3 * rounding if rounding < np.inf else 0.0)

    @property
    def _is_stuck(self) -> bool:
        here = self.here
        return here.misses > 10 * here.region.dimension + 20 and not here.evaluator.noise

    def steps(self, smallest_radius: float) -> Iterator[None]:
        """Pause after each model. Ends when the region is too small to tell anything."""
        here, evaluator, k = self.here, self.here.evaluator, self.here.region.dimension
        history = evaluator.history
        first_design(here)
        replicated_at, idle = history.calls, 0
        while idle < MOST_IDLE:
            calls = history.calls
            is_nearly_out = evaluator.outliers and history.calls_left <= LAST_CALLS
            if here.misses in SECOND_DOUBTS:
                evaluator.doubt(here.region.centre)
            if here.misses >= MISSES_BEFORE_DOUBT - evaluator.noise.is_random or is_nearly_out:
                here.confirm_centre()
            if evaluator.noise.is_random and history.calls > replicated_at + 6 * k + 18:
                centre, replicated_at = here.region.centre, history.calls
                evaluator.noise.learn_from_pair(here.sample(centre), here.sample(centre))
            self._iterate()
            yield
            self.crossing.cross_if_blocked()
            self.ripple.check()
            idle = 0 if history.calls > calls else idle + 1
            variation = here.fit.quadratic.variation + here.fit.error
            is_flat = variation < 1e-13 * abs(here.value) + 1e-280 or self._ties >= TIES
            is_over = here.region.radius < smallest_radius or is_flat or self._is_stuck
            if is_over and here.confirm_centre():
                return

    def _iterate(self) -> None:
        here, fit = self.here, self.here.fit
        fit.fit(here.value)
        if is_noisy := bool(here.evaluator.noise):
            here.value = fit.level
        model, noise, step = fit.quadratic, here.noise, self._best_step()
        relative_error = fit.error / (model.variation + 1e-300)
        # What is lost in the values' rounding is no sign of a kink.
        bend = max(model.curvature + fit.error - 1e-13 * abs(here.value), 0.0)
        self.regime.note_bend(bend, here.region.radius)
        fit.tuning = self.regime.update(relative_error, here.region.radius, is_noisy)
        self._is_constrained = not step.is_free
        self.step_length, promised = step.length, max(-fit.change(step.u), 0.0)
        # At a constraint, the slope into it says nothing about what is left to gain.
        slope = model.slope if step.is_free else min(model.slope, promised)
        if promised < VISIBLE * noise:
            self._follow_model(step)
            factor = radius_rule.in_noise(model.curvature, fit.error, noise)
        else:
            factor = self._try(step, promised)
        factor = radius_rule.clear_of_noise(factor, slope + model.curvature, noise)
        factor = min(factor, self._largest_radius / here.region.radius)
        floor = fit.tuning.slope_weight * (slope + noise)
        fit.resize(factor, here.region.reshape(model, floor))

    def _best_step(self) -> Step:
        """The quadratic's, or one Newton correction of it for the cubic term."""
        here, fit, wall = self.here, self.here.fit, self.here.wall()
        step = here.stepper.lowest(fit.quadratic, here.region, wall)
        if step.is_free:
            corrected = fit.cubic.added_to(fit.quadratic, step.u)
            other = here.stepper.lowest(corrected, here.region, wall)
            step = min(step, other, key=lambda each: fit.change(each.u))
        if fit.change(step.u) > 0:
            step = here.stepper.towards(step.u / 3, here.region)._replace(is_free=step.is_free)
        return step

    def _try(self, step: Step, promised: float) -> float:
        """Take the step if it pays. Returns the radius's factor."""
        here, ratio = self.here, -1.0
        if step.length > 1e-3 and promised > 1e-14 * abs(here.value):
            if np.isnan(value := here.probe(step)):
                self.crossing.failed_steps += 1
                return radius_rule.after_failure(here.region.dimension)
            ratio = (here.value - value + here.noise) / promised
            if abs(ratio) < LEVEL and self._may_leave_plateau(step, promised):
                self._plateaus += 1
                self.regime.note_plateau()
                return radius_rule.ON_PLATEAU
            if value < here.value:
                here.move(step.x, value)
                self._ties = 0
            elif value == here.value and promised < here.fit.samples.resolution(value):
                self._ties += 1
        here.misses += here.region.centre is not step.x
        factor = radius_rule.after_step(ratio, step.length, here.fit.tuning)
        if step.length < radius_rule.SHORT:
            least_curvature = here.fit.quadratic.spectrum[0][0]
            if here.fit.slope_error < TRUSTED * least_curvature:
                return radius_rule.at_minimum(step.length)
        return 1.0 if factor < 1 and improve_geometry(here) else factor

    def _may_leave_plateau(self, step: Step, promised: float) -> bool:
        descended = abs(self.here.evaluator.first_value - self.here.value)
        is_worthwhile = step.length > 0.5 and promised > WORTHWHILE * descended
        return is_worthwhile and self._plateaus < MOST_PLATEAUS and not self.here.noise

    def _follow_model(self, step: Step) -> None:
        """The step is lost in the noise: gather more values, and go part of the way on trust."""
        here = self.here
        sample_around(here)
        part = here.stepper.towards(NOISY_SHARE * step.u, here.region)
        expected = here.fit.predict(part.u)
        is_safe = part.length < UNCHECKED and here.fit.error < here.noise
        is_safe &= not len(here.evaluator.failures)
        if is_safe or here.probe(part) < expected + 3 * here.noise:
            here.fit.move_centre(part.x)
            here.value = expected
