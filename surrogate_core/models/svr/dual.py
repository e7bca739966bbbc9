"""The dual problem of ε-SVR: its kernels, its exact solution, and the effect of dropping a row."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from surrogate_core.core.arrays import Array
from surrogate_core.models.svr.active_set import minimise_dual

# A solution whose optimality conditions hold less well, relative to the outputs, is refused.
WORST_ACCURACY = 1e-4


class ConvergenceError(RuntimeError):
    """The dual could not be solved in double precision."""


class DualSolution(NamedTuple):
    coefficients: Array
    intercept: float

    def predict(self, cross: Array) -> Array:
        """Return the predictions at points whose kernel with the training rows is `cross`."""
        return cross @ self.coefficients + self.intercept


def kernel_matrix(kernel: str, left: Array, right: Array, width: float) -> Array:
    """Return exp(−‖x − z‖²/2σ²) − 1, x·z or (1 + x·z)² − 1 for each pair of rows x and z.

    The dual ignores a constant, so each kernel drops its own and keeps more digits.
    """
    if kernel == "gaussian":
        return np.expm1(cdist(left, right, "sqeuclidean") / (-2 * width**2))
    products = left @ right.T
    return products if kernel == "linear" else products * (2 + products)


def solve_dual(gram: Array, y: Array, epsilon: float, box: float) -> DualSolution:
    """Minimise ½ aᵀKa − yᵀa + ε‖a‖₁ subject to Σa = 0 and |aᵢ| ≤ box.

    `gram` (n, n) is K. Because Σa = 0 it may lack a constant, as the Gaussian kernel minus one
    does; predictions must then use the same kernel.
    """
    if not (np.isfinite(gram).all() and np.isfinite(y).all()):
        raise ConvergenceError("The SVR kernel or outputs overflow. Scale the data.")
    centre = float(np.median(y))
    spread = float(np.abs(y - centre).max()) or 1.0
    unit_coefficients = np.zeros(len(y))
    intercept, accuracy = minimise_dual(
        np.require(gram, np.float64, ["C", "W"]),
        (y - centre) / spread,
        epsilon / spread,
        box / spread,
        float(gram.diagonal().max()) or 1.0,  # a zero diagonal has lost the Gaussian's 1
        float(np.abs(gram).max()),
        unit_coefficients,
    )
    if not accuracy <= WORST_ACCURACY:
        raise ConvergenceError(
            "The SVR dual did not converge: it is too ill-conditioned for double precision. "
            "Lower C or the width, or raise epsilon."
        )

    coefficients = spread * unit_coefficients
    at_zero, at_box = _at_bounds(coefficients, box)
    if not (at_zero | at_box).all():
        return DualSolution(coefficients, centre + spread * intercept)

    # No point sits on the tube's edge, so an interval of intercepts is optimal: take its middle.
    residuals = y - gram @ coefficients
    above, below = at_box & (coefficients > 0), at_box & (coefficients < 0)
    lowest = np.concatenate([residuals[at_zero] - epsilon, residuals[below] + epsilon]).max()
    highest = np.concatenate([residuals[at_zero] + epsilon, residuals[above] - epsilon]).min()
    return DualSolution(coefficients, float(lowest + highest) / 2)


def loo_shifts(gram: Array, coefficients: Array, box: float) -> Array:
    """Return a matrix whose column i is what leaving out row i adds to each row's residual.

    It is exact while no other row enters, leaves or crosses the tube (Vapnik and Chapelle, 2000).
    """
    free = np.flatnonzero(~np.logical_or(*_at_bounds(coefficients, box)))
    if len(free) < 2:  # then the intercept alone can give way
        return (gram - gram.mean(axis=0)) * coefficients
    # The rows on the tube's edge stay there, and the coefficients still sum to 0.
    border = np.column_stack([gram[:, free], np.ones(len(gram))])
    system = np.vstack([border[free], np.append(np.ones(len(free)), 0)])
    system[np.diag_indices_from(system)] += 1e-13 * (1 + np.abs(gram).max())
    responses = np.linalg.solve(system, border.T).T
    shifts = (gram - responses @ border.T) * coefficients
    shifts[:, free] = responses[:, :-1] * coefficients[free] / np.linalg.inv(system).diagonal()[:-1]
    return shifts


def _at_bounds(coefficients: Array, box: float) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Return masks of the coefficients that are 0, and of those at the box, up to rounding."""
    sizes = np.abs(coefficients)
    return sizes <= 1e-12 * sizes.max(), sizes >= box * (1 - 1e-12)
