"""A model's standard deviations, and how well they describe its errors."""

import inspect
from typing import Any

import numpy as np
from scipy.special import ndtr

from surrogate_core.core.arrays import Array

Z_95 = 1.959964
ROUNDING = 1e-12  # of the true value; an exact model's interval of no width still covers


def gives_deviation(model: Any) -> bool:
    return "return_std" in inspect.signature(model.predict).parameters


def with_deviation(model: Any, X: Array, noisy: bool = True) -> tuple[Array, Array]:
    """Return predictions with their deviations, which include the noise if `noisy`."""
    values, deviations = map(np.ravel, model.predict(X.copy(), return_std=True))
    if not noisy:
        return values, deviations
    if hasattr(model, "predict_noise"):
        return values, np.hypot(deviations, model.predict_noise(X.copy()))
    return values, np.hypot(deviations, getattr(model, "noise_std_", 0.0))


def interval_scores(
    predicted: Array, deviations: Array, true: Array, weights: Array | None = None
) -> dict[str, float]:
    """Return the share of 95% intervals that cover, and the mean CRPS, for normal forecasts.

    The continuous ranked probability score has a closed form (Gneiting and Raftery, 2007), which
    becomes the absolute error as the deviation goes to 0.
    """
    if not (np.isfinite(deviations) & (deviations >= 0)).all():
        return {}
    errors = np.abs(predicted - true)
    with np.errstate(over="ignore"):
        z = np.minimum(errors / np.maximum(deviations, np.finfo(float).tiny), 40)
    spread = np.sqrt(2 / np.pi) * np.exp(-(z**2) / 2) - 1 / np.sqrt(np.pi)
    return {
        "coverage": np.average(
            errors <= Z_95 * deviations + ROUNDING * np.abs(true), weights=weights
        ),
        "crps": np.average(errors * (2 * ndtr(z) - 1) + deviations * spread, weights=weights),
    }
