"""The final model of a study: refitted on all the data, and used in the problem's own units."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import suggest
from surrogate_core.core.space import Space
from surrogate_core.models.levels import Grid
from surrogate_core.sources.table.table import clusters_of
from surrogate_core.trials.fit import grid_allowance
from surrogate_core.trials.uncertainty import gives_deviation, with_deviation

# Small data loses much accuracy with a fifth of its rows, and is cheap to fit. So it gets as many
# folds as make this many rows in all.
REFIT_ROWS = 2000
ENOUGH_HELD_OUT = 300  # rows, after which a refitted model's cross-validation stops


@dataclass(frozen=True, repr=False)
class Surrogate:
    """A fitted model that predicts one output, in the problem's own units and names.

    `Results.best_model` makes one.

    Attributes
    ----------
    label : str
        The model's label in the study.
    settings : dict
        Its fixed settings, and the swept ones that cross-validation picked.
    space : Space
        The problem's inputs and their bounds. `inputs` is a list of their names.
    output : str
        The name of what it predicts.
    rmse : float
        Its error on points that it had not seen. This is the study's own figure or, if the model
        has more data than the study gave it, a new cross-validation.
    data : DataFrame
        The points that it was fitted to, with the output in the last column.
    estimator : object
        The scikit-learn regressor, which works on the unit cube.
    available : int
        The number of known points. `data` is a random sample if the model cannot take them all.
    is_on_grid : bool
        Whether the data lie on a grid. `rmse` then holds only a guess at the error between levels.

    Examples
    --------
    >>> model = open_results("results/pump").best_model(problem="pump.head_m")
    >>> model.inputs
    ['diameter_mm', 'speed_rpm', 'flow_m3h']
    >>> points = {"diameter_mm": [200, 220], "speed_rpm": 1450, "flow_m3h": 40}
    >>> values, deviations = model.predict(points, return_std=True)
    >>> values.shape
    (2,)
    """

    label: str
    settings: dict[str, Any]
    space: Space
    output: str
    rmse: float
    data: pd.DataFrame
    estimator: Any
    available: int
    is_on_grid: bool = False

    @property
    def inputs(self) -> list[str]:
        """The names of the inputs, in the order in which rows give them."""
        return list(self.space.names)

    def __repr__(self) -> str:
        share = f" of {self.available:,}" if self.available > len(self.data) else ""
        return (
            f"<{self.label} for {self.output} from {', '.join(self.inputs)}: "
            f"fitted to {len(self.data):,}{share} points, RMSE about {self.rmse:.3g}"
            f"{', but unknown between the levels of their grid' * self.is_on_grid}>"
        )

    def predict(self, points: Any, return_std: bool = False) -> Any:
        """Return the predicted output at some points.

        Parameters
        ----------
        points : DataFrame, mapping or array
            Columns under the inputs' names, or rows in the order of `inputs`.
        return_std : bool
            Whether to return the standard deviation of a new observation too. It is the model's
            own where it gives one, noise included, and otherwise `rmse`.
        """
        unit = self.space.encode(self._rows(points))
        if return_std and gives_deviation(self.estimator):
            return with_deviation(self.estimator, unit)
        values = np.ravel(self.estimator.predict(unit))
        return (values, np.full(len(values), self.rmse)) if return_std else values

    def is_outside(self, points: Any) -> Any:
        """Return, for each point, whether an input is beyond the data or a choice they lack."""
        rows, known = self._rows(points), self._rows(self.data.iloc[:, :-1])
        is_beyond = (rows < known.min(axis=0)) | (rows > known.max(axis=0))
        for column in np.flatnonzero(self.space.is_category):
            is_beyond[:, column] = ~np.isin(rows[:, column], known[:, column])
        return is_beyond.any(axis=1)

    def _rows(self, points: Any) -> Array:
        if isinstance(points, pd.DataFrame | pd.Series | Mapping):
            for name in self.inputs:
                if name not in points:
                    raise ValueError(
                        f"There is no input {name!r}. {suggest(name, [*map(str, points.keys())])}"
                    )
            columns: Any = (np.asarray(points[name], self._dtype) for name in self.inputs)
            points = np.column_stack(np.broadcast_arrays(*columns))
        rows: Any = np.array(points, dtype=self._dtype, ndmin=2)
        if rows.shape[1:] != (len(self.inputs),):
            raise ValueError(f"Give a column for each of {', '.join(self.inputs)}.")
        for column, (name, kind) in enumerate(self.space.type_of.items()):
            if kind.choices:
                rows[:, column] = list(map(kind.number, rows[:, column]))
            elif kind.log and (rows[:, column].astype(float) <= 0).any():
                raise ValueError(f"{name} is on a log scale, so it must be above 0.")
        return rows.astype(float, copy=False)

    @property
    def _dtype(self) -> type:
        return object if self.space.is_category.any() else float


def cross_validated_rmse(
    fit: Callable[[Array, Array], Any], X: Array, y: Array, grid: Grid
) -> float:
    """Return the error of the model that `fit` gives, on as many folds as settle it."""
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
