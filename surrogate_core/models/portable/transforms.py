"""The maps between a model's inputs and outputs, and the scales on which it is smooth."""

import numpy as np

from surrogate_core.core.arrays import Array

OVERSHOOT = 2.0  # of the outputs' range, past which a transform is not trusted to extrapolate
LOG_OVERSHOOT = 0.25  # the same, of their transformed range, where that reaches further


def logarithmic(u: Array, log_span: float) -> Array:
    """Return log(1 + (exp(a) - 1) * u) / a, where a is `log_span`, or u itself if that is 0.

    Well outside [0, 1], it goes on as a straight line.
    """
    if not log_span:
        return u
    rise, edge = np.expm1(log_span) * u, min(np.exp(log_span), 1.0) / 2 - 1
    if rise.min(initial=0) >= edge:
        return np.log1p(rise) / log_span
    return (np.log1p(np.maximum(rise, edge)) + np.minimum(rise - edge, 0) / (1 + edge)) / log_span


def logarithmic_slope(u: Array, log_span: float) -> Array:
    """Return the derivative of `logarithmic`."""
    if not log_span:
        return np.ones_like(u)
    stretch, least = np.expm1(log_span), min(np.exp(log_span), 1.0) / 2
    return stretch / np.maximum(1 + stretch * u, least) / log_span


def exponential(z: Array, skew: float) -> Array:
    """Return outputs from their `logarithmic` values. They may overshoot [0, 1] only so far."""
    if not skew:
        return z
    return np.clip(np.expm1(np.minimum(skew * z, 300)) / np.expm1(skew), *_reach(skew))


def exponential_slope(z: Array, skew: float) -> Array:
    """Return the derivative of `exponential`."""
    if not skew:
        return np.ones_like(z)
    v, (lowest, highest) = exponential(z, skew), _reach(skew)
    return skew * np.exp(np.minimum(skew * z, 300)) / np.expm1(skew) * (lowest < v) * (v < highest)


def exponential_std(z: Array, std: Array | float, skew: float) -> Array:
    """Return a standard deviation whose 95% interval is as wide as that of `exponential`(z)."""
    return (exponential(z + 2 * std, skew) - exponential(z - 2 * std, skew)) / 4


def _reach(skew: float) -> tuple[float, float]:
    return -OVERSHOOT, max(1 + OVERSHOOT, np.exp(LOG_OVERSHOOT * skew))
