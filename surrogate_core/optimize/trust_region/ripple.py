"""The detection and smoothing of a ripple: noise that repeats at the same x, so no repeat shows it.

A radius that collapses has found a minimum, a kink, a narrow valley or a trough of a ripple. Along
rays from the centre only the ripple is rough, and equally so at two lengths. Smoothing is then
provisional: once it stops paying, or the budget nears its end, values count as exact again.
"""

from statistics import median
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from surrogate_core.core.arrays import Array
from surrogate_core.optimize.starts import narrowest_side
from surrogate_core.optimize.trust_region.state import Progress, TrustRegionState

POINTS = 11  # of a ray: just enough to leave residuals at the highest degree
LOWEST_DEGREE, HIGHEST_DEGREE = 2, 6  # of the polynomials that are fitted along a ray
AGREEMENT = 2.5  # the most that two more degrees may cut the residuals of noise
BREAK = 5.0  # the most that allowing for one kink or edge may cut them
ROUNDING = 1e-11  # noise below this share of the value is left alone
MOST_ZOOMS = 3


class Roughness(NamedTuple):
    """What values along a line show of their noise, in standard deviations."""

    deviation: float  # 0 if they look smooth
    ceiling: float  # the most that their trend could hide
    worst: int  # the index of the value that lies furthest from a parabola


class Ray(NamedTuple):
    """Calls that lead away from the centre, and their `Roughness` once outliers are ruled out."""

    points: list[Array]
    values: Array
    deviation: float
    ceiling: float

    @property
    def level(self) -> float:
        return float(median(np.abs(self.values)))


def watch_for_ripple(state: TrustRegionState) -> None:
    """Decide, after a step, whether to start or to stop smoothing."""
    ripple, tuning, noise = state.ripple, state.tuning, state.evaluator.noise
    left, gradient = state.evaluator.budget.left, state.region.dimension + 1
    if noise.is_random:
        return
    if not noise:
        # A value deeper than any trough refutes the last ripple, and only then can another count.
        is_open = state.value < ripple.smoothed - tuning.deepest_trough * ripple.deviation
        if ripple.may_test and is_open and left > tuning.ripple_patience * gradient:
            _test_if_suspicious(state)
        return
    is_idle = ripple.progress.idle_calls(state) > tuning.ripple_patience * gradient
    if is_idle or left < tuning.ripple_reserve * gradient:
        _stop_smoothing(state)
    elif state.calls >= ripple.next_test:
        _measure_again(state)


def confirmed_ripple(state: TrustRegionState) -> float:
    """Return the ripple's size, or 0 unless exact values have led into a trough of that size."""
    ripple, tuning = state.ripple, state.tuning
    if state.evaluator.noise.is_random or not ripple.deviation:
        return 0.0
    depth = (ripple.smoothed - state.value) / ripple.deviation
    return ripple.deviation if tuning.shallowest_trough < depth < tuning.deepest_trough else 0.0


def _test_if_suspicious(state: TrustRegionState) -> None:
    """Test for a ripple if the radius has collapsed without progress, or the function is rough."""
    ripple, tuning, radius = state.ripple, state.tuning, state.region.radius
    if has_moved := abs(state.value - ripple.value) > tuning.ripple_progress * abs(ripple.value):
        ripple.ceiling = np.inf
    if has_moved or radius >= ripple.radius:
        ripple.radius, ripple.value = radius, state.value
    ripple.fewest_digits = min(ripple.fewest_digits, state.kinks.digits)
    # A region may also crawl between the crests of a ripple, without ever collapsing.
    is_due = state.kinks.is_rough and state.calls >= ripple.next_test
    if not is_due and radius >= ripple.radius / tuning.ripple_collapse:
        return
    is_unexplained = ripple.ceiling == np.inf or ripple.fewest_digits < tuning.ripple_digits
    negligible = 1e-14 * abs(state.evaluator.first_value)
    if is_due or (is_unexplained and negligible < state.model.error < ripple.ceiling):
        _wait(state, tuning.ripple_retest)
        _test(state, max(ripple.radius, tuning.ray_growth * radius))
    ripple.radius, ripple.fewest_digits = state.region.radius, np.inf


def _test(state: TrustRegionState, wanted_radius: float) -> None:
    """Start smoothing if rays show a ripple in the region, grown to `wanted_radius`."""
    region, tuning, zoom = state.region, state.tuning, state.tuning.ray_zoom
    # Roughness that shows only in a wider region is many minima, and not a ripple.
    widest = tuning.widest_ripple * narrowest_side(region.boundary.set)
    growth = min(wanted_radius, widest / float(region.shape.max())) / region.radius
    # The longest axis is the flattest way, where the trend hides least.
    way = tuning.ray_scatter * state.random_direction()
    way[region.shape.argmax()] += 1
    way *= tuning.ray_length * growth / np.linalg.norm(way)
    way = max(region.towards(way), region.towards(-way), key=lambda end: end.length).u
    ray, radius = _call_along_ray(state, way), growth * region.radius
    state.ripple.ceiling, spacing = ray.ceiling, tuning.ray_length * radius / POINTS
    # Rounding is rough too, but it has no troughs to get caught in.
    if not ray.deviation or ray.deviation < state.model.samples.resolution(state.value):
        return
    if _are_equally_rough(state, ray, narrow := _call_along_ray(state, way / zoom)):
        if _lasts_down_to_centre(state, narrow, way / zoom):
            _start_smoothing(state, [ray, narrow], growth, spacing / zoom)
    elif zoom * radius * region.shape.max() <= widest:
        # The narrow ray may have been shorter than a wavelength.
        wide = _call_along_ray(state, way * zoom)
        if _are_equally_rough(state, wide, ray):
            _start_smoothing(state, [ray, wide], growth, spacing)


def _call_along_ray(state: TrustRegionState, way: Array) -> Ray:
    """Return calls up to the point `way`. Kinks meet at the centre, so it is left out."""
    evaluator, end = state.evaluator, state.region.towards(way).u
    # Even spacing could fall in step with a wave.
    places = (np.arange(POINTS) + state.rng.uniform(0.7, 1.3, POINTS)) / (POINTS + 0.3)
    points = [state.region.towards(place * end).x for place in places]
    values = np.array([evaluator.measure(x) for x in points])
    if np.isnan(values).any():
        return Ray(points, values, 0.0, np.inf)
    if (found := roughness(places, values)).deviation:
        for index in dict.fromkeys([found.worst, *range(POINTS)]):
            if index == found.worst or evaluator.outliers:
                values[index] = evaluator.confirm(points[index], values[index])
        found = roughness(places, values)
    return Ray(points, values, found.deviation, found.ceiling)


def _are_equally_rough(state: TrustRegionState, wide: Ray, narrow: Ray) -> bool:
    """Return whether two rays show one ripple, which may grow with the value. A kink's shrinks."""
    share = narrow.level / wide.level if wide.level > narrow.level else 1.0
    return 0 < share * wide.deviation < state.tuning.ray_agreement * narrow.deviation


def _lasts_down_to_centre(state: TrustRegionState, ray: Ray, way: Array) -> bool:
    """Return whether roughness high above the centre's value persists on rays that stay lower.

    A function that wobbles at every scale looks, from afar, like a ripple in proportion to it.
    """
    for _ in range(MOST_ZOOMS):
        if ray.level < 2 * abs(state.value):
            break
        wide, ray = ray, _call_along_ray(state, way := way / state.tuning.ray_zoom)
        if not _are_equally_rough(state, wide, ray):
            return not ray.deviation  # a smooth ray is shorter than a wavelength
    return True


def _start_smoothing(state: TrustRegionState, rays: list[Ray], growth: float, gap: float) -> None:
    """Begin again from the radius before the fall, since the model has learnt only the trough."""
    state.model.resize(growth)
    state.model.forget()
    state.model.note_error(np.ptp(rays[0].values))
    for ray in rays:
        state.evaluator.noise.learn(ray.deviation, ray.level)
        for x, value in zip(ray.points, ray.values, strict=True):
            state.model.samples.add(x, value)
    state.unsuccessful, state.ripple.progress = 0, Progress(state.value, state.calls)
    state.ripple.deviation, state.ripple.spacing = 0.0, gap
    _wait(state, state.tuning.ripple_remeasure)


def _measure_again(state: TrustRegionState) -> None:
    """Measure the ripple by two calls beside the centre, which differ by it and by the slope."""
    way = state.random_direction() * np.clip(state.ripple.spacing / state.region.radius, 0.1, 0.5)
    steps = state.region.towards(way), state.region.towards(-way)
    first, second = (state.sample(step.x) - state.model.change(step.u) for step in steps)
    if abs(first - second) > 0:
        state.evaluator.noise.learn(abs(first - second) / np.sqrt(2), state.value)
    _wait(state, state.tuning.ripple_remeasure)


def _stop_smoothing(state: TrustRegionState) -> None:
    """Go on from the model's centre, which is likelier than any trough to be near the minimum."""
    ripple, centre = state.ripple, state.region.centre
    ripple.smoothed, ripple.deviation = state.value, state.noise
    ripple.ceiling, ripple.radius = np.inf, 0.0
    state.evaluator.noise.forget_ripple()
    value = state.sample(centre)
    state.move(*(state.model.samples.lowest() if np.isnan(value) else (centre, value)))
    state.model.resize(state.tuning.ripple_shrink)
    state.model.note_error(ripple.deviation)


def _wait(state: TrustRegionState, gradients: float) -> None:
    state.ripple.next_test = state.calls + gradients * (state.region.dimension + 1)


def roughness(places: Array, values: Array) -> Roughness:
    """Return the noise in ten or more `values`, at rising `places` in [0, 1].

    As with the differences of Moré and Wild (2011), what a polynomial leaves of a smooth function
    falls with its degree, and what it leaves of noise does not. Fits allow uneven places.
    """
    size = float(np.abs(values).max()) or 1.0
    centred = values / size - np.mean(values / size)
    terms = np.linalg.qr(chebvander(2 * places - 1, HIGHEST_DEGREE))[0].T
    residuals = centred - np.cumsum(terms * (terms @ centred)[:, None], axis=0)  # by degree
    levels = np.sqrt((residuals**2).sum(axis=1) / (len(values) - 1 - np.arange(len(terms))))
    pairs = zip(levels[LOWEST_DEGREE:-2], levels[LOWEST_DEGREE + 2 :], strict=True)
    deviation = next((level for level, later in pairs if ROUNDING < level < AGREEMENT * later), 0.0)
    if deviation and deviation > BREAK * _level_with_a_break(places, centred):
        deviation = 0.0
    worst = int(np.abs(residuals[LOWEST_DEGREE]).argmax())
    return Roughness(float(size * deviation), float(size * levels[-2]), worst)


def _level_with_a_break(places: Array, values: Array) -> float:
    """Return the least residual deviation of a cubic whose value and slope jump at one place."""
    cubic, least = chebvander(2 * places - 1, 3), np.inf
    for place in places[1:]:
        terms = np.column_stack([cubic, places >= place, (places >= place) * places])
        residuals = terms @ np.linalg.lstsq(terms, values)[0] - values
        least = min(least, float(np.linalg.norm(residuals)))
    return float(least / np.sqrt(len(values) - cubic.shape[1] - 2))
