"""Scores in which a failure ranks last, and summaries of them."""

import warnings

import numpy as np
import xarray as xr

from surrogate_core.analysis.contenders import contenders
from surrogate_core.storage.variables import described

# Differences below this are rounding, or the last digits of the reference minima.
FLOOR = 1e-8
GAP_VARIABLES = ["f_final", "f_start", "f_reference", "evaluations"]


def failures_last(values: xr.DataArray, status: xr.DataArray) -> xr.DataArray:
    """Failed trials become inf and stay in every denominator; pending ones become NaN."""
    return values.where((status == "ok") & values.notnull(), np.inf).where(status != "pending")


def gap_left(runs: xr.Dataset, values: xr.DataArray | None = None) -> xr.DataArray:
    """The share of the starting gap that is left at `values`, by default the returned point's."""
    left = (runs.f_final if values is None else values) - runs.f_reference
    gap = runs.f_start - runs.f_reference
    # Where the start is as good as anything known, to end any higher is to gain nothing.
    share = (left / gap.where(gap > 0)).where(gap > 0, np.sign(left))
    return failures_last(share.clip(min=0), runs.status)


def quantile(values: xr.DataArray, level: float, dimensions: list[str]) -> xr.DataArray:
    """Skips NaN, and gives inf where the quantile touches an infinite value."""
    # NumPy interpolates between a number and inf as NaN, and is slow at skipping NaN.
    skips = bool(values.isnull().any())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "All-NaN slice")
        result = values.clip(max=1e300).quantile(level, dimensions, skipna=skips)
    return result.drop_vars("quantile").where(~(result > 1e290).values, np.inf)


def with_summaries(tree: xr.DataTree) -> xr.DataTree:
    for experiment in tree.children.values():
        experiment["summary"] = xr.DataTree(_summary(experiment))
    return tree


def _summary(experiment: xr.DataTree) -> xr.Dataset:
    """One score per problem, contender and seed."""
    is_fit = experiment.attrs["kind"] == "fit"
    has_folds = "fold_nrmse" in experiment.children[experiment.attrs["methods"][0]]
    variables = ["nrmse", *["fold_nrmse"] * has_folds] if is_fit else GAP_VARIABLES
    rows = []
    for each in contenders(experiment, variables).values():
        error = failures_last(each.nrmse, each.status) if is_fit else gap_left(each)
        row = xr.Dataset({"score": np.log10(error.clip(min=FLOOR)), "status": each.status})
        row["varies"] = _varies(each, is_fit)
        if has_folds:
            row["fold_score"] = np.log10(
                failures_last(each.fold_nrmse, each.status).clip(min=FLOOR)
            )
        rows.append(row.reset_coords(drop=True))
    summary = xr.concat(rows, "label", join="exact").drop_attrs()
    meaning = "NRMSE" if is_fit else "the share of the starting gap left"
    for name, variable in summary.variables.items():
        variable.attrs = described(str(name))
    summary.score.attrs["long_name"] = f"log10 of {meaning}"
    return summary.transpose("problem", "label", "seed", ...)


def _varies(trials: xr.Dataset, is_fit: bool) -> xr.DataArray:
    """Whether seeds give different trials. Scores cannot tell: many lie on the floor."""
    ended = trials.status != "pending"
    if is_fit:  # each seed has its own design
        return xr.ones_like(ended.any("seed"))
    values = (trials[name].fillna(np.inf) for name in ("f_final", "f_start", "evaluations"))
    highest = [
        v.where(ended, -np.inf).max("seed") > v.where(ended, np.inf).min("seed") for v in values
    ]
    return highest[0] | highest[1] | highest[2]
