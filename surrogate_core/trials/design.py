"""Making one design of experiments, with the problem's values on it."""

import numpy as np

from surrogate_core.core.evaluation import Progress
from surrogate_core.core.problem import Design, Problem
from surrogate_core.core.streams import stream
from surrogate_core.designs.fixed import DESIGNS
from surrogate_core.problems.noise import Noise, NoisePlacement
from surrogate_core.trials.task import Result


def make_design(
    problem: Problem,
    seed: int,
    purpose: str,
    design: str,
    points: int,
    noise: dict[str, float],
    progress: Progress,
) -> Result:
    """Return the source's sample. Where noise is added to `y`, `clean` holds y without it."""
    request = Design(seed, purpose, design, points, DESIGNS[design])
    sample = problem.source.sample(problem, request, progress)
    if problem.space.types:
        sample["discrete"] = problem.space.is_discrete_encoded.astype(float)
    levels, name = Noise.on(problem, noise), problem.source.stream
    if levels.is_none or purpose == "test":
        return sample
    corners = np.zeros(problem.space.inputs), np.ones(problem.space.inputs)
    placement = NoisePlacement.between(*corners, levels.failure_region, stream(name, seed, "flaws"))
    units = problem.space.to_unit_cube(sample["x"]) if problem.space.types else sample["unit"]
    rng, y = stream(name, seed, f"{purpose} noise"), np.empty(points)
    for row, (clean, unit) in enumerate(zip(sample["y"], units, strict=True)):
        y[row] = levels.disturb(levels.distort(clean, unit, placement), rng)
        progress()
    return sample | {"y": y, "clean": sample["y"]}
