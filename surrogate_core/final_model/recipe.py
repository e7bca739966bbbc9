"""What a final model is fitted from, and the fit itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.digests import digest
from surrogate_core.core.evaluation import Progress
from surrogate_core.models.portable.trees import to_tree
from surrogate_core.sources.facts import ProblemFacts
from surrogate_core.trials.uncertainty import gives_deviation

# Small data loses much accuracy with a fifth of its rows, and is cheap to fit. So it gets as many
# folds as make this many rows in all.
REFIT_ROWS = 2000
ENOUGH_HELD_OUT = 300  # rows, after which a refitted model's cross-validation stops


class FinalFit(NamedTuple):
    """What is kept of a model's fit to all the data. It is all plain data."""

    rmse: float
    is_on_grid: bool
    gives_std: bool
    tree: dict[str, Any] | None  # of the portable model, if the estimator has one


@dataclass(frozen=True, eq=False)
class Recipe:
    """A model with its settings, and all the data of one problem."""

    label: str
    target: str
    settings: dict[str, Any]
    output: str
    facts: ProblemFacts
    x: Array
    y: Array
    available: int  # the number of known points, of which x may be a sample
    rmse: float | None  # the study's, or None if this has more data and needs one of its own

    @property
    def identity(self) -> bytes:
        """A digest of all that decides the fit and its description."""
        problem = self.facts.space, self.facts.kind, bool(self.facts.test_points)
        data = self.x.tobytes(), self.y.tobytes()
        return digest(self.target, self.settings, problem, data, self.rmse)

    @property
    def is_ours(self) -> bool:
        """Whether fitting it runs none of the user's code."""
        return _is_ours(self.target)

    def estimator(self, rows: Any = slice(None)) -> Any:
        """Return the scikit-learn regressor, fitted in the unit cube to all the rows or to some."""
        from surrogate_core.trials.fit import fitted

        X = self.facts.space.encode(self.x[rows])
        return fitted(self.target, self.settings, 0, X, self.y[rows])

    def fit(self, progress: Progress = lambda: None) -> tuple[FinalFit, Any]:
        """Return the fit to all the data, and the estimator that it came from."""
        from surrogate_core.models.levels import Grid
        from surrogate_core.trials.fit import grid_allowance

        estimator, space = self.estimator(), self.facts.space
        progress()
        # A user's subclass of one of ours may predict in some other way.
        is_portable = _is_ours(type(estimator).__module__) and hasattr(estimator, "_portable")
        tree = to_tree(estimator._portable()) if is_portable else None
        grid, rmse = Grid.of(space.encode(self.x), space.is_discrete_encoded), self.rmse
        if rmse is None:
            rmse = self._cross_validated(lambda model: grid_allowance(grid, model), progress)
        is_on_grid = grid.is_complete and not self.facts.test_points
        return FinalFit(rmse, is_on_grid, gives_deviation(estimator), tree), estimator

    def _cross_validated(self, allowance: Callable[[Any], float], progress: Progress) -> float:
        """Return the RMSE on as many folds as settle it, with each fit's `allowance` added."""
        from surrogate_core.sources.table.table import clusters_of

        X, y, errors = self.facts.space.encode(self.x), self.y, np.empty(0)
        clusters = clusters_of(X, None).astype(np.intp)
        count = int(np.clip(REFIT_ROWS // len(y), 5, 30))
        folds = np.random.default_rng(0).permutation(clusters.max() + 1)[clusters] % count
        for held in (folds == fold for fold in np.unique(folds)):
            progress()
            model = self.estimator(~held)
            misses = np.ravel(model.predict(X[held])) - y[held]
            errors = np.append(errors, np.hypot(misses, allowance(model)))
            if len(errors) >= ENOUGH_HELD_OUT:
                break
        return float(np.sqrt(np.mean(errors**2)))


def _is_ours(module: str) -> bool:
    return module.startswith("surrogate_core.")
