"""SVR's kernels. The dual ignores a constant, so each drops its own and keeps more digits."""

import numpy as np
from scipy.spatial.distance import cdist

from surrogate_core.core.arrays import Array

KERNELS = ("gaussian", "linear", "quadratic")


def kernel_matrix(kernel: str, left: Array, right: Array, width: float) -> Array:
    """exp(−‖x − z‖²/2σ²) − 1, x·z or (1 + x·z)² − 1, for all rows x of `left` and z of `right`."""
    if kernel == "gaussian":
        return np.expm1(cdist(left, right, "sqeuclidean") / (-2 * width**2))
    products = left @ right.T
    return products if kernel == "linear" else products * (2 + products)
