"""Runtimes as COCO measures them (Hansen et al., 2021): the calls until a target is reached."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.run_scores import TARGETS
from surrogate_core.analysis.scores import failures_last
from surrogate_core.core.arrays import Array

# The targets that COCO's own reports single out, each as the page writes it.
ERT_TARGETS = {10.0: "10", 1e-1: "1e-1", 1e-4: "1e-4", 1e-8: "1e-8"}


class ExpectedRuntime(NamedTuple):
    """The expected running time (ERT) to one target, and the runs that it rests on."""

    calls: float  # inf if no run reached the target, and NaN if there is no run
    successes: int
    runs: int


class Runtimes(NamedTuple):
    """One solver's runtimes. Those of the seeds that are not compared yet are NaN."""

    problems: pd.Index
    hits: Array  # (problems, seeds, targets): the first call within each target, or inf
    spent: Array  # (problems, seeds): the calls made. A run that failed has spent its budget
    budgets: Array  # (problems,)

    @classmethod
    def of(cls, comparison: Comparison, label: str, problems: pd.Index) -> Self:
        variables = ["calls_to_target", "evaluations", "budget", "status"]
        runs = comparison.contenders[label][variables].sel(problem=problems).load()
        status = runs.status.where(comparison.is_compared.sel(problem=problems), "pending")
        hits = failures_last(runs.calls_to_target, status).transpose("problem", "seed", "target")
        spent = runs.evaluations.fillna(runs.budget).transpose("problem", "seed")
        return cls(problems, hits.values, spent.values, runs.budget.values)

    def budget(self, problems: Sequence[str]) -> int:
        """Return the largest budget on these problems."""
        return int(self.budgets[self.problems.get_indexer(problems)].max())

    def distribution(self, problems: Sequence[str], calls: Array) -> Array:
        """Return the share of the pairs of a run and a target that so many calls have reached."""
        hits = self.hits[self.problems.get_indexer(problems)]
        hits = np.sort(hits[~np.isnan(hits)])
        return hits.searchsorted(calls, side="right") / (len(hits) or np.nan)

    def expected(self, problems: Sequence[str], target: float) -> ExpectedRuntime:
        """Return the calls of all the runs until they reached the target or ended, per success."""
        rows = self.problems.get_indexer(problems)
        hits, spent = self.hits[rows, :, TARGETS.tolist().index(target)], self.spent[rows]
        successes, runs = int(np.isfinite(hits).sum()), int((~np.isnan(hits)).sum())
        if not successes:
            return ExpectedRuntime(np.inf if runs else np.nan, 0, runs)
        calls = np.nansum(np.where(np.isinf(hits), spent, hits))
        return ExpectedRuntime(float(calls / successes), successes, runs)


def runtimes_of(comparison: Comparison, problems: pd.Index) -> dict[str, Runtimes]:
    """Return each solver's runtimes on these problems, whose minima must be known."""
    return {label: Runtimes.of(comparison, label, problems) for label in comparison.labels}
