"""The chosen model of a study, refitted on all the data."""

import inspect
import json
from collections.abc import Mapping
from contextlib import chdir, nullcontext
from dataclasses import dataclass
from functools import cached_property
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
from surrogate_core.arrays import Array
from surrogate_core.errors import InputError, suggest
from surrogate_core.study.catalogue import most_rows
from surrogate_core.trials.fit import fitted
from surrogate_core.trials.plugins import look_beside


@dataclass(frozen=True, repr=False)
class ChosenModel:
    """A fitted model that works in the problem's own units and names."""

    label: str
    settings: dict[str, Any]
    inputs: list[str]
    output: str
    rmse: float  # on points that it had not seen, as the study measured it
    data: pd.DataFrame  # what it was fitted to
    estimator: Any  # works on the unit cube
    origin: Array
    sides: Array
    available: int  # points, of which `data` is a random sample if the model cannot take them all

    def __repr__(self) -> str:
        share = f" of {self.available:,}" if self.available > len(self.data) else ""
        return (
            f"<{self.label} for {self.output} from {', '.join(self.inputs)}: "
            f"fitted to {len(self.data):,}{share} points, RMSE about {self.rmse:.3g}>"
        )

    def predict(self, points: Any, return_std: bool = False) -> Any:
        """For a DataFrame or a mapping with the inputs' names, or rows in the order of `inputs`.

        The deviation is that of a new observation: the model's own where it gives one, noise
        included, and otherwise `rmse`.
        """
        unit = (self._rows(points) - self.origin) / self.sides
        if (
            not return_std
            or "return_std" not in inspect.signature(self.estimator.predict).parameters
        ):
            values = np.ravel(self.estimator.predict(unit))
            return (values, np.full(len(values), self.rmse)) if return_std else values
        values, deviations = map(np.ravel, self.estimator.predict(unit, return_std=True))
        return values, np.hypot(deviations, getattr(self.estimator, "noise_std_", 0.0))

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
        if not (worked := scored.status.values == "ok").any():
            raise InputError(f"'{label}' has no successful fit on '{problem}'.")

        facts, (x, y) = self.facts[problem], self.known_points(problem)
        available, target = len(y), group.attrs["target"]
        if available > (most := most_rows(target) or available):
            rows = np.sort(np.random.default_rng(0).choice(available, most, replace=False))
            x, y = x[rows], y[rows]
        lower, upper = np.array(facts["bounds"]).T
        sides, settings = np.where(upper > lower, upper - lower, 1.0), _settings(group)
        estimator = self._fitted(label, target, settings, (x - lower) / sides, y)
        output, rmse = facts["output"] or problem, float(np.median(scored.rmse.values[worked]))
        data = pd.DataFrame(np.column_stack([x, y]), columns=[*facts["inputs"], output])
        return ChosenModel(
            label, settings, facts["inputs"], output, rmse, data, estimator, lower, sides, available
        )

    @cached_property
    def _designs(self) -> xr.Dataset:
        designs = at_largest_size(self._experiment.children["designs"].to_dataset())
        # Problems share their chunks, so reading them one by one would read each chunk many times.
        return designs.load() if designs.nbytes < MOST_BYTES_AT_ONCE else designs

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
    return x[np.isfinite(y), : len(facts["inputs"])], y[np.isfinite(y)]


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
