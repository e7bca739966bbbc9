"""The published variant's models: SVR on a fresh, well-poised sample."""

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.models.svr.dual import solve_dual
from surrogate_core.optimize.geometry import Sample
from surrogate_core.optimize.local_model import LocalModel

# Displacements and values are scaled to about 1 before the fit, so one box C/n serves at every
# radius. On raw data a fixed C would flatten the model and stop the solver at a false solution.
BOX = 1e6


def fit_local_model(sample: Sample, values: Array, tube: float, quadratic: bool) -> LocalModel:
    """Fit to `values` (m,), leaving out failed calls. `tube` is ε over the largest change.

    The features (uᵢ, uᵢ²/2, uᵢuⱼ/√2) have the kernel u·v + (u·v)²/4, which makes SVR's ‖w‖² equal
    to ‖g‖² + ‖H‖²_F in the sample's coordinates.
    """
    succeeded = np.isfinite(values)
    coordinates, changes = sample.coordinates[succeeded], values[succeeded] - values[0]
    spread = float(np.abs(changes).max()) or 1.0
    products = coordinates @ coordinates.T
    gram = products + products**2 / 4 if quadratic else products
    coefficients = spread * solve_dual(gram, changes / spread, tube, BOX).coefficients

    # Each row is a point's share of the gradient, back in the problem's own coordinates.
    directions = coordinates @ np.linalg.pinv(sample.basis, rcond=0).T
    gradient = coefficients @ directions
    if quadratic:
        return LocalModel(gradient, directions.T * coefficients @ directions / 2)
    return LocalModel.linear(gradient)
