"""scikit-learn's models, each set up as that library's documentation advises."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from surrogate_core.core.errors import require_choice, require_number
from surrogate_core.models.portable.combinations import Scaled
from surrogate_core.models.portable.polynomials import Monomials


class ScikitGP(RegressorMixin, BaseEstimator):
    """scikit-learn's GP on scaled data, with a length scale for each input and estimated noise."""

    def __init__(
        self, kernel: str = "rbf", restarts: int = 2, random_state: int | None = None
    ) -> None:
        self.kernel = kernel
        self.restarts = restarts
        self.random_state = random_state

    def check_settings(self) -> None:
        require_choice("kernel", self.kernel, ["rbf", "matern"])
        require_number("restarts", self.restarts, zero=True)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.check_settings()
        scales, limits = np.ones(np.shape(X)[1]), (1e-2, 1e4)
        shape = RBF(scales, limits) if self.kernel == "rbf" else Matern(scales, limits, nu=2.5)
        kernel = ConstantKernel(1.0, (1e-2, 1e6)) * shape + WhiteKernel(1e-2, (1e-10, 1e1))
        process = GaussianProcessRegressor(
            kernel,
            normalize_y=True,
            n_restarts_optimizer=self.restarts,
            random_state=self.random_state,
        )
        with warnings.catch_warnings():
            # It warns of every input that does not matter, and of data without noise.
            warnings.simplefilter("ignore", ConvergenceWarning)
            self.pipeline_ = make_pipeline(StandardScaler(), process).fit(X, y)
        return self

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        return self.pipeline_.predict(X, return_std=return_std)


class ResponseSurface(Pipeline):
    """A pipeline that scales the inputs, forms their products, and fits those by least squares."""

    def _portable(self) -> Scaled:
        """Return the fitted model as plain arrays."""
        scaler, products, fit = (step for _, step in self.steps)
        terms = [np.repeat(range(len(powers)), powers).tolist() for powers in products.powers_]
        polynomial = Monomials(terms, fit.coef_, fit.intercept_)
        return Scaled(polynomial, scaler.mean_, scaler.scale_, 0.0, 1.0, logs=[])


def response_surface(degree: int = 2) -> Pipeline:
    """Return a least-squares polynomial, which has the least norm if terms outnumber rows."""
    terms = PolynomialFeatures(degree, include_bias=False)
    return ResponseSurface(make_pipeline(StandardScaler(), terms, LinearRegression()).steps)


def boosting(
    n_estimators: int = 500, learning_rate: float = 0.05, max_depth: int = 3, subsample: float = 0.7
) -> GradientBoostingRegressor:
    """Return gradient boosting with a small learning rate, many trees and subsampling.

    The histogram version is not used, because it needs more rows than a simulator usually gives.
    """
    return GradientBoostingRegressor(
        n_estimators=n_estimators,
        learning_rate=learning_rate,
        max_depth=max_depth,
        subsample=subsample,
    )
