"""How an SVR changes when a row is left out, in closed form.

It is exact while the other rows stay inside, on or outside the tube (Vapnik and Chapelle, 2000).
"""

import numpy as np

from surrogate_core.core.arrays import Array


def residual_shifts(gram: Array, coefficients: Array, box: float) -> Array:
    """(n, n): column i is what leaving out row i adds to each row's residual."""
    sizes = np.abs(coefficients)
    free = np.flatnonzero((sizes > 1e-12 * sizes.max()) & (sizes < box * (1 - 1e-12)))
    # The rows on the tube's edge stay there, and the coefficients still sum to 0.
    border = np.column_stack([gram[:, free], np.ones(len(gram))])
    system = np.vstack([border[free], np.append(np.ones(len(free)), 0)])
    system[np.diag_indices_from(system)] += 1e-13 * (1 + np.abs(gram).max())
    if len(free) < 2:  # then the intercept alone can give way
        return (gram - gram.mean(axis=0)) * coefficients
    inverse = np.linalg.inv(system)
    responses = np.linalg.solve(system, border.T).T
    shifts = (gram - responses @ border.T) * coefficients
    shifts[:, free] = responses[:, :-1] * coefficients[free] / inverse.diagonal()[:-1]
    return shifts
