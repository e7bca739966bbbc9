"""The chosen model of a study, refitted on all the data."""

import json
from collections.abc import Callable, Mapping
from contextlib import chdir, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.contenders import (
    MOST_BYTES_AT_ONCE,
    at_largest_size,
    method_groups,
    pick_by_cross_validation,
    problem_facts,
)
from surrogate_core.analysis.scores import failures_last, quantile
from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import InputError, suggest
from surrogate_core.models.levels import Grid
from surrogate_core.sources.table.table import clusters_of
from surrogate_core.study.registry import most_rows
from surrogate_core.trials.fit import fitted, grid_allowance
from surrogate_core.trials.plugins import look_beside
from surrogate_core.trials.uncertainty import gives_deviation, with_deviation

# Of a table that is too large for a model, whose fit near its limit takes minutes.
SAMPLE_ROWS = 2500
# Small data loses much accuracy with a fifth of its rows, and is cheap to fit. So it gets as many
# folds as make this many rows in all.
REFIT_ROWS = 2000
ENOUGH_HELD_OUT = 300  # rows, after which a refitted model's cross-validation stops


@dataclass(frozen=True, repr=False)
class ChosenModel:
    """A fitted model that works in the problem's own units and names."""

    label: str
    settings: dict[str, Any]
    inputs: list[str]
    output: str
    rmse: float  # on points that it had not seen, by the study or, if it has more data, afresh
    data: pd.DataFrame  # what it was fitted to
    estimator: Any  # works on the unit cube
    origin: Array
    sides: Array
    available: int  # points, of which `data` is a random sample if the model cannot take them all
    is_on_grid: bool = False  # then `rmse` holds only a guess at the error between the levels

    def __repr__(self) -> str:
        share = f" of {self.available:,}" if self.available > len(self.data) else ""
        return (
            f"<{self.label} for {self.output} from {', '.join(self.inputs)}: "
            f"fitted to {len(self.data):,}{share} points, RMSE about {self.rmse:.3g}"
            f"{', but unknown between the levels of their grid' * self.is_on_grid}>"
        )

    def predict(self, points: Any, return_std: bool = False) -> Any:
        """For a DataFrame or a mapping with the inputs' names, or rows in the order of `inputs`.

        The deviation is that of a new observation: the model's own where it gives one, noise
        included, and otherwise `rmse`.
        """
        unit = (self._rows(points) - self.origin) / self.sides
        if return_std and gives_deviation(self.estimator):
            return with_deviation(self.estimator, unit)
        values = np.ravel(self.estimator.predict(unit))
        return (values, np.full(len(values), self.rmse)) if return_std else values

    def is_outside(self, points: Any) -> Any:
        """Whether any input lies beyond the range of the data, where predictions are guesses."""
        rows, known = self._rows(points), self.data.iloc[:, :-1]
        return ((rows < known.min().to_numpy()) | (rows > known.max().to_numpy())).any(axis=1)

    def _rows(self, points: Any) -> Array:
        if isinstance(points, pd.DataFrame | pd.Series | Mapping):
            for name in self.inputs:
                if name not in points:
                    raise ValueError(
                        f"There is no input {name!r}. {suggest(name, [*map(str, points.keys())])}"
                    )
            points = np.column_stack(np.broadcast_arrays(*(points[name] for name in self.inputs)))
        rows = np.atleast_2d(np.asarray(points, dtype=float))
        if rows.shape[1:] != (len(self.inputs),):
            raise ValueError(f"Give a column for each of {', '.join(self.inputs)}.")
        return rows


class ModelChooser:
    """Refits the models of one experiment. What its problems share is worked out once."""

    def __init__(self, experiment: xr.DataTree, study_folder: Path) -> None:
        self._experiment, self._folder = experiment, study_folder
        self.name, self.facts = str(experiment.name), problem_facts(experiment)
        self._comparison, self._groups = Comparison(experiment), method_groups(experiment)
        self._picked: dict[str, tuple[xr.Dataset, xr.Dataset]] = {}

    def known_points(self, problem: str) -> tuple[Array, Array]:
        return _points_in(self._designs.sel(problem=problem), self.facts[problem])

    def model(self, problem: str, label: str | None = None) -> ChosenModel:
        """The model that leads on the problem, or the one named, refitted on all its data."""
        if label is None:
            is_compared = problem in self._comparison.cases
            label = self._comparison.leader(problem) if is_compared else next(iter(self._groups))
        if label not in self._groups:
            raise InputError(f"There is no model {label!r}. {suggest(label, self._groups)}")
        group, scored = (each.sel(problem=problem) for each in self._scores(label))
        if not (scored.status.values == "ok").any():
            raise InputError(f"'{label}' has no successful fit on '{problem}'.")

        facts, (x, y) = self.facts[problem], self.known_points(problem)
        available, target = len(y), group.attrs["target"]
        if available > (most := most_rows(target) or available):
            count = min(most, max(SAMPLE_ROWS, self._training_rows(problem)))
            rows = np.sort(np.random.default_rng(0).choice(available, count, replace=False))
            x, y = x[rows], y[rows]
        lower, upper = np.array(facts["bounds"]).T
        sides, settings = np.where(upper > lower, upper - lower, 1.0), _settings(group)
        fit, unit = partial(self._fitted, label, target, settings), (x - lower) / sides
        estimator, grid = fit(unit, y), Grid.of(unit)
        if self._has_grown(problem, len(y)):
            rmse = _cross_validated_rmse(fit, unit, y, grid)
        else:
            rmse = self._study_rmse(problem, scored)
        inputs, output = facts["inputs"], facts["output"] or problem
        data = pd.DataFrame(np.column_stack([x, y]), columns=[*inputs, output])
        is_on_grid = grid.is_complete and not facts["test_points"]
        return ChosenModel(
            label,
            settings,
            inputs,
            output,
            rmse,
            data,
            estimator,
            lower,
            sides,
            available,
            is_on_grid,
        )

    def _has_grown(self, problem: str, rows: int) -> bool:
        """Whether a refit to so many rows has more data than the study scored any model with."""
        if self.facts[problem]["kind"] == "table":
            is_limited = not self._experiment.attrs["train_is_default"]
            return is_limited and rows * 4 // 5 > self._training_rows(problem)
        return rows > self._designs.y.sel(problem=problem).count("point").max().item()

    def _study_rmse(self, problem: str, scored: xr.Dataset) -> float:
        """The page's median, in which failed seeds rank last; if most failed, that of the rest."""
        is_compared = self._comparison.is_compared.sel(problem=problem)
        errors = failures_last(scored.rmse, scored.status.where(is_compared, "pending"))
        median = quantile(errors, 0.5, ["seed"]).item()
        worked = scored.rmse.values[scored.status.values == "ok"]
        return median if np.isfinite(median) else float(np.median(worked))

    @cached_property
    def _designs(self) -> xr.Dataset:
        designs = at_largest_size(self._experiment.children["designs"].to_dataset())
        # Problems share their chunks, so reading them one by one would read each chunk many times.
        return designs.load() if designs.nbytes < MOST_BYTES_AT_ONCE else designs

    def _training_rows(self, problem: str) -> int:
        attributes = self._experiment.attrs
        is_per_input = "per input" in attributes["train_units"]
        return max(attributes["train"]) * (
            len(self.facts[problem]["inputs"]) if is_per_input else 1
        )

    def _scores(self, label: str) -> tuple[xr.Dataset, xr.Dataset]:
        """A model's cross-validations, and its errors at the settings that they pick."""
        if label not in self._picked:
            group = at_largest_size(self._groups[label])
            scored = pick_by_cross_validation(group, list(group.attrs["swept"]), ["rmse"])
            names = [name for name in ("status", "cv_rmse", "cv_status") if name in group]
            self._picked[label] = group[names].load(), scored
        return self._picked[label]

    def _fitted(self, label: str, target: str, settings: dict[str, Any], X: Array, y: Array) -> Any:
        look_beside(str(folder := self._folder))
        try:
            with chdir(folder) if folder.is_dir() else nullcontext():
                return fitted(target, settings, 0, X, y)
        except ModuleNotFoundError as error:
            raise InputError(f"'{label}' needs the module {error.name}, from {folder}.") from None
        except Exception as error:  # a plug-in may raise anything
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"'{label}' cannot be fitted to {len(y):,} points. {cause}") from error


def _cross_validated_rmse(
    fit: Callable[[Array, Array], Any], X: Array, y: Array, grid: Grid
) -> float:
    """The error of the model that `fit` gives, on as many folds as settle it."""
    clusters, errors = clusters_of(X, None).astype(np.intp), np.empty(0)
    count = int(np.clip(REFIT_ROWS // len(y), 5, 30))
    folds = np.random.default_rng(0).permutation(clusters.max() + 1)[clusters] % count
    for held in (folds == fold for fold in np.unique(folds)):
        model = fit(X[~held], y[~held])
        allowance = grid_allowance(grid, model)
        errors = np.append(errors, np.hypot(np.ravel(model.predict(X[held])) - y[held], allowance))
        if len(errors) >= ENOUGH_HELD_OUT:
            break
    return float(np.sqrt(np.mean(errors**2)))


def known_points(experiment: xr.DataTree, problem: str) -> tuple[Array, Array]:
    """Every call of a simulator. Otherwise one seed's design, which for a table is all of it."""
    designs = at_largest_size(experiment.children["designs"].to_dataset().sel(problem=problem))
    return _points_in(designs, problem_facts(experiment)[problem])


def _points_in(designs: xr.Dataset, facts: dict[str, Any]) -> tuple[Array, Array]:
    parts = [("x", "y"), ("x_test", "y_test")] if "x_test" in designs else [("x", "y")]
    if facts["kind"] in ("table", "built-in"):
        first = int(designs.y.notnull().any("point").values.argmax())
        designs, parts = designs.isel(seed=first), parts[:1]
    x = np.vstack([designs[name].values.reshape(-1, designs.sizes["input"]) for name, _ in parts])
    y = np.concatenate([designs[name].values.ravel() for _, name in parts])
    x, y = x[np.isfinite(y), : len(facts["inputs"])], y[np.isfinite(y)]
    if facts["kind"] == "table":
        return x, y
    # Every seed of a classical design has the same calls.
    kept = np.sort(np.unique(np.column_stack([x, y]), axis=0, return_index=True)[1])
    return x[kept], y[kept]


def _settings(group: xr.Dataset) -> dict[str, Any]:
    """The fixed ones, and the swept ones with the lowest cross-validated error over all seeds."""
    settings, dimensions = json.loads(group.attrs["params"]), list(group.attrs["swept"])
    position = [0] * len(dimensions)
    if "cv_rmse" in group:
        errors = group.cv_rmse.where((group.cv_status != "pending").all(dimensions), 0)
        mean = (errors.fillna(np.inf) ** 2).mean("seed").transpose(*dimensions)
        position = list(map(int, np.unravel_index(mean.values.argmin(), mean.shape)))
    sweep = json.loads(group.attrs["sweep"]).items()
    for (name, listed), dimension, index in zip(sweep, dimensions, position, strict=True):
        settings[name] = listed[index] if listed else group[dimension].values[index].item()
    return settings
