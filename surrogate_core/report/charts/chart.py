"""A figure as plain data, which the page, the notebook and the PDF files all draw from."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from surrogate_core.analysis.comparison import Comparison
from surrogate_core.core.arrays import Array
from surrogate_core.results.view import StoredStudy

# For readers with colour blindness: Okabe and Ito's colours less the yellow, then three of Paul
# Tol's and a grey.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
COLOURS += ["#882255", "#999933", "#332288", "#999999"]
STYLES = 6  # dashes and markers keep methods apart in grey print, and when the colours run out
GUIDE = "#55606b"
PANELS_IN_A_CHART, COLUMNS, COMPACT_COLUMNS = 6, 3, 4
LONGEST_TEXT = 44
MOST_TICKS = 8
MOST_DEPTH = 3  # deeper piles of dots get thinner layers
OVERLAP = 0.04  # of both axes' lengths; dots that are closer would hide each other


class Axis(NamedTuple):
    """An axis of a panel, with its title, scale and ticks."""

    title: str
    is_log: bool = False
    limits: tuple[float, float] | None = None
    ticks: Sequence[float] = ()  # the numbers to show until the reader zooms
    names: Sequence[str] = ()  # in place of numbers, one for each of the positions 0, 1, 2…
    is_share: bool = False  # written as percentages

    @classmethod
    def fitted(cls, title: str, values: Iterable[Any], span: float = 30) -> Self:
        """Return an axis that is logarithmic if the values, all positive, differ by over `span`."""
        known = _pooled(values)
        return cls(title, bool(len(known) and known.min() > 0 and known.max() > span * known.min()))

    def ticked_at(self, values: Array) -> Self:
        """Return the axis with ticks at as many of these sorted values as there is room for."""
        return self._replace(ticks=values[thinned(len(values), MOST_TICKS)].tolist())

    def named_ticks(self, is_vertical: bool) -> dict[int, str]:
        """Return the names that there is room for, by their position on the axis."""
        step = 1 if is_vertical and self.limits else -(-len(self.names) // MOST_TICKS)
        return dict(list(enumerate(self.names))[:: max(step, 1)])


class Series(NamedTuple):
    """A series is one method's line or points in one panel. NaN leaves a gap."""

    label: str | None  # a method, or None for a guide
    style: Literal["line", "steps", "marked line", "points", "dot", "ring", "bar"]
    x: Any
    y: Any
    band: tuple[Array, Array] | None = None
    note: str = ""  # what a dot or a ring singles out, such as "picked"

    @property
    def is_listed(self) -> bool:
        """Whether the series has an entry in the legend."""
        return bool(self.label) and not self.note

    @property
    def is_data(self) -> bool:
        """Whether the series is points of no method, which must show on any colour."""
        return self.label is None and self.style == "points"

    def band_outlines(self) -> Iterator[tuple[Array, Array]]:
        """Yield a polygon for each unbroken stretch of the band, so that none bridges a failure."""
        if self.band is None:
            return
        (low, high), x = self.band, np.asarray(self.x)
        known = np.flatnonzero(np.isfinite(low + high))
        for part in filter(len, np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)):
            yield np.append(x[part], x[part[::-1]]), np.append(low[part], high[part[::-1]])


class Contour(NamedTuple):
    """Filled contours of a function, from its values on a grid."""

    x: Array
    y: Array
    values: Array  # (len(y), len(x))


class Panel(NamedTuple):
    """A panel is one pair of axes, with the series or the heat map that is drawn on them."""

    title: str
    x: Axis
    y: Axis
    series: Sequence[Series] = ()
    heat: Array | None = None  # (rows, columns), at whole-number positions
    contour: Contour | None = None

    def dot_depths(self) -> list[float]:
        """Return, for each series, how many layers of later dots or rings would cover it.

        A covered dot is drawn larger by that many rims, so that it still shows.
        """
        depths = [0.0] * len(self.series)
        dots = [n for n, each in enumerate(self.series) if each.style in ("dot", "ring")]
        if len(dots) < 2:
            return depths
        across = _shares(self.x, [each.x for each in self.series], dots)
        up = _shares(self.y, [each.y for each in self.series], dots)
        places = dict(zip(dots, zip(across, up, strict=True), strict=True))
        for later, earlier in combinations(dots[::-1], 2):
            if math.dist(places[later], places[earlier]) < OVERLAP:
                depths[earlier] = max(depths[earlier], depths[later] + 1)
        return [depth / max(max(depths) / MOST_DEPTH, 1) for depth in depths]


class Chart(NamedTuple):
    """A chart is one figure: a grid of panels with a title, a caption and a legend."""

    name: str  # in `Results.figure` and in file names
    title: str
    caption: str
    panels: Sequence[Panel]
    columns: int = COLUMNS
    row_height: int = 290  # in pixels
    is_extra: bool = False  # folded away on the page, and not exported
    is_folded: bool = False  # in a fold of its own, where it stands among the others
    has_legend: bool = True
    heat_title: str = ""
    part: str = ""  # what sets it apart from other charts with the same title

    @property
    def heading(self) -> str:
        return ", ".join(filter(None, [self.title, self.part]))

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns in the grid of panels."""
        columns = 2 if len(self.panels) == 4 == self.columns + 1 else self.columns
        return -(-len(self.panels) // columns), min(columns, len(self.panels))

    @property
    def is_compact(self) -> bool:
        return self.columns == COMPACT_COLUMNS

    @property
    def labels(self) -> list[str]:
        """The methods that the legend lists."""
        found = (each.label for panel in self.panels for each in panel.series if each.is_listed)
        return list(dict.fromkeys(filter(None, found))) if self.has_legend else []

    @property
    def longest_row_name(self) -> int:
        """The number of characters in the longest name on a vertical axis."""
        return max((len(shortened(name)) for p in self.panels for name in p.y.names), default=0)

    @property
    def heat_range(self) -> tuple[float, float]:
        """The lowest and the highest value of all the heat maps, which share one colour scale."""
        values = _pooled(panel.heat for panel in self.panels if panel.heat is not None)
        return (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)

    def dot_depths(self, panel: Panel) -> list[float]:
        """Return a panel's `dot_depths`, with thinner layers if the panels are small."""
        return [each / (3 if self.is_compact else 1) for each in panel.dot_depths()]

    def of_testbed(self, name: str) -> "Chart":
        """Return the chart with a testbed's name, if that has one, in its own name and heading."""
        if not name:
            return self
        part = ", ".join(filter(None, [name, self.part]))
        return self._replace(name=f"{self.name}-{re.sub('[, ]+', '-', name)}", part=part)

    def compact(self) -> "Chart":
        """Return the chart with small panels if it has many, so that they are seen together."""
        is_large = len(self.panels) > PANELS_IN_A_CHART
        return self._replace(columns=COMPACT_COLUMNS, row_height=210) if is_large else self

    def in_parts(self) -> Iterator["Chart"]:
        """Yield the chart in parts of a few panels each. All but the first part are extra.

        A compact chart stays whole.
        """
        if len(self.panels) <= PANELS_IN_A_CHART or self.is_compact:
            yield self
            return
        for number, start in enumerate(range(0, len(self.panels), PANELS_IN_A_CHART), 1):
            panels = self.panels[start : start + PANELS_IN_A_CHART]
            yield self._replace(
                name=f"{self.name}-{number}" if start else self.name,
                panels=panels,
                is_extra=self.is_extra or start > 0,
                part=f"problems {start + 1} to {start + len(panels)}",
            )


class Palette:
    """The palette gives each method one colour, dash and marker for the whole study."""

    def __init__(self, comparisons: Iterable[Comparison]) -> None:
        labels = (label for comparison in comparisons for label in comparison.contenders)
        self._order = {label: index for index, label in enumerate(dict.fromkeys(labels))}

    @classmethod
    def of(cls, study: StoredStudy) -> Self:
        return cls(map(Comparison, study.experiments.values()))

    def colour(self, label: str | None) -> str:
        return GUIDE if label is None else COLOURS[self.place(label) % len(COLOURS)]

    def place(self, label: str | None) -> int:
        return 0 if label is None else self._order[label]

    def style_index(self, label: str | None) -> int:
        """Return the index of the method's dash and marker."""
        return self.place(label) % STYLES


def rank_axis(methods: int) -> Axis:
    """Return an axis of mean ranks. Drawn upright, it has the best at the top."""
    ticks = range(1, methods + 1, 1 + methods // 13)
    return Axis("Mean rank", limits=(methods + 0.2, 0.8), ticks=ticks)


def _shares(axis: Axis, values: list[Any], dots: list[int]) -> Array:
    """Return the positions of the series numbered `dots`, as shares of the axis's length."""
    with np.errstate(all="ignore"):
        places = [finite(np.log10(each) if axis.is_log else each) for each in values]
    known = _pooled(places)
    length = np.ptp(axis.limits or known) if len(known) else 0.0
    return np.array([places[n][0] for n in dots]) / (length or 1.0)


def shortened(text: str) -> str:
    """Return the text, with its middle cut out if it is too long for a figure.

    Both ends stay, because the label of a swept solver ends in its setting.
    """
    half = LONGEST_TEXT // 2
    return text if len(text) <= LONGEST_TEXT else f"{text[:half]}…{text[1 - half :]}"


def thinned(count: int, most: int) -> Any:
    """Return at most `most` evenly spread indices below `count`, with the first and the last."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def finite(values: Any) -> Array:
    """Return the values as floats, with NaN in place of infinities."""
    values = np.asarray(values, dtype=float)
    return np.where(np.isfinite(values), values, np.nan)


def _pooled(arrays: Iterable[Any]) -> Array:
    """Return the finite values of all the arrays, in one flat array."""
    values = np.concatenate([[np.nan], *map(np.ravel, arrays)])
    return values[np.isfinite(values)]
