"""How solvers would have ranked under smaller budgets."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.measures import FLOOR
from surrogate_core.analysis.run_scores import round_budgets
from surrogate_core.analysis.scores import failures_last, gap_left, quantile


def medians_by_budget(
    comparison: Comparison, most_seeds: int
) -> Iterator[tuple[int, pd.DataFrame]]:
    """Yield budgets in the study's own units, each with the median scores of the best calls so far.

    The store has `best` at exactly these calls. A table is laid out as `Comparison.medians` is.
    """
    experiment, problems = comparison.experiment, comparison.medians.index
    budgets = np.unique([*round_budgets(experiment.budget), experiment.budget])
    is_error = xr.DataArray(
        [each.is_error for each in comparison.measures.values()], dims="problem"
    )
    medians = {}
    for label in comparison.labels:
        runs = comparison.contenders[label].isel(seed=slice(most_seeds))
        calls = np.outer(runs.budget.values // experiment.budget, budgets)
        stored = runs.evaluation.values.searchsorted(calls, side="right") - 1
        needed = np.unique(stored)
        places = xr.DataArray(needed.searchsorted(stored), dims=("problem", "step"))
        best = runs.best.isel(evaluation=needed).load().drop_vars("evaluation")
        best = best.isel(evaluation=places)
        runs = runs[["f_start", "f_reference", "status"]].load()
        runs["status"] = runs.status.where(comparison.is_compared[:, :most_seeds], "pending")
        gaps = gap_left(runs, best).clip(min=FLOOR)
        scores = quantile(gaps.where(is_error, failures_last(best, runs.status)), 0.5, ["seed"])
        medians[label] = scores.sel(problem=problems).transpose("step", "problem").values
    for step, budget in enumerate(budgets.tolist()):
        table = pd.DataFrame({label: each[step] for label, each in medians.items()}, problems)
        yield budget, table.dropna()
