"""Scores in which a failure ranks last, and summaries of them."""

import warnings

import numpy as np
import xarray as xr

from surrogate_core.analysis.contenders import contenders

# Differences below this are rounding, or the last digits of the reference minima.
FLOOR = 1e-8
GAP_VARIABLES = ["f_final", "f_start", "f_reference"]


def failures_last(values: xr.DataArray, status: xr.DataArray) -> xr.DataArray:
    """Failed trials become inf and stay in every denominator; pending ones become NaN."""
    return values.where((status == "ok") & values.notnull(), np.inf).where(status != "pending")


def gap_left(runs: xr.Dataset) -> xr.DataArray:
    """The share of the starting gap that is left at the returned point."""
    share = (runs.f_final - runs.f_reference) / (runs.f_start - runs.f_reference)
    return failures_last(share.clip(min=0), runs.status)


def quantile(values: xr.DataArray, level: float, dimensions: list[str]) -> xr.DataArray:
    """Skips NaN, and gives inf where the quantile touches an infinite value."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "All-NaN slice")
        # NumPy interpolates between a number and inf as NaN.
        result = values.clip(max=1e300).quantile(level, dimensions).drop_vars("quantile")
    return result.where(~(result > 1e290), np.inf)


def with_summaries(tree: xr.DataTree) -> xr.DataTree:
    for experiment in tree.children.values():
        experiment["summary"] = xr.DataTree(_summary(experiment))
    return tree


def _summary(experiment: xr.DataTree) -> xr.Dataset:
    """One score per problem, contender and seed."""
    is_fit = experiment.attrs["kind"] == "fit"
    found = contenders(experiment, ["nrmse"] if is_fit else GAP_VARIABLES)
    rows = []
    for each in found.values():
        error = failures_last(each.nrmse, each.status) if is_fit else gap_left(each)
        row = xr.Dataset({"score": np.log10(error.clip(min=FLOOR)), "status": each.status})
        rows.append(row.reset_coords(drop=True))
    summary = xr.concat(rows, "label", join="exact").drop_attrs()
    meaning = "nrmse" if is_fit else "the share of the starting gap left"
    summary.score.attrs["long_name"] = f"log10 of {meaning}; inf for a failure"
    return summary.transpose("problem", "label", "seed", ...)
