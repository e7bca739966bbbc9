"""The final model of a study: refitted on all the data, and used in the problem's own units."""

import os
import warnings
from collections.abc import Callable, Mapping
from contextlib import chdir, nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from surrogate_core.core.errors import InputError
from surrogate_core.core.targets import look_beside
from surrogate_core.final_model.recipe import COLUMNS, Effects, FinalFit, Recipe
from surrogate_core.final_model.response import Response
from surrogate_core.models.portable.named import NamedModel
from surrogate_core.system.atomic import write_atomically

if TYPE_CHECKING:
    import pandas as pd

    from surrogate_core.final_model.propagation import OutputDistribution

Fitted = TypeVar("Fitted")
PLAIN_MODELS = "auto, kriging, svr, svr_gp and quadratic"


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

    def __init__(
        self,
        recipe: Recipe,
        fit: FinalFit | None = None,
        effects: Effects | None = None,
        plugin_folder: Path | None = None,
    ) -> None:
        self._recipe, self._effects, self._folder = recipe, effects, plugin_folder
        if fit is None:
            from surrogate_core.final_model.fitting import final_fit

            fit, self.estimator = self._fitted(final_fit)
        self.label, self.settings, self.output = recipe.label, recipe.settings, recipe.output
        self.space, self.available = recipe.facts.space, recipe.available
        self.rmse, self.is_on_grid = fit.rmse, fit.is_on_grid
        self._response = Response(recipe, fit, self._own_estimator)

    @property
    def inputs(self) -> list[str]:
        """The names of the inputs, in the order in which rows give them."""
        return list(self.space.names)

    @cached_property
    def data(self) -> "pd.DataFrame":
        """The points that it was fitted to, with the output in the last column."""
        import pandas as pd

        x, names = self._recipe.x, [*self.space.names, self.output]
        data = pd.DataFrame(np.column_stack([x, self._recipe.y]), columns=names)
        for column, kind in enumerate(self.space.types):
            data.isetitem(column, list(map(kind.value, x[:, column].tolist())))
        return data

    @cached_property
    def estimator(self) -> Any:
        """The scikit-learn regressor, which works on the unit cube. It is fitted on first use."""
        from surrogate_core.final_model.fitting import fitted_estimator

        return self._fitted(fitted_estimator)

    def __repr__(self) -> str:
        rows = len(self._recipe.y)
        share = f" of {self.available:,}" if self.available > rows else ""
        return (
            f"<{self.label} for {self.output} from {', '.join(self.inputs)}: "
            f"fitted to {rows:,}{share} points, RMSE about {self.rmse:.3g}"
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
        return self._named_for(points).predict(points, return_std)

    def predict_gradient(self, points: Any) -> Any:
        """Return the prediction's derivatives, in a row for each point and a column for each input.

        They are exact, and in the problem's own units. A category's column is NaN. Only the models
        that can be exported have them.

        Examples
        --------
        >>> model = open_results("results/pump").best_model(problem="pump.head_m", model="kriging")
        >>> (model.predict_gradient([220, 1800, 50]) > 0).tolist()
        [[True, True, False]]
        """
        self._require_plain("gives no gradients")
        return self._named_for(points).predict_gradient(points)

    def is_outside(self, points: Any) -> Any:
        """Return, for each point, whether the data do not cover it.

        A table covers the range of each of its columns, except the corners that strongly correlated
        columns leave empty. A simulator's data cover its bounds, except where its calls fail. A
        choice that the data lack is outside them, and so is a fraction for an integer.
        """
        return self._response.named.is_outside(points)

    def sensitivity(self, inputs: Mapping[str, Any] | None = None) -> "pd.DataFrame":
        """Return each input's Sobol indices, which are its shares of the output's variance.

        Parameters
        ----------
        inputs : mapping, optional
            Distributions or fixed values by input name, as `propagate` takes them. The other
            inputs are spread evenly over their bounds, on their own scales.

        Returns
        -------
        indices : DataFrame
            By input name, `first` is the share that the input causes alone, and `total` includes
            its interactions. `first_low`, `first_high`, `total_low` and `total_high` are the ends
            of their intervals, which allow for the model's own error.

        Warns
        -----
        UserWarning
            If the model is too poor, or a table's inputs are too correlated, for the indices to
            mean anything. The same sentences are in `indices.attrs["caveats"]`.

        Examples
        --------
        >>> from scipy.stats import norm
        >>> model = open_results("results/pump").best_model(problem="pump.head_m")
        >>> inputs = {"diameter_mm": norm(220, 2), "speed_rpm": norm(1800, 100), "flow_m3h": 50}
        >>> model.sensitivity(inputs).total.idxmax()
        'speed_rpm'
        """
        import pandas as pd

        from surrogate_core.final_model.sensitivity import sensitivity

        if not inputs and self._effects and self._effects.indices is not None:
            indices, caveats = self._effects.indices, list[str]()
        else:
            indices, caveats = sensitivity(self._response, inputs or {})
        for caveat in caveats:
            warnings.warn(caveat, stacklevel=2)
        table = pd.DataFrame(indices, pd.Index(self.inputs, name="input"), COLUMNS, copy=True)
        table.attrs["caveats"] = caveats
        return table

    def propagate(self, inputs: Mapping[str, Any], draws: int = 2**16) -> "OutputDistribution":
        """Return the distribution of the output, where the inputs are uncertain and independent.

        Parameters
        ----------
        inputs : mapping
            For each input, a SciPy distribution, a fixed value, or a dict that gives the
            probability of each value, as a category needs. Draws of an integer are rounded.
        draws : int
            The number of points to predict at, which is rounded up to a power of 2.

        Raises
        ------
        ValueError
            If over half of the distribution lies outside the data. Over 1% gives a warning.

        Examples
        --------
        >>> from scipy.stats import norm
        >>> model = open_results("results/pump").best_model(problem="pump.head_m")
        >>> inputs = {"diameter_mm": 220, "speed_rpm": norm(1800, 30), "flow_m3h": 50}
        >>> model.propagate(inputs).probability(below=0)
        0.0
        """
        from surrogate_core.final_model.propagation import propagate

        return propagate(self._response, inputs, draws)

    def export(self, path: str | os.PathLike[str]) -> None:
        """Write the model as a Python file that needs only NumPy, as `surrogate export` does.

        Raises
        ------
        InputError
            If the model has no plain form, or if the file exists and is no earlier export.
        """
        from surrogate_core.final_model.python_file import FIRST_LINE, python_file

        self._require_plain("cannot be exported")
        if (file := Path(path)).exists() and not _starts_with(file, FIRST_LINE):
            raise InputError(f"{file} exists, and is no earlier export. It is left as it is.")
        write_atomically(file, python_file(self._recipe, self._response.named).encode())

    def _named_for(self, points: Any) -> NamedModel:
        columns = points.values() if isinstance(points, Mapping) else ()
        count = len(points) if hasattr(points, "__len__") else 1
        self._response.expect(max([count, *map(np.size, columns)]))
        return self._response.named

    def _own_estimator(self) -> Any:
        return self.estimator

    def _require_plain(self, refusal: str) -> None:
        if self._response.fit.tree is None:
            raise InputError(
                f"The model '{self.label}' {refusal}, because it predicts with code that is not "
                f"ours. Name one of {PLAIN_MODELS}, if the study has one."
            )

    def _fitted(self, fit: Callable[[Recipe], Fitted]) -> Fitted:
        """Return the result of a fit in this process, made in the folder of any plug-in."""
        label, folder = self._recipe.label, self._folder
        if folder:
            look_beside(str(folder))
        try:
            with chdir(folder) if folder and folder.is_dir() else nullcontext():
                return fit(self._recipe)
        except ModuleNotFoundError as error:
            place = f", from {folder}" * bool(folder)
            raise InputError(f"'{label}' needs the module {error.name}{place}.") from None
        except Exception as error:  # a plug-in may raise anything
            cause, rows = f"{type(error).__name__}: {error}", len(self._recipe.y)
            raise InputError(f"'{label}' cannot be fitted to {rows:,} points. {cause}") from error


def _starts_with(path: Path, text: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return stream.read(len(text)) == text.encode()
