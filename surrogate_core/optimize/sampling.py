"""Calls that are made for the model's sake, and not in hope of a lower value."""

import numpy as np

from surrogate_core.arrays import Array
from surrogate_core.optimize.regression import usual_rise
from surrogate_core.optimize.standpoint import Standpoint

POISED, REACH = 0.42, 2.7  # the least spread, in any direction, of the samples within so many radii
DISTANCES = (0.6, 1.0, 1.4)  # in radii
PAIR_COST = 20_000  # a fit to m points is shared by 1 + m² / PAIR_COST pairs of calls


def first_design(here: Standpoint) -> None:
    """Two points along each axis: opposite ones, where there is room. Moves to the lowest."""
    region, samples = here.region, here.fit.samples
    try:
        for axis in np.eye(region.dimension):
            ahead, behind = (here.stepper.furthest(sign * axis, region) for sign in (1, -1))
            if abs(behind.u @ axis) > 2 * abs(ahead.u @ axis):
                ahead, behind = behind, ahead
            if abs(behind.u @ axis) < 0.3 * abs(ahead.u @ axis):
                behind = here.stepper.towards(ahead.u / 2, region)
            here.sample(ahead.x)
            here.sample(behind.x)
        here.fit.note_error(usual_rise(samples.values - here.value, here.value))
        if here.gauge.noise.is_random:
            x, value = samples.lowest()
            samples.correct(x, here.gauge.confirm(x, value))
    finally:  # also when the budget ends here
        region.centre, here.value = samples.lowest()


def thinnest_direction(points: Array) -> tuple[float, Array]:
    """How far the points near the origin spread in the direction they cover least, and that."""
    distances = np.sqrt(np.einsum("ij,ij->i", points, points))
    near = points[distances < REACH] / distances[distances < REACH].clip(min=1)[:, None]
    spreads, directions = np.linalg.eigh(near.T @ near)
    return float(np.sqrt(max(spreads[0], 0.0))), directions[:, 0]


def improve_geometry(here: Standpoint) -> bool:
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


def sample_around(here: Standpoint) -> None:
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
