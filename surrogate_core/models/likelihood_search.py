"""Kriging's hyperparameters by maximum likelihood: screen many starts, then descend from a few."""

import numpy as np
from scipy.linalg import LinAlgError
from scipy.optimize import minimize

from surrogate_core.arrays import Array
from surrogate_core.models.gaussian_process import GaussianProcess

DESCENTS = 3
LOG_THETA_RANGE = (-18.0, 7.0)  # for inputs in the unit cube
LOG_NOISE_RANGE = (-30.0, 2.0)
SINGULAR = 1e10  # finite, so that the line search backs away from it


def most_likely_process(X: Array, y: Array, noise: float | None) -> GaussianProcess:
    """The best process for `X` in the unit cube and standardised `y`. None estimates the noise."""
    n, inputs = X.shape

    def process(logs: Array) -> GaussianProcess:
        share = float(np.exp(logs[-1])) if noise is None else noise
        return GaussianProcess(X, y, np.exp(logs[:inputs]), share)

    def misfit(logs: Array) -> float:
        try:
            return process(logs).misfit()
        except LinAlgError:
            return SINGULAR

    def misfit_per_row(logs: Array) -> tuple[float, Array]:
        try:
            candidate = process(logs)
        except LinAlgError:
            return SINGULAR, np.zeros_like(logs)
        return candidate.misfit() / n, candidate.misfit_gradient()[: len(logs)] / n

    starts = _starts(inputs, with_noise=noise is None)
    if not y.any():
        return process(starts.max(axis=0))
    descents = [
        minimize(
            misfit_per_row,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=[LOG_THETA_RANGE] * inputs + [LOG_NOISE_RANGE] * (noise is None),
            options={"ftol": 1e-6, "gtol": 1e-4, "maxls": 8, "maxfun": 150, "maxcor": 20},
        )
        for start in sorted(starts, key=misfit)[:DESCENTS]
    ]
    return process(min(descents, key=lambda descent: descent.fun).x)


def _starts(inputs: int, with_noise: bool) -> Array:
    rng = np.random.default_rng(0)
    isotropic = np.log(np.outer([0.3, 1, 3, 10, 30], np.ones(inputs)) / inputs)
    scattered = rng.uniform(-4, 4, (4 * DESCENTS, inputs)) - np.log(inputs) / 2
    log_thetas = np.vstack([isotropic, scattered])
    if with_noise:
        return np.column_stack([log_thetas, rng.uniform(-9, -2, len(log_thetas))])
    return log_thetas
