"""A process's prior covariance alone, which says what a call would teach before it is made."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.models.gp.correlation import cross_correlation
from surrogate_core.models.gp.process import factorised


class Covariance(NamedTuple):
    """A kernel of variance 1 on some features of the inputs, and the noise beside it."""

    features: Callable[[Array], Array]  # gives a column for each row of points
    mix: Array
    kernel: int
    nugget: float

    def between(self, some: Array, others: Array) -> Array:
        return cross_correlation(self.features(some), self.features(others), self.mix, self.kernel)

    def factor(self, X: Array) -> Array:
        """Return the upper Cholesky factor of the covariances of calls at X."""
        return factorised(self.features(X), self.mix, self.kernel, np.full(len(X), self.nugget))
