"""A plug-in with a data file."""

from typing import Self

import numpy as np
from numpy.typing import NDArray


class ShrunkMean:
    """Predicts the value halfway between the training mean and a prior."""

    def fit(self, X: NDArray[np.float64], y: NDArray[np.float64]) -> Self:
        self.level_ = (y.mean() + np.loadtxt("made/prior.txt")) / 2
        return self

    def predict(self, X: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.full(len(X), self.level_)
