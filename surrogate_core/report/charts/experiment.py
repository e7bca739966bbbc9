"""Chooses an experiment's figures, and makes the two that models and solvers share."""

from collections.abc import Iterator

import numpy as np

from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.contenders import at_largest_size, pick_by_cross_validation
from surrogate_core.analysis.ranking import Ranking
from surrogate_core.report.charts.chart import Axis, Chart, Panel, Series, finite, rank_axis
from surrogate_core.report.charts.final_models import model_charts
from surrogate_core.report.charts.fits import fit_charts
from surrogate_core.report.charts.noise import noise_charts
from surrogate_core.report.charts.runs import CONVERGENCE, run_charts
from surrogate_core.results.fitted_models import NO_MODELS, Models
from surrogate_core.results.view import swept

MOST_PROBLEMS = 60  # only so many problems get a panel of their own


def charts_of(comparison: Comparison, models: Models = NO_MODELS) -> Iterator[Chart]:
    """Yield an experiment's figures. There are none until a trial has succeeded."""
    if not np.isfinite(comparison.shown.score).any():
        return
    yield from model_charts(models)
    charts = []
    if not comparison.medians.empty:
        charts += [_ranks(comparison)] if len(comparison.labels) > 1 else []
        charts.append(_cost(comparison))
        charts += noise_charts(comparison)
    by_problem = fit_charts if comparison.is_fit else run_charts
    parts = [p for chart in by_problem(comparison, slice(MOST_PROBLEMS)) for p in chart.in_parts()]
    # On problems of their own, readers want the values before the contest between methods.
    is_first = comparison.has_own_problems
    yield from sorted(charts + parts, key=lambda each: not (is_first and each.name == CONVERGENCE))


def _ranks(comparison: Comparison) -> Chart:
    """Return the chart of mean ranks, where bars join methods that no test separates."""
    if comparison.is_across:
        panels, over = [_rank_panel("", comparison.across)], f"the {comparison.unit}s"
    else:
        panels = [_rank_panel(*each) for each in comparison.within.items()]
        over = "the seeds or folds of each problem"
    return Chart(
        "ranks",
        "Ranks",
        f"Mean ranks over {over}; 1 is best, and failures rank last. "
        "A bar joins neighbours that the pairwise tests do not separate; their medians may come "
        "in another order.",
        panels,
        columns=2,
        row_height=95 + 26 * len(comparison.labels),
        has_legend=False,
    )


def _rank_panel(title: str, ranking: Ranking) -> Panel:
    order, cliques = ranking.order, ranking.cliques()
    series = [Series(m, "dot", [ranking.mean_ranks[m]], [row]) for row, m in enumerate(order)]
    gap = 0.025 * len(order)
    for column, clique in enumerate(cliques):
        rows = [order.index(clique[0]) - 0.2, order.index(clique[-1]) + 0.2]
        series.append(Series(None, "bar", [1 - gap * (column + 2)] * 2, rows))
    x = rank_axis(len(order))._replace(limits=(1 - gap * (len(cliques) + 2.5), len(order) + gap))
    return Panel(title, x, Axis("", limits=(len(order) - 0.5, -0.5), names=order), series)


def _cost(comparison: Comparison) -> Chart:
    """Return the chart of each method's score against its time and, for solvers, its calls."""
    costs = {"seconds": "Seconds for a trial"}
    caption = "The scores of the standings, against median costs; lower left is better."
    groups = {label: at_largest_size(comparison.contenders[label]) for label in comparison.labels}
    if not comparison.is_fit:
        if all("method_seconds" in g and g.method_seconds.notnull().any() for g in groups.values()):
            costs = {"method_seconds": "CPU seconds of the method"}
            caption += " A method's time leaves out its calls."
        costs["evaluations"] = "Calls made"
    elif any(map(swept, groups.values())):
        caption += " A swept model's time is that of its picked setting alone."
    trials = [
        pick_by_cross_validation(g, swept(g) * comparison.is_fit, list(costs))
        for g in groups.values()
    ]

    measure, scores = comparison.overall or (None, comparison.mean_ranks)
    title = measure.heading if measure else "Mean rank"
    if measure and measure.sign < 0:
        scores, caption = -scores, caption.replace("lower left", "upper left")
    y_axis, panels = Axis.fitted(title, [scores], span=10), []
    for name, title in costs.items():
        spent = [each[name].values[each.status.values == "ok"] for each in trials]
        medians = [np.nanmedian(each) if np.isfinite(each).any() else np.nan for each in spent]
        series = [
            Series(label, "dot", [x], finite([scores[label]]))
            for label, x in zip(groups, medians, strict=True)
        ]
        panels.append(Panel("", Axis.fitted(title, [medians], span=10), y_axis, series))
    return Chart("cost", "Accuracy against cost", caption, panels)
