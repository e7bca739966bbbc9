"""The tables of docs/optimisers.md on BBOB and CUTEst, from the results of their studies.

    python benchmarks/suite_tables.py results/bbob results/cutest

Every score is taken at the returned point.
"""

import sys

import pandas as pd
import xarray as xr

from surrogate_core import open_results
from surrogate_core.analysis.run_scores import TARGETS
from surrogate_core.analysis.scores import gap_left

OURS, TAUS = ("surrogate_search", "svr_trust_region"), (1e-3, 1e-5)


def shares(runs: xr.Dataset) -> pd.Series:
    """Return the share of BBOB's targets that were reached, or of CUTEst's problems solved."""
    if "function_group" in runs.coords:
        reached = runs.f_final - runs.f_reference <= xr.DataArray(TARGETS, dims="level")
        scores, groupings = {"targets": reached}, ["suite", "dimension", "function_group"]
    else:
        scores, groupings = {f"τ = {tau}": gap_left(runs) <= tau for tau in TAUS}, ["suite", "type"]
    return pd.Series(
        {
            f"{grouping} {key} ({part.sizes['problem']}), {name}": float(part.mean())
            for grouping in groupings
            for name, score in scores.items()
            for key, part in score.groupby(grouping)
        }
    )


for folder in sys.argv[1:]:
    results = open_results(folder)
    for name in results.attrs["experiments"]:
        ranking = results.ranking(name)
        runs = {solver: results[f"{name}/{solver}"].to_dataset() for solver in ranking.order}
        is_done = xr.concat([r.status != "pending" for r in runs.values()], "solver")
        finished = is_done.all(["solver", "seed"]).values  # all, unless the study was cut short
        runs = {solver: each.isel(problem=finished) for solver, each in runs.items()}
        table = pd.DataFrame({solver: shares(each) for solver, each in runs.items()})
        table.loc["mean rank"] = ranking.mean_ranks
        table.loc["failed"] = {solver: int((r.status != "ok").sum()) for solver, r in runs.items()}
        print(f"\n{name}: {results.verdict(name)}\n{table.round(2).to_string()}")
        for ours in (each for each in OURS if each in runs):
            ahead = [other for other in runs if ours in ranking.beaten_by(other)]
            print(f"{ours} beats {ranking.beaten_by(ours)}, and is beaten by {ahead}")
