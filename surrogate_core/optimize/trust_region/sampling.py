"""The ways in which a descent adds calls to its model's samples."""

import numpy as np

from surrogate_core.optimize.trust_region.evaluator import WINDOW
from surrogate_core.optimize.trust_region.hidden_constraints import nearby_wall
from surrogate_core.optimize.trust_region.kinks import compress
from surrogate_core.optimize.trust_region.model import usual_rise
from surrogate_core.optimize.trust_region.region import Step
from surrogate_core.optimize.trust_region.state import TrustRegionState

DISTANCES = (0.6, 1.0, 1.4)  # of the samples in noise, in radii
PAIR_COST = 20_000  # a fit to m points is shared by 1 + m² / PAIR_COST pairs of calls


def sample_axes(state: TrustRegionState) -> None:
    """Sample two points along each axis, and make the lowest sample the centre."""
    region, samples, evaluator = state.region, state.model.samples, state.evaluator
    try:
        for index in range(region.dimension):
            for step in region.axis_pair(index):
                if earlier := evaluator.calls.get(step.x.tobytes()):
                    samples.add(*earlier)
                else:
                    state.sample(step.x)
        state.model.note_error(usual_rise(samples.values - state.value, state.value))
        if evaluator.noise.is_random:
            x, value = samples.lowest()
            samples.correct(x, evaluator.confirm(x, value))
    finally:  # also when the budget ends here
        region.centre, state.value = samples.lowest()


def reuse_calls(state: TrustRegionState) -> None:
    """Add earlier calls in and around the region to its samples, but only each cluster's lowest.

    A descent leaves a dense cluster at its end, which would crowd all others out of the fit.
    """
    calls = sorted(state.evaluator.latest_calls(WINDOW // 2), key=lambda call: call.value)
    places = state.region.local(np.array([call.x for call in calls]))
    distances, spacing = np.linalg.norm(places, axis=1), state.tuning.sample_spacing
    is_wanted = (distances > spacing) & (distances < state.tuning.sample_reach)
    for index, call in enumerate(calls):
        if is_wanted[index]:
            state.model.samples.add(*call)
            is_wanted &= np.linalg.norm(places - places[index], axis=1) > spacing


def sample_step(state: TrustRegionState, step: Step) -> float:
    """Return a step's value, or NaN if it fails, and learn how well the model predicted it.

    A value far from its prediction is measured again.
    """
    evaluator, model, tuning = state.evaluator, state.model, state.tuning
    if np.isnan(value := evaluator.measure(step.x)):
        return value
    expected, weight, error = model.predict(step.u), max(step.length**2, 0.1), model.error
    noise = evaluator.noise.at(expected)
    # Each false alarm makes the next less likely, until a real outlier turns up.
    leniency = 1.0 if evaluator.outliers else 2.5 * 1.5 ** min(evaluator.false_alarms, 100)
    if abs(value - expected) > tuning.outlier_errors * leniency * (error * weight + noise):
        value = evaluator.confirm(step.x, value)
    huge = tuning.penalty_rise * (model.quadratic.variation + error + state.noise) * max(weight, 1)
    huge *= tuning.compressed_penalty if model.knee < np.inf else 1.0
    # Two outliers can agree, and so deep a one would hold the centre.
    if value < expected - huge and not np.isnan(again := evaluator.measure(step.x)):
        value = evaluator.confirm(step.x, again)
    if value > max(expected, state.value) + huge:  # many simulators report failure this way
        evaluator.penalties.add(value)
        evaluator.failures.add(step.x, np.nan)
        return np.nan
    miss = abs(state.value + float(compress(np.array(value - state.value), model.knee)) - expected)
    model.note_error(max(miss - noise, miss / 10) / weight)
    model.samples.add(step.x, value)
    return value


def confirm_centre(state: TrustRegionState) -> bool:
    """Repeat the call at the centre, and return whether it stays. A low outlier would hold it."""
    start, samples, evaluator = state.region.centre, state.model.samples, state.evaluator
    while (centre := state.region.centre).tobytes() not in evaluator.confirmed:
        if (seen := samples.value_at(centre)) is None:  # the model put the centre there
            break
        samples.correct(centre, value := evaluator.confirm(centre, seen))
        if value != seen and not evaluator.noise.is_random:
            state.move(*samples.lowest())
    return state.region.centre is start


def improve_geometry(state: TrustRegionState) -> bool:
    """Sample in the direction that nearby samples cover least. Return whether one was added."""
    points = state.region.local(state.model.samples.points)
    distances = np.sqrt(np.einsum("ij,ij->i", points, points))
    is_near = distances < state.tuning.sample_reach
    near = points[is_near] / distances[is_near].clip(min=1)[:, None]
    spreads, directions = np.linalg.eigh(near.T @ near)
    spread, direction = float(np.sqrt(max(spreads[0], 0.0))), directions[:, 0]
    if spread >= state.tuning.least_spread:
        return False
    downhill = -direction if state.model.quadratic.gradient @ direction > 0 else direction
    step = state.region.furthest(downhill, wall := nearby_wall(state))
    if step.u @ downhill < 0.5:
        other = state.region.furthest(-downhill, wall)
        step = max(step, other, key=lambda each: abs(each.u @ downhill))
    if abs(step.u @ downhill) < max(2 * spread, 1e-6):
        return False
    if (value := sample_step(state, step)) < state.value - 2 * state.noise:
        state.move(step.x, value)
    return not np.isnan(value)


def sample_around(state: TrustRegionState) -> None:
    """Sample opposite points, which tell most about a slope under noise.

    Their distance varies, since at one alone the slope could not be told from the cubic term.
    """
    for _ in range(1 + state.model.points_used**2 // PAIR_COST):
        direction, wall = state.random_direction(), nearby_wall(state)
        distance = DISTANCES[state.rng.integers(len(DISTANCES))]
        for sign in (1, -1):
            edge = state.region.furthest(sign * direction, wall)
            share = distance if wall is None else min(distance, 1.0)
            sample_step(state, state.region.towards(share * edge.u))
