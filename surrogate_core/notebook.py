"""A study's results, for notebooks and scripts."""

import os
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import xarray as xr

from surrogate_core.analysis.best_design import BestDesign, best_design
from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.final_models import FinalModels
from surrogate_core.analysis.ranking import Ranking
from surrogate_core.analysis.tidy import tidy_columns, tidy_parts
from surrogate_core.analysis.verdict import Verdict, verdict
from surrogate_core.core.errors import InputError, one_of
from surrogate_core.final_model.surrogate import Surrogate
from surrogate_core.report.charts.chart import Chart, Palette
from surrogate_core.report.charts.experiment import charts_of
from surrogate_core.report.charts.to_plotly import as_plotly
from surrogate_core.results.folder import OutputFolder
from surrogate_core.results.store import find_store, open_tree
from surrogate_core.results.view import StoredExperiment, StoredStudy


def open_results(path: str | os.PathLike[str]) -> "Results":
    """Open a study's results. Their numbers are read only when they are used.

    Parameters
    ----------
    path : str or path
        The study's output folder, or the results.zarr in it.

    Raises
    ------
    InputError
        If there are no results there, or if they are damaged or of a newer format.

    Examples
    --------
    >>> open_results("results/spring")["spring/cobyqa"].f_final.dims
    ('problem', 'seed')
    """
    tree = open_tree(path)
    results = Results(tree.to_dataset(), tree.children)
    results.encoding["source"] = str(find_store(path).resolve())
    return results


class Results(xr.DataTree):
    """A study's results: an `xarray.DataTree` that also gives verdicts, figures and models.

    Where there is only one experiment or problem, its name can be left out.

    Examples
    --------
    >>> results = open_results("results/spring")
    >>> results.to_dataframe().groupby("method").size().to_dict()
    {'cobyqa': 8, 'svr_trust_region': 8}
    >>> "convergence" in results.figures()
    True
    """

    __slots__ = ()

    @property
    def tree(self) -> xr.DataTree:
        """The plain `DataTree`, as `xarray.open_datatree` gives it."""
        return xr.DataTree(self.to_dataset(), self.children)

    def to_dataframe(self, experiment: str | None = None) -> pd.DataFrame:
        """Return a table with a row for each trial, of one experiment or of all."""
        parts = [self._experiment(experiment)] if experiment else [*self._view.experiments.values()]
        return pd.concat(tidy_parts(parts), ignore_index=True)[tidy_columns(parts)]

    def verdict(self, experiment: str | None = None) -> Verdict:
        """Return what the tests say about an experiment, in the words of the report."""
        return verdict(self._comparison(experiment))

    def ranking(self, experiment: str | None = None, problem: str | None = None) -> Ranking:
        """Return the report's tests: across the problems, or within the one that is named."""
        comparison = self._comparison(experiment)
        if comparison.medians.empty:
            raise InputError("No trial that can be compared has finished yet.")
        if problem is None:
            return comparison.across
        return comparison.within[one_of("problem", problem, list(comparison.within))]

    def figures(self, experiment: str | None = None) -> list[str]:
        """Return the names that `figure` takes."""
        return list(self._charts(experiment))

    def figure(
        self,
        name: str,
        experiment: str | None = None,
        library: Literal["plotly", "matplotlib"] = "plotly",
    ) -> Any:
        """Return one of the report's figures, as a Plotly or a Matplotlib figure."""
        charts, palette = self._charts(experiment), Palette.of(self._view)
        chart = charts[one_of("figure", name, list(charts))]
        if one_of("library", library, ["plotly", "matplotlib"]) == "matplotlib":
            from surrogate_core.report.charts.to_matplotlib import as_matplotlib

            return as_matplotlib(chart, palette)
        from plotly.graph_objects import Figure

        return Figure(as_plotly(chart, palette))

    def best_model(
        self, experiment: str | None = None, problem: str | None = None, model: str | None = None
    ) -> Surrogate:
        """Return the model that leads on a problem, or the one named, fitted to all the data.

        A run has stored the leading model of each of your own problems. Any other is fitted now.
        """
        models = self._models
        return models.model(*models.named(experiment, problem), model)

    def best_design(self, experiment: str | None = None, problem: str | None = None) -> BestDesign:
        """Return the inputs with the best value found, by name."""
        has_runs = not all(each.is_fit for each in self._view.experiments.values())
        kind = "run" if has_runs and not experiment else None
        return best_design(*self._view.problem_named(experiment, problem, kind))

    @property
    def _models(self) -> FinalModels:
        return FinalModels(OutputFolder(Path(self.encoding["source"]).parent), self._view)

    @property
    def _view(self) -> StoredStudy:
        return StoredStudy(self)

    def _experiment(self, name: str | None) -> StoredExperiment:
        return (parts := self._view.experiments)[one_of("experiment", name, list(parts))]

    def _comparison(self, experiment: str | None) -> Comparison:
        return Comparison(self._experiment(experiment))

    def _charts(self, experiment: str | None) -> dict[str, Chart]:
        comparison = self._comparison(experiment)
        models = self._models.stored(comparison.experiment.name)
        return {chart.name: chart for chart in charts_of(comparison, models)}
