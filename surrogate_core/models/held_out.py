"""How well a process predicts rows that it has not seen, its hyperparameters included.

Closed-form leave-one-out errors flatter a flexible process, whose hyperparameters have seen the
row. Leaving row i out removes its surprise ℓᵢ from the misfit, which moves the hyperparameters by
about H⁻¹∇ℓᵢ: one Newton step. The errors here include that move, to first order.
"""

from math import log, sqrt
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from surrogate_core.core.arrays import Array
from surrogate_core.models.correlation import GAUSSIAN
from surrogate_core.models.likelihood import SINGULAR, add_prior
from surrogate_core.models.search import Found, Rows
from surrogate_core.models.warps import SKEW, undo_spread, undo_transform

DIFFERENCE = 0.02  # in natural steps; large, because the matrices are nearly singular
LEAST_CURVATURE = 0.03
LEAST_DENSITY, MOST_DENSITY = 0.05, 0.8  # the log density's share of the score
MOST_DENSITY_GAIN = 2.0  # over the log RMSE; more comes from fitting repeated outputs exactly
# A Gaussian kernel's errors grow fastest away from the rows, so left-out rows flatter it most.
GAUSSIAN_OPTIMISM = 1.0


class HeldOut(NamedTuple):
    errors: Array  # outputs less their predictions
    spreads: Array  # the standard deviations that the process claims for them
    surprise: float  # their mean negative log density
    optimism: float  # what remains of it in the log mean squared error

    @property
    def rmse(self) -> float:
        return sqrt(self.errors @ self.errors / len(self.errors))

    def without(self, rows: NDArray[np.bool_]) -> Self:
        """The errors on the other rows. Their density is taken to be normal, at their own RMSE."""
        errors = self.errors[~rows]
        surprise = np.log(np.sqrt(np.mean(errors**2)) + 1e-150) + 0.5
        return self._replace(errors=errors, spreads=self.spreads[~rows], surprise=float(surprise))

    def score(self, noise_share: float = 0.0) -> float:
        """On the scale of a log mean squared error. Lower is better.

        The absolute error steadies the squared one, which a few corner points decide. The density
        would favour whatever fits the smallest outputs best, so it counts mainly where noise makes
        up `noise_share` of the squared error, and leaves the errors little to tell apart.
        """
        log_rmse = log(max(self.rmse, 1e-150))
        errors = log_rmse + log(max(np.abs(self.errors).sum() / len(self.errors), 1e-150))
        share = LEAST_DENSITY + (MOST_DENSITY - LEAST_DENSITY) * noise_share**2
        surprise = max(self.surprise, log_rmse - MOST_DENSITY_GAIN)
        return float((1 - share) * errors + share * 2 * surprise + self.optimism)


def held_out(found: Found, rows: Rows, refitting: bool = True) -> HeldOut | None:
    """None if the process is singular. With many rows to a parameter, `refitting` is needless."""
    steps, limits, precision = rows.prior(found.form)
    free = np.flatnonzero(steps)

    def look(hyper: Array) -> tuple[Array, Array, Array, Array] | None:
        misfit, gradient, (predicted, variance, surprise) = Found(found.form, hyper, 0).evaluate(
            rows
        )
        if misfit >= SINGULAR:
            return None
        add_prior(hyper, limits, precision, gradient)
        return (gradient * steps)[free], predicted, surprise, variance

    if (centre := look(found.hyper)) is None:
        return None
    gradient, predicted, surprise, variance = centre
    spreads = undo_spread(found.hyper[SKEW], predicted, variance)
    predicted = undo_transform(found.hyper[SKEW], predicted)
    if refitting:
        hessian = np.eye(len(free)) * 1e6  # stays for a parameter that cannot move
        by_prediction, by_surprise = np.zeros((2, len(free), len(rows.v)))
        for row, index in enumerate(free):
            moved = found.hyper.copy()
            moved[index] += DIFFERENCE * steps[index]
            if there := look(moved):
                hessian[row] = (there[0] - gradient) / DIFFERENCE
                by_prediction[row] = (
                    undo_transform(moved[SKEW], there[1]) - predicted
                ) / DIFFERENCE
                by_surprise[row] = (there[2] - surprise) / DIFFERENCE
        curvatures, axes = np.linalg.eigh((hessian + hessian.T) / 2)
        moves = axes / np.maximum(np.abs(curvatures), LEAST_CURVATURE) @ axes.T @ by_surprise
        predicted = predicted + (by_prediction * moves).sum(axis=0)
        surprise = surprise + (by_surprise * moves).sum(axis=0)
    # Akaike's term, for the optimism that a first-order step leaves.
    optimism = 2 * len(free) / len(rows.v)
    if found.form.shape == GAUSSIAN and not rows.grid.is_complete:  # where smoother is safer
        optimism += GAUSSIAN_OPTIMISM
    return HeldOut(rows.v - predicted, spreads, float(surprise.mean()), optimism)
