"""Finding and smoothing over a ripple: noise that repeats at the same x, unseen by replicates."""

from statistics import median
from typing import NamedTuple

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.optimize.roughness import roughness
from surrogate_core.optimize.state import Progress, TrustRegionState
from surrogate_core.optimize.tuning import Regime

COLLAPSE = 16.0  # the fall in the radius that calls for a test
PROGRESS = 0.5  # a change in value by this share excuses the fall
QUIET = -0.3  # a `Regime.log_error` that stays below this needs no second test
POINTS, LENGTH = 11, 2.0  # of a ray; its length is in radii before the fall
LEAST_GROWTH = 8.0  # the fall to assume where there has been none
ASIDE = 0.3  # how far a ray strays from the region's longest axis
ZOOM, PLATEAU = 4.0, 2.5  # the ratio of two rays' lengths, and the most for their roughness
MOST_ZOOMS = 3
# In gradients' worth of calls: between tests of a rough function, between measurements of the
# ripple, of smoothing in vain, and kept for exact values at the end.
RETEST, REMEASURE, PATIENCE, RESERVE = 50, 4, 20, 6
PAIR_LENGTHS = 0.1, 0.5  # in radii: the least and most for two calls that stand in for replicates
POLISH = 0.2  # the radius after smoothing, over that during it
SHALLOWEST, DEEPEST = 0.3, 4.0  # how far a ripple's dents lie below its mean, in deviations


class Ray(NamedTuple):
    """Calls that lead away from the centre, and their `Roughness` once outliers are ruled out."""

    points: list[Array]
    values: Array
    deviation: float
    ceiling: float

    @property
    def level(self) -> float:
        return float(median(np.abs(self.values)))


def call_along_ray(here: TrustRegionState, way: Array) -> Ray:
    """The calls up to the point `way`. Kinks meet at the centre, so it is left out."""
    evaluator, end = here.evaluator, here.stepper.towards(way, here.region).u
    # Even spacing could fall in step with a wave.
    places = (np.arange(POINTS) + here.rng.uniform(0.7, 1.3, POINTS)) / (POINTS + 0.3)
    points = [here.stepper.towards(place * end, here.region).x for place in places]
    values = np.array([evaluator.measure(x) for x in points])
    if np.isnan(values).any():
        return Ray(points, values, 0.0, np.inf)
    if (found := roughness(places, values)).deviation:
        for index in dict.fromkeys([found.worst, *range(POINTS)]):
            if index == found.worst or evaluator.outliers:
                values[index] = evaluator.confirm(points[index], values[index])
        found = roughness(places, values)
    return Ray(points, values, found.deviation, found.ceiling)


def are_equally_rough(wide: Ray, narrow: Ray) -> bool:
    """Whether two rays show one ripple, which may grow with the value. A kink's would shrink."""
    share = narrow.level / wide.level if wide.level > narrow.level else 1.0
    return 0 < share * wide.deviation < PLATEAU * narrow.deviation


class RippleWatch:
    """The switch between taking values as exact and smoothing over a ripple.

    A radius that collapses has found a minimum, a kink, a narrow valley or a dent in a ripple.
    Along rays from the centre only the ripple is rough, and equally so at two lengths. Smoothing is
    then a trial: once it stops paying, or the budget nears its end, values count as exact again.
    """

    def __init__(self, here: TrustRegionState, regime: Regime, widest: float) -> None:
        """Roughness that shows only at radii above `widest` is many minima, and not a ripple."""
        self._here, self._regime, self._widest = here, regime, widest
        self._gradient = here.region.dimension + 1  # the calls that one would cost
        self._negligible = 1e-14 * abs(here.evaluator.first_value)
        self._radius, self._value = here.region.radius, here.value  # before any fall
        self._worst_log_error = -np.inf  # during the fall
        self._ceiling = np.inf  # the largest ripple that the last ray could have hidden
        self._smoothed, self._deviation = (
            np.inf,
            0.0,
        )  # the value and the ripple when smoothing ended
        self._progress, self._spacing, self._next_test = Progress(here), 0.0, 0
        self.is_on = True

    @property
    def deviation(self) -> float:
        """The size of the ripple, or 0 unless exact values have led into a dent of that size."""
        here = self._here
        if here.evaluator.noise.is_random or not self._deviation:
            return 0.0
        depth = (self._smoothed - here.value) / self._deviation
        return self._deviation if SHALLOWEST < depth < DEEPEST else 0.0

    def check(self) -> None:
        """Decide, after a step, whether to start or to stop smoothing."""
        here, history = self._here, self._here.evaluator.history
        if here.evaluator.noise.is_random:
            return
        if here.evaluator.noise:
            is_idle = self._progress.idle_calls() > PATIENCE * self._gradient
            if is_idle or history.calls_left < RESERVE * self._gradient:
                self._stop_smoothing()
            elif history.calls >= self._next_test:
                self._measure_again()
            return
        # A value deeper than any dent refutes the last ripple, and only then can another count.
        is_open = here.value < self._smoothed - DEEPEST * self._deviation
        if self.is_on and is_open and history.calls_left > PATIENCE * self._gradient:
            self._test_if_suspicious()

    def _test_if_suspicious(self) -> None:
        here, radius = self._here, self._here.region.radius
        if has_progressed := abs(here.value - self._value) > PROGRESS * abs(self._value):
            self._ceiling = np.inf
        if has_progressed or radius >= self._radius:
            self._radius, self._value = radius, here.value
        self._worst_log_error = max(self._worst_log_error, self._regime.log_error)
        # A region may also crawl between the crests of a ripple, without ever collapsing.
        is_due = self._regime.is_rough and here.evaluator.history.calls >= self._next_test
        if not is_due and radius >= self._radius / COLLAPSE:
            return
        is_unexplained = self._ceiling == np.inf or self._worst_log_error > QUIET
        if is_due or (is_unexplained and self._negligible < here.fit.error < self._ceiling):
            self._wait(RETEST)
            widest = self._widest / here.region.elongation
            self._test(min(max(self._radius, LEAST_GROWTH * radius), widest) / radius)
        self._radius, self._worst_log_error = here.region.radius, -np.inf

    def _test(self, growth: float) -> None:
        """Start smoothing if rays show a ripple in the region, grown by `growth`."""
        here, radius = self._here, growth * self._here.region.radius
        # The longest axis is the flattest way, where the trend hides least.
        way = here.region.longest_axis + ASIDE * here.random_direction()
        way *= LENGTH * growth / np.linalg.norm(way)
        ends = (here.stepper.towards(sign * way, here.region) for sign in (1, -1))
        way = max(ends, key=lambda end: end.length).u
        ray, spacing = call_along_ray(here, way), LENGTH * radius / POINTS
        self._ceiling = ray.ceiling
        # Rounding is rough too, but it has no dents to get caught in.
        if not ray.deviation or ray.deviation < here.fit.samples.resolution(here.value):
            return
        if are_equally_rough(ray, narrow := call_along_ray(here, way / ZOOM)):
            if self._lasts_down_to_centre(narrow, way / ZOOM):
                self._start_smoothing([ray, narrow], growth, spacing / ZOOM)
        # The narrow ray may have been shorter than a wavelength.
        elif ZOOM * radius * here.region.elongation <= self._widest and are_equally_rough(
            wide := call_along_ray(here, way * ZOOM), ray
        ):
            self._start_smoothing([ray, wide], growth, spacing)

    def _lasts_down_to_centre(self, ray: Ray, way: Array) -> bool:
        """Whether roughness high above the centre's value persists on rays that stay lower.

        A function that wobbles at every scale looks, from afar, like a ripple in proportion to it.
        """
        for _ in range(MOST_ZOOMS):
            if ray.level < 2 * abs(self._here.value):
                break
            wide, ray = ray, call_along_ray(self._here, way := way / ZOOM)
            if not ray.deviation:  # shorter than a wavelength
                break
            if not are_equally_rough(wide, ray):
                return False
        return True

    def _start_smoothing(self, rays: list[Ray], growth: float, spacing: float) -> None:
        """The model has learnt the dent, so begin again from the radius before the fall."""
        here = self._here
        here.fit.resize(growth)
        here.fit.forget()
        here.fit.note_error(np.ptp(rays[0].values))
        for ray in rays:
            here.evaluator.noise.learn(ray.deviation, ray.level)
            for x, value in zip(ray.points, ray.values, strict=True):
                here.fit.samples.add(x, value)
        here.misses, self._progress = 0, Progress(here)
        self._deviation, self._spacing = 0.0, spacing
        self._wait(REMEASURE)

    def _measure_again(self) -> None:
        """Two calls on either side of the centre differ by the model's slope and the ripple."""
        here = self._here
        way = here.random_direction() * np.clip(self._spacing / here.region.radius, *PAIR_LENGTHS)
        steps = [here.stepper.towards(sign * way, here.region) for sign in (1, -1)]
        first, second = (here.sample(step.x) - here.fit.change(step.u) for step in steps)
        if abs(first - second) > 0:
            here.evaluator.noise.learn(abs(first - second) / np.sqrt(2), here.value)
        self._wait(REMEASURE)

    def _stop_smoothing(self) -> None:
        """Go on from the model's centre, which is likelier than any dent to be near the minimum."""
        here = self._here
        self._smoothed, self._deviation = here.value, here.noise
        self._ceiling, self._radius = np.inf, 0.0
        here.evaluator.noise.forget_ripple()
        value = here.sample(here.region.centre)
        here.move(*(here.fit.samples.lowest() if np.isnan(value) else (here.region.centre, value)))
        here.fit.resize(POLISH)
        here.fit.note_error(self._deviation)

    def _wait(self, gradients: int) -> None:
        self._next_test = self._here.evaluator.history.calls + gradients * self._gradient
