"""The figures of a chosen model: what matters to its output, and how."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.space import Space
from surrogate_core.final_model.recipe import Recipe
from surrogate_core.report.charts.chart import Axis, Chart, Contour, Panel, Series, thinned
from surrogate_core.results.fitted_models import Models

MOST_MODELS, MOST_UNFOLDED = 20, 2
MOST_ROWS, MOST_POINTS = 20, 500  # inputs in the chart of indices, and data on a contour
STRIPE = (-0.499, 0.499)
ROW_OFFSET = 0.16  # between an input's two indices


def model_charts(models: Models) -> Iterator[Chart]:
    """Yield the figures of each problem's chosen model, unless its indices mean nothing."""
    for number, (problem, (recipe, _, effects, _)) in enumerate(
        islice(models.items(), MOST_MODELS)
    ):
        if effects is None or effects.indices is None or not effects.curves:
            continue
        charts = [
            _indices(problem, recipe, effects.indices),
            _effects(problem, recipe, effects.curves),
        ]
        if effects.contour is not None:
            charts.insert(1, _contour(problem, recipe, effects.curves[:2], effects.contour))
        for chart in charts:
            name = chart.name + f"-{problem}" * (len(models) > 1)
            yield chart._replace(name=name, is_extra=number >= MOST_UNFOLDED, has_legend=False)


def _indices(problem: str, recipe: Recipe, indices: Array) -> Chart:
    first, total = np.hsplit(indices, 2)
    order, series = np.argsort(-total[:, 0], kind="stable")[:MOST_ROWS], []
    for values, shift, note in ((first, -ROW_OFFSET, "first-order"), (total, ROW_OFFSET, "total")):
        rows, gaps = np.arange(len(order)) + shift, np.full(len(order), np.nan)
        ends = np.column_stack([values[order, 1:], gaps]).ravel()
        series.append(Series(None, "line", ends, np.repeat(rows, 3)))
        style: Any = "dot" if note == "total" else "points"
        series.append(Series(recipe.label, style, values[order, 0], rows, note=note))
    names = [recipe.facts.inputs[k] for k in order]
    across = Axis(f"Share of the variance of {recipe.output}", limits=(-0.02, 1.02), is_share=True)
    down = Axis("", limits=(len(order) - 0.5, -0.5), names=names)
    caption = (
        f"Sobol indices from {recipe.label}, for inputs that vary independently and evenly over "
        "their ranges. The open marker is an input's share by itself, and the solid one includes "
        "its interactions. The lines are intervals that allow for the model's own error."
    )
    panels, height = [Panel("", across, down, series)], max(100 + 36 * len(order), 290)
    return Chart("sensitivity", f"What matters to {problem}", caption, panels, row_height=height)


def _effects(problem: str, recipe: Recipe, curves: list[tuple[int, Array]]) -> Chart:
    space, panels = recipe.facts.space, []
    low = min((effect - band).min() for _, (_, effect, band) in curves)
    high = max((effect + band).max() for _, (_, effect, band) in curves)
    margin = 0.05 * (high - low)
    up = Axis(recipe.output, limits=(float(low - margin), float(high + margin)))
    for column, curve in curves:
        if space.is_category[column]:  # a short level line for each choice
            curve = np.repeat(curve, 3, axis=1) + np.outer(
                [1, 0, 0], [-0.3, 0.3, 0] * curve.shape[1]
            )
            curve[1:, 2::3] = np.nan
        x, effect, band = curve
        style: Any = "marked line" if space.type_of[space.names[column]].integer else "line"
        line = Series(recipe.label, style, x, effect, (effect - band, effect + band))
        panels.append(Panel("", _axis(space, column), up, [line]))
    caption = (
        "The mean prediction at each value of one input, over all values of the others, on one "
        "scale. The band is 1.96 times the model's own error there. A level line does not rule out "
        "an interaction."
    )
    return Chart("effects", f"Each input's effect on {problem}", caption, panels, row_height=240)


def _contour(problem: str, recipe: Recipe, pair: list[tuple[int, Array]], values: Array) -> Chart:
    space, rows = recipe.facts.space, recipe.x[thinned(len(recipe.x), MOST_POINTS)]
    (across, (x, _, _)), (up, (y, _, _)) = pair
    # There is nothing between two choices, so each gets a stripe of its own.
    if space.is_category[across]:
        x, values = np.add.outer(x, STRIPE).ravel(), np.repeat(values, 2, axis=1)
    if space.is_category[up]:
        y, values = np.add.outer(y, STRIPE).ravel(), np.repeat(values, 2, axis=0)
    data = Series(None, "points", rows[:, across], rows[:, up])
    panel = Panel("", _axis(space, across), _axis(space, up), [data], contour=Contour(x, y, values))
    caption = (
        "The mean prediction over the other inputs, against the two that matter most. The markers "
        f"are {'the' if len(rows) == len(recipe.x) else f'{len(rows)} of the'} points that the "
        "model was fitted to."
    )
    title = f"{problem} against {space.names[across]} and {space.names[up]}"
    return Chart("contour", title, caption, [panel], row_height=380, heat_title=recipe.output)


def _axis(space: Space, column: int) -> Axis:
    kind = space.type_of[name := space.names[column]]
    return Axis(name, kind.log, names=kind.choices)
