"""Draws a chart with Matplotlib, for print."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator, PercentFormatter

from surrogate_core.report.charts.chart import Axis, Chart, Palette, Panel, Series, shortened

DASHES = ("-", "--", ":", "-.", (0, (8, 3)), (0, (8, 2, 1, 2)))
MARKERS = ("o", "s", "D", "^", "v", "p")
SIZES = {"marked line": 3, "points": 3, "dot": 6, "ring": 9}
RIM = 5  # a dot grows by this many points for each dot that covers it
WIDTH, CHARACTER = 6.5, 0.062  # in inches
STYLE = {
    "font.size": 7.5,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "text.usetex": False,
    "text.parse_math": False,  # labels stay text
    "pdf.fonttype": 42,  # publishers refuse Type 3
}


def as_matplotlib(chart: Chart, palette: Palette) -> Figure:
    """Return the chart as a Matplotlib figure.

    The margins are worked out here, because Matplotlib's own layout draws everything twice.
    """
    (rows, columns), labels = chart.shape, sorted(chart.labels, key=palette.place)
    left = max(0.68, 0.15 + CHARACTER * chart.longest_row_name)
    width = WIDTH if columns > 1 else 0.7 * WIDTH
    texts = list(map(shortened, labels))
    across = max(int(width / (0.5 + CHARACTER * max(map(len, texts), default=0))), 1)
    top, row = 0.22 + 0.16 * -(-len(labels) // across), chart.row_height / 145
    height, right = rows * row + top, 0.8 if chart.heat_title else 0.12
    panel_width = (width - right) / columns - left
    panel_size = max(panel_width, 0.3), row - 0.45 - 0.15 * (rows > 1)
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        figure, handles = Figure((width, height)), dict[str | None, Any]()
        for index, panel in enumerate(chart.panels):
            down, column = divmod(index, columns)
            corner = (left + column * (panel_width + left), height - top - (down + 1) * row + 0.42)
            axes = figure.add_axes(tuple(np.divide([*corner, *panel_size], [width, height] * 2)))
            for each, depth in zip(panel.series, chart.dot_depths(panel), strict=True):
                line = _draw(axes, each, palette, depth)
                handles |= {each.label: line} if each.is_listed else {}
            _frame(axes, panel)
            if panel.heat is not None:
                low, high = chart.heat_range
                places = (np.arange(size + 1) - 0.5 for size in panel.heat.shape[::-1])
                mesh: Any = axes.pcolormesh(*places, panel.heat, vmin=low, vmax=high)
            if panel.contour:
                mesh = axes.contourf(*panel.contour, levels=12, zorder=0)
        if chart.heat_title:
            bar = figure.add_axes((1 - 0.68 / width, 0.2, 0.1 / width, 0.6))
            scale: Any = figure.colorbar(mesh, bar, label=shortened(chart.heat_title))
            scale.solids.set_rasterized(False)
        if labels:
            shown = [handles[label] for label in labels]
            legend = figure.legend(
                shown, texts, loc="upper center", ncols=across, frameon=False, borderaxespad=0
            )
            for handle in legend.get_lines():
                handle.set_markersize(min(handle.get_markersize(), SIZES["dot"]))
    return figure


def _draw(axes: Any, series: Series, palette: Palette, depth: float) -> Any:
    """Draw one series, and return its line for the legend."""
    colour, index = palette.colour(series.label), palette.style_index(series.label)
    for x, y in series.band_outlines():
        axes.fill(x, y, color=colour, alpha=0.15, linewidth=0)
    return axes.plot(
        series.x,
        series.y,
        color=colour,
        linestyle="none" if series.style in ("points", "dot", "ring") else DASHES[index],
        linewidth=3 if series.style == "bar" else 1.2 if series.label else 0.6,
        drawstyle="steps-post" if series.style == "steps" else "default",
        marker=MARKERS[0 if series.style == "ring" else index] if series.style in SIZES else "",
        markersize=SIZES.get(series.style, 0) + RIM * depth,
        # Only dots are solid, so that those beneath show through.
        markerfacecolor=colour if series.style == "dot" else "white" if series.is_data else "none",
        markeredgecolor="white" if series.style == "dot" else colour,
        markeredgewidth=1.3 if series.style == "ring" else 0.6,
        clip_on=series.style not in ("dot", "ring"),
    )[0]


def _frame(axes: Any, panel: Panel) -> None:
    """Give a panel its title, grid and axes."""
    # A title with a set height spares Matplotlib a pass over all the ticks.
    axes.set_title(shortened(panel.title), y=1.0, pad=3)
    axes.grid(panel.heat is None and not panel.contour)
    for name, axis in (("x", panel.x), ("y", panel.y)):
        _scale(axes, name, axis)


def _scale(axes: Any, name: str, axis: Axis) -> None:
    """Set the label, scale, ticks and limits of the axis `name`, which is "x" or "y"."""
    side = getattr(axes, f"{name}axis")
    low, high = sorted(axis.limits) if axis.limits else side.get_data_interval()
    is_log = axis.is_log and 0 < low <= high < np.inf
    side.set_label_text(shortened(axis.title))
    axes.set(**{f"{name}scale": "log" if is_log else "linear"})
    side.set_minor_locator(NullLocator())
    if names := axis.named_ticks(is_vertical=name == "y"):
        side.set_ticks(list(names), list(map(shortened, names.values())))
    elif axis.ticks:
        side.set_ticks(axis.ticks, [f"{tick:g}" for tick in axis.ticks])
    else:
        steps = (1.0,) if is_log and high > 100 * low else (1.0, 2.0, 5.0)
        side.set_major_locator(
            LogLocator(subs=steps, numticks=6) if is_log else MaxNLocator(5, steps=[1, 2, 5, 10])
        )
        # Values that share many leading digits keep Matplotlib's own labels, with an offset.
        if axis.is_share:
            side.set_major_formatter(PercentFormatter(1, decimals=0))
        elif is_log or not 0 < high - low < 1e-4 * abs(high):
            side.set_major_formatter(FuncFormatter(_tick))
    if axis.limits:
        axes.set(**{f"{name}lim": axis.limits})


def _tick(value: float, _: int) -> str:
    if value and not 1e-3 <= abs(value) < 1e5:
        return np.format_float_scientific(value, 5, trim="-", exp_digits=1).replace("+", "")
    return f"{value:.6g}"
