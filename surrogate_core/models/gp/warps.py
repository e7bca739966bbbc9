"""The maps from a process's hyperparameters to its features, outputs and noise, in numba.

For d inputs and r ridges, the hyperparameters are one vector:

    log θ (d) | warps (d) | ridges (r·d) | logit mix (d + r) | skew, noise power, log noise

An input u in [0, 1] is warped to g = log(1 + (eᵃ − 1)·u)/a, which is the logarithm of a quantity
whose range spans a factor eᵃ. The features are √θ·g, then each ridge's direction times g.

An output v in [0, 1] is transformed alike, with a = skew. Unlike Box and Cox's transform, this
needs no sign or origin. The noise is even after the transform if its power is 0, and even before
the transform if its power is 1.
"""

import numpy as np
from numba import njit

from surrogate_core.core.arrays import Array
from surrogate_core.models.portable.transforms import LOG_OVERSHOOT, OVERSHOOT

SKEW, NOISE_POWER, NOISE = range(-3, 0)
JITTER = 1e-13  # keeps the correlation matrix factorable without visibly smoothing


@njit("f8(f8)", cache=True)
def off_zero(value: float) -> float:
    """Return the value, kept away from 0, for formulas that divide by it but are smooth there."""
    return value if abs(value) > 1e-6 else 1e-6


@njit("f8[:, ::1](f8[::1], f8[:, ::1])", cache=True, error_model="numpy")
def warp_inputs(hyper: Array, columns: Array) -> Array:
    """Return the warped inputs. Well outside [0, 1], a warp goes on as a straight line."""
    warped = columns.copy()
    for k in range(len(columns)):
        if hyper[len(columns) + k] != 0:
            a = off_zero(hyper[len(columns) + k])
            stretch, edge = np.expm1(a), min(np.exp(a), 1.0) / 2 - 1
            for i in range(columns.shape[1]):
                rise = stretch * columns[k, i]
                warped[k, i] = (np.log1p(max(rise, edge)) + min(rise - edge, 0) / (1 + edge)) / a
    return warped


@njit("f8[:, ::1](f8[::1], f8[:, ::1])", cache=True)
def make_features(hyper: Array, warped: Array) -> Array:
    """Return a row for each scaled input, followed by a row for each ridge."""
    d, n = warped.shape
    ridges = (len(hyper) - 3 * d + SKEW) // (d + 1)
    features = np.zeros((d + ridges, n))
    for k in range(d):
        scale = np.exp(hyper[k] / 2)
        for i in range(n):
            features[k, i] = scale * warped[k, i]
        for ridge in range(ridges):
            for i in range(n):
                features[d + ridge, i] += hyper[(2 + ridge) * d + k] * warped[k, i]
    return features


@njit("f8[::1](f8[::1], i8)", cache=True)
def make_mix(hyper: Array, features: int) -> Array:
    """Return the ANOVA kernel's weight for each feature. A radial kernel asks for none."""
    mix = np.empty(features)
    for k in range(features):
        mix[k] = 1 / (1 + np.exp(-hyper[SKEW - features + k]))
    return mix


@njit("UniTuple(f8[::1], 3)(f8[::1], f8[::1])", cache=True, error_model="numpy")
def transform_outputs(hyper: Array, v: Array) -> tuple[Array, Array, Array]:
    """Return the transformed outputs, their log slopes, and their shares of noise variance."""
    outputs, log_slopes, noise = v.copy(), np.zeros(len(v)), np.full(len(v), np.exp(hyper[NOISE]))
    if hyper[SKEW] != 0:
        skew = off_zero(hyper[SKEW])
        for i in range(len(v)):
            outputs[i] = np.log1p(np.expm1(skew) * v[i]) / skew
        centre, log_first_slope = outputs.mean(), np.log(np.expm1(skew) / skew)
        for i in range(len(v)):
            log_slopes[i] = log_first_slope - skew * outputs[i]
            noise[i] *= np.exp(2 * hyper[NOISE_POWER] * skew * (centre - outputs[i]))
    return outputs, log_slopes, noise


@njit("f8[::1](f8, f8[::1])", cache=True, error_model="numpy")
def undo_transform(skew: float, outputs: Array) -> Array:
    """Return transformed outputs on their own scale, where they may overshoot only so far."""
    if skew == 0:
        return outputs
    skew = off_zero(skew)
    v = np.expm1(np.minimum(skew * outputs, 300)) / np.expm1(skew)
    return np.minimum(np.maximum(v, -OVERSHOOT), max(1 + OVERSHOOT, np.exp(LOG_OVERSHOOT * skew)))


@njit("f8[::1](f8, f8[::1], f8[::1])", cache=True)
def undo_std(skew: float, outputs: Array, variance: Array) -> Array:
    """Return a standard deviation whose 95% interval is as wide as the transformed one's."""
    reach = 2 * np.sqrt(variance)
    return (undo_transform(skew, outputs + reach) - undo_transform(skew, outputs - reach)) / 4


@njit(inline="always", error_model="numpy")
def warp_by_a(a: float, u: float, warped: float) -> float:
    """Return the derivative of a warp with respect to its parameter a."""
    if abs(a) < 1e-4:
        return u * (1 - u) / 2
    return (u * np.exp(a) / (1 + np.expm1(a) * u) - warped) / a
