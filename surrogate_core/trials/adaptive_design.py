"""Making one adaptive design: its calls batch by batch, and then each output's share of it."""

from collections.abc import Iterable

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.evaluation import Concurrency, Progress, Workers
from surrogate_core.core.problem import Design, Problem
from surrogate_core.core.streams import stream
from surrogate_core.designs.adaptive.batches import FIRST_DESIGN, first_batch, next_batch
from surrogate_core.designs.adaptive.design import AdaptiveDesign, cloud_of
from surrogate_core.designs.adaptive.neighbours import cell_shares
from surrogate_core.designs.growing import GROWING_DESIGNS
from surrogate_core.problems.noise import Noise
from surrogate_core.trials.design import DesignNoise, discrete_columns
from surrogate_core.trials.sampling import Sampling
from surrogate_core.trials.task import Result


def sample(sampling: Sampling, progress: Progress, workers: Workers | None = None) -> Result:
    """Return the points `x`, and a column for each output of `y`, `clean` and `estimated_nrmse`.

    An estimate stands in the row of the last point that its model had seen. Other rows are NaN.
    """
    (source, space), seed = (sampling.problems[0].source, sampling.problems[0].space), sampling.seed
    design = AdaptiveDesign(
        space, len(sampling.problems), lambda n: stream(source.stream, seed, f"batch {n}"), progress
    )
    logged, inherited = sampling.log.read()
    size, draw = first_batch(space.inputs), GROWING_DESIGNS[FIRST_DESIGN]
    first = source.points(space, Design(seed, "train", FIRST_DESIGN, size, draw))
    batch = _distinct([*logged[:inherited], *first])
    known = _distinct([*batch, *logged])  # the points that need no choosing, in their order
    outputs = [_Output(each, sampling, progress, workers) for each in sampling.problems]
    estimates = np.full((sampling.points, len(sampling.problems)), np.nan)
    while len(batch := batch[: sampling.points - len(design.x)]):
        sampling.log.write(np.vstack([design.x, batch]))
        design.ingest(batch, np.transpose([each.values_at(batch) for each in outputs]))
        estimates[(count := len(design.x)) - 1] = design.errors
        if count == sampling.points or (sampling.until and (design.errors <= sampling.until).all()):
            break
        size = min(next_batch(count, sampling.parallel), sampling.points - count)
        batch = design.suggest(size, known[count : count + size], sampling.until)
    found = {"x": design.x, "y": design.y, "clean": np.transpose([each.clean for each in outputs])}
    return found | {"estimated_nrmse": estimates[: len(design.x)], "inherited": inherited}


def make_adaptive_design(
    sampling: Sampling, column: int, progress: Progress, sampled: Result | None = None
) -> Result:
    """Return one output's design, as `make_design` does, with the `weights` of its points.

    A simulator's is cut from the record `sampled`, which all its outputs and sizes share.
    """
    problem, whole = sampling.problems[column], sampled or sample(sampling, progress)
    is_noisy = not Noise.on(problem, sampling.noise).is_none
    names = ["y", "estimated_nrmse", *["clean"] * is_noisy]
    design = {name: whole[name][: sampling.points, column] for name in names}
    design["x"], design["inherited"] = whole["x"][: sampling.points], whole["inherited"]
    space, rng = problem.space, stream(problem.source.stream, sampling.seed, "cells")
    design["unit"], cloud = space.encode(design["x"]), cloud_of(space, 4 * len(design["x"]), rng)
    design["weights"] = cell_shares(design["unit"], design["y"], space.encode(cloud))
    return design | discrete_columns(problem)


class _Output:
    """One output's values at a design's points. A simulator's outputs share calls by its ledger."""

    def __init__(
        self, problem: Problem, sampling: Sampling, progress: Progress, workers: Workers | None
    ) -> None:
        self._problem, self._progress = problem, progress
        self._evaluator = problem.source.evaluator(problem, progress, Concurrency(workers))
        self._noise = DesignNoise(problem, sampling.seed, "train", sampling.noise)
        self.clean: list[float] = []  # the values so far, without the study's noise

    def values_at(self, points: Array) -> Array:
        """Return the values with the study's noise, and NaN where a call failed."""
        ids = [self._evaluator.submit(x) for x in points]  # all of them, before waiting for any
        values = self._problem.sign * np.array([self._evaluator.result(id).value for id in ids])
        self.clean += list(values := np.where(np.isfinite(values), values, np.nan))
        return self._noise.added(values, self._problem.space.to_unit_cube(points), self._progress)


def _distinct(points: Iterable[Array]) -> Array:
    return np.array(list({bytes(point): point for point in points}.values()))
