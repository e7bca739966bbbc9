"""The detection of rows whose outputs are probably wrong.

An SVR's loss grows only linearly, so wild rows cannot pull it far, and its largest errors name the
suspects. It is too crude to decide, so a Gaussian process on the other rows then tests them.
"""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from surrogate_core.core.arrays import Array
from surrogate_core.models.auto.candidates import FLEXIBLE, ROWS_PER_WARP, plain_mode
from surrogate_core.models.gp.members import TINY
from surrogate_core.models.gp.polynomial import quadratic_residuals
from surrogate_core.models.gp.search import SEARCH_ROWS, Mode, SearchData
from surrogate_core.models.levels import Grid
from surrogate_core.models.scaling import Scaling
from surrogate_core.models.svr.dual import ConvergenceError, kernel_matrix, loo_shifts, solve_dual

FEWEST_ROWS = 12
SUSPECTED = 0.15  # the share of the rows that is tested, and so the most that can be flagged
ROUNDS = 4
WIDTHS, BOXES = (0.2, 0.5, 1.2), (2.0, 30.0)  # in the cube's diagonals, and typical deviations
# A row is flagged if it is off by this many of its standard deviations, and this many of the
# outputs'. A sharp feature often meets one condition of a pair, but seldom both.
THRESHOLDS = [(4.0, 2.0), (7.0, 0.5), (15.0, 0.05)]
OFF_QUADRATIC = 0.5  # on a coarse grid, a quadratic must also miss it by this many of the latter
EVALUATIONS = 40  # of the likelihood, in each round
DECADES = 30  # the outputs' top decile over their median, above which their logarithm is screened


def find_outliers(X: Array, y: Array) -> NDArray[np.bool_]:
    """Return whether each row looks wrong, for inputs `X` (n, d) in the unit cube."""
    flagged = np.zeros(len(y), bool)
    if len(y) < max(FEWEST_ROWS, 2 * X.shape[1]) or np.ptp(y) == 0:
        return flagged
    sizes = np.abs(y)
    if abs(np.sign(y).sum()) == len(y) and np.divide(*np.quantile(sizes, [0.9, 0.5])) > DECADES:
        y = np.log(sizes)  # or all the largest outputs would look wrong
    most = int(SUSPECTED * len(y))
    flagged[np.argsort(-np.abs(_svr_errors(X, y)), kind="stable")[:most]] = True

    mode: Mode | None = None
    for _ in range(ROUNDS):
        if np.ptp(y[~flagged]) == 0:  # a level output with a bump: there is no scale to judge by
            return np.zeros(len(y), bool)
        v = Scaling.to_unit_interval(y[~flagged]).apply(y)
        data = SearchData.sample(X[~flagged], v[~flagged])
        mode = mode or plain_mode(data, descents=1)
        spec = FLEXIBLE if len(data.v) >= ROWS_PER_WARP * X.shape[1] else mode.spec
        mode = data.descend(spec, [mode.warm_start(spec)], EVALUATIONS)
        scores = _outlier_scores(mode, X, v, flagged)
        confirmed = (scores > 1) & (scores >= np.sort(scores)[-most])
        if (confirmed == flagged).all():
            break
        flagged = confirmed
    if flagged.any() and Grid.of(X).is_coarse:
        # A centre or a star point alone shows the curvature, so the other rows cannot predict it.
        flagged &= quadratic_residuals(X, Scaling.standardising(y).apply(y)) > OFF_QUADRATIC
    return flagged


def _svr_errors(X: Array, y: Array) -> Array:
    """Return the errors on unseen rows of the best of a few SVRs, judged by absolute error."""
    deviations = y - np.median(y)
    deviations /= np.quantile(np.abs(deviations), 0.75) or np.abs(deviations).max()
    seen = np.random.default_rng(0).permutation(len(y))[:SEARCH_ROWS]
    tried = [deviations]
    for width in WIDTHS:
        cross = kernel_matrix("gaussian", X, X[seen], width * np.sqrt(X.shape[1]))
        for box in BOXES:
            with suppress(ConvergenceError):
                coefficients, intercept = solve_dual(cross[seen], deviations[seen], 0.05, box)
                errors = deviations - cross @ coefficients - intercept
                errors[seen] += loo_shifts(cross[seen], coefficients, box).diagonal()
                tried.append(errors)
    return min(tried, key=lambda errors: np.abs(errors).mean())


def _outlier_scores(mode: Mode, X: Array, v: Array, aside: NDArray[np.bool_]) -> Array:
    """Return each row's score, which is above 1 if the rows not set aside contradict it."""
    process = mode.process(X[~aside], v[~aside])
    predicted, stds = np.empty((2, len(v)))
    predicted[~aside], stds[~aside] = process.loo_predictions()
    predicted[aside] = process.mean(X[aside])
    stds[aside] = np.hypot(process.portable.std(X[aside]), process.noise_std)
    errors = np.abs(v - predicted)
    own, overall = errors / (stds + TINY), errors / v[~aside].std()
    own /= max(1.48 * np.median(own), 0.3)  # the process's claims, checked against most rows
    return np.max([np.minimum(own / a, overall / b) for a, b in THRESHOLDS], axis=0)
