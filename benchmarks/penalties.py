"""The SVR trust region on exact penalties, whose minima lie on curved kinks.

For each problem it prints how far above the minimum six runs end, and which claim success.
SLSQP, given the constraints apart, supplies the minimum. docs/optimisers.md has the results.
"""

import numpy as np
from scipy.optimize import NonlinearConstraint, minimize
from threadpoolctl import threadpool_limits

from surrogate_core import svr_trust_region
from surrogate_core.core.arrays import Array

STARTS, CALLS = 6, 2000


def beam(x: Array) -> Array:
    """Return a hollow cantilever's mass, and its excess of stress, deflection and slenderness."""
    b, h, t = x
    inertia = (b * h**3 - (b - 2 * t) * (h - 2 * t) ** 3) / 12
    area = b * h - (b - 2 * t) * (h - 2 * t)
    stress, deflection = 5e6 * h / 2 / inertia, 5e12 / (3 * 7e4 * inertia)
    return np.array([2.7e-3 * area, stress / 160 - 1, deflection / 5 - 1, h / t / 60 - 1])


def spring(x: Array) -> Array:
    """Return a coil spring's volume, and its excess of stiffness, shear, surge and width."""
    wire, coil, turns = x
    stiffness = 1 - coil**3 * turns / (71785 * wire**4)
    shear = (4 * coil - wire) * coil / (12566 * wire**3 * (coil - wire)) + 1 / (5108 * wire**2) - 1
    surge, width = 1 - 140.45 * wire / (coil**2 * turns), (coil + wire) / 1.5 - 1
    return np.array([(turns + 2) * coil * wire**2, stiffness, shear, surge, width])


def ball(x: Array) -> Array:
    """Return a linear function, and how far x lies outside the unit ball."""
    return np.array([10 + x @ np.arange(1, len(x) + 1) / len(x), x @ x - 1])


# Each has its outputs, the weight of its penalty and its box.
PROBLEMS = {
    "beam": (beam, 100, [(30, 200), (30, 300), (0.3, 10)]),
    "spring": (spring, 1, [(0.05, 0.2), (0.25, 1.3), (2, 15)]),
    "disc": (ball, 1000, [(-2, 2)] * 2),
    "ball": (ball, 100, [(-2, 2)] * 3),
}


def report(name: str) -> None:
    outputs, weight, box = PROBLEMS[name]

    def penalised(x: Array) -> float:
        value, *excess = outputs(x)
        return value + weight * np.maximum(excess, 0).sum()

    starts = [np.random.default_rng(seed).uniform(*np.transpose(box)) for seed in range(STARTS)]
    sets = {"bounds": box, "constraints": NonlinearConstraint(lambda x: outputs(x)[1:], -np.inf, 0)}
    ends = (minimize(lambda x: outputs(x)[0], x0, tol=1e-13, **sets).x for x0 in starts)
    lowest = min(map(penalised, ends))
    runs = [svr_trust_region(penalised, x0, bounds=box, maxfev=CALLS) for x0 in starts]
    print(name, *(f"{run.fun / lowest - 1:.0e}{' (success)' * run.success}" for run in runs))


if __name__ == "__main__":
    with threadpool_limits(1):
        for each in PROBLEMS:
            report(each)
