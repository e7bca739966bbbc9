"""The figures of an experiment that fits models."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.contenders import at_largest_size, pick_by_cross_validation
from surrogate_core.analysis.measures import FLOOR
from surrogate_core.analysis.picked_fits import picked_fits
from surrogate_core.analysis.scores import failures_last, quantile
from surrogate_core.report.charts.chart import Axis, Chart, Panel, Series, finite, thinned
from surrogate_core.results.view import swept

MOST_POINTS, MOST_CELLS = 100, 30  # along a curve, and along a side of a heat map
MODELS_SCATTERED = 3
QUARTILES = (0.25, 0.5, 0.75)
BANDS = (
    "Lines are medians over seeds, and bands hold the middle half. Failed fits count as the "
    "worst, and leave a gap."
)
PICKED = "A ring marks the setting that cross-validation picked most often."

Picks = list[dict[str, Any]]  # for each problem, the swept values picked most often


def fit_charts(comparison: Comparison, problems: slice) -> Iterator[Chart]:
    """Yield the sweeps, heat maps, learning curves and scatter plots of these problems."""
    groups = {label: g.isel(problem=problems) for label, g in comparison.contenders.items()}
    largest = {label: at_largest_size(group) for label, group in groups.items()}
    settings = (name for g in groups.values() for name in swept(g) if g.sizes[name] > 1)
    picks = {
        label: [fit.setting for fit in picked_fits(g, comparison.is_compared[problems]).values()]
        for label, g in largest.items()
        if swept(g)
    }
    for setting in dict.fromkeys(settings):
        yield from _sweeps(largest, setting, picks)
    for label, group in largest.items():
        if len(sides := [name for name in swept(group) if group.sizes[name] > 1]) > 1:
            yield _heat_map(label, group, (sides[0], sides[1]), picks[label])
    if next(iter(groups.values())).sizes.get("train", 1) > 1:
        yield _learning_curves(comparison, problems)
    yield _predictions(comparison, largest)


def _banded_lines(label: str, x: Any, values: xr.DataArray, along: str) -> list[Series]:
    """Return, for each problem, a line of the medians over seeds in a band of the quartiles.

    Values that lack the dimension `along` give a level line.
    """
    levels = [quantile(values, level, ["seed"]).transpose("problem", ...) for level in QUARTILES]
    rows = (finite(each).reshape(values.sizes["problem"], -1) * np.ones(len(x)) for each in levels)
    style: Any = "marked line" if values.sizes.get(along, 1) > 1 else "line"
    return [Series(label, style, x, mid, (low, high)) for low, mid, high in zip(*rows, strict=True)]


def _positions(group: xr.Dataset, setting: str, picks: Picks) -> dict[int, int]:
    """Return, by problem, the index of a setting's picked value. A model that failed has none."""
    places = {value: place for place, value in enumerate(group[setting].values.tolist())}
    return {row: places[each[setting]] for row, each in enumerate(picks) if each}


def _sweeps(
    groups: dict[str, xr.Dataset], setting: str, picks: dict[str, Picks]
) -> Iterator[Chart]:
    """Yield the charts of the test error and of the training error against one swept setting."""
    grids = {label: g[setting].values for label, g in groups.items() if setting in g.dims}
    if all(grid.dtype.kind in "if" for grid in grids.values()):
        x_axis = Axis.fitted(setting, grids.values(), span=99)
    else:
        texts = dict.fromkeys(str(value) for grid in grids.values() for value in grid)
        places = {text: place for place, text in enumerate(texts)}
        grids = {label: np.array([places[str(v)] for v in grid]) for label, grid in grids.items()}
        x_axis = Axis(setting, names=list(texts))
    ends = np.array([min(map(np.min, grids.values())), max(map(np.max, grids.values()))])

    curves, marks = {}, {}
    for label, group in groups.items():
        x = grids.get(label, ends)
        picked = _positions(group, setting, picks[label]) if label in grids else {}
        kept = {*np.argsort(x)[thinned(len(x), MOST_POINTS)], *picked.values()}
        shown = sorted(kept, key=x.__getitem__)
        marks[label] = {row: shown.index(place) for row, place in picked.items()}
        group = group.isel({setting: shown}) if label in grids else group
        others = [name for name in swept(group) if name != setting]
        fits = pick_by_cross_validation(group, others, ["rmse", "train_max_error"])
        curves[label] = x[shown], fits

    caption = (
        f"{BANDS} {PICKED} A model without this setting is a level line; other swept settings "
        "are picked by cross-validation."
    )
    for variable, name, title in (
        ("rmse", "sweep", "RMSE"),
        ("train_max_error", "training-error", "Largest training error"),
    ):
        lines = {
            label: _banded_lines(label, x, failures_last(fits[variable], fits.status), setting)
            for label, (x, fits) in curves.items()
        }
        panels = []
        for row, problem in enumerate(next(iter(groups.values())).problem.values):
            series = [each[row] for each in lines.values()]
            series += [
                Series(line.label, "ring", line.x[[place]], line.y[[place]], note="picked")
                for label, line in zip(lines, series, strict=True)
                if (place := marks[label].get(row)) is not None
            ]
            # An interpolating model's training error is 0, which a log axis cannot show.
            span = 30 if variable == "rmse" else math.inf
            y_axis = Axis.fitted(title, (each.y for each in series), span)
            panels.append(Panel(str(problem), x_axis, y_axis, series))
        heading = f"{title} against {setting}"
        yield Chart(f"{name}-{setting}", heading, caption, panels, is_extra=variable != "rmse")


def _heat_map(label: str, group: xr.Dataset, sides: tuple[str, str], picks: Picks) -> Chart:
    """Return the chart of one model's error against two of its swept settings."""
    across, up = sides
    for name in sides:
        picked = _positions(group, name, picks).values()
        group = group.isel({name: sorted({*thinned(group.sizes[name], MOST_CELLS), *picked})})
    others = [name for name in swept(group) if name not in (across, up)]
    fits = pick_by_cross_validation(group, others, ["nrmse"])
    medians = quantile(failures_last(fits.nrmse, fits.status), 0.5, ["seed"])
    logs = finite(np.log10(medians.transpose("problem", up, across).values.clip(min=FLOOR)))
    x_axis, y_axis = (Axis(name, names=_names(group[name].values.tolist())) for name in sides)
    x, y = (_positions(group, name, picks) for name in sides)
    panels = []
    for row, problem in enumerate(group.problem.values):
        marks = [Series(label, "ring", [x[row]], [y[row]], note="picked")] if row in x else []
        panels.append(Panel(str(problem), x_axis, y_axis, marks, logs[row]))
    caption = f"Medians over seeds; darker is better. A blank cell failed, or is pending. {PICKED}"
    title = f"{label}: error against {across} and {up}"
    return Chart(f"heat-map-{label}", title, caption, panels, heat_title="log10 NRMSE")


def _learning_curves(comparison: Comparison, problems: slice) -> Chart:
    scores = comparison.experiment.group("summary").score.isel(problem=problems)
    scores = 10 ** scores.sortby("train")
    x, units = scores.train.values, comparison.experiment.train_units
    lines = [_banded_lines(m, x, scores.sel(label=m), "train") for m in comparison.contenders]
    x_axis, panels = Axis.fitted(f"Training {units}", [x], span=5).ticked_at(x), []
    for problem, *series in zip(scores.problem.values, *lines, strict=True):
        y_axis = Axis.fitted("NRMSE", (each.y for each in series), span=10)
        panels.append(Panel(str(problem), x_axis, y_axis, series))
    return Chart("learning-curves", "Learning curves", BANDS, panels)


def _predictions(comparison: Comparison, groups: dict[str, xr.Dataset]) -> Chart:
    """Return the chart of predicted against true values, for the best models."""
    designs = comparison.experiment.group("designs").isel(seed=0)
    fits = {}
    for label, group in groups.items():
        variables = [name for name in ("predicted", "held_out") if name in group]
        fits[label] = pick_by_cross_validation(group.isel(seed=0), swept(group), variables)

    panels = []
    for row, problem in enumerate(next(iter(groups.values())).problem.values):
        is_ranked = problem in comparison.cases
        order = comparison.medians.loc[problem].sort_values().index if is_ranked else fits
        series: list[Series] = []
        for label in list(order)[:MODELS_SCATTERED]:
            predicted = fits[label].predicted.values[row]
            true = fits[label].held_out.values[row] if "held_out" in fits[label] else [np.nan]
            if np.isnan(true).all() and "y_test" in designs:
                true = np.append(designs.y_test[row, : len(predicted)], predicted * np.nan)
            true = np.resize(true, len(predicted))
            if (known := np.isfinite(true + predicted)).any():
                series.insert(0, Series(label, "points", true[known], predicted[known]))
        ends = [f(series[0].x) for f in (np.min, np.max)] if series else []
        guide = Series(None, "line", ends, ends)
        panels.append(_predicted_against_true(str(problem), [guide, *series]))
    caption = "Up to 100 points that were not fitted, for the first seed and the three best models."
    if any(panel.x.is_log for panel in panels):
        caption += " On log axes, a prediction of zero or less is drawn at the bottom."
    return Chart("predictions", "Predicted against true", caption, panels)


def _predicted_against_true(problem: str, series: list[Series]) -> Panel:
    """Return one scatter panel, on log axes if the true values span two decades."""
    across = Axis.fitted("True", (each.x for each in series), span=100)
    if across.is_log:
        values = np.concatenate([np.append(each.x, each.y) for each in series])
        bottom = values[values > 0].min() / 3
        series = [each._replace(y=np.maximum(each.y, bottom)) for each in series]
    return Panel(problem, across, across._replace(title="Predicted"), series)


def _names(values: list[Any]) -> list[str]:
    return [f"{value:g}" if type(value) is float else str(value) for value in values]
