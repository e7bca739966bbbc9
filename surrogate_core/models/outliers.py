"""Finding rows whose outputs are probably wrong.

An SVR's loss grows only linearly, so wild rows cannot pull it far, and its largest errors name the
suspects. It is too crude to convict them: a Gaussian process on the other rows does that.
"""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from surrogate_core.core.arrays import Array
from surrogate_core.models.candidates import FLEXIBLE, ROWS_PER_INPUT, after, plain_process
from surrogate_core.models.data import Scaling
from surrogate_core.models.gaussian_process import GaussianProcess
from surrogate_core.models.kernels import kernel_matrix
from surrogate_core.models.levels import Grid
from surrogate_core.models.polynomial import quadratic_residuals
from surrogate_core.models.search import SEARCH_ROWS, Found, Rows, most_probable
from surrogate_core.models.svr_dual import ConvergenceError, solve_dual
from surrogate_core.models.svr_left_out import residual_shifts

FEWEST_ROWS = 12
SUSPECTED = 0.15  # of the rows, and so the most that can be flagged
ROUNDS = 4
WIDTHS, BOXES = (0.2, 0.5, 1.2), (2.0, 30.0)  # in the cube's diagonals, and typical deviations
# A row is flagged if it is off by this many of its standard deviations, and this many of the
# outputs'. A sharp feature often meets one condition of a pair, but seldom both.
VERDICTS = [(4.0, 2.0), (7.0, 0.5), (15.0, 0.05)]
OFF_QUADRATIC = 0.5  # on a coarse grid, a quadratic must also miss it by this many of the outputs'
EVALUATIONS = 40
DECADES = 30  # the outputs' top decile over their median, above which their logarithm is screened


def find_outliers(X: Array, y: Array) -> NDArray[np.bool_]:
    """For `X` (n, d) in the unit cube."""
    flagged = np.zeros(len(y), bool)
    if len(y) < max(FEWEST_ROWS, 2 * X.shape[1]) or np.ptp(y) == 0:
        return flagged
    sizes = np.abs(y)
    if abs(np.sign(y).sum()) == len(y) and np.divide(*np.quantile(sizes, [0.9, 0.5])) > DECADES:
        y = np.log(sizes)  # or all the largest outputs would look wrong
    most = int(SUSPECTED * len(y))
    flagged[np.argsort(-np.abs(_svr_errors(X, y)), kind="stable")[:most]] = True

    found: Found | None = None
    for _ in range(ROUNDS):
        if np.ptp(y[~flagged]) == 0:  # a level output with a bump: there is no scale to judge by
            return np.zeros(len(y), bool)
        v = Scaling.to_unit_interval(y[~flagged]).apply(y)
        found = _judge(Rows.sample(X[~flagged], v[~flagged], SEARCH_ROWS), found)
        guilt = _guilt(found, X, v, flagged)
        verdict = (guilt > 1) & (guilt >= np.sort(guilt)[-most])
        if (verdict == flagged).all():
            break
        flagged = verdict
    if flagged.any() and Grid.of(X).is_coarse:
        # A centre or a star point alone shows the curvature, so the other rows cannot predict it.
        flagged &= quadratic_residuals(X, Scaling.standardising(y).apply(y)) > OFF_QUADRATIC
    return flagged


def _svr_errors(X: Array, y: Array) -> Array:
    """On unseen rows, from the best of a few SVRs by absolute error."""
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
                errors[seen] += residual_shifts(cross[seen], coefficients, box).diagonal()
                tried.append(errors)
    return min(tried, key=lambda errors: np.abs(errors).mean())


def _judge(rows: Rows, earlier: Found | None) -> Found:
    source = earlier or plain_process(rows, descents=1)
    form = FLEXIBLE if len(rows.v) >= ROWS_PER_INPUT * len(rows.columns) else source.form
    return most_probable(form, [after(source, form)], rows, EVALUATIONS)


def _guilt(found: Found, X: Array, v: Array, aside: NDArray[np.bool_]) -> Array:
    """Above 1 for a row that the rows not set aside cannot explain."""
    process = GaussianProcess(found.form, found.hyper, X[~aside], v[~aside])
    predicted, spreads = np.empty((2, len(v)))
    predicted[~aside], spreads[~aside] = process.left_out()
    predicted[aside] = process.mean(X[aside])
    spreads[aside] = np.hypot(process.std(X[aside]), process.noise_std)
    errors = np.abs(v - predicted)
    own, overall = errors / (spreads + 1e-150), errors / v[~aside].std()
    own /= max(1.48 * np.median(own), 0.3)  # the process's claims, checked against most rows
    return np.max([np.minimum(own / a, overall / b) for a, b in VERDICTS], axis=0)
