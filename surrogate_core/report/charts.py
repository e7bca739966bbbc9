"""An experiment's figures, starting with those that fits and runs share."""

from collections.abc import Iterator

import numpy as np

from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.contenders import at_largest_size, pick_by_cross_validation
from surrogate_core.analysis.ranking import Ranking
from surrogate_core.report.chart import Axis, Chart, Panel, Series, finite, fitting_axis
from surrogate_core.report.fit_charts import fit_charts
from surrogate_core.report.run_charts import run_charts

MOST_PROBLEMS = 60  # that get panels of their own


def charts_of(comparison: Comparison) -> Iterator[Chart]:
    """None where there is nothing to draw."""
    if not np.isfinite(comparison.shown.score).any():
        return
    if not comparison.medians.empty:
        if len(comparison.labels) > 1:
            yield _ranks(comparison)
        yield _cost(comparison)
    own = fit_charts if comparison.experiment.attrs["kind"] == "fit" else run_charts
    for chart in own(comparison, slice(MOST_PROBLEMS)):
        yield from chart.in_parts()


def _ranks(comparison: Comparison) -> Chart:
    if comparison.is_across:
        panels, over = [_rank_panel("", comparison.across)], "the problems"
    else:
        panels = [_rank_panel(*each) for each in comparison.within.items()]
        over = "the seeds or folds of each problem"
    return Chart(
        "ranks",
        "Ranks",
        f"Mean ranks over {over}; 1 is best, and failures rank last. "
        "A bar joins neighbours that the pairwise tests do not separate.",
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
    ranks = {float(rank): str(rank) for rank in range(1, len(order) + 1, 1 + len(order) // 13)}
    x = Axis("Mean rank", limits=(1 - gap * (len(cliques) + 2.5), len(order) + gap), ticks=ranks)
    names = {float(row): method for row, method in enumerate(order)}
    return Panel(title, x, Axis("", limits=(len(order) - 0.5, -0.5), ticks=names), series)


def _cost(comparison: Comparison) -> Chart:
    is_fit = comparison.experiment.attrs["kind"] == "fit"
    costs = {"seconds": "Seconds for a trial"} | ({} if is_fit else {"evaluations": "Calls made"})
    errors, trials = finite(comparison.typical_errors), {}
    for label in comparison.labels:
        group = at_largest_size(comparison.contenders[label])
        swept = list(group.attrs["swept"]) if is_fit else []
        trials[label] = pick_by_cross_validation(group, swept, list(costs))

    panels = []
    for name, title in costs.items():
        spent = [each[name].values[each.status.values == "ok"] for each in trials.values()]
        medians = [np.median(each) if len(each) else np.nan for each in spent]
        series = [
            Series(m, "dot", [x], [y]) for m, x, y in zip(trials, medians, errors, strict=True)
        ]
        y = fitting_axis("NRMSE" if is_fit else "Gap left", [errors], span=10 * is_fit)
        panels.append(Panel("", fitting_axis(title, [medians], span=10), y, series))
    caption = "The errors of the standings, against median costs; lower left is better."
    caption += " A swept model's time is that of its picked setting alone." * is_fit
    return Chart("cost", "Accuracy against cost", caption, panels)
