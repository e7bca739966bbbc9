"""Making one design, with the problem's values on it."""

import numpy as np

from surrogate_core.problems.designs import DESIGNS
from surrogate_core.problems.noise import Flaws, Noise
from surrogate_core.problems.registry import PROBLEMS
from surrogate_core.trials.streams import stream
from surrogate_core.trials.task import Progress, Result


def make_design(
    problem: str,
    seed: int,
    purpose: str,
    design: str,
    points: int,
    noise: dict[str, float],
    progress: Progress,
) -> Result:
    """`unit` (points, inputs), in the unit cube, and `y` (points,), NaN where a call failed."""
    function = PROBLEMS[problem]
    unit = DESIGNS[design](points, function.inputs, stream(problem, seed, f"{purpose} points"))
    disturbance, luck = Noise(**noise), stream(problem, seed, f"{purpose} noise")
    corners = np.zeros(function.inputs), np.ones(function.inputs)
    flaws = Flaws.between(*corners, disturbance.failure_region, stream(problem, seed, "flaws"))
    y = np.empty(points)
    for row, x in enumerate(function.from_unit_cube(unit)):
        y[row] = disturbance.disturb(disturbance.distort(function(x), unit[row], flaws), luck)
        progress()
    return {"unit": unit, "y": y}
