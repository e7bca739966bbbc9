"""The settings of one adaptive design, which planning and its task share."""

from typing import NamedTuple

from surrogate_core.core.digests import digest
from surrogate_core.core.problem import PointLog, Problem


class Sampling(NamedTuple):
    """One adaptive design, for all the outputs of one source in one space."""

    problems: tuple[Problem, ...]  # one for each output
    seed: int
    points: int  # at most
    until: float | None  # the NRMSE at which it stops
    parallel: int
    noise: dict[str, float]

    @property
    def log(self) -> PointLog:
        """The log of its points. Where it stops is no part of the name, so that it can go on."""
        name, problem = digest(self.problems, self.parallel, self.noise), self.problems[0]
        return problem.source.point_log(problem.space, self.seed, name)
