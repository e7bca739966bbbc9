"""What a final model is fitted from, and what is kept of it. All of it is plain data."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.digests import digest
from surrogate_core.sources.facts import ProblemFacts

COLUMNS = ["first", "first_low", "first_high", "total", "total_low", "total_high"]  # of indices
FAILURES_THAT_BOUND = 2  # one may be chance


class FinalFit(NamedTuple):
    """What is kept of a model's fit to all the data."""

    rmse: float
    is_on_grid: bool
    gives_std: bool
    tree: dict[str, Any] | None  # of the portable model, if the estimator has one
    empty_regions: list[dict[str, Any]] | None = None  # a tree for each


class Effects(NamedTuple):
    """A model's description for the report. Where there are caveats, it has nothing else."""

    caveats: list[str]
    indices: Array | None = None  # a row for each input, under COLUMNS
    # For each leading input: its column, and rows of its values, the effect, and half the band.
    curves: list[tuple[int, Array]] | None = None
    contour: Array | None = None  # (values of the second curve, values of the first)


@dataclass(frozen=True, eq=False)
class Recipe:
    """A model with its settings, and all the data of one problem."""

    label: str
    target: str
    settings: dict[str, Any]
    output: str
    facts: ProblemFacts
    x: Array
    y: Array
    failed: Array  # the points of calls that gave no value
    available: int  # the number of known points, of which x may be a sample
    rmse: float | None  # the study's, or None if this has more data and needs one of its own

    @property
    def identity(self) -> bytes:
        """A digest of all that decides the fit and its description."""
        problem = self.facts.space, self.facts.kind, bool(self.facts.test_points)
        data = self.x.tobytes(), self.y.tobytes(), self.failed.tobytes()
        return digest(self.target, self.settings, problem, data, self.rmse)

    @property
    def covered(self) -> Array:
        """The lowest and the highest value of each input that the data cover, as (2, d).

        A table covers its own range. Other data cover their bounds, except on a side where calls
        have failed beyond the last one that worked.
        """
        ends = np.array([self.x.min(axis=0), self.x.max(axis=0)])
        if self.facts.rows or not self.facts.bounds:
            return ends
        beyond = np.array([self.failed < ends[0], self.failed > ends[1]]).sum(axis=1)
        return np.where(beyond >= FAILURES_THAT_BOUND, ends, np.transpose(self.facts.bounds))
