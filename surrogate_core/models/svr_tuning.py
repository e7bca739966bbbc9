"""Values for SVR's "auto" settings, from cross-validation on the training data."""

from itertools import product
from typing import NamedTuple

import numpy as np

from surrogate_core.arrays import Array
from surrogate_core.models.kernels import kernel_matrix
from surrogate_core.models.svr_dual import ConvergenceError, solve_dual

FOLDS = 5
MOST_ROWS = 200  # larger data is tuned on a fixed sample, to bound the cost

# In units of the data's diagonal, and of the outputs' standard deviation.
WIDTHS = (0.1, 0.2, 0.4, 0.8, 1.6, 3.2)
BOXES = (1.0, 1e2, 1e4, 1e6)
EPSILONS = (1e-4, 0.03, 0.2)


class Settings(NamedTuple):
    width: float
    box: float  # C/n
    epsilon: float


def tune(
    kernel: str, X: Array, y: Array, width: float | str, C: float | str, epsilon: float | str
) -> Settings:
    """Keep the settings given as numbers, and search a grid for the others."""
    diagonal = float(np.linalg.norm(np.ptp(X, axis=0))) or 1.0
    spread = float(y.std()) or 1.0
    widths = WIDTHS if kernel == "gaussian" else WIDTHS[:1]
    grid = product(
        [diagonal * w for w in widths] if isinstance(width, str) else [float(width)],
        [spread * b for b in BOXES] if isinstance(C, str) else [float(C) / len(y)],
        [spread * e for e in EPSILONS] if isinstance(epsilon, str) else [float(epsilon)],
    )
    candidates = [Settings(*values) for values in grid]
    if len(candidates) == 1 or len(y) == 1:
        return candidates[0]
    rows = np.random.default_rng(0).permutation(len(y))[:MOST_ROWS]
    return min(candidates, key=lambda settings: _held_out_error(kernel, X[rows], y[rows], settings))


def _held_out_error(kernel: str, X: Array, y: Array, settings: Settings) -> float:
    gram = kernel_matrix(kernel, X, X, settings.width)
    folds = np.arange(len(y)) % FOLDS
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
