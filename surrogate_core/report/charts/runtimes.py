"""COCO's figures of a testbed: runtime distributions, and expected running times."""

from collections.abc import Iterator

import numpy as np

from surrogate_core.analysis.runtimes import ERT_TARGETS, Runtimes
from surrogate_core.analysis.testbeds import Testbed
from surrogate_core.analysis.wording import counted
from surrogate_core.report.charts.chart import Axis, Chart, Panel, Series, finite

MOST_CORNERS = 150
MOST_FUNCTIONS = 60  # only so many get a panel of their own
SHARE = Axis("Targets reached", is_share=True)
DISTRIBUTIONS = (
    "The share of all pairs of a run and a target that have been reached. The 51 targets lie 100 "
    "to 1e-8 above the minimum. Failed runs reach none, and there are no simulated restarts."
)
EXPECTED = (
    "The calls of all the runs on a function, each until it came within {} of the minimum or "
    "ended, divided by the number that came so near. Lower is better, and no marker means that no "
    "run did. The grey line is the budget of one run."
)


def runtime_charts(testbed: Testbed, runtimes: dict[str, Runtimes]) -> Iterator[Chart]:
    """Yield the runtime distributions and, if there are several dimensions, the ERT by target."""
    panels = [
        _distribution(counted(dimension, "dimension"), dimension, problems, runtimes)
        for (dimension,), problems in testbed.by("dimension")
    ]
    overview = Chart(
        "runtime-distributions", "Runtime distributions", DISTRIBUTIONS, _zoomed(panels)
    )
    charts = [overview, *_by_group(testbed, runtimes)]
    if len(panels) > 1:
        charts += _expected_running_times(testbed, runtimes)
    suite = f" The functions are those of {testbed.suite}."
    return (each._replace(caption=each.caption + suite).of_testbed(testbed.name) for each in charts)


def _distribution(
    title: str, dimension: int, problems: list[str], runtimes: dict[str, Runtimes]
) -> Panel:
    series = []
    for label, each in runtimes.items():
        calls = np.unique(np.geomspace(1, each.budget(problems), MOST_CORNERS).round())
        series.append(Series(label, "steps", calls / dimension, each.distribution(problems, calls)))
    return Panel(title, Axis("Calls / dimension", is_log=True), SHARE, series)


def _zoomed(panels: list[Panel]) -> list[Panel]:
    """Return the panels with a shared scale that fits them: small budgets reach few targets."""
    highest = np.fmax.reduce([0.1, *(each.y[-1] for panel in panels for each in panel.series)])
    top = float(np.ceil(5 * highest) / 5)
    return [each._replace(y=SHARE._replace(limits=(-0.02 * top, 1.02 * top))) for each in panels]


def _by_group(testbed: Testbed, runtimes: dict[str, Runtimes]) -> Iterator[Chart]:
    """Yield, for each dimension, the runtime distributions on each group of functions."""
    panels: dict[int, list[Panel]] = {}
    for (size, group), problems in testbed.by("dimension", "function_group"):
        panel = _distribution(str(group), size, problems, runtimes)
        panels.setdefault(size, []).append(panel)
    for dimension, each in panels.items():
        yield Chart(
            f"runtime-distributions-{dimension}d",
            "Runtime distributions by function group",
            DISTRIBUTIONS,
            _zoomed(each),
            is_folded=True,
            part=counted(dimension, "dimension"),
        )


def _expected_running_times(testbed: Testbed, runtimes: dict[str, Runtimes]) -> list[Chart]:
    """Return a chart for each target, beginning with the finest that most panels have reached.

    That one is shown unfolded, unless there are several testbeds.
    """
    functions: dict[str, dict[int, list[str]]] = {}
    for (title, dimension), problems in testbed.by("title", "dimension"):
        functions.setdefault(title, {})[dimension] = problems
    charts, shown = list[Chart](), 0
    for target, written in ERT_TARGETS.items():
        lines = {
            title: _expected_lines(sizes, target, runtimes)
            for title, sizes in list(functions.items())[:MOST_FUNCTIONS]
        }
        values = np.concatenate([each.y for series in lines.values() for each in series])
        limits = float(np.nanmin(values)) / 2, float(np.nanmax(values)) * 2
        y_axis, panels = Axis("ERT / dimension", True, limits), []
        for title, series in lines.items():
            sizes = series[0].x
            x_axis = Axis("Dimension", True, (sizes[0] / 1.15, sizes[-1] * 1.15)).ticked_at(sizes)
            panels.append(Panel(title, x_axis, y_axis, series))
        reached = [np.isfinite([each.y for each in series[1:]]).any() for series in lines.values()]
        shown = len(charts) if np.mean(reached) > 0.5 else shown
        caption = EXPECTED.format(written)
        if len(functions) > len(lines):
            caption += f" These are the first {len(lines)} of {len(functions):,} functions."
        name, title = f"expected-running-time-{written}", "Expected running time against dimension"
        charts.append(Chart(name, title, caption, panels, part=f"target {written}").compact())
    first = charts.pop(shown)._replace(is_folded=bool(testbed.name))
    return [first, *(each._replace(is_folded=True) for each in charts)]


def _expected_lines(
    sizes: dict[int, list[str]], target: float, runtimes: dict[str, Runtimes]
) -> list[Series]:
    """Return the lines of one function's panel: the budget, and then each solver's ERT."""
    dimensions, first = np.array(list(sizes)), next(iter(runtimes.values()))
    series = [Series(None, "line", dimensions, [*map(first.budget, sizes.values())] / dimensions)]
    for label, each in runtimes.items():
        calls = finite([each.expected(problems, target).calls for problems in sizes.values()])
        series.append(Series(label, "marked line", dimensions, calls / dimensions))
    return series
