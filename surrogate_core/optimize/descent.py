"""One descent of the practical variant, from a starting point to a local minimum."""

from collections.abc import Iterator

import numpy as np

from surrogate_core.optimize import radius_rule
from surrogate_core.optimize.leap import Leaper
from surrogate_core.optimize.ripple import RippleWatch
from surrogate_core.optimize.sampling import first_design, improve_geometry, sample_around
from surrogate_core.optimize.standpoint import Standpoint
from surrogate_core.optimize.stepper import Step

MISSES_BEFORE_DOUBT, SECOND_DOUBTS = 3, (8, 16)  # of the centre's value
LAST_CALLS = 5  # are spent on confirming the centre, if there have been outliers
TRUSTED = 0.1  # a model whose errors are below this share of its least curvature
VISIBLE = 2.0  # deviations of the noise that a step must promise, to be judged by its value
NOISY_SHARE, UNCHECKED = 0.46, 0.6  # of such a step to take, and the length that needs no call
LARGEST_GROWTH = 1e12
MOST_IDLE = 1000  # models in a row that lead to no call, which no budget would ever end


class Descent:
    def __init__(self, here: Standpoint) -> None:
        self.here, self.leaper = here, Leaper(here)
        self._largest_radius = LARGEST_GROWTH * here.region.radius

    def steps(self, smallest_radius: float) -> Iterator[None]:
        """Pause after each model. Ends when the region is too small to tell anything."""
        here, gauge, k = self.here, self.here.gauge, self.here.region.dimension
        ripple = RippleWatch(here)
        first_design(here)
        replicated_at, idle = gauge.history.calls, 0
        while idle < MOST_IDLE:
            calls = gauge.history.calls
            is_nearly_out = gauge.outliers and gauge.history.calls_left <= LAST_CALLS
            if here.misses in SECOND_DOUBTS:
                gauge.doubt(here.region.centre)
            if here.misses >= MISSES_BEFORE_DOUBT - gauge.noise.is_random or is_nearly_out:
                here.confirm_centre()
            if gauge.noise.is_random and gauge.history.calls > replicated_at + 6 * k + 18:
                centre, replicated_at = here.region.centre, gauge.history.calls
                gauge.noise.learn_from_pair(here.sample(centre), here.sample(centre))
            self._iterate()
            yield
            self.leaper.leap_if_blocked()
            ripple.check()
            idle = 0 if gauge.history.calls > calls else idle + 1
            is_flat = (
                here.fit.quadratic.variation + here.fit.error < 1e-13 * abs(here.value) + 1e-280
            )
            is_stuck = here.misses > 10 * k + 20 and not gauge.noise
            if (
                here.region.radius < smallest_radius or is_flat or is_stuck
            ) and here.confirm_centre():
                return

    def _iterate(self) -> None:
        here, fit = self.here, self.here.fit
        fit.fit(here.value)
        if here.gauge.noise:
            here.value = fit.level
        model, noise, step = fit.quadratic, here.noise, self._best_step()
        promised = max(-fit.change(step.u), 0.0)
        # At a constraint, the slope into it says nothing about what is left to gain.
        slope = model.slope if step.is_free else min(model.slope, promised)
        if promised < VISIBLE * noise:
            self._follow_model(step)
            factor = radius_rule.in_noise(model.curvature, fit.error, noise)
        else:
            factor = self._try(step, promised)
        factor = radius_rule.clear_of_noise(factor, slope + model.curvature, noise)
        factor = min(factor, self._largest_radius / here.region.radius)
        fit.resize(factor, here.region.reshape(model, slope + noise))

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
                self.leaper.failed_steps += 1
                return radius_rule.after_failure(here.region.dimension)
            ratio = (here.value - value + here.noise) / promised
            if value < here.value:
                here.move(step.x, value)
        here.misses += here.region.centre is not step.x
        factor = radius_rule.after_step(ratio, step.length)
        if step.length < radius_rule.SHORT:
            least_curvature = here.fit.quadratic.spectrum[0][0]
            if here.fit.slope_error < TRUSTED * least_curvature:
                return radius_rule.at_minimum(step.length)
        return 1.0 if factor < 1 and improve_geometry(here) else factor

    def _follow_model(self, step: Step) -> None:
        """The step is lost in the noise: gather more values, and go part of the way on trust."""
        here = self.here
        sample_around(here)
        part = here.stepper.towards(NOISY_SHARE * step.u, here.region)
        expected = here.fit.predict(part.u)
        is_safe = part.length < UNCHECKED and here.fit.error < here.noise
        is_safe &= not len(here.gauge.failures)
        if is_safe or here.probe(part) < expected + 3 * here.noise:
            here.fit.move_centre(part.x)
            here.value = expected
