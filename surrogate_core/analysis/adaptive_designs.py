"""How an experiment's adaptive designs ended: their sizes, their errors, and any goal."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from surrogate_core.analysis.contenders import at_largest_size
from surrogate_core.analysis.wording import counted
from surrogate_core.core.arrays import Array
from surrogate_core.designs.adaptive.batches import ADAPTIVE
from surrogate_core.results.view import StoredExperiment


class Outcome(NamedTuple):
    """The ends of one problem's adaptive designs, for each seed that has one."""

    points: Array
    errors: Array  # the last estimates of the NRMSE; NaN where there is none
    inherited: int  # the most points that one of them took over from earlier designs
    goal: float | None

    @property
    def misses(self) -> int:
        """The number of designs that have a goal, and are not known to meet it."""
        return int(np.sum(~(self.errors <= self.goal))) if self.goal else 0

    def sentences(self) -> Iterator[str]:
        """Yield what a reader must know of these designs."""
        seeds, size = len(self.points), f"{_span(self.points, '{:,.0f}'.format)} points"
        state = f"with {size}, the error of auto cannot be estimated yet"
        if len(known := self.errors[~np.isnan(self.errors)]):
            state = f"with {size}, the NRMSE of auto is estimated at {_span(known, _percent)}"
        if not self.goal:
            yield f"The design is adaptive: {state}."
        elif not self.misses:
            yield f"The goal of {_percent(self.goal)} was met: {state}."
        else:
            some = f" in {self.misses:,} of {seeds:,} seeds" * (seeds > 1)
            yield f"The goal of {_percent(self.goal)} was NOT met{some}: {state}."
            yield "A higher 'max' goes on from these points."
        if self.inherited:
            yield f"The design took over {counted(self.inherited, 'point')} from earlier designs."


def outcomes(experiment: StoredExperiment) -> dict[str, Outcome]:
    """Return the outcome for each problem that has a finished adaptive design."""
    if not experiment.is_fit or experiment.design != ADAPTIVE:
        return {}
    names = ["points", "inherited", "estimated_nrmse"]
    designs, found = at_largest_size(experiment.group("designs"))[names].load(), {}
    for row, problem in enumerate(designs.problem.values.tolist()):
        points, inherited, estimates = (designs[name].values[row] for name in names)
        if len(made := np.flatnonzero(points > 0)):
            last = estimates[made, points[made].astype(int) - 1]
            taken_over = int(np.minimum(inherited, points)[made].max())
            found[problem] = Outcome(points[made], last, taken_over, experiment.until)
    return found


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def _span(values: Array, write: Callable[[float], str]) -> str:
    return " to ".join(dict.fromkeys(map(write, (values.min(), values.max()))))
