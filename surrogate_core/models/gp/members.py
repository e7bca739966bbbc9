"""The members of an ensemble: fitted models, each with its errors on rows that it has not seen.

Closed-form leave-one-out (LOO) errors flatter a flexible process, whose hyperparameters have seen
the row. Leaving out row i removes its negative log predictive density ℓᵢ from the loss, which moves
the hyperparameters by about H⁻¹∇ℓᵢ, or one Newton step. The errors here can include that move, to
first order.
"""

from math import log, sqrt
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from surrogate_core.core.arrays import Array
from surrogate_core.models.gp.correlation import GAUSSIAN
from surrogate_core.models.gp.likelihood import SINGULAR, add_prior, likelihood
from surrogate_core.models.gp.search import REFINING_ROWS, SEARCH_ROWS, Mode, SearchData
from surrogate_core.models.gp.warps import SKEW, undo_std, undo_transform

TINY = 1e-150  # keeps the logarithm of an exact fit's error finite
DIFFERENCE = 0.02  # in natural steps; it is large because the matrices are nearly singular
LEAST_CURVATURE = 0.03
LEAST_DENSITY, MOST_DENSITY = 0.05, 0.8  # the log density's share of the score
MOST_DENSITY_GAIN = 2.0  # over the log RMSE; more comes from fitting repeated outputs exactly
# A Gaussian kernel's errors grow fastest away from the rows, so left-out rows flatter it most.
GAUSSIAN_PENALTY = 1.0
LAST_EVALUATIONS = 7  # of the likelihood, on the largest sample of rows
FAR_BEHIND = 1.5  # in score, which leaves a twentieth of the best member's weight


class Model(Protocol):
    """A fitted model, for inputs in the unit cube and outputs in [0, 1]."""

    noise_std: float

    @property
    def portable(self) -> Any:
        """The part of `models.portable` that predicts for it."""


class LeaveOneOut(NamedTuple):
    """A model's errors on each row when that row is left out."""

    errors: Array  # the outputs less their predictions
    stds: Array  # the standard deviations that the model claims for them
    nlpd: float  # their mean negative log predictive density
    penalty: float  # the optimism that is thought to remain in the log mean squared error

    @property
    def rmse(self) -> float:
        return sqrt(self.errors @ self.errors / len(self.errors))

    @property
    def calibration_ratio(self) -> float:
        """The factor, of at least 1, by which the errors are larger than the model claims."""
        ratios = np.minimum(np.abs(self.errors) / (self.stds + TINY), 20)
        return max(float(np.sqrt(np.mean(ratios**2))), 1.0)

    def without(self, rows: NDArray[np.bool_]) -> Self:
        """Return the errors on the other rows, with a normal density at their own RMSE."""
        errors = self.errors[~rows]
        nlpd = np.log(np.sqrt(np.mean(errors**2)) + TINY) + 0.5
        return self._replace(errors=errors, stds=self.stds[~rows], nlpd=float(nlpd))

    def score(self, noise_share: float = 0.0) -> float:
        """Return a score on the scale of a log mean squared error, so that lower is better.

        The absolute error steadies the squared one, which a few corner points decide. The density
        would favour whatever fits the smallest outputs best, so it counts mainly where noise makes
        up `noise_share` of the squared error, and leaves the errors little to tell apart.
        """
        log_rmse = log(max(self.rmse, TINY))
        errors = log_rmse + log(max(np.abs(self.errors).sum() / len(self.errors), TINY))
        share = LEAST_DENSITY + (MOST_DENSITY - LEAST_DENSITY) * noise_share**2
        nlpd = max(self.nlpd, log_rmse - MOST_DENSITY_GAIN)
        return float((1 - share) * errors + share * 2 * nlpd + self.penalty)


class Member(NamedTuple):
    name: str
    model: Model
    loo: LeaveOneOut
    is_logged: bool = False  # whether it models the output's logarithm


def process_members(
    modes: list[Mode], X: Array, v: Array, data: SearchData, finalists: int
) -> list[Member]:
    """Return the processes whose `modes` were found on `data`, conditioned on all of X and v.

    If `data` is only a sample, the best `finalists` are refined on more rows, and the rest dropped.
    """
    is_small = len(v) <= SEARCH_ROWS
    if not is_small:
        # A likelihood on 1,600 rows costs eight times one on 800, so each size starts the next.
        some, data = (SearchData.sample(X, v, data.log_skew, REFINING_ROWS // k) for k in (2, 1))
        ranked = sorted(modes, key=lambda mode: _score(leave_one_out(mode, data, refit=False)))
        modes = [some.refine(mode) for mode in ranked[:finalists]]
        if len(data.v) > len(some.v):
            modes = [data.refine(mode, LAST_EVALUATIONS) for mode in modes]

    # Refitting is costly and only adds error, so a process that is already far behind is spared it.
    loos, lowest = [leave_one_out(mode, data, refit=False) for mode in modes], np.inf
    scores = list(map(_score, loos))
    for index in np.argsort(scores) if is_small else ():
        if scores[index] < lowest + FAR_BEHIND or data.grid.inputs:
            loos[index] = leave_one_out(modes[index], data, refit=True)
            lowest = min(lowest, _score(loos[index]))

    members = []
    for mode, loo in zip(modes, loos, strict=True):
        if loo is None and mode is not modes[0]:
            continue
        process = mode.process(X, v)
        if loo is None or len(data.v) < len(v):
            predicted, stds = process.loo_predictions()
            nlpd = loo.nlpd if loo else np.log(np.std(v - predicted) + TINY) + 0.5
            loo = LeaveOneOut(v - predicted, stds, nlpd, loo.penalty if loo else 0.0)
        members.append(Member(mode.spec.describe(), process, loo, mode.spec.logged))
    return members


def _score(loo: LeaveOneOut | None) -> float:
    return loo.score() if loo else np.inf


def leave_one_out(mode: Mode, data: SearchData, refit: bool) -> LeaveOneOut | None:
    """Return a process's leave-one-out errors, or None if its correlation matrix is singular.

    With `refit`, they include the move of the hyperparameters, which matters unless rows are many.
    """
    steps, limits, precision = data.prior(mode.spec)
    free, packed = np.flatnonzero(steps), data.packed(mode.spec)

    def evaluate(hyper: Array) -> tuple[Array, Array, Array, Array] | None:
        nll, gradient, (predicted, variance, nlpd) = likelihood(hyper, packed, np.inf)
        add_prior(hyper, limits, precision, gradient)
        return ((gradient * steps)[free], predicted, nlpd, variance) if nll < SINGULAR else None

    if (centre := evaluate(mode.hyper)) is None:
        return None
    gradient, predicted, nlpd, variance = centre
    stds = undo_std(mode.hyper[SKEW], predicted, variance)
    predicted = undo_transform(mode.hyper[SKEW], predicted)
    if refit:
        hessian = np.eye(len(free)) * 1e6  # this stays for a hyperparameter that cannot move
        prediction_slopes, nlpd_slopes = np.zeros((2, len(free), len(data.v)))
        for k, index in enumerate(free):
            hyper = mode.hyper.copy()
            hyper[index] += DIFFERENCE * steps[index]
            if moved := evaluate(hyper):
                hessian[k] = (moved[0] - gradient) / DIFFERENCE
                change = undo_transform(hyper[SKEW], moved[1]) - predicted
                prediction_slopes[k] = change / DIFFERENCE
                nlpd_slopes[k] = (moved[2] - nlpd) / DIFFERENCE
        curvatures, axes = np.linalg.eigh((hessian + hessian.T) / 2)
        moves = axes / np.maximum(np.abs(curvatures), LEAST_CURVATURE) @ axes.T @ nlpd_slopes
        predicted = predicted + (prediction_slopes * moves).sum(axis=0)
        nlpd = nlpd + (nlpd_slopes * moves).sum(axis=0)
    penalty = 2 * len(free) / len(data.v)  # Akaike's term, for what a first-order step leaves
    if mode.spec.kernel == GAUSSIAN and not data.grid.is_complete:  # on a grid, smoother is safer
        penalty += GAUSSIAN_PENALTY
    return LeaveOneOut(data.v - predicted, stds, float(nlpd.mean()), penalty)
