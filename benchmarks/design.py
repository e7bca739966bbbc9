"""Runs solvers on the suite `design`, and prints the tables of docs/search.md.

python benchmarks/design.py RUNS.jsonl [SOLVER ...] [--problems tuning] [--seeds 0 1] [--case noise]

Each run adds a line to RUNS.jsonl, and a run that is there is not made again. A solver is a name,
or module:attribute, with any settings after it, as in 'cobyqa,restarts=true'.

The score is the share of four targets that a feasible call reaches within so many times n + 1
calls. A target is a share of the gap from the minimum to the best decile of random feasible values.
"""

import argparse
import json
import time
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from threadpoolctl import threadpool_limits

from surrogate_core.core.arrays import Array
from surrogate_core.core.budget import BudgetSpent
from surrogate_core.core.streams import stream
from surrogate_core.problems.design import DESIGN, HELD_BACK, MINIMISERS
from surrogate_core.problems.registry import PROBLEMS
from surrogate_core.study.registry import method_named
from surrogate_core.trials.run import run_solver

OURS, TARGETS, CALLS_PER_INPUT = "surrogate_search", (1e-1, 1e-2, 1e-3, 1e-4), 30
CASES = ("plain", "noise", "failing", "parallel")  # 1% noise; 10% of the box fails; 8 in flight
GROUPS = {"tuning": DESIGN.keys() - HELD_BACK, "held_back": HELD_BACK, "all": DESIGN.keys()}
KEY = ["solver", "case", "problem", "seed"]


def failing_ball(name: str, seed: int) -> tuple[Array, float]:
    """Return a random ball that holds a tenth of the unit cube, but not the minimum."""
    space, rng = PROBLEMS[name].space, stream(name, seed, "failing ball")
    minimiser = space.to_unit_cube(np.array(MINIMISERS[name], float))
    cloud = space.to_unit_cube(space.from_unit_cube(rng.random((5000, space.inputs))))
    while True:
        centre = rng.random(space.inputs)
        radius = np.quantile(np.linalg.norm(cloud - centre, axis=1), 0.1)
        if np.linalg.norm(minimiser - centre) > radius + 1e-3:
            return centre, float(radius)


def run(solver: str, case: str, name: str, seed: int, most_seconds: float) -> dict[str, Any]:
    """Return the record of one run. Without noise, it stops at its last target."""
    formula, (use, *settings) = PROBLEMS[name], solver.split(",")
    gap, budget = formula.start_value - formula.minimum, CALLS_PER_INPUT * (formula.inputs + 1)
    centre, radius = failing_ball(name, seed) if case == "failing" else (0.0, 0.0)
    started, end, is_recorded = time.process_time(), "", False

    def watched(x: Array) -> Any:
        nonlocal end
        outputs = np.array(formula.function(x), float)
        if radius and np.linalg.norm(formula.space.to_unit_cube(x) - centre) < radius:
            outputs = outputs * np.nan
        value, *excess = np.atleast_1d(outputs)
        is_solved = value - formula.minimum <= TARGETS[-1] * gap and max(excess, default=0) <= 0
        if is_solved and case != "noise":
            end = end or "solved"
        elif time.process_time() - started > most_seconds:
            end = end or "cpu"
        return outputs

    def stop_once_recorded() -> None:
        nonlocal is_recorded
        if is_recorded:
            raise BudgetSpent
        is_recorded = bool(end)  # the referee records a call just after reporting its progress

    result = run_solver(
        replace(formula, function=watched).problem,
        seed,
        method_named(use, "solver").target,
        {key: yaml.safe_load(value) for key, value in (each.split("=") for each in settings)},
        {"relative": 0.01} if case == "noise" else {},
        budget,
        stop_once_recorded,
        parallel=8 if case == "parallel" else 1,
    )
    gaps = (result["improved_to"] - formula.minimum) / gap
    return dict(zip(KEY, (solver, case, name, seed), strict=True)) | {
        "hits": [min(result["improved_at"][gaps <= each], default=np.inf) for each in TARGETS],
        "final_gap": (result["f_final"] - formula.minimum) / gap,
        "calls": result["evaluations"],
        "seconds": result["method_seconds"],
        "is_cut_short": end == "cpu" and result["evaluations"] < budget,
    }


def read(path: Path) -> pd.DataFrame:
    """Return the runs, with their scores, and their calls to 1e-3 or else their budget."""
    runs = pd.DataFrame(map(json.loads, path.read_text().splitlines()))
    runs = runs[runs.problem.isin(DESIGN)].drop_duplicates(KEY, keep="last")
    hits, sizes = np.array([*runs.hits]), np.array([DESIGN[p].inputs + 1 for p in runs.problem])
    return runs.assign(
        at_10=(hits <= 10 * sizes[:, None]).mean(axis=1),
        at_30=(hits <= 30 * sizes[:, None]).mean(axis=1),
        answer=(runs.final_gap.to_numpy()[:, None] <= TARGETS).mean(axis=1),
        to_target=np.minimum(hits[:, 2], CALLS_PER_INPUT * sizes),
        is_reached=np.isfinite(hits[:, 2]),
        to_solve=hits[:, -1],
    )


def summary(runs: pd.DataFrame, every: pd.DataFrame) -> dict[str, Any]:
    """Return the figures of one solver in one case. Ratios are geometric means over shared runs."""

    def score(of: pd.DataFrame, end: str = "") -> str:
        return f"{of[f'at_10{end}'].mean():.2f} / {of[f'at_30{end}'].mean():.2f}" if len(of) else ""

    def beside(solver: str, case: str) -> pd.DataFrame:
        other = every[(every.solver == solver) & (every.case == case)]
        return runs.merge(other, on=["problem", "seed"], suffixes=("", "_other"))

    solver, case = runs.solver.iloc[0], runs.case.iloc[0]
    shared, serial = beside(OURS, case), beside(solver, "plain").query("is_reached_other")
    row = {"case": case, "solver": solver, "runs": len(runs), "problems": runs.problem.nunique()}
    row |= {"cut short": runs.is_cut_short.sum(), "score": score(runs)}
    for kind in ("box", "limited", "mixed"):
        row[kind] = score(runs[runs.problem.str.startswith(kind)])
    row["ms a call"] = f"{1e3 * runs.seconds.sum() / runs.calls.sum():.1f}"
    if solver != OURS and len(shared):
        row["ours there"] = score(shared, "_other")
        row["calls over ours"] = _mean_ratio(shared.to_target, shared.to_target_other)
    if case == "noise":
        row["score of the answer"] = f"{runs.answer.mean():.2f}"
    if case == "parallel" and len(serial):
        row["fewer rounds"] = _mean_ratio(serial.to_target_other, np.ceil(serial.to_target / 8))
    return row


def _mean_ratio(above: pd.Series, below: pd.Series) -> str:
    return f"{np.exp(np.log(above / below).mean()):.2f}"


def report(runs: pd.DataFrame) -> None:
    rows = [summary(each, runs) for _, each in runs.groupby(["case", "solver"])]
    print(pd.DataFrame(rows).fillna("").to_string(index=False))
    hard = runs[(runs.case == "plain") & runs.problem.str.contains("g01|g07|g10")]
    if len(hard):
        print("\nMedian calls to the last target:")
        print(hard.groupby(["solver", "problem"]).to_solve.median().unstack().to_string())


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("solvers", nargs="*")
    parser.add_argument("--problems", nargs="+", default=["all"], choices=[*GROUPS, *DESIGN])
    parser.add_argument("--seeds", nargs="+", type=int, default=range(6))
    parser.add_argument("--case", choices=CASES, default="plain")
    parser.add_argument("--cpu", type=float, default=np.inf, help="seconds that cut a run short")
    given = parser.parse_args()
    names = sorted({name for each in given.problems for name in GROUPS.get(each, [each])})
    given.runs.touch()
    made = {tuple(map(json.loads(line).get, KEY)) for line in given.runs.read_text().splitlines()}
    for seed, name, solver in product(given.seeds, names, given.solvers):
        if (solver, given.case, name, seed) not in made:
            method_named(solver.split(",")[0], "solver").interface  # noqa: B018 (imports it untimed)
            with threadpool_limits(1):
                record = run(solver, given.case, name, seed, given.cpu)
            with given.runs.open("a") as file:
                file.write(json.dumps(record) + "\n")
    runs = read(given.runs)
    report(runs[runs.problem.isin(names) & runs.seed.isin(given.seeds)])


if __name__ == "__main__":
    main()
