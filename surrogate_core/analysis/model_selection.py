"""Choosing a study's best model for a problem, with its settings and its data."""

from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.contenders import (
    MOST_BYTES_AT_ONCE,
    at_largest_size,
    pick_by_cross_validation,
)
from surrogate_core.analysis.scores import failures_last, quantile
from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import InputError, suggest
from surrogate_core.final_model.recipe import Recipe
from surrogate_core.results.view import StoredExperiment, StoredMethod, swept

# Of a table that is too large for a model, whose fit near its limit takes minutes.
SAMPLE_ROWS = 2500


class ModelSelector:
    """The chooser of one experiment's final models. What its problems share is worked out once."""

    def __init__(self, experiment: StoredExperiment) -> None:
        self.experiment = experiment
        self._comparison = Comparison(experiment)
        self._picked: dict[str, tuple[xr.Dataset, xr.Dataset]] = {}

    def known_points(self, problem: str) -> tuple[Array, Array]:
        """Return every call of a simulator, all of a table, or else one seed's design."""
        x, y = self._points(problem)
        x, y = x[np.isfinite(y)], y[np.isfinite(y)]
        if self.experiment.problems[problem].rows:
            return x, y
        # Every seed of a classical design has the same calls.
        kept = np.sort(np.unique(np.column_stack([x, y]), axis=0, return_index=True)[1])
        return x[kept], y[kept]

    def _failed_points(self, problem: str) -> Array:
        x, y = self._points(problem)
        return np.unique(x[np.isfinite(x).all(axis=1) & ~np.isfinite(y)], axis=0)

    def _points(self, problem: str) -> tuple[Array, Array]:
        """Return those points as they are stored, with the failed ones and the padding."""
        designs, facts = self._designs.sel(problem=problem), self.experiment.problems[problem]
        parts = [("x", "y"), ("x_test", "y_test")] if "x_test" in designs else [("x", "y")]
        if not facts.is_costly:
            first = int(designs.y.notnull().any("point").values.argmax())
            designs, parts = designs.isel(seed=first), parts[:1]
        x = np.vstack([designs[n].values.reshape(-1, designs.sizes["input"]) for n, _ in parts])
        y = np.concatenate([designs[name].values.ravel() for _, name in parts])
        return x[:, : len(facts.inputs)], y

    def recipe(self, problem: str, label: str | None = None) -> Recipe:
        """Return the model that leads on the problem, or the one named, with all the data."""
        labels, facts = self.experiment.methods, self.experiment.problems[problem]
        if label is None:
            is_compared = problem in self._comparison.cases
            label = self._comparison.leader(problem) if is_compared else labels[0]
        if label not in labels:
            raise InputError(f"There is no model {label!r}. {suggest(label, labels)}")
        group, scored = (each.sel(problem=problem) for each in self._scores(label))
        if not (scored.status.values == "ok").any():
            raise InputError(f"'{label}' has no successful fit on '{problem}'.")

        (x, y), method = self.known_points(problem), StoredMethod(group).method
        if label in self.experiment.merged:
            own = ", ".join(each for each in labels if each not in self.experiment.merged)
            raise InputError(
                f"'{label}' was merged from {self.experiment.merged[label].name} without its code, "
                f"so it cannot be fitted here. Name one of this study's own models: {own}."
            )
        if (available := len(y)) > (most := method.most_rows or available):
            count = min(most, max(SAMPLE_ROWS, self.experiment.training_rows(problem)))
            rows = np.sort(np.random.default_rng(0).choice(available, count, replace=False))
            x, y = x[rows], y[rows]
        rmse = None if self._has_grown(problem, len(y)) else self._study_rmse(problem, scored)
        model, output = (label, method.target, _settings(group)), facts.output or problem
        return Recipe(*model, output, facts, x, y, self._failed_points(problem), available, rmse)

    def states_own_error(self, problem: str) -> bool:
        """Return whether the final model has more data than the study's, and a new RMSE."""
        return self._has_grown(problem, len(self.known_points(problem)[1]))

    def _has_grown(self, problem: str, rows: int) -> bool:
        """Return whether a refit to so many rows has more data than the study gave any model."""
        if self.experiment.problems[problem].rows:
            is_more = rows * 4 // 5 > self.experiment.training_rows(problem)
            return is_more and self.experiment.is_subsampled(problem)
        return rows > self._designs.y.sel(problem=problem).count("point").max().item()

    def _study_rmse(self, problem: str, scored: xr.Dataset) -> float:
        """Return the report's median error or, if most seeds failed, that of the rest."""
        is_compared = self._comparison.is_compared.sel(problem=problem)
        errors = failures_last(scored.rmse, scored.status.where(is_compared, "pending"))
        median = quantile(errors, 0.5, ["seed"]).item()
        worked = scored.rmse.values[scored.status.values == "ok"]
        return median if np.isfinite(median) else float(np.median(worked))

    @cached_property
    def _designs(self) -> xr.Dataset:
        designs = at_largest_size(self.experiment.group("designs"))
        # Problems share their chunks, so reading them one by one would read each chunk many times.
        return designs.load() if designs.nbytes < MOST_BYTES_AT_ONCE else designs

    def _scores(self, label: str) -> tuple[xr.Dataset, xr.Dataset]:
        """Return a model's cross-validations, and its errors at the settings that they pick."""
        if label not in self._picked:
            group = at_largest_size(self.experiment.trials[label])
            scored = pick_by_cross_validation(group, swept(group), ["rmse"])
            names = [name for name in ("status", "cv_rmse", "cv_status") if name in group]
            self._picked[label] = group[names].load(), scored
        return self._picked[label]


def _settings(group: xr.Dataset) -> dict[str, Any]:
    """Return the fixed settings, and the swept ones that cross-validate best over all seeds."""
    settings, dimensions = StoredMethod(group).params, swept(group)
    position = [0] * len(dimensions)
    if "cv_rmse" in group:
        errors = group.cv_rmse.where((group.cv_status != "pending").all(dimensions), 0)
        mean = (errors.fillna(np.inf) ** 2).mean("seed").transpose(*dimensions)
        position = list(map(int, np.unravel_index(mean.values.argmin(), mean.shape)))
    sweep = StoredMethod(group).sweep.items()
    for (name, listed), dimension, index in zip(sweep, dimensions, position, strict=True):
        settings[name] = listed[index] if listed else group[dimension].values[index].item()
    return settings
