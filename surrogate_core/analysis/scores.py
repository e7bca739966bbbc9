"""Scores in which a failure ranks last, and summaries of them."""

import warnings

import numpy as np
import xarray as xr

from surrogate_core.analysis.contenders import contenders
from surrogate_core.analysis.measures import FLOOR
from surrogate_core.results.variables import NUMBER, OUTPUT, described
from surrogate_core.results.view import StoredExperiment

# What `summary.measure` may say that a problem's score is.
LOG_NRMSE, LOG_GAP, VALUE = "log10 of NRMSE", "log10 of the gap left", "value"
NEGATED = "value, negated"  # where the goal is max
BELOW_MINIMUM = 1e-5  # of the starting gap; the finest share that counts as solved
GAP_VARIABLES = ["f_final", "f_start", "f_reference", "evaluations"]
_VALUES = {"min": VALUE, "max": NEGATED}


def is_value(measure: xr.DataArray) -> xr.DataArray:
    """Return whether each problem's score is in the output's units, and no logarithm."""
    return (measure == VALUE) | (measure == NEGATED)


def failures_last(values: xr.DataArray, status: xr.DataArray) -> xr.DataArray:
    """Return the values with inf for failed trials, which so rank last, and NaN for pending."""
    return values.where((status == "ok") & values.notnull(), np.inf).where(status != "pending")


def gap_left(runs: xr.Dataset, values: xr.DataArray | None = None) -> xr.DataArray:
    """Return the share of the starting gap left at `values`, or else at the returned point."""
    left = (runs.f_final if values is None else values) - runs.f_reference
    gap = runs.f_start - runs.f_reference
    # Where the start is as good as anything known, to end any higher is to gain nothing.
    share = (left / gap.where(gap > 0)).where(gap > 0, np.sign(left))
    return failures_last(share.clip(min=0), runs.status)


def quantile(values: xr.DataArray, level: float, dimensions: list[str]) -> xr.DataArray:
    """Return a quantile that skips NaN, and is inf where it touches an infinite value."""
    # NumPy interpolates between a number and inf as NaN, and is slow at skipping NaN.
    skips = bool(values.isnull().any())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "All-NaN slice")
        result = values.clip(max=1e300).quantile(level, dimensions, skipna=skips)
    return result.drop_vars("quantile").where(~(result > 1e290).values, np.inf)


def with_summaries(tree: xr.DataTree) -> xr.DataTree:
    for experiment in tree.children.values():
        experiment["summary"] = xr.DataTree(_summary(StoredExperiment(experiment)))
    return tree


def summary_of(experiment: StoredExperiment) -> xr.Dataset:
    """Return the stored summary, or a new one if the store graded runs against their best."""
    stored = experiment.group("summary")
    return stored if "measure" in stored else _summary(experiment)


def _summary(experiment: StoredExperiment) -> xr.Dataset:
    """Return one score per problem, contender and seed."""
    is_fit = experiment.is_fit
    has_folds = "fold_nrmse" in experiment.trials[experiment.methods[0]]
    variables = ["nrmse", *["fold_nrmse"] * has_folds] if is_fit else GAP_VARIABLES
    names = [
        LOG_NRMSE if is_fit else LOG_GAP if _has_optimum(experiment, n) else _VALUES[facts.goal]
        for n, facts in experiment.problems.items()
    ]
    measure, rows = xr.DataArray(np.array(names), dims="problem"), []
    for each in contenders(experiment, variables).values():
        if is_fit:
            score = _logarithm(failures_last(each.nrmse, each.status))
        else:
            values = failures_last(each.f_final, each.status)
            score = _logarithm(gap_left(each)).where(~is_value(measure), values)
        row = xr.Dataset({"score": score, "status": each.status, "varies": _varies(each, is_fit)})
        if has_folds:
            row["fold_score"] = _logarithm(failures_last(each.fold_nrmse, each.status))
        rows.append(row.reset_coords(drop=True))
    summary = xr.concat(rows, "label", join="exact").assign(measure=measure).drop_attrs()
    summary = summary.assign_coords(experiment.trials[experiment.methods[0]].problem.coords)
    for name, variable in summary.variables.items():
        variable.attrs = described(str(name))
    kinds = list(dict.fromkeys(names))
    summary.score.attrs = {
        "long_name": " or ".join(kinds),
        "units": " or ".join(OUTPUT if kind in (VALUE, NEGATED) else NUMBER for kind in kinds),
    }
    return summary.transpose("problem", "label", "seed", ...)


def _has_optimum(experiment: StoredExperiment, problem: str) -> bool:
    """Return whether a problem's optimum is known, and no run has disproved a user's figure.

    All the runs that pass a wrong one would tie at a gap of 0, however much they differ.
    """
    if not (facts := experiment.problems[problem]).has_known_minimum or not facts.is_own:
        return facts.has_known_minimum
    for trials in experiment.minimised.values():
        runs = trials[["f_final", "f_start", "f_reference"]].sel(problem=problem)
        gap = (runs.f_start - runs.f_reference).clip(min=0).fillna(0)
        if (runs.f_reference - runs.f_final > BELOW_MINIMUM * gap).any():
            return False
    return True


def _logarithm(errors: xr.DataArray) -> xr.DataArray:
    return xr.apply_ufunc(np.log10, errors.clip(min=FLOOR))


def _varies(trials: xr.Dataset, is_fit: bool) -> xr.DataArray:
    """Return whether seeds give different trials. Scores cannot tell: many lie on the floor."""
    ended = trials.status != "pending"
    if is_fit:  # each seed has its own design
        return xr.ones_like(ended.any("seed"))
    values = (trials[name].fillna(np.inf) for name in ("f_final", "f_start", "evaluations"))
    highest = [
        v.where(ended, -np.inf).max("seed") > v.where(ended, np.inf).min("seed") for v in values
    ]
    return highest[0] | highest[1] | highest[2]
