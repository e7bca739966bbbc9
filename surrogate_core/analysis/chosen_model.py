"""The chosen model of a study, refitted on all the data."""

import inspect
import json
from collections.abc import Mapping
from contextlib import chdir, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.contenders import (
    at_largest_size,
    method_groups,
    pick_by_cross_validation,
    problem_facts,
)
from surrogate_core.arrays import Array
from surrogate_core.errors import InputError, suggest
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

    def __repr__(self) -> str:
        return (
            f"<{self.label} for {self.output} from {', '.join(self.inputs)}: "
            f"fitted to {len(self.data):,} points, RMSE about {self.rmse:.3g}>"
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


def chosen_model(
    experiment: xr.DataTree, problem: str, label: str | None, folder: Path
) -> ChosenModel:
    groups, facts = method_groups(experiment), problem_facts(experiment)[problem]
    if label is None:
        comparison = Comparison(experiment)
        label = comparison.leader(problem) if problem in comparison.cases else next(iter(groups))
    if label not in groups:
        raise InputError(f"There is no model {label!r}. {suggest(label, groups)}")
    group = at_largest_size(groups[label].sel(problem=problem))
    scored = pick_by_cross_validation(group, list(group.attrs["swept"]), ["rmse"])
    if not (worked := scored.status.values == "ok").any():
        raise InputError(f"'{label}' has no successful fit on '{problem}'.")

    x, y = known_points(experiment, problem)
    lower, upper = np.array(facts["bounds"]).T
    sides, settings = np.where(upper > lower, upper - lower, 1.0), _settings(group)
    look_beside(str(folder))
    with chdir(folder) if folder.is_dir() else nullcontext():
        try:
            estimator = fitted(group.attrs["target"], settings, 0, (x - lower) / sides, y)
        except ModuleNotFoundError as error:
            raise InputError(f"'{label}' needs the module {error.name}, from {folder}.") from None
    output, rmse = facts["output"] or problem, float(np.median(scored.rmse.values[worked]))
    data = pd.DataFrame(np.column_stack([x, y]), columns=[*facts["inputs"], output])
    return ChosenModel(
        label, settings, facts["inputs"], output, rmse, data, estimator, lower, sides
    )


def known_points(experiment: xr.DataTree, problem: str) -> tuple[Array, Array]:
    """Every call of a simulator. Otherwise one seed's design, which for a table is all of it."""
    facts = problem_facts(experiment)[problem]
    designs = at_largest_size(experiment.children["designs"].to_dataset().sel(problem=problem))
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
