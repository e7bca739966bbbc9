"""Charts as Plotly's plain data. Its figure classes would take most of a report's time."""

import html
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from surrogate_core.report.chart import (
    Axis,
    Chart,
    Palette,
    Series,
    fitting_axis,
    outline,
    shortened,
)

DASHES = ("solid", "dash", "dot", "dashdot")
MARKERS = ("circle", "square", "diamond", "triangle-up")
MODES = {"marked line": "lines+markers", "points": "markers", "dot": "markers"}
SIZES = {"marked line": 5, "points": 5, "dot": 12}
WIDTH = 1000  # in pixels, which the gaps between panels are reckoned for
ROW_GAP, CHARACTER = 85, 7


def as_plotly(chart: Chart, palette: Palette) -> dict[str, Any]:
    (rows, columns), unlisted = chart.shape, set(chart.labels)
    names = [shortened(text) for panel in chart.panels for text in (panel.y.ticks or {}).values()]
    column_gap = max(80, 30 + CHARACTER * max(map(len, names), default=0)) / WIDTH
    row_gap = ROW_GAP / (chart.row_height * rows)
    legend_rows = math.ceil(sum(60 + CHARACTER * len(shortened(m)) for m in unlisted) / 800)
    layout: dict[str, Any] = {
        "template": {},
        "height": chart.row_height * rows + 22 * legend_rows,
        "margin": {"l": 60, "r": 15, "t": 30 + 22 * legend_rows, "b": 45},
        "font": {"family": "system-ui, sans-serif", "size": 12},
        "legend": {"orientation": "h", "yref": "container", "y": 1, "yanchor": "top", "x": 0},
        "showlegend": bool(unlisted),
        "annotations": [],
    }
    data: list[dict[str, Any]] = []
    for index, panel in enumerate(chart.panels):
        suffix, (row, column) = str(index + 1) if index else "", divmod(index, columns)
        across, down = _span(column, columns, column_gap), _span(rows - 1 - row, rows, row_gap)
        layout[f"xaxis{suffix}"] = _axis(panel.x, [each.x for each in panel.series]) | {
            "domain": across,
            "anchor": f"y{suffix}",
        }
        layout[f"yaxis{suffix}"] = _axis(panel.y, [each.y for each in panel.series]) | {
            "domain": down,
            "anchor": f"x{suffix}",
        }
        place = {"xref": "paper", "yref": "paper", "x": sum(across) / 2, "y": down[1]}
        look = {"xanchor": "center", "yanchor": "bottom", "showarrow": False, "font": {"size": 13}}
        layout["annotations"].append(place | look | {"text": _plain(panel.title)})
        traces = [trace for each in panel.series for trace in _traces(each, palette, unlisted)]
        if panel.heat is not None:
            heat = [_numbers(line) for line in panel.heat]
            traces.append(
                {"type": "heatmap", "z": heat, "coloraxis": "coloraxis", "hoverinfo": "z"}
            )
            layout["coloraxis"] = {
                "colorscale": "Viridis",
                "colorbar": {"title": {"text": chart.heat_title, "side": "right"}, "thickness": 14},
            }
        data += [trace | {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"} for trace in traces]
    return {"data": data, "layout": layout}


def _span(position: int, count: int, gap: float) -> list[float]:
    size = (1 - gap * (count - 1)) / count
    return [position * (size + gap), min(position * (size + gap) + size, 1.0)]


def _axis(axis: Axis, values: list[Any]) -> dict[str, Any]:
    found: dict[str, Any] = {
        "title": {"text": _plain(axis.title), "standoff": 6},
        "type": "log" if axis.is_log else "linear",
        "gridcolor": "#e8e8e8",
        "zeroline": False,
        "exponentformat": "e",
        "minorloglabels": "complete",
        "automargin": True,
    }
    if axis.is_log and not fitting_axis("", values, span=100).is_log:
        found["dtick"] = "D2"  # 1, 2, 5: Plotly's own choice of every digit overlaps
    if axis.limits:
        found["range"] = list(axis.limits)
    if axis.ticks:
        found |= {"tickvals": list(axis.ticks), "ticktext": [*map(_plain, axis.ticks.values())]}
    return found


def _traces(series: Series, palette: Palette, unlisted: set[str]) -> Iterator[dict[str, Any]]:
    colour, look = palette.colour(series.label), palette.look(series.label)
    common = {
        "type": "scatter",
        "legendgroup": html.escape(series.label or ""),
        "showlegend": False,
    }
    for x, y in outline(series):
        red, green, blue = bytes.fromhex(colour[1:])
        fill = {"fill": "toself", "fillcolor": f"rgba({red},{green},{blue},0.15)"}
        yield (
            common
            | fill
            | {"x": _numbers(x), "y": _numbers(y), "mode": "none", "hoverinfo": "skip"}
        )
    yield common | {
        "x": _numbers(series.x),
        "y": _numbers(series.y),
        "name": _plain(series.label or ""),
        "mode": MODES.get(series.style, "lines"),
        "showlegend": series.label in unlisted,
        "legendrank": palette.place(series.label),
        "hoverinfo": "x+y+name" if series.label else "skip",
        "hoverlabel": {"namelength": -1},
        "line": {
            "color": colour,
            "dash": DASHES[look],
            "width": 5 if series.style == "bar" else 2 if series.label else 1,
            "shape": "hv" if series.style == "steps" else "linear",
        },
        "marker": {"color": colour, "symbol": MARKERS[look], "size": SIZES.get(series.style, 5)},
    }
    unlisted.discard(series.label or "")


def _numbers(values: Any) -> list[float | None]:
    """Browsers refuse NaN in JSON. Digits that no screen could show are dropped."""
    values = np.asarray(values, dtype=float)
    known = np.abs(values[np.isfinite(values)])
    digits = 5 if len(known) < 2 or np.ptp(known) > 0.1 * known.max() else 12
    return [float(f"{value:.{digits}g}") if math.isfinite(value) else None for value in values]


def _plain(text: str) -> str:
    """Plotly reads tags, links included, in every piece of text, and TeX between dollar signs."""
    return html.escape(shortened(text), quote=False).replace("$", "&#36;")
