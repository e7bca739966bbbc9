"""A check, by the function's response, of the scale that x0 suggests for each input."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.feasible_set import FeasibleSet
from surrogate_core.optimize.history import Diverged, History, until_spent
from surrogate_core.optimize.hull import hull_directions
from surrogate_core.optimize.trust_region.evaluator import RobustEvaluator
from surrogate_core.optimize.trust_region.region import Boundary, Region
from surrogate_core.optimize.tuning import Tuning

LEAST_CHANGE = 2.0  # of an axis's length; a smaller one is not worth two calls
MOST_ROUNDS = 12
SHORTEST = 1e-6  # of an axis, over the size of x0 along it


class Response(NamedTuple):
    """The change in value over two steps along an axis. Its fields are NaN if a call failed."""

    size: float  # the larger change
    least_rise: float
    bend: float  # the departure from a straight line


def calibrate_axes(
    evaluator: RobustEvaluator, region: Region, value: float, longest: Array, tuning: Tuning
) -> Array:
    """Return the basis (n, k) of the first region, with any misleading lengths corrected.

    An entry of 1e-9 in x0 may be a capacitance, or a way to write zero, and an entry of 0 tells
    nothing. So an axis grows, by at most its factor in `longest` (n,), while the function barely
    responds to it, and shrinks while steps overshoot by far. The first descent reuses the calls.
    """
    x0, radius, basis = region.centre, region.radius, region.hull
    longest = np.where(basis != 0, longest[:, None], np.inf).min(axis=0)
    common, noise = min(longest.min(), tuning.common_widening), evaluator.noise.at(value)
    factors = common * (longest / common).clip(max=tuning.most_room) ** tuning.widening_power
    shortest = SHORTEST * np.abs(x0) @ np.abs(basis) / radius

    def respond(index: int) -> Response:
        steps = Region(x0, basis * factors, radius, region.boundary).axis_pair(index)
        far, near = (evaluator.measure(step.x) - value for step in steps)
        bend = abs(near - steps[1].u[index] / (steps[0].u[index] or 1.0) * far)
        return Response(np.maximum(abs(far), abs(near)), np.minimum(far, near), bend)

    responses = [respond(index) for index in range(len(factors))]
    for index in range(len(factors)):
        for _ in range(MOST_ROUNDS):
            if not responses[index].least_rise > tuning.overshoot * abs(value) > 0:
                break
            change = max(np.sqrt(abs(value) / responses[index].size), 1 / tuning.largest_rescaling)
            if factors[index] * change < shortest[index]:
                break
            longest[index] = factors[index] = factors[index] * change
            responses[index] = respond(index)

    strongest = np.nanmax([tuning.least_response * abs(value), *(each.size for each in responses)])
    for index, response in enumerate(responses):
        for _ in range(MOST_ROUNDS):
            room = longest[index] / factors[index]
            if (change := min(_growth(response, strongest, noise, tuning), room)) < LEAST_CHANGE:
                break
            factors[index] *= change
            if np.isnan((response := respond(index)).size):
                factors[index] /= change
    return basis * factors


def _growth(response: Response, strongest: float, noise: float, tuning: Tuning) -> float:
    """Return the factor that an axis should grow by, which is 1 unless it is too short."""
    size, _, bend = response
    if size < tuning.visible_response * noise:
        return tuning.noisy_rescaling
    if size == 0:
        return tuning.largest_rescaling
    is_faint = size < tuning.faint_response * strongest
    if is_faint and bend < tuning.straight_response * size + 4 * noise:
        # Beyond the second limit, the bend would outweigh the slope.
        return min(strongest / size, size / max(bend, size / tuning.largest_rescaling))
    return 1.0


def calibrate_scales(
    history: History,
    feasible: FeasibleSet,
    x0: Array,
    radius: float,
    longest: Array,
    tuning: Tuning,
) -> Array:
    """Return powers of two (n,) that correct the inputs' scales, for a region that is a ball."""
    evaluator = RobustEvaluator(history, len(x0), tuning)
    region = Region(x0, hull_directions(x0, radius, feasible.project), radius, Boundary(feasible))
    with until_spent(history.budget), suppress(Diverged):
        if region.dimension and not np.isnan(value := evaluator.measure(x0)):
            basis = calibrate_axes(evaluator, region, value, longest, tuning)
            lengths = np.linalg.norm(basis, axis=1)
            return np.exp2(np.round(np.log2(np.where(lengths > 0, lengths, 1.0))))
    return np.ones(len(x0))
