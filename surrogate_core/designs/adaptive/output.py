"""What an adaptive design knows of one output: where its calls work, and where its model errs."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve
from scipy.spatial.distance import cdist

from surrogate_core.core.arrays import Array
from surrogate_core.designs.adaptive.neighbours import can_be_modelled, input_scales
from surrogate_core.designs.adaptive.variance import Posterior
from surrogate_core.models.auto.covariances import leading_covariances
from surrogate_core.models.auto.estimator import AutoSurrogate
from surrogate_core.models.gp.correlation import MATERN32
from surrogate_core.models.gp.covariance import Covariance
from surrogate_core.models.gp.kriging import Kriging

PROCESSES = 2  # of the model's own, beside the rough one
ROUGH_SHARE, ROUGH_NUGGET = 0.25, 1e-8
TRUST = 0.75  # the power to which the map of errors counts; at 0, the points would spread evenly
NEARNESS = 3  # a neighbour's error counts by the squared distance to minus this power
TINY = 1e-100


class OutputModel:
    """The model `auto` of one output, with its deviations over a cloud that fills the space.

    `X` and `cloud` are encoded points, and `y` is NaN where a call failed.
    """

    def __init__(self, X: Array, y: Array, cloud: Array) -> None:
        self._X, self._y, self._cloud, self._worked = X, y, cloud, np.isfinite(y)
        self.chances = _chances_to_work(X, self._worked, cloud)
        self.works = self.chances >= self.chances.max() / 2  # where in the cloud errors count
        self.model: AutoSurrogate | None = None
        if can_be_modelled(y):
            self.model = AutoSurrogate().fit(X[self._worked], y[self._worked])
            values, deviations = self.model.predict(cloud, return_std=True)
            self._deviations: Array = deviations
            # The calls' own spread would mislead, as they gather where the output is extreme.
            self.spread = float(values[self.works].std())
            self.deviation = rms(self._with_noise(cloud, self._deviations)[self.works])

    def misses(self, X: Array, y: Array) -> tuple[Array, Array]:
        """Return the errors at new calls that worked, and the deviations that it claims there."""
        if not self.model or not (worked := np.isfinite(y)).any():
            return np.empty(0), np.empty(0)
        values, deviations = self.model.predict(X[worked], return_std=True)
        return y[worked] - values, self._with_noise(X[worked], deviations)

    def views(self) -> Iterator[tuple[Posterior, Array]]:
        """Yield processes, each with weights that turn its variances into shares of the error.

        The model's own know its structure, such as a sum or a ridge. A rough one doubts that.
        Failed calls count as made, or their places would be tried again and again.
        """
        rough = Posterior(self._rough, self._X, self._cloud)
        own = leading_covariances(self.model, PROCESSES) if self.model else []
        posteriors = [(Posterior(each, self._X, self._cloud), share) for each, share in own]
        squares = self._squared_errors(rough.variances)
        for posterior, share in [(rough, ROUGH_SHARE if own else 1), *posteriors]:
            weights = self.works * (squares / posterior.variances) ** TRUST
            yield posterior, weights * share / (weights @ posterior.variances)

    def _squared_errors(self, variances: Array) -> Array:
        """Return the expected squared errors over the cloud, up to a factor.

        Half is the model's own variance. The other half is the rough process's, scaled to the
        leave-one-out errors nearby, which show a kink or a step that the model has smoothed over.
        """
        if not self.model:
            return variances
        X = self._X[self._worked]
        precisions = cho_solve((self._rough.factor(X), False), np.eye(len(X))).diagonal()
        distances = cdist(self._cloud * self._scales, X * self._scales, "sqeuclidean")
        nearness = (distances + 1e-12) ** -NEARNESS
        surprises = (
            self.model.loo_errors_ / (unit := self._y[self._worked].std())
        ) ** 2 * precisions
        local = variances * (nearness @ surprises) / nearness.sum(axis=1)
        halves = local + TINY, (self._deviations / unit) ** 2 + TINY
        return np.sum([half / half[self.works].mean() for half in halves], axis=0)

    def _with_noise(self, X: Array, deviations: Array) -> Array:
        return np.hypot(deviations, self.model.predict_noise(X) if self.model else 0)

    @cached_property
    def _scales(self) -> Array:
        return input_scales(self._X, self._y)

    @property
    def _rough(self) -> Covariance:
        def features(X: Array) -> Array:
            return np.array((X * self._scales).T, order="C")

        return Covariance(features, np.empty(0), MATERN32, ROUGH_NUGGET)


def rms(values: Array) -> float:
    return float(np.hypot.reduce(values) / np.sqrt(len(values)))


def _chances_to_work(X: Array, worked: NDArray[np.bool_], cloud: Array) -> Array:
    """Return each point's chance that a call works, over the usual chance where calls have worked.

    Kriging takes scattered failures for noise, and so sets no region aside for them.
    """
    if worked.all() or not worked.any():
        return np.ones(len(cloud))
    model = Kriging().fit(X, worked.astype(float))
    return np.clip(np.divide(model.predict(cloud), np.median(model.predict(X[worked]))), 1e-3, 1)
