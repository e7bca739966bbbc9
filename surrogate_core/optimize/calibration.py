"""Checking, by the function's response, the scale that x0 suggests for each input."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.feasible_set import FeasibleSet
from surrogate_core.optimize.evaluator import RobustEvaluator
from surrogate_core.optimize.geometry import hull_directions
from surrogate_core.optimize.history import History, OutOfCalls
from surrogate_core.optimize.region import Region
from surrogate_core.optimize.sampling import axis_pair
from surrogate_core.optimize.stepper import Stepper

# Small entries of x0 tend to understate their inputs' scales. So axes that may grow start longer:
# all by what all may, up to COMMON, and each by the power EVENING of the rest, up to MOST_UNEVEN.
COMMON, EVENING, MOST_UNEVEN = 1.4, 0.3, 30.0
FAINT = 0.03  # a response below this share of the strongest one may come from too short an axis
STRAIGHT = 0.05  # a bend below this share of the response leaves room for a much longer step
VISIBLE = 10.0  # deviations of the noise that a response must exceed
LEAST_RESPONSE = 1e-3  # the share of the value that stands in when every response is faint
OVERSHOOT = 1e6  # a rise of so many times the value, both ways, comes from too long an axis
LARGEST_CHANGE, NOISY_CHANGE = 1e3, 8.0  # of an axis's length in one round
LEAST_CHANGE = 2.0  # a smaller one is not worth two calls
MOST_ROUNDS = 12
SHORTEST = 1e-6  # of an axis, over the size of x0 along it


class Response(NamedTuple):
    """How the value changes over two steps along an axis. NaN if a call failed."""

    size: float  # the larger change
    least_rise: float
    bend: float  # the departure from a straight line


def calibrate_axes(
    evaluator: RobustEvaluator,
    stepper: Stepper,
    region: Region,
    value: float,
    longest: Array,
) -> Array:
    """The basis (n, k) of the first region, with any misleading lengths corrected.

    An entry of 1e-9 in x0 may be a capacitance, or a way to write zero, and an entry of 0 tells
    nothing. So an axis grows, by at most its factor in `longest` (n,), while the function barely
    responds to it, and shrinks while steps overshoot by far. The first design reuses the calls.
    """
    x0, radius, basis = region.centre, region.radius, region.hull
    longest = np.where(basis != 0, longest[:, None], np.inf).min(axis=0)
    common, noise = min(longest.min(), COMMON), evaluator.noise.at(value)
    factors = common * (longest / common).clip(max=MOST_UNEVEN) ** EVENING
    shortest = SHORTEST * np.abs(x0) @ np.abs(basis) / radius

    def respond(index: int) -> Response:
        steps = axis_pair(stepper, Region(x0, basis * factors, radius), index)
        far, near = (evaluator.measure(step.x) - value for step in steps)
        ratio = steps[1].u[index] / (steps[0].u[index] or 1.0)
        return Response(
            np.maximum(abs(far), abs(near)), np.minimum(far, near), abs(near - ratio * far)
        )

    responses = [respond(index) for index in range(len(factors))]
    for index in range(len(factors)):
        for _ in range(MOST_ROUNDS):
            if not responses[index].least_rise > OVERSHOOT * abs(value) > 0:
                break
            change = max(np.sqrt(abs(value) / responses[index].size), 1 / LARGEST_CHANGE)
            if factors[index] * change < shortest[index]:
                break
            factors[index] *= change
            longest[index] = factors[index]
            responses[index] = respond(index)

    strongest = np.nanmax([LEAST_RESPONSE * abs(value), *(each.size for each in responses)])
    for index, response in enumerate(responses):
        for _ in range(MOST_ROUNDS):
            change = min(_growth(response, strongest, noise), longest[index] / factors[index])
            if change < LEAST_CHANGE:
                break
            factors[index] *= change
            if np.isnan((response := respond(index)).size):
                factors[index] /= change
    return basis * factors


def _growth(response: Response, strongest: float, noise: float) -> float:
    """The factor that an axis should grow by, which is 1 unless it is too short."""
    if response.size < VISIBLE * noise:
        return NOISY_CHANGE
    if response.size == 0:
        return LARGEST_CHANGE
    if response.size < FAINT * strongest and response.bend < STRAIGHT * response.size + 4 * noise:
        # Beyond this, the bend would outweigh the slope.
        straight = response.size / max(response.bend, response.size / LARGEST_CHANGE)
        return min(strongest / response.size, straight)
    return 1.0


def calibrate_scales(
    history: History, feasible: FeasibleSet, x0: Array, radius: float, longest: Array
) -> Array:
    """Powers of two (n,) that correct the inputs' scales, for a loop whose region is a ball."""
    evaluator, hull = (
        RobustEvaluator(history, len(x0)),
        hull_directions(x0, radius, feasible.project),
    )
    with suppress(OutOfCalls):
        if hull.size and not np.isnan(value := evaluator.measure(x0)):
            region = Region(x0, hull, radius)
            basis = calibrate_axes(evaluator, Stepper(feasible), region, value, longest)
            lengths = np.linalg.norm(basis, axis=1)
            return np.exp2(np.round(np.log2(np.where(lengths > 0, lengths, 1.0))))
    return np.ones(len(x0))
