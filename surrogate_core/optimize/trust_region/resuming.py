"""Taking up a descent from the calls that it had made, when its steps cannot be repeated."""

import numpy as np

from surrogate_core.optimize.history import ValuedPoint
from surrogate_core.optimize.trust_region.evaluator import WINDOW, RobustEvaluator
from surrogate_core.optimize.trust_region.model import usual_rise
from surrogate_core.optimize.trust_region.region import Region
from surrogate_core.optimize.trust_region.state import TrustRegionState

MOST_RATIO = 30.0  # of two axes, since a few steps along a line say little about the others
NEAREST, LATEST = (
    2,
    6,
)  # times (inputs + 1): the calls that outline the region, without and in noise


def place_region(region: Region, evaluator: RobustEvaluator) -> ValuedPoint:
    """Move a first region to where the calls show that the descent was, and return its centre."""
    calls, count = evaluator.latest_calls(WINDOW), region.dimension + 1
    points = np.array([call.x for call in calls])
    if evaluator.noise.is_random:  # the lowest call is a lucky one, but the latest surround it
        points = points[: LATEST * count]
        region.centre = points.mean(axis=0)
        centre = calls[np.linalg.norm(region.local(points), axis=1).argmin()]
    else:
        region.centre = (centre := evaluator.lowest).x
        distances = np.linalg.norm(region.local(points), axis=1)
        points = points[distances.argsort()[: NEAREST * count]]
    region.centre = centre.x
    if len(others := points[(points != centre.x).any(axis=1)]) >= count:
        region.fit_to(others, MOST_RATIO)
    return centre


def take_samples(state: TrustRegionState) -> None:
    """Give a new descent the latest calls as its samples, if they are enough for a model."""
    samples, centre = state.model.samples, state.region.centre
    calls = [c for c in state.evaluator.latest_calls(WINDOW - 1) if (c.x != centre).any()]
    if len(calls) < 2 * state.region.dimension:
        return
    for call in reversed(calls):
        samples.add(*call)
    distances = np.linalg.norm(state.region.local(samples.points), axis=1)
    nearest = distances.argsort()[: 2 * state.region.dimension + 1]
    state.model.note_error(usual_rise(samples.values[nearest] - state.value, state.value))
    state.is_resumed = True
