"""Calls that are made for the model's sake, and not in hope of a lower value."""

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.optimize.region import Region
from surrogate_core.optimize.regression import usual_rise
from surrogate_core.optimize.samples import WINDOW
from surrogate_core.optimize.state import TrustRegionState
from surrogate_core.optimize.stepper import Step, Stepper

POISED, REACH = 0.42, 2.7  # the least spread, in any direction, of the samples within so many radii
CLUSTER = 0.2  # in radii
DISTANCES = (0.6, 1.0, 1.4)  # in radii
PAIR_COST = 20_000  # a fit to m points is shared by 1 + m² / PAIR_COST pairs of calls


def axis_pair(stepper: Stepper, region: Region, index: int) -> tuple[Step, Step]:
    """Two steps along one of the region's axes: opposite ones, where there is room."""
    axis = np.eye(region.dimension)[index]
    ahead, behind = (stepper.furthest(sign * axis, region) for sign in (1, -1))
    if abs(behind.u @ axis) > 2 * abs(ahead.u @ axis):
        ahead, behind = behind, ahead
    if abs(behind.u @ axis) < 0.3 * abs(ahead.u @ axis):
        behind = stepper.towards(ahead.u / 2, region)
    return ahead, behind


def first_design(here: TrustRegionState) -> None:
    """Sample two points along each axis, and move to the lowest."""
    region, samples = here.region, here.fit.samples
    try:
        for index in range(region.dimension):
            for step in axis_pair(here.stepper, region, index):
                if (value := here.evaluator.value_at(step.x)) is None:
                    here.sample(step.x)
                else:
                    samples.add(step.x, value)
        here.fit.note_error(usual_rise(samples.values - here.value, here.value))
        if here.evaluator.noise.is_random:
            x, value = samples.lowest()
            samples.correct(x, here.evaluator.confirm(x, value))
    finally:  # also when the budget ends here
        region.centre, here.value = samples.lowest()


def reuse_calls(here: TrustRegionState) -> None:
    """Add earlier calls in and around the region to its samples: the lowest of each cluster.

    A descent leaves a dense cluster at its end, which would crowd all others out of the fit.
    """
    calls = sorted(here.evaluator.latest_calls(WINDOW // 2), key=lambda call: call.value)
    places = here.region.local(np.array([call.x for call in calls]))
    distances = np.linalg.norm(places, axis=1)
    is_wanted = (distances > CLUSTER) & (distances < REACH)
    for index, call in enumerate(calls):
        if is_wanted[index]:
            here.fit.samples.add(*call)
            is_wanted &= np.linalg.norm(places - places[index], axis=1) > CLUSTER


def thinnest_direction(points: Array) -> tuple[float, Array]:
    """How far the points near the origin spread in the direction they cover least, and that."""
    distances = np.sqrt(np.einsum("ij,ij->i", points, points))
    near = points[distances < REACH] / distances[distances < REACH].clip(min=1)[:, None]
    spreads, directions = np.linalg.eigh(near.T @ near)
    return float(np.sqrt(max(spreads[0], 0.0))), directions[:, 0]


def improve_geometry(here: TrustRegionState) -> bool:
    """Sample where the samples are thinnest. False if they are good, or cannot be better."""
    spread, direction = thinnest_direction(here.region.local(here.fit.samples.points))
    if spread >= POISED:
        return False
    downhill = -direction if here.fit.quadratic.gradient @ direction > 0 else direction
    step = here.stepper.furthest(downhill, here.region, wall := here.wall())
    if step.u @ downhill < 0.5:
        other = here.stepper.furthest(-downhill, here.region, wall)
        step = max(step, other, key=lambda each: abs(each.u @ downhill))
    if abs(step.u @ downhill) < max(2 * spread, 1e-6):
        return False
    if (value := here.probe(step)) < here.value - 2 * here.noise:
        here.move(step.x, value)
    return not np.isnan(value)


def sample_around(here: TrustRegionState) -> None:
    """Opposite points, which tell most about a slope under noise.

    At one distance alone, the slope could not be told from the cubic term.
    """
    for _ in range(1 + here.fit.points_used**2 // PAIR_COST):
        direction, distance = here.random_direction(), DISTANCES[here.rng.integers(len(DISTANCES))]
        wall = here.wall()
        for sign in (1, -1):
            edge = here.stepper.furthest(sign * direction, here.region, wall)
            share = distance if wall is None else min(distance, 1.0)
            here.probe(here.stepper.towards(share * edge.u, here.region))
