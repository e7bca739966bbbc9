"""Plug-ins for the example study."""

from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

FITS = Path(__file__).with_name("fits.log")


class Mean(RegressorMixin, BaseEstimator):
    def __init__(self, method="plain", width=1.0):
        self.method = method
        self.width = width

    def fit(self, X, y):
        with FITS.open("a") as log:
            log.write(f"{self.method} {self.width}\n")
        if self.method == "broken":
            raise ValueError("no luck <script>window.injected = true</script>")
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def wander(fun, x0, **_):
    """Never stops by itself, and uses the global random state."""
    while True:
        fun(x0 + np.random.normal(size=len(x0)))
