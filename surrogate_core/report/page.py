"""Assembling the page."""

import json
from collections import Counter
from typing import Any, NamedTuple

import xarray as xr
from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from surrogate_core.analysis.contenders import leading_contenders, method_groups
from surrogate_core.analysis.fates import stored_fates
from surrogate_core.analysis.profiles import PROFILE_VARIABLES
from surrogate_core.analysis.scores import GAP_VARIABLES
from surrogate_core.report import tables
from surrogate_core.report.figures import Palette, profile_figure, sweep_figure

MOST_SETTINGS = 12  # of one solver on the page


class Chart(NamedTuple):
    title: str
    figure: Any

    def as_data(self) -> Any:
        """Through Plotly's encoder, which writes a gap as null: browsers refuse NaN in JSON."""
        return json.loads(self.figure.to_json())


def render_page(tree: xr.DataTree) -> str:
    palette, fates = Palette(), stored_fates(tree)
    templates = Environment(
        loader=PackageLoader(__package__ or "", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("page.html").render(
        root=tree.attrs,
        versions=json.loads(tree.attrs["versions"]),
        totals=sum((Counter(each.statuses) for each in fates), Counter()),
        failed=sum(each.failed for each in fates),
        sections=[_section(tree.children[name], palette) for name in tree.attrs["experiments"]],
        status_counts=tables.status_counts(fates),
        failure_causes=tables.failure_causes(fates),
        plotly=get_plotlyjs(),
    )


def _section(experiment: xr.DataTree, palette: Palette) -> dict[str, Any]:
    summary = experiment.children["summary"].to_dataset()
    problems = summary.problem.values.tolist()
    section = {str(key): value for key, value in experiment.attrs.items()} | {
        "name": experiment.name,
        "problems": problems,
        "seeds": summary.sizes["seed"],
        "noise": json.loads(experiment.attrs["noise"]),
    }
    if experiment.attrs["kind"] == "fit":
        swept = [name for g in method_groups(experiment).values() for name in g.attrs["swept"]]
        charts = [
            Chart(
                f"{problem}: error against {setting}",
                sweep_figure(experiment, problem, setting, palette),
            )
            for setting in dict.fromkeys(swept)
            for problem in problems
        ]
        return section | {"charts": charts, "medians": tables.fit_medians(experiment)}

    variables = [*GAP_VARIABLES, *PROFILE_VARIABLES, "evaluations", "seconds"]
    solvers = leading_contenders(experiment, variables, MOST_SETTINGS)
    return section | {
        "left_out": summary.sizes["label"] - len(solvers),
        "most_settings": MOST_SETTINGS,
        "charts": [Chart("Data profiles", profile_figure(solvers, palette))],
        "medians": tables.run_medians(solvers),
        "by_problem": tables.gaps_by_problem(solvers),
    }
