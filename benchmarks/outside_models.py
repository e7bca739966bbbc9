"""egobox's kriging and OpenTURNS' sparse polynomial chaos, for inputs in the unit cube.

A study can name them too, as `outside_models:EgoboxKriging`, from a file in this folder.
"""

from math import comb
from typing import Any, Self

import egobox
import numpy as np
import openturns as ot

from surrogate_core.core.arrays import Array

MOST_DEGREE, MOST_TERMS = 8, 500


class EgoboxKriging:
    """Gpx with its defaults: a constant trend, a Gaussian correlation and ten starts."""

    def fit(self, X: Array, y: Array) -> Self:
        self.model_ = egobox.Gpx.builder(seed=0).fit(X, y)
        return self

    def predict(self, X: Array, return_std: bool = False) -> Any:
        mean = self.model_.predict(X).ravel()
        return (mean, np.sqrt(self.model_.predict_var(X).ravel())) if return_std else mean


class SparseChaos:
    """Legendre terms picked by LARS and corrected leave-one-out error, at the best total degree."""

    def fit(self, X: Array, y: Array) -> Self:
        ot.Log.Show(ot.Log.NONE)
        d = X.shape[1]
        basis = ot.OrthogonalProductPolynomialFactory([ot.LegendreFactory()] * d)
        cube, fits = ot.JointDistribution([ot.Uniform(0, 1)] * d), []
        for degree in range(1, MOST_DEGREE + 1):
            if (terms := comb(d + degree, d)) > MOST_TERMS:
                break
            selection = ot.LeastSquaresMetaModelSelectionFactory(
                ot.LARS(), ot.CorrectedLeaveOneOut()
            )
            strategies = ot.FixedStrategy(basis, terms), ot.LeastSquaresStrategy(selection)
            algorithm = ot.FunctionalChaosAlgorithm(X, y[:, None], cube, *strategies)
            algorithm.run()
            fits.append(algorithm.getResult())
        self.model_ = min(fits, key=lambda fit: min(fit.getErrorHistory())).getMetaModel()
        return self

    def predict(self, X: Array) -> Array:
        return np.ravel(self.model_(X))
