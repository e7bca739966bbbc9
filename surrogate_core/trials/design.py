"""Making one design of experiments, with the problem's values on it."""

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.evaluation import Progress
from surrogate_core.core.problem import Design, Problem, Sample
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
    sample = problem.source.sample(problem, request, progress) | discrete_columns(problem)
    if Noise.on(problem, noise).is_none or purpose == "test":
        return sample
    units = problem.space.to_unit_cube(sample["x"]) if problem.space.types else sample["unit"]
    y = DesignNoise(problem, seed, purpose, noise).added(sample["y"], units, progress)
    return sample | {"y": y, "clean": sample["y"]}


def discrete_columns(problem: Problem) -> Sample:
    """Return the part of a design that says which columns of `unit` have only levels, if any."""
    space = problem.space
    return {"discrete": space.is_discrete_encoded.astype(float)} if space.types else {}


class DesignNoise:
    """The noise that a study adds to one design's values, in the order of its points."""

    def __init__(self, problem: Problem, seed: int, purpose: str, noise: dict[str, float]) -> None:
        self._levels, name = Noise.on(problem, noise), problem.source.stream
        corners = np.zeros(problem.space.inputs), np.ones(problem.space.inputs)
        flaws, self._rng = stream(name, seed, "flaws"), stream(name, seed, f"{purpose} noise")
        self._placement = NoisePlacement.between(*corners, self._levels.failure_region, flaws)

    def added(self, values: Array, units: Array, progress: Progress) -> Array:
        """Return the next values with their noise. `units` are their points in the unit cube."""
        levels, y = self._levels, np.empty(len(values))
        for row, (clean, unit) in enumerate(zip(values, units, strict=True)):
            y[row] = levels.disturb(levels.distort(clean, unit, self._placement), self._rng)
            progress()
        return y
