"""Data profiles (Moré and Wild, 2009)."""

import numpy as np
import xarray as xr

from surrogate_core.analysis.scores import failures_last
from surrogate_core.arrays import Array

PROFILE_VARIABLES = ["calls_to_solve", "inputs", "budget"]


def data_profile(runs: xr.Dataset, tau: float) -> tuple[Array, Array]:
    """The corners of the step curve: budgets in gradients, and the share of runs solved by then.

    A gradient is n + 1 calls. Failed runs count as unsolved; pending ones are left out.
    """
    calls = failures_last(runs.calls_to_solve.sel(tau=tau), runs.status)
    costs = (calls / (runs.inputs + 1)).values.ravel()
    costs = np.sort(costs[~np.isnan(costs)])
    whole_budget = float((runs.budget / (runs.inputs + 1)).max())
    budgets = np.unique([0.0, *costs[np.isfinite(costs)], whole_budget])
    return budgets, np.searchsorted(costs, budgets, side="right") / max(len(costs), 1)
