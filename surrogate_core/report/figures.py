"""The report's figures."""

import html
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go
import xarray as xr
from plotly.colors import hex_to_rgb
from plotly.subplots import make_subplots

from surrogate_core.analysis.contenders import method_groups, pick_by_cross_validation
from surrogate_core.analysis.profiles import data_profile
from surrogate_core.analysis.scores import failures_last, quantile

# Okabe and Ito's colours, which readers with colour blindness can tell apart, less the yellow.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
# Dashes keep a line visible where another lies exactly on it, as the hybrid's does on SVR's.
DASHES = ("solid", "dash", "dot", "dashdot")
PROFILE_TAUS = {1e-1: "1e-1", 1e-3: "1e-3", 1e-5: "1e-5"}  # each as the page writes it
MOST_POINTS = 500  # on a curve; a longer sweep is thinned evenly
SWEEP_PANELS = {"rmse": "RMSE on the test points", "train_max_error": "Largest training error"}


class Palette:
    """Gives each method one look for the whole page."""

    def __init__(self) -> None:
        self._order: dict[str, int] = {}

    def line(self, label: str) -> dict[str, Any]:
        index = self._order.setdefault(label, len(self._order))
        return {"color": COLOURS[index % len(COLOURS)], "dash": DASHES[index % len(DASHES)]}


class Curve(NamedTuple):
    label: str
    x: Any
    fits: xr.Dataset  # over seeds and the swept setting; over seeds alone for a level line


def sweep_figure(experiment: xr.DataTree, problem: str, setting: str, palette: Palette) -> Any:
    """Error against one swept setting: medians, with bands over the middle half of the seeds."""
    curves = _curves(experiment, problem, setting)
    figure = make_subplots(rows=1, cols=len(SWEEP_PANELS), column_widths=[3, 2])
    for column, (variable, title) in enumerate(SWEEP_PANELS.items(), start=1):
        for curve in curves:
            for trace in _band(curve, variable, palette, in_legend=column == 1):
                figure.add_trace(trace, row=1, col=column)
        figure.update_yaxes(title_text=title, rangemode="tozero", col=column)

    # Training errors stay on a linear axis, since an interpolating model's are exactly 0.
    medians = np.concatenate([_spread(curve, "rmse", 0.5) for curve in curves])
    figure.update_yaxes(type="log" if _span(medians) > 30 else "linear", col=1)
    # Where all models interpolate, a tight axis would blow their rounding up into a difference.
    figure.update_yaxes(autorangeoptions_include=float(np.nanmax([0, *medians])) / 10, col=2)
    x = np.concatenate([curve.x for curve in curves])
    scale = "category" if x.dtype.kind not in "if" else "log" if _span(x) >= 100 else "linear"
    figure.update_xaxes(title_text=_plain(setting), type=scale)
    return _styled(figure)


def profile_figure(solvers: dict[str, xr.Dataset], palette: Palette) -> Any:
    titles = [f"τ = {written}" for written in PROFILE_TAUS.values()]
    figure = make_subplots(rows=1, cols=len(titles), shared_yaxes=True, subplot_titles=titles)
    for column, tau in enumerate(PROFILE_TAUS, start=1):
        for label, runs in solvers.items():
            budgets, shares = data_profile(runs, tau)
            trace = _line(label, budgets, shares, palette, in_legend=column == 1)
            figure.add_trace(trace.update(line_shape="hv"), row=1, col=column)
    figure.update_xaxes(title_text="Calls / (inputs + 1)")
    figure.update_yaxes(range=[-0.02, 1.02], tickformat=".0%")
    figure.update_yaxes(title_text="Runs solved", col=1)
    return _styled(figure)


def _curves(experiment: xr.DataTree, problem: str, setting: str) -> list[Curve]:
    groups = method_groups(experiment)
    grids = {
        label: group[setting].values for label, group in groups.items() if setting in group.dims
    }
    numeric = all(grid.dtype.kind in "if" for grid in grids.values())
    if not numeric:
        grids = {label: np.array([_plain(str(v)) for v in grid]) for label, grid in grids.items()}
    everywhere = np.array(list(dict.fromkeys(np.concatenate(list(grids.values())))))

    curves = []
    for label, group in groups.items():
        group = group.sel(problem=problem)
        if "train" in group.dims:
            group = group.sel(train=group.train.max())
        others = [name for name in group.attrs["swept"] if name != setting]
        fits = pick_by_cross_validation(group, others, list(SWEEP_PANELS))
        x = grids.get(label, everywhere)
        order = np.argsort(x) if numeric else np.arange(len(x))
        shown = order[np.unique(np.linspace(0, len(x) - 1, MOST_POINTS).round().astype(int))]
        x, fits = x[shown], fits.isel({setting: shown}) if label in grids else fits
        curves.append(Curve(label, x, fits))
    return curves


def _spread(curve: Curve, variable: str, level: float) -> Any:
    values = quantile(failures_last(curve.fits[variable], curve.fits.status), level, ["seed"])
    return np.broadcast_to(values.where(np.isfinite(values)).values, len(curve.x))


def _band(curve: Curve, variable: str, palette: Palette, in_legend: bool) -> list[Any]:
    low, median, high = (_spread(curve, variable, level) for level in (0.25, 0.5, 0.75))
    red, green, blue = hex_to_rgb(palette.line(curve.label)["color"])
    # One closed outline per unbroken stretch, so that no band bridges a failed setting.
    outline_x: list[Any] = []
    outline_y: list[Any] = []
    known = np.flatnonzero(np.isfinite(high))
    for stretch in np.split(known, np.flatnonzero(np.diff(known) > 1) + 1):
        outline_x += [*curve.x[stretch].tolist(), *curve.x[stretch[::-1]].tolist(), None]
        outline_y += [*low[stretch].tolist(), *high[stretch[::-1]].tolist(), None]
    band = go.Scatter(
        x=outline_x,
        y=outline_y,
        mode="none",
        fill="toself",
        fillcolor=f"rgba({red},{green},{blue},0.15)",
        legendgroup=_plain(curve.label),
        showlegend=False,
        hoverinfo="skip",
    )
    line = _line(curve.label, curve.x, median, palette, in_legend)
    if curve.fits.status.ndim > 1:
        line.update(mode="lines+markers", marker_size=5)
    return [band, line]


def _line(label: str, x: Any, y: Any, palette: Palette, in_legend: bool) -> Any:
    return go.Scatter(
        x=x.tolist(),
        y=y.tolist(),
        mode="lines",
        name=_plain(label),
        legendgroup=_plain(label),
        showlegend=in_legend,
        line=palette.line(label),
        hoverlabel_namelength=-1,
    )


def _span(values: Any) -> float:
    """Largest over smallest, or 0 where a log axis could not show them all."""
    finite = values[np.isfinite(values)]
    return float(finite.max() / finite.min()) if len(finite) and finite.min() > 0 else 0.0


def _plain(text: str) -> str:
    """Plotly reads tags, links included, in every piece of text."""
    return html.escape(text, quote=False)


def _styled(figure: Any) -> Any:
    axis = {
        "gridcolor": "#e8e8e8",
        "zeroline": False,
        "exponentformat": "power",
        "automargin": True,
    }
    figure.update_xaxes(axis).update_yaxes(axis)
    return figure.update_layout(
        template="none",
        height=400,
        margin={"l": 60, "r": 10, "t": 30, "b": 50},
        font={"family": "system-ui, sans-serif", "size": 13},
        legend={"orientation": "h", "y": 1.08, "yanchor": "bottom", "x": 0},
        showlegend=True,
    )
