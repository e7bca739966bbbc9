"""Draws a chart with Plotly, for the page and the notebook.

The figure is built as plain dictionaries, because Plotly's own classes would take most of the time
of a report.
"""

import html
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from surrogate_core.report.charts.chart import Axis, Chart, Palette, Panel, Series, shortened

DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
MARKERS = ("circle", "square", "diamond", "triangle-up", "triangle-down", "pentagon")
MODES = {"marked line": "lines+markers", "points": "markers", "dot": "markers", "ring": "markers"}
SIZES = {"marked line": 6, "points": 6, "dot": 12, "ring": 18}
RIM = 10  # a dot grows by this many pixels for each dot that covers it
WIDTH, PHONE_WIDTH = 1000, 360  # the gaps and the legend are laid out for these widths in pixels
ROW_GAP, CHARACTER = 85, 7
MODE_BAR = 28  # the height of Plotly's buttons, which appear in the top right corner


def as_plotly(chart: Chart, palette: Palette) -> dict[str, Any]:
    """Return the chart as the `data` and `layout` of a Plotly figure."""
    data: list[dict[str, Any]] = []
    unlisted = set(chart.labels)
    for index, panel in enumerate(chart.panels):
        traces = [] if panel.heat is None else [_heat_map(panel, chart.heat_title)]
        traces += [_contour(panel, chart.heat_title)] if panel.contour else []
        for series, depth in zip(panel.series, chart.dot_depths(panel), strict=True):
            traces += _traces(series, palette, unlisted, depth)
        axes = {"xaxis": f"x{_suffix(index)}", "yaxis": f"y{_suffix(index)}"}
        data += [trace | axes for trace in traces]
    return {"data": data, "layout": _layout(chart, WIDTH if len(chart.panels) > 1 else WIDTH // 2)}


def phone_layout(chart: Chart) -> dict[str, Any]:
    """Return a layout of the same data in one column, without dragging, so that a swipe scrolls."""
    return _layout(chart._replace(columns=1), PHONE_WIDTH) | {"dragmode": False}


def _layout(chart: Chart, width: int) -> dict[str, Any]:
    rows, columns = chart.shape
    column_gap = max(80, 30 + CHARACTER * chart.longest_row_name) / width
    row_gap = ROW_GAP / (chart.row_height * rows)
    # Once a legend wraps, Plotly makes every entry as wide as the widest.
    entries = [50 + CHARACTER * len(shortened(label)) for label in chart.labels] or [0]
    in_a_row = len(entries) if sum(entries) < width - 80 else max((width - 80) // max(entries), 1)
    legend_rows = math.ceil(len(chart.labels) / in_a_row)
    # The legend starts below the buttons. A phone has none.
    buttons = MODE_BAR if chart.labels and width > PHONE_WIDTH else 0
    height = chart.row_height * rows + (above := buttons + 22 * legend_rows)
    top = {"yref": "container", "y": 1 - buttons / height, "yanchor": "top"}
    layout: dict[str, Any] = {
        "template": {},
        "height": height,
        "margin": {"l": 60, "r": 15, "t": 30 + above, "b": 45},
        "font": {"family": "system-ui, sans-serif", "size": 12},
        "legend": {"orientation": "h", "x": 0, "tracegroupgap": 2} | top,
        "showlegend": bool(chart.labels),
        "annotations": [],
    }
    for index, panel in enumerate(chart.panels):
        suffix, (row, column) = _suffix(index), divmod(index, columns)
        across, down = _span(column, columns, column_gap), _span(rows - 1 - row, rows, row_gap)
        x_axis = _axis(panel.x, [each.x for each in panel.series], is_vertical=False)
        y_axis = _axis(panel.y, [each.y for each in panel.series], is_vertical=True)
        layout[f"xaxis{suffix}"] = x_axis | {"domain": across, "anchor": f"y{suffix}"}
        layout[f"yaxis{suffix}"] = y_axis | {"domain": down, "anchor": f"x{suffix}"}
        place = {"xref": "paper", "yref": "paper", "x": sum(across) / 2, "y": down[1]}
        look = {"xanchor": "center", "yanchor": "bottom", "showarrow": False, "font": {"size": 13}}
        layout["annotations"].append(place | look | {"text": _plain(panel.title)})
    if chart.heat_title:
        layout["coloraxis"] = {
            "colorscale": "Viridis",
            "colorbar": {
                "title": {"text": _plain(chart.heat_title), "side": "right"},
                "thickness": 14,
            },
        }
    return layout


def _suffix(panel: int) -> str:
    """Return the number that Plotly appends to the names of a panel's axes."""
    return str(panel + 1) if panel else ""


def _heat_map(panel: Panel, title: str) -> dict[str, Any]:
    assert panel.heat is not None
    across, up = ([f"{_plain(a.title)} = {_plain(n)}" for n in a.names] for a in (panel.x, panel.y))
    return {
        "type": "heatmap",
        "z": [_numbers(line) for line in panel.heat],
        "text": [[f"{x}<br>{y}" for x in across] for y in up],
        "hovertemplate": f"%{{text}}<br>{title} = %{{z:.3g}}<extra></extra>",
        "hoverongaps": False,
        "coloraxis": "coloraxis",
    }


def _contour(panel: Panel, title: str) -> dict[str, Any]:
    assert panel.contour
    names = map(_plain, (panel.x.title, panel.y.title, title))
    # A % in a name would start one of Plotly's fields.
    lines = (f"{n.replace('%', '&#37;')} = %{{{v}:.4g}}" for n, v in zip(names, "xyz", strict=True))
    return {
        "type": "contour",
        "x": _numbers(panel.contour.x),
        "y": _numbers(panel.contour.y),
        "z": [_numbers(line) for line in panel.contour.values],
        "hovertemplate": "<br>".join(lines) + "<extra></extra>",
        "line": {"width": 0},
        "coloraxis": "coloraxis",
    }


def _span(position: int, count: int, gap: float) -> list[float]:
    """Return where one of `count` panels starts and ends, as shares of the figure's side."""
    size = (1 - gap * (count - 1)) / count
    return [position * (size + gap), min(position * (size + gap) + size, 1.0)]


def _axis(axis: Axis, values: list[Any], is_vertical: bool) -> dict[str, Any]:
    found: dict[str, Any] = {
        "title": {"text": _plain(axis.title), "standoff": 6},
        "type": "log" if axis.is_log else "linear",
        "gridcolor": "#e8e8e8",
        "zeroline": False,
        "exponentformat": "e",
        "minorloglabels": "complete",
        "automargin": True,
    }
    values = [axis.limits] if axis.limits else values
    if axis.is_log and not Axis.fitted("", values, span=100).is_log:
        found["dtick"] = "D2"  # 1, 2, 5: Plotly's own choice of every digit overlaps
    elif axis.is_log and not Axis.fitted("", values, span=1e5).is_log:
        found["dtick"] = 1  # powers of ten alone
    if axis.limits:
        found["range"] = np.log10(axis.limits).tolist() if axis.is_log else list(axis.limits)
    if axis.is_share:
        found["tickformat"] = ".3~%"
    if axis.ticks:
        found["tickvals"] = list(axis.ticks)
    if names := axis.named_ticks(is_vertical):  # there is nothing to zoom in on between names
        texts = list(map(_plain, names.values()))
        found |= {"tickvals": list(names), "ticktext": texts, "fixedrange": True}
    return found


def _traces(
    series: Series, palette: Palette, unlisted: set[str], depth: float
) -> Iterator[dict[str, Any]]:
    """Yield Plotly's traces for one series: its band, and then its line or points.

    `unlisted` holds the methods that have no legend entry yet. A method that gets one is removed.
    """
    colour, index = palette.colour(series.label), palette.style_index(series.label)
    label = series.label or ""
    common = {"type": "scatter", "legendgroup": html.escape(label), "showlegend": False}
    for x, y in series.band_outlines():
        red, green, blue = bytes.fromhex(colour[1:])
        fill = {"fill": "toself", "fillcolor": f"rgba({red},{green},{blue},0.15)"}
        polygon = {"x": _numbers(x), "y": _numbers(y), "mode": "none", "hoverinfo": "skip"}
        yield common | fill | polygon
    white = {"color": "white", "size": 5, "line": {"color": colour, "width": 1}}
    yield common | {
        "x": _numbers(series.x),
        "y": _numbers(series.y),
        "name": _plain(label) + f", {series.note}" * bool(series.note),
        "mode": MODES.get(series.style, "lines"),
        "showlegend": series.is_listed and series.label in unlisted,
        "legendrank": palette.place(series.label),
        "hoverinfo": "x+y+name" if series.label else "skip",
        "hoverlabel": {"namelength": -1},
        "line": {
            "color": colour,
            "dash": DASHES[index],
            "width": 5 if series.style == "bar" else 2 if series.label else 1,
            "shape": "hv" if series.style == "steps" else "linear",
        },
        "marker": white
        if series.is_data
        else {
            "color": colour,
            # Only dots are solid, so that those beneath show through.
            "symbol": MARKERS[0 if series.style == "ring" else index]
            + "-open" * (series.style != "dot"),
            "size": SIZES.get(series.style, 0) + RIM * depth,
            "line": {"color": "white", "width": 2.5 if series.style == "ring" else 1.2},
        },
    }
    if series.is_listed:
        unlisted.discard(label)


def _numbers(values: Any) -> list[float | None]:
    """Return the values for JSON, with None for NaN and without digits that no screen shows."""
    values = np.asarray(values, dtype=float)
    known = np.abs(values[np.isfinite(values)])
    digits = 5 if len(known) < 2 or np.ptp(known) > 0.1 * known.max() else 12
    return [float(f"{value:.{digits}g}") if math.isfinite(value) else None for value in values]


def _plain(text: str) -> str:
    """Return text that Plotly shows literally. It would otherwise read tags, links and TeX."""
    return html.escape(shortened(text), quote=False).replace("$", "&#36;")
