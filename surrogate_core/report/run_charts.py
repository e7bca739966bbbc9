"""The figures of an experiment that runs solvers."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.profiles import (
    Steps,
    calls_to_solve,
    data_profile,
    performance_profiles,
)
from surrogate_core.analysis.scores import FLOOR, gap_left, quantile
from surrogate_core.report.chart import Axis, Chart, Panel, Series, finite, thinned

TAUS = {1e-1: "1e-1", 1e-3: "1e-3", 1e-5: "1e-5"}  # each as the page writes it
MOST_CORNERS, MOST_CALLS, MOST_SEEDS = 200, 60, 1000
SOLVED = (
    "A run has solved its problem once it has visited a point with at most τ of the starting gap "
    "left. Failed runs count as unsolved."
)
SHARE = Axis("Runs solved", limits=(-0.02, 1.02), ticks={n / 4: f"{n / 4:.0%}" for n in range(5)})


def run_charts(comparison: Comparison, problems: slice) -> Iterator[Chart]:
    variables = ["calls_to_solve", "inputs", "budget", "status"]
    solvers = {label: runs[variables].load() for label, runs in comparison.contenders.items()}
    started = {label: runs for label, runs in solvers.items() if (runs.status != "pending").any()}
    data, performance = [], []
    for tau, written in TAUS.items():
        curves = {label: data_profile(runs, tau) for label, runs in started.items()}
        data.append(_profile(written, Axis("Calls / (inputs + 1)"), curves))
        costs = {label: calls_to_solve(runs, tau).values for label, runs in started.items()}
        ratio = Axis("Calls / fewest calls of any solver", is_log=True)
        performance.append(_profile(written, ratio, performance_profiles(costs)))
    yield Chart("data-profiles", "Data profiles", SOLVED, data)
    caption = (
        "At 1, the share of runs in which a solver was the quickest; at the right, the share that "
        "it solved at all."
    )
    yield Chart("performance-profiles", "Performance profiles", caption, performance)
    yield _convergence(
        {m: runs.isel(problem=problems) for m, runs in comparison.contenders.items()}
    )


def _profile(tau: str, x_axis: Axis, curves: dict[str, Steps]) -> Panel:
    series = []
    for label, (x, shares) in curves.items():
        shown = thinned(len(x), MOST_CORNERS)
        series.append(Series(label, "steps", x[shown], shares[shown]))
    return Panel(f"τ = {tau}", x_axis, SHARE, series)


def _convergence(solvers: dict[str, xr.Dataset]) -> Chart:
    some = next(iter(solvers.values()))
    calls, budgets, medians = some.evaluation.values, some.budget.values, {}
    for label, runs in solvers.items():
        runs = (
            runs[["best", "f_start", "f_reference", "status"]].isel(seed=slice(MOST_SEEDS)).load()
        )
        gaps = quantile(gap_left(runs, runs.best), 0.5, ["seed"])
        medians[label] = finite(gaps.transpose("problem", "evaluation").values).clip(min=FLOOR)
    panels = []
    for row, problem in enumerate(some.problem.values):
        shown = np.unique(calls.searchsorted(np.linspace(1, budgets[row], MOST_CALLS)))
        series = [Series(m, "line", calls[shown], gaps[row, shown]) for m, gaps in medians.items()]
        panels.append(Panel(str(problem), Axis("Calls"), Axis("Gap left", is_log=True), series))
    caption = "The share of the starting gap left at the best point so far: medians over seeds."
    return Chart("convergence", "Convergence", caption, panels)
