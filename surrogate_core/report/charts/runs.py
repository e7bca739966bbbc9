"""The figures of an experiment that runs solvers."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from surrogate_core.analysis import profiles
from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.measures import FLOOR, GAP
from surrogate_core.analysis.scores import failures_last, gap_left, quantile
from surrogate_core.core.arrays import Array
from surrogate_core.report.charts.chart import Axis, Chart, Panel, Series, finite, thinned

TAUS = {1e-1: "1e-1", 1e-3: "1e-3", 1e-5: "1e-5"}  # each as the page writes it
MOST_CORNERS, MOST_CALLS, MOST_SEEDS = 200, 100, 1000
CONVERGENCE = "convergence"
REACHED = (
    "A run has reached τ once any of its calls left at most τ of the starting gap; failed runs "
    "never do. In the standings, a run is solved only if the point that it returns does so."
)
SHARE = Axis("Runs that reached τ", limits=(-0.02, 1.02), is_share=True)


def run_charts(comparison: Comparison, problems: slice) -> Iterator[Chart]:
    """Yield the data and performance profiles, and the convergence of these problems."""
    if comparison.with_errors:
        yield from _profiles(comparison)
    yield (by_call := _convergence(comparison, problems))
    if comparison.labels and "parallel" in comparison.contenders[comparison.labels[0]]:
        yield _by_round(comparison, by_call)


def _profiles(comparison: Comparison) -> Iterator[Chart]:
    """Yield the data and performance profiles over the problems whose minimum is known."""
    variables, started = ["calls_to_solve", "inputs", "budget", "status"], {}
    for label in comparison.labels:
        runs = comparison.contenders[label][variables].load()
        runs = runs.assign(status=runs.status.where(comparison.is_compared, "pending"))
        started[label] = runs.sel(problem=comparison.with_errors)
    left_out = " Problems with no known minimum are left out." * any(
        not each.is_error for each in comparison.measures.values()
    )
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


def _convergence(comparison: Comparison, problems: slice) -> Chart:
    """Return the chart of the best value against calls, with a panel for each problem.

    A user's own problem is drawn in the units of its output, and a built-in one as the gap left.
    """
    names = list(comparison.facts)[problems]
    in_units = xr.DataArray([comparison.facts[name].is_own for name in names], dims="problem")
    signs = np.where(in_units, [comparison.facts[name].sign for name in names], 1)
    curves, ends = {}, {}
    for label in comparison.labels:
        runs = comparison.contenders[label].isel(problem=problems)
        runs = runs.assign(status=runs.status.where(comparison.is_compared[problems], "pending"))
        scalars = runs[["f_final", "f_start", "f_reference", "status"]].load()
        first = scalars.assign(best=runs.best).isel(seed=slice(MOST_SEEDS)).load()
        curves[label] = signs[:, None] * _medians(first, first.best, in_units)
        ends[label] = signs * _medians(scalars, scalars.f_final, in_units)

    calls, budgets, panels = runs.evaluation.values, runs.budget.values, []
    for row, name in enumerate(names):
        shown = np.unique(calls.searchsorted(np.linspace(1, budgets[row], MOST_CALLS)))
        series = [Series(m, "steps", calls[shown], each[row, shown]) for m, each in curves.items()]
        series += [
            Series(label, "dot", [budgets[row]], [each[row]], note="returned")
            for label, each in ends.items()
        ]
        y_axis = Axis(GAP.heading, is_log=True)
        if in_units[row]:
            output = comparison.facts[name].output or "value"
            y_axis = Axis.fitted(output, (each.y for each in series))
        panels.append(Panel(name, Axis("Calls"), y_axis, series))
    caption = (
        "Medians over seeds. A line follows the best feasible call so far. The marker at the "
        "budget is the point that the solver returned, which the tables and the verdict judge."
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
    return Chart("rounds", "Convergence by round", caption, panels)


def _calls_in_a_round(runs: xr.Dataset) -> float:
    """Return a solver's `parallel` or, if it left some rounds short, its mean calls in a round."""
    if (runs.rounds > np.ceil(runs.evaluations / runs.parallel)).any():
        return float(runs.evaluations.sum() / runs.rounds.sum())
    return float(runs.parallel.fillna(1).max())


def _medians(runs: xr.Dataset, values: xr.DataArray, in_units: xr.DataArray) -> Array:
    """Return the medians over seeds of `values`, or of their gaps, with the problems first."""
    gaps = gap_left(runs, values).clip(min=FLOOR)
    scores = failures_last(values, runs.status).where(in_units, gaps)
    return finite(quantile(scores, 0.5, ["seed"]).transpose("problem", ...).values)
