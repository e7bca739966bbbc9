"""The covariances of the Gaussian processes within a fitted `AutoSurrogate`."""

import numpy as np

from surrogate_core.models.auto.estimator import AutoSurrogate
from surrogate_core.models.gp.covariance import Covariance
from surrogate_core.models.gp.process import GaussianProcess
from surrogate_core.models.gp.warps import NOISE

LEAST_NUGGET = 1e-9  # below it, a smooth kernel's variance between close rows is only rounding


def leading_covariances(model: AutoSurrogate, count: int) -> list[tuple[Covariance, float]]:
    """Return those of the heaviest processes, on the model's inputs, with shares that sum to 1."""

    def covariance(process: GaussianProcess) -> Covariance:
        nugget = max(float(np.exp(process.hyper[NOISE])), LEAST_NUGGET)
        parts = process._mix, process.spec.kernel, nugget
        return Covariance(lambda X: process._features_of(model._predictor._scaled(X)), *parts)

    weighted = zip(model._ensemble.members, model._ensemble._weights, strict=True)
    found = [(m.model, weight) for m, weight in weighted if isinstance(m.model, GaussianProcess)]
    found = sorted(found, key=lambda pair: -pair[1])[:count]
    return [(covariance(each), weight / sum(w for _, w in found)) for each, weight in found]
