"""Data profiles (Moré and Wild, 2009) and performance profiles (Dolan and Moré, 2002)."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from surrogate_core.analysis.scores import failures_last
from surrogate_core.core.arrays import Array

Steps = tuple[Array, Array]  # the corners of a step curve


def calls_to_solve(runs: xr.Dataset, tau: float) -> xr.DataArray:
    """Return each run's calls to solve: inf if it failed or never did, and NaN if pending."""
    return failures_last(runs.calls_to_solve.sel(tau=tau), runs.status)


def data_profile(runs: xr.Dataset, tau: float) -> Steps:
    """Return budgets in gradients, each n + 1 calls, and the share of runs solved by then."""
    costs = (calls_to_solve(runs, tau) / (runs.inputs + 1)).values.ravel()
    return _shares(costs[~np.isnan(costs)], 0.0, float((runs.budget / (runs.inputs + 1)).max()))


def performance_profiles(costs: Mapping[str, Array]) -> dict[str, Steps]:
    """Return ratios to the cheapest solver's cost, and the share of cases solved within each.

    A case that no solver solves stays in the denominator; one that is pending for any does not.
    """
    table = np.array([np.ravel(each) for each in costs.values()], float)
    table = table[:, ~np.isnan(table).any(axis=0)]
    ratios = np.divide(table, table.min(axis=0), out=table.copy(), where=np.isfinite(table))
    last = 2 * float(ratios[np.isfinite(ratios)].max(initial=1.0))
    return {label: _shares(row, 1.0, last) for label, row in zip(costs, ratios, strict=True)}


def _shares(costs: Array, first: float, last: float) -> Steps:
    corners = np.unique([first, *costs[np.isfinite(costs)], last])
    return corners, np.searchsorted(np.sort(costs), corners, side="right") / max(len(costs), 1)
