"""Repeats the study's runs under COCO's observer, and asks cocopp and OptiProfiler for numbers.

cocopp tries to fetch its archives when it is imported, so run this with no network.
"""

import json
import sys
from pathlib import Path

import cocoex
import cocopp
import numpy as np
import walkers
from optiprofiler import plotting, scoring

SOLVERS = ("compass", "darts")
TARGETS = [10.0 ** (fifths / 5) for fifths in range(35, -41, -1)]  # from 1e7


def observed(solver):
    """Return the values of all the calls, for each problem, and leave COCO's log in exdata/."""
    observer, histories = cocoex.Observer("bbob", f"result_folder: {solver}"), {}
    for problem in cocoex.Suite(
        "bbob", "instances:1-3", "dimensions:2,3 function_indices:1,2,7,15"
    ):
        problem.observe_with(observer)
        values = histories[problem.id] = []

        def recorded(x, problem=problem, values=values):
            values.append(problem(x))
            return values[-1]

        getattr(walkers, solver)(recorded, problem.initial_solution, 120 * (problem.dimension + 1))
    return histories


def by_cocopp(folder):
    cocopp.testbedsettings.reset_current_testbed()
    return {
        f"{each.funcId} {each.dim}": {
            "suite": each.suite_name,
            "instances": each.instancenumbers,
            "hits": np.array(each.detEvals(TARGETS)).tolist(),
            "ert": each.detERT(TARGETS),
            "final": each.finalfunvals.tolist(),
        }
        for each in cocopp.pproc.DataSetList(str(folder))
    }


def by_optiprofiler(histories, tau):
    """Return the data and the performance profile of each solver, as corners and shares."""
    names = list(histories[0])
    values = np.full((len(names), len(histories), 1, 480), np.nan)
    for row, name in enumerate(names):
        for column, each in enumerate(histories):
            values[row, column, 0, : len(each[name])] = each[name]
    numbers = [[int(part[1:]) for part in name.split("_")[1:]] for name in names]
    minima = np.array([[cocoex.BareProblem("bbob", f, d, i).best_value()] for f, i, d in numbers])
    starts, is_call = values[:, 0, :, 0], ~np.isnan(values)
    ends = values[..., 0], starts, minima, is_call.sum(axis=-1)
    masks = np.isnan(starts), is_call, is_call[..., 0]
    work, _ = scoring.compute_convergence_work(values, *ends, tau, *masks)
    curves = {kind: [[None, None] for _ in histories] for kind in ("perf", "data")}
    sizes = [dimension for _, _, dimension in numbers]
    plotting._get_extended_performances_data_profile_axes(work, sizes, {"semilogx": False}, curves)
    return {kind: [np.array(mean).tolist() for _, mean in each] for kind, each in curves.items()}


if __name__ == "__main__":
    histories = [observed(solver) for solver in SOLVERS]
    folders = {path.parent for top in sys.argv[1:] for path in Path(top).rglob("*.info")}
    found = {str(folder): by_cocopp(folder) for folder in folders}
    found["profiles"] = [by_optiprofiler(histories, tau) for tau in (1e-1, 1e-3, 1e-5)]
    found["histories"] = dict(zip(SOLVERS, histories, strict=True))
    Path("peers.json").write_text(json.dumps(found))
