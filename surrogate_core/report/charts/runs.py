"""The figures of an experiment that runs solvers."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

from surrogate_core.analysis import profiles
from surrogate_core.analysis.budget_ranks import medians_by_budget
from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.measures import FLOOR, GAP
from surrogate_core.analysis.runtimes import runtimes_of
from surrogate_core.analysis.scores import failures_last, gap_left, quantile
from surrogate_core.analysis.testbeds import Testbed
from surrogate_core.analysis.wording import BEST_FOUND, counted
from surrogate_core.core.arrays import Array
from surrogate_core.report.charts.chart import (
    PANELS_IN_A_CHART,
    Axis,
    Chart,
    Panel,
    Series,
    finite,
    rank_axis,
    thinned,
)
from surrogate_core.report.charts.runtimes import MOST_FUNCTIONS, runtime_charts

TAUS = {1e-1: "1e-1", 1e-3: "1e-3", 1e-5: "1e-5"}  # each as the page writes it
MOST_CORNERS, MOST_CALLS, MOST_SEEDS = 200, 100, 1000
CONVERGENCE = "convergence"
REACHED = (
    "A run has reached τ once any of its calls left at most τ of the starting gap; failed runs "
    "never do. In the standings, a run is solved only if the point that it returns does so."
)
SHARE = Axis("Runs that reached τ", limits=(-0.02, 1.02), is_share=True)


def run_charts(comparison: Comparison, problems: slice) -> Iterator[Chart]:
    """Yield the runtimes, ranks, profiles and convergence. `problems` are outside any testbed."""
    for testbed in comparison.testbeds if comparison.with_errors else ():
        yield from runtime_charts(testbed, runtimes_of(comparison, testbed.problems.index))
    if len(comparison.medians) > 1 and len(comparison.labels) > 1:
        yield from _rank_against_budget(comparison)
    if comparison.solvable:
        yield from _profiles(comparison)
    names = comparison.outside_testbeds[problems]
    by_call = [_convergence(comparison, pd.Series(names, names))] if names else []
    by_call += [chart for each in comparison.testbeds for chart in _by_dimension(comparison, each)]
    yield from by_call
    if comparison.labels and "parallel" in comparison.contenders[comparison.labels[0]]:
        yield from (_by_round(comparison, chart) for chart in by_call)


def _rank_against_budget(comparison: Comparison) -> Iterator[Chart]:
    """Yield the chart of mean ranks over all the problems, and over those of each dimension."""
    medians, shown = dict(medians_by_budget(comparison, MOST_SEEDS)), {"": comparison.medians.index}
    if len(comparison.testbeds) == 1 and not comparison.outside_testbeds:
        sizes = {counted(d, "dimension"): p for (d,), p in comparison.testbeds[0].by("dimension")}
        shown = {"All problems": shown[""]} | sizes if len(sizes) > 1 else shown
    is_relative = comparison.experiment.budget_units != "calls"
    budgets, panels = np.array(list(medians)), []
    x_axis = Axis("Calls / (inputs + 1)" if is_relative else "Calls", is_log=True)
    for title, problems in shown.items():
        if (tables := [each[each.index.isin(problems)] for each in medians.values()])[0].empty:
            continue
        ranks = pd.DataFrame(map(comparison.mean_ranks_of, tables))
        series = [Series(label, "marked line", budgets, ranks[label].values) for label in ranks]
        panels.append(Panel(title, x_axis, rank_axis(len(series)), series))
    caption = (
        f"Mean ranks over the {comparison.unit}s, by the median over seeds of the best call so "
        "far; 1 is best. The runs are cut short, not repeated, so a solver that plans for its "
        "budget may do better with a smaller one. The verdict judges the returned points."
    )
    if panels:
        yield Chart("rank-against-budget", "Rank against budget", caption, panels)


def _profiles(comparison: Comparison) -> Iterator[Chart]:
    """Yield the data and performance profiles over the problems that a run can solve."""
    variables, started = ["calls_to_solve", "inputs", "budget", "status"], {}
    for label in comparison.labels:
        runs = comparison.contenders[label][variables].load()
        runs = runs.assign(status=runs.status.where(comparison.is_compared, "pending"))
        started[label] = runs.sel(problem=comparison.solvable)
    left_out = " Problems with no known minimum are left out." * (
        len(comparison.solvable) < len(comparison.medians)
    )
    left_out += f" {BEST_FOUND}" * bool(comparison.against_best_found)
    data, performance = [], []
    for tau, written in TAUS.items():
        curves = {label: profiles.data_profile(runs, tau) for label, runs in started.items()}
        data.append(_profile(written, Axis("Calls / (inputs + 1)"), curves))
        costs = {m: profiles.calls_to_solve(runs, tau).values for m, runs in started.items()}
        ratio = Axis("Calls / fewest calls of any solver", is_log=True)
        performance.append(_profile(written, ratio, profiles.performance_profiles(costs)))
    yield Chart("data-profiles", "Data profiles", REACHED + left_out, data)
    caption = (
        "At 1, the share of runs in which a solver was the quickest to reach τ; at the right, the "
        f"share in which it reached τ at all.{left_out}"
    )
    yield Chart("performance-profiles", "Performance profiles", caption, performance)


def _profile(tau: str, x_axis: Axis, curves: dict[str, profiles.Steps]) -> Panel:
    series = []
    for label, (x, shares) in curves.items():
        shown = thinned(len(x), MOST_CORNERS)
        series.append(Series(label, "steps", x[shown], shares[shown]))
    return Panel(f"τ = {tau}", x_axis, SHARE, series)


def _by_dimension(comparison: Comparison, testbed: Testbed) -> Iterator[Chart]:
    """Yield a testbed's convergence in each dimension, with a panel for each function."""
    is_large = len(list(testbed.by("dimension", "title"))) > PANELS_IN_A_CHART
    for (dimension,), problems in testbed.by("dimension"):
        titles = testbed.problems["title"][problems]
        chart = _convergence(comparison, titles[titles.isin(titles.unique()[:MOST_FUNCTIONS])])
        name, part = f"{CONVERGENCE}-{dimension}d", counted(dimension, "dimension")
        chart = chart._replace(name=name, part=part, is_extra=is_large, is_folded=is_large)
        yield chart.compact().of_testbed(testbed.name)


def _convergence(comparison: Comparison, titles: pd.Series) -> Chart:
    """Return the chart of the best value against calls. `titles` gives each problem's panel.

    A benchmark whose minimum is known is drawn as the gap left, and others in their own units.
    """
    names = titles.index.tolist()
    has_units = {
        n: comparison.facts[n].is_own or not comparison.measures[n].is_error for n in names
    }
    in_units = xr.DataArray(list(has_units.values()), dims="problem")
    signs = np.where(in_units, [comparison.facts[name].sign for name in names], 1)
    is_compared = comparison.is_compared.sel(problem=names)

    def by_panel(runs: xr.Dataset, values: xr.DataArray) -> Array:
        medians = signs[:, None] * _medians(runs, values, in_units).reshape(len(names), -1)
        return finite(pd.DataFrame(medians).groupby(titles.values, sort=False).median())

    curves, ends = {}, {}
    for label in comparison.labels:
        runs = comparison.contenders[label].sel(problem=names)
        runs = runs.assign(status=runs.status.where(is_compared, "pending"))
        scalars = runs[["f_final", "f_start", "f_reference", "status"]].load()
        first = scalars.assign(best=runs.best).isel(seed=slice(MOST_SEEDS)).load()
        curves[label], ends[label] = by_panel(first, first.best), by_panel(scalars, scalars.f_final)

    calls, budgets, panels = runs.evaluation.values, runs.budget.to_series(), []
    for row, (name, title) in enumerate(titles.drop_duplicates().items()):
        shown = np.unique(calls.searchsorted(np.linspace(1, budgets[name], MOST_CALLS)))
        series = [Series(m, "steps", calls[shown], each[row, shown]) for m, each in curves.items()]
        series += [
            Series(label, "dot", [budgets[name]], each[row], note="returned")
            for label, each in ends.items()
        ]
        y_axis = Axis(GAP.heading, is_log=True)
        if has_units[name]:
            output = comparison.facts[name].output or "value"
            y_axis = Axis.fitted(output, (each.y for each in series))
        panels.append(Panel(title, Axis("Calls"), y_axis, series))
    caption = (
        f"Medians over seeds{', then over instances' * (not titles.is_unique)}. A line follows the "
        "best feasible call so far. The marker at the budget is the point that the solver "
        "returned, which the tables and the verdict judge."
    )
    return Chart(CONVERGENCE, "Convergence", caption, panels)


def _by_round(comparison: Comparison, by_call: Chart) -> Chart:
    """Return the convergence against rounds, each of which makes `parallel` calls at once."""
    at_once = {label: _calls_in_a_round(runs) for label, runs in comparison.contenders.items()}

    def in_rounds(series: Series) -> Series:
        return series._replace(x=np.ceil(np.divide(series.x, at_once[str(series.label)])))

    panels = [
        p._replace(x=Axis("Rounds"), series=[*map(in_rounds, p.series)]) for p in by_call.panels
    ]
    caption = (
        "The same runs against rounds, which is their wall time in units of one call where there "
        "are enough workers. A solver that makes one call at a time needs a round for each."
    )
    name = by_call.name.replace(CONVERGENCE, "rounds", 1)
    return by_call._replace(name=name, title="Convergence by round", caption=caption, panels=panels)


def _calls_in_a_round(runs: xr.Dataset) -> float:
    """Return a solver's `parallel` or, if it left some rounds short, its mean calls in a round."""
    if (runs.rounds > np.ceil(runs.evaluations / runs.parallel)).any():
        return float(runs.evaluations.sum() / runs.rounds.sum())
    return float(runs.parallel.fillna(1).max())


def _medians(runs: xr.Dataset, values: xr.DataArray, in_units: xr.DataArray) -> Array:
    """Return the medians over seeds of `values`, or of their gaps, with the problems first."""
    gaps = gap_left(runs, values).clip(min=FLOOR)
    scores = failures_last(values, runs.status).where(in_units, gaps)
    return quantile(scores, 0.5, ["seed"]).transpose("problem", ...).values
