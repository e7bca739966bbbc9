"""Finding and smoothing over a ripple: noise that repeats at the same x, unseen by replicates."""

from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from surrogate_core.arrays import Array
from surrogate_core.optimize.tuning import Regime
from surrogate_core.optimize.state import Progress, TrustRegionState

COLLAPSE = 16.0  # the fall in the radius that calls for a test
PROGRESS = 0.5  # a change in value by this share excuses the fall
HIGHEST_DEGREE, ASIDE, RETEST, GROWTH = 6, 0.3, 25, 8.0
POINTS, LENGTH = 11, 2.0  # on a ray, in radii before the fall
AGREEMENT = 2.5  # between three orders of differences
JUMP = 100.0  # times the median difference: the ray crosses an edge, which is no noise
ROUNDING = 1e-11  # noise below this share of the value is left alone
ZOOM, PLATEAU = 4.0, 2.5  # the ratio of two rays' spacings, and the most for their roughness
PATIENCE, RESERVE = 20, 6  # in gradients: smoothing in vain, and the calls kept for exact values
POLISH = 0.2  # the radius after smoothing, over that during it
DEEPEST = 4.0  # deviations below the smoothed value; no dent in a ripple is deeper
PAIR_LENGTHS = 0.1, 0.5  # in radii: the least and most for two calls that stand in for replicates
QUIET = -0.3


class Ray(NamedTuple):
    """Evenly spaced calls that lead away from the centre."""

    points: list[Array]
    values: Array
    roughness: float  # once outliers are ruled out
    ceiling: float


def residuals_by_degree(places: Array, values: Array) -> Array:
    """Row d has what a polynomial of degree d leaves, scaled so that noise keeps its size."""
    terms = np.linalg.qr(chebvander(2 * places - 1, HIGHEST_DEGREE))[0].T
    centred = values - values.mean()
    left = centred - np.cumsum(terms * (terms @ centred)[:, None], axis=0)
    return left * np.sqrt(len(values) / (len(values) - 1 - np.arange(len(terms))))[:, None]


def roughness(places: Array, values: Array) -> tuple[float, float]:
    size = float(np.abs(values).max()) or 1.0
    residuals = size * residuals_by_degree(places, values / size)
    levels = size * np.sqrt(np.mean((residuals / size) ** 2, axis=1))
    steps = np.abs(np.diff(values))
    if steps.max() < JUMP * median(steps):
        for degree in range(2, HIGHEST_DEGREE - 1):
            if ROUNDING * size < levels[degree] < AGREEMENT * levels[degree + 2]:
                return float(levels[degree]), float(levels[-2])
    return 0.0, float(levels[-2])


class RippleWatch:
    """The switch between taking values as exact and smoothing over a ripple.

    A radius that collapses has found a minimum, a kink, a narrow valley or a dent in a ripple.
    Along a ray from the centre only the ripple is rough, and equally so at two spacings. Smoothing
    is then a trial: once it stops paying, or the budget nears its end, values count as exact again.
    """

    def __init__(self, here: TrustRegionState, regime: Regime, widest: float) -> None:
        """Roughness that shows only at radii above `widest` is many minima, and not a ripple."""
        self._here, self._widest, self._progress = here, widest, Progress(here)
        self._radius, self._value = here.region.radius, here.value  # before any fall
        self._negligible = 1e-14 * abs(here.evaluator.first_value)
        self._ceiling = np.inf  # the largest ripple that the last ray could have hidden
        self._floor = np.inf  # a value below this refutes the ripple that was last smoothed over
        self._spacing, self._paired_at, self._tested_at = 0.0, 0, -np.inf
        self._regime, self._worst, self.is_on = regime, 0.0, True
        self.deviation = 0.0  # of the ripple, unless it has been refuted

    def check(self) -> None:
        """Decide, after a step, whether to start or to stop smoothing."""
        here, history = self._here, self._here.evaluator.history
        if here.evaluator.noise.is_random:
            return
        gradient = here.region.dimension + 1  # the calls that one would cost
        is_nearly_out = history.calls_left < RESERVE * gradient
        if here.evaluator.noise:
            self.deviation = here.noise
            if is_nearly_out or self._progress.idle_calls() > PATIENCE * gradient:
                self._stop_smoothing()
            elif history.calls > self._paired_at + PAIRS * (gradient + 2):
                self._measure_again()
        elif here.value <= self._floor:
            self.deviation = 0.0
            if self.is_on and history.calls_left > 2 * RESERVE * gradient:
                self._test_any_collapse()

    def _test_any_collapse(self) -> None:
        here, radius = self._here, self._here.region.radius
        has_progressed = abs(here.value - self._value) > PROGRESS * abs(self._value)
        if has_progressed or radius >= self._radius:
            self._radius, self._value = radius, here.value
            self._ceiling = np.inf if has_progressed else self._ceiling
        calls, self._worst = here.evaluator.history.calls, max(self._worst, self._regime.log_error)
        is_due = self._regime.is_rough and calls > self._tested_at + RETEST * (here.region.dimension + 1)
        if radius < self._radius / COLLAPSE or is_due:
            is_unexplained = self._ceiling == np.inf or self._worst > QUIET
            if is_due or (is_unexplained and self._negligible < here.fit.error < self._ceiling):
                self._test(min(max(self._radius, GROWTH * radius), self._widest) / radius)
                self._tested_at = calls
            self._radius, self._worst = here.region.radius, -np.inf

    def _test(self, growth: float) -> None:
        here = self._here
        way = here.region.longest_axis + ASIDE * here.random_direction()
        way *= LENGTH * growth / np.linalg.norm(way)
        ends = (here.stepper.towards(sign * way, here.region) for sign in (1, -1))
        way = max(ends, key=lambda end: end.length).u
        ray = self._ray(way)
        self._ceiling = ray.ceiling
        # Rounding is rough too, but it has no dents to get caught in.
        if not ray.roughness or ray.roughness < here.fit.samples.resolution(here.value):
            return
        other, spacing = self._ray(way / ZOOM), LENGTH / POINTS * growth * here.region.radius
        if is_plateau(ray, other):
            spacing /= ZOOM
        elif ZOOM * growth * here.region.radius > self._widest:
            return
        # The first spacing may have been close to the wavelength.
        elif not is_plateau(other := self._ray(way * ZOOM), ray):
            return
        self._start_smoothing([ray, other], growth, spacing)

    def _start_smoothing(self, rays: list[Ray], growth: float, spacing: float) -> None:
        """The model has learnt the dent, so begin again from the radius before the fall."""
        here = self._here
        here.fit.resize(growth)
        here.fit.forget()
        here.fit.note_error(np.ptp(rays[0].values))
        for ray in rays:
            here.evaluator.noise.learn(ray.roughness, median(np.abs(ray.values)))
            for x, value in zip(ray.points, ray.values, strict=True):
                here.fit.samples.add(x, value)
        here.misses, self._progress, self.deviation = 0, Progress(here), here.noise
        self._spacing, self._paired_at = spacing, here.evaluator.history.calls

    def _measure_again(self) -> None:
        """Two calls on either side of the centre differ by the model's slope and the ripple."""
        here = self._here
        way = here.random_direction() * np.clip(self._spacing / here.region.radius, *PAIR_LENGTHS)
        steps = [here.stepper.towards(sign * way, here.region) for sign in (1, -1)]
        first, second = (here.sample(step.x) - here.fit.change(step.u) for step in steps)
        if abs(first - second) > 0:
            here.evaluator.noise.learn(abs(first - second) / np.sqrt(2), here.value)
        self._paired_at = here.evaluator.history.calls

    def _stop_smoothing(self) -> None:
        """Go on from the model's centre, which is likelier than any dent to be near the minimum."""
        here = self._here
        self._floor, self._ceiling, self._radius = here.value - DEEPEST * here.noise, np.inf, 0.0
        here.evaluator.noise.forget_ripple()
        value = here.sample(here.region.centre)
        here.move(*(here.fit.samples.lowest() if np.isnan(value) else (here.region.centre, value)))
        here.fit.resize(POLISH)
        here.fit.note_error(self.deviation)

    def _ray(self, way: Array) -> Ray:
        """The calls up to the point `way`. Kinks meet at the centre, so it is left out."""
        here, evaluator = self._here, self._here.evaluator
        end = here.stepper.towards(way, here.region).u
        # Even spacing could fall in step with a wave.
        places = (np.arange(POINTS) + here.rng.uniform(0.7, 1.3, POINTS)) / (POINTS + 0.3)
        points = [here.stepper.towards(place * end, here.region).x for place in places]
        values = np.array([evaluator.measure(x) for x in points])
        if np.isnan(values).any():
            return Ray(points, values, 0.0, np.inf)
        if roughness(places, values)[0]:
            worst = int(np.abs(residuals_by_degree(places, values)[2]).argmax())
            for index in dict.fromkeys([worst, *range(POINTS)]):
                if index == worst or evaluator.outliers:
                    values[index] = evaluator.confirm(points[index], values[index])
        return Ray(points, values, *roughness(places, values))


def is_plateau(wide: Ray, narrow: Ray) -> bool:
    share = min(median(np.abs(narrow.values)) / median(np.abs(wide.values)), 1.0)
    return 0 < share * wide.roughness < PLATEAU * narrow.roughness


PAIRS = 3
