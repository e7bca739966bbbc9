"""A study's results, for notebooks and scripts."""

import os
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import xarray as xr

from surrogate_core.analysis.best_design import BestDesign, best_design
from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.contenders import problem_facts
from surrogate_core.analysis.model_selection import ChosenModel, ModelChooser
from surrogate_core.analysis.ranking import Ranking
from surrogate_core.analysis.tidy import tidy_columns, tidy_parts
from surrogate_core.analysis.verdict import Verdict, verdict
from surrogate_core.core.errors import InputError, suggest
from surrogate_core.report.charts.chart import Chart, Palette
from surrogate_core.report.charts.experiment import charts_of
from surrogate_core.report.charts.to_plotly import as_plotly
from surrogate_core.results.folder import OutputFolder
from surrogate_core.results.store import find_store, open_tree


def open_results(path: str | os.PathLike[str]) -> "Results":
    """Open a study's results lazily, given its output folder or the results.zarr in it."""
    tree = open_tree(path)
    results = Results(tree.to_dataset(), tree.children)
    results.encoding["source"] = str(find_store(path).resolve())
    return results


class Results(xr.DataTree):
    """The tree of results, with more to ask of it.

    Where there is only one, the experiment and the problem need not be named.
    """

    __slots__ = ()

    @property
    def tree(self) -> xr.DataTree:
        """As plain `xarray.open_datatree` gives it."""
        return xr.DataTree(self.to_dataset(), self.children)

    def to_dataframe(self, experiment: str | None = None) -> pd.DataFrame:
        """A row for each trial, of one experiment or of all."""
        names = [self._experiment(experiment)] if experiment else list(self.attrs["experiments"])
        return pd.concat(tidy_parts(self, names), ignore_index=True)[tidy_columns(self, names)]

    def verdict(self, experiment: str | None = None) -> Verdict:
        return verdict(self._comparison(experiment))

    def ranking(self, experiment: str | None = None, problem: str | None = None) -> Ranking:
        """The report's tests: across the problems, or within the one that is named."""
        comparison = self._comparison(experiment)
        if comparison.medians.empty:
            raise InputError("No trial that can be compared has finished yet.")
        if problem is None:
            return comparison.across
        return comparison.within[_one("problem", problem, list(comparison.within))]

    def figures(self, experiment: str | None = None) -> list[str]:
        """The names that `figure` takes."""
        return list(self._charts(experiment))

    def figure(
        self,
        name: str,
        experiment: str | None = None,
        library: Literal["plotly", "matplotlib"] = "plotly",
    ) -> Any:
        """One of the report's figures."""
        charts, palette = self._charts(experiment), Palette.of(self)
        chart = charts[_one("figure", name, list(charts))]
        if _one("library", library, ["plotly", "matplotlib"]) == "matplotlib":
            from surrogate_core.report.charts.to_matplotlib import as_matplotlib

            return as_matplotlib(chart, palette)
        from plotly.graph_objects import Figure

        return Figure(as_plotly(chart, palette))

    def best_model(
        self, experiment: str | None = None, problem: str | None = None, model: str | None = None
    ) -> ChosenModel:
        """The model that leads on a problem, or the one named, refitted on all the data."""
        part, problem = self.problem_named(experiment, problem, "fit")
        return ModelChooser(part, self._study_folder).model(problem, model)

    def best_design(self, experiment: str | None = None, problem: str | None = None) -> BestDesign:
        """The inputs with the lowest value found, by name."""
        has_runs = any(each.attrs["kind"] == "run" for each in self.children.values())
        kind = "run" if has_runs and not experiment else None
        return best_design(*self.problem_named(experiment, problem, kind))

    @property
    def _study_folder(self) -> Path:
        """Where the plug-ins are. The output folder's record of it is newer than the store's."""
        out = Path(self.encoding["source"]).parent
        owner = OutputFolder(out).owner
        return owner.parent if owner else (out / self.attrs["study_folder"]).resolve()

    def _experiment(self, name: str | None) -> str:
        return _one("experiment", name, list(self.attrs["experiments"]))

    def _comparison(self, experiment: str | None) -> Comparison:
        return Comparison(self.children[self._experiment(experiment)])

    def _charts(self, experiment: str | None) -> dict[str, Chart]:
        return {chart.name: chart for chart in charts_of(self._comparison(experiment))}

    def problem_named(
        self, experiment: str | None, problem: str | None, kind: str | None
    ) -> tuple[xr.DataTree, str]:
        """The experiment of a `kind`, "fit" or "run", and the problem that the names single out."""
        parts = {name: self.children[name] for name in self.attrs["experiments"]}
        names = [name for name, part in parts.items() if kind in (None, part.attrs["kind"])]
        with_it = [name for name in names if problem in problem_facts(parts[name])]
        what = {"fit": "experiment with models", "run": "experiment with solvers"}
        part = parts[_one(what.get(kind or "", "experiment"), experiment, with_it or names)]
        return part, _one("problem", problem, list(problem_facts(part)))


def _one(what: str, name: str | None, choices: list[str]) -> str:
    if name in choices or (name is None and len(choices) == 1):
        return name or choices[0]
    if name is None and choices:
        raise InputError(f"Name one {what}: {', '.join(choices)}.")
    raise InputError(
        f"There is no {what}{f' {name!r}' * bool(name)}. {suggest(name or '', choices)}"
    )
