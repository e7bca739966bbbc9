"""The exact solution of ε-SVR's dual problem."""

from typing import NamedTuple

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.models.active_set import descend

# A solution whose optimality conditions hold less well, relative to the outputs, is refused.
WORST_ACCURACY = 1e-4


class ConvergenceError(RuntimeError):
    """The dual could not be solved in double precision."""


class DualSolution(NamedTuple):
    coefficients: Array
    intercept: float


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
    intercept, accuracy = descend(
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
    sizes = np.abs(coefficients)
    at_zero, at_box = sizes <= 1e-12 * sizes.max(), sizes >= box * (1 - 1e-12)
    if not (at_zero | at_box).all():
        return DualSolution(coefficients, centre + spread * intercept)

    # No point sits on the tube's edge, so an interval of intercepts is optimal: take its middle.
    residuals = y - gram @ coefficients
    above, below = at_box & (coefficients > 0), at_box & (coefficients < 0)
    lowest = np.concatenate([residuals[at_zero] - epsilon, residuals[below] + epsilon]).max()
    highest = np.concatenate([residuals[at_zero] + epsilon, residuals[above] - epsilon]).min()
    return DualSolution(coefficients, float(lowest + highest) / 2)
