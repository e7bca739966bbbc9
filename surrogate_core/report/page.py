"""Renders report.html, a single page that needs no network."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.utils import htmlsafe_json_dumps
from plotly.offline import get_plotlyjs

from surrogate_core.analysis.wording import counted, listed
from surrogate_core.report.charts.chart import Chart
from surrogate_core.report.charts.experiment import MOST_PROBLEMS
from surrogate_core.report.charts.to_plotly import as_plotly, phone_layout
from surrogate_core.report.contents import Contents, ReportSection
from surrogate_core.report.tables import Bold, status_counts

CHART_BYTES = 7_000_000  # Plotly itself takes 5 MB
FEWEST_LINKS = 10  # a section with fewer figures and tables needs no list of them


class EmbeddedChart(NamedTuple):
    """An embedded chart is a chart with the Plotly data that the page carries for it."""

    chart: Chart
    height: int
    data: str  # JSON that is safe inside a script element


def render_page(contents: Contents, replay_command: str) -> str:
    """Return the page's HTML. `replay_command` is the command shown beside each failure."""
    templates = Environment(
        loader=PackageLoader(__package__ or "", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["counted"], templates.tests["bold"] = counted, lambda c: isinstance(c, Bold)
    embedded: list[list[EmbeddedChart]] = [[] for _ in contents.sections]
    for index, each in _within_budget(contents):
        embedded[index].append(each)
    return templates.get_template("page.html").render(
        contents=contents,
        root=contents.study,
        failed=sum(each.failed for each in contents.study.status_counts),
        embedded=embedded,
        folds=[list(_folds(each)) for each in embedded],
        links=[_links(*each) for each in zip(contents.sections, embedded, strict=True)],
        most_problems=MOST_PROBLEMS,
        status_counts=status_counts(contents.study.status_counts),
        replay_command=replay_command,
        plotly=get_plotlyjs(),
    )


def _links(section: ReportSection, charts: list[EmbeddedChart]) -> dict[str, str]:
    """Return the titles of a long section's figures and tables, each with the name of its first."""
    shown = [each.chart for each in charts if each.chart.is_folded or not each.chart.is_extra]
    tables = [each for each in section.tables.values() if each.name != "standings"]
    links: dict[str, str] = {}
    for title, name in [*((c.title, c.name) for c in shown), *((t.title, t.name) for t in tables)]:
        links.setdefault(title, name)
    return links if len(links) >= FEWEST_LINKS else {}


def _folds(charts: list[EmbeddedChart]) -> Iterator[tuple[str, list[EmbeddedChart]]]:
    """Yield a title and the charts for each collapsed block of extra charts.

    The parts of one figure stay together, and the title names their problems.
    """
    extras = (each for each in charts if each.chart.is_extra and not each.chart.is_folded)
    for title, group in groupby(extras, lambda each: each.chart.title):
        parts = list(group)
        problems = [panel.title for each in parts for panel in each.chart.panels]
        yield f"{title}: {listed(problems, most=4)}", parts


def _within_budget(contents: Contents) -> Iterator[tuple[int, EmbeddedChart]]:
    """Yield each chart with the index of its section, until `CHART_BYTES` are used up.

    Extra charts come last, so they are the first to be left out.
    """
    charts = [(i, chart) for i, section in enumerate(contents.sections) for chart in section.charts]
    left = CHART_BYTES
    for index, chart in sorted(charts, key=lambda each: each[1].is_extra):
        figure = as_plotly(chart, contents.palette) | {"phone": phone_layout(chart)}
        data = htmlsafe_json_dumps(figure, separators=(",", ":"))
        if (left := left - len(data)) < 0:
            return
        yield index, EmbeddedChart(chart, figure["layout"]["height"], data)
