"""Values for SVR's "auto" settings, from cross-validation on the training data."""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surrogate_core.core.arrays import Array
from surrogate_core.models.data import Scaling, merge_repeats
from surrogate_core.models.kernels import kernel_matrix
from surrogate_core.models.levels import Grid
from surrogate_core.models.svr_dual import ConvergenceError, solve_dual

FOLDS = 5
MOST_ROWS = 200  # larger data is tuned on a fixed sample, to bound the cost

# In units of the data's diagonal, and of the outputs' standard deviation.
WIDTHS = (0.1, 0.2, 0.4, 0.8, 1.6, 3.2)
BOXES = (1.0, 1e2, 1e4, 1e6)
EPSILONS = (1e-4, 0.03, 0.2)
HALF_STEPS = (1.4, 10.0, 2.5)  # of each of the three


class Settings(NamedTuple):
    width: float
    box: float  # C/n
    epsilon: float


def ranked_settings(
    kernel: str, X: Array, y: Array, width: float | str, C: float | str, epsilon: float | str
) -> list[Settings]:
    """The best first. Settings given as numbers are kept; the others come from a refined grid."""
    diagonal = float(np.linalg.norm(np.ptp(X, axis=0))) or 1.0
    spread = float(y.std()) or 1.0
    widths = WIDTHS if kernel == "gaussian" else WIDTHS[:1]
    narrowest = _narrowest_width(X)
    axes = (
        sorted({max(diagonal * w, narrowest) for w in widths})
        if isinstance(width, str)
        else [float(width)],
        [spread * b for b in BOXES] if isinstance(C, str) else [float(C) / len(y)],
        [spread * e for e in EPSILONS] if isinstance(epsilon, str) else [float(epsilon)],
    )
    grid = [Settings(*values) for values in product(*axes)]
    if len(grid) == 1 or len(y) == 1:
        return grid

    rows = np.random.default_rng(0).permutation(len(y))[:MOST_ROWS]
    X, y = X[rows], y[rows]
    # A repeated point stays in one fold, or it would vouch for its twin.
    groups = merge_repeats(Scaling.to_unit_cube(X).apply(X), y, keep_conflicts=False)[2]
    folds = groups % FOLDS if groups.any() else np.arange(len(y)) % FOLDS
    errors = {settings: _held_out_error(kernel, X, y, folds, settings) for settings in grid}
    for name, values, factor in zip(Settings._fields, axes, HALF_STEPS, strict=True):
        best = min(errors, key=errors.__getitem__)
        for change in (factor, 1 / factor) if len(values) > 1 else ():
            nearby = best._replace(**{name: getattr(best, name) * change})
            errors[nearby] = _held_out_error(kernel, X, y, folds, nearby)
    return sorted(errors, key=errors.__getitem__)


def _narrowest_width(X: Array) -> float:
    """On a grid the folds cannot judge a kernel that is narrow beside the levels' spacing."""
    if not (grid := Grid.of(X)).is_complete:
        return 0.0
    return float(2 * min(each.most_theta for each in grid.inputs)) ** -0.5


def _held_out_error(
    kernel: str, X: Array, y: Array, folds: NDArray[np.intp], settings: Settings
) -> float:
    gram = kernel_matrix(kernel, X, X, settings.width)
    total = 0.0
    for fold in np.unique(folds):
        held, kept = folds == fold, folds != fold
        try:
            coefficients, intercept = solve_dual(
                gram[np.ix_(kept, kept)], y[kept], settings.epsilon, settings.box
            )
        except ConvergenceError:
            return np.inf
        errors = gram[np.ix_(held, kept)] @ coefficients + intercept - y[held]
        total += errors @ errors
    return total
