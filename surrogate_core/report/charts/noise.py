"""The figure of an experiment whose noise is a list of levels."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from surrogate_core.analysis.comparison import Comparison
from surrogate_core.report.charts.chart import Axis, Chart, Panel, Series, finite, rank_axis


def noise_charts(comparison: Comparison) -> Iterator[Chart]:
    """Yield the chart of scores and mean ranks against each listed kind of noise."""
    levels, panels = comparison.experiment.noise_levels.loc[comparison.medians.index], []
    for kind in levels.columns[levels.nunique() > 1]:
        medians = dict(list(comparison.medians.groupby(levels[kind])))
        # Levels are spaced evenly, since they grow by factors and the first is usually 0.
        x_axis = Axis(f"Noise: {kind.replace('_', ' ')}", names=[f"{level:g}" for level in medians])
        overall = list(filter(None, map(comparison.overall_of, medians.values())))
        if len(overall) == len(medians):
            measure = overall[0][0]
            series = _lines([measure.sign * scores for _, scores in overall])
            y_axis = Axis.fitted(measure.heading, (each.y for each in series), span=10)
            panels.append(Panel("", x_axis, y_axis, series))
        if len(comparison.labels) > 1:
            series = _lines(list(map(comparison.mean_ranks_of, medians.values())))
            panels.append(Panel("", x_axis, rank_axis(len(comparison.labels)), series))
    caption = (
        "Scores as in the standings, and mean ranks of the medians over seeds, on the problems at "
        "each level. The scores themselves are free of the added noise."
    )
    if len(levels.columns) > 1:
        caption += " A panel pools the levels of the other kinds of noise."
    if panels:
        yield Chart("noise", "Results against noise level", caption, panels, columns=2)


def _lines(by_level: list[pd.Series]) -> list[Series]:
    table = pd.DataFrame(by_level)
    return [Series(m, "marked line", np.arange(len(table)), finite(table[m])) for m in table]
