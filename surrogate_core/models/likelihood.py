"""The likelihood of a warped Gaussian process, its gradient, and descent on it. Compiled.

A search evaluates it hundreds of times on small matrices, where Python's overhead would be most
of the cost. `warps` gives the order of the hyperparameters.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
from numba import njit

from surrogate_core.core.arrays import Array
from surrogate_core.models.correlation import likelihood_slopes, upper_correlation
from surrogate_core.models.linear_algebra import factorise, invert, solve
from surrogate_core.models.warps import (
    JITTER,
    NOISE,
    SKEW,
    TIE,
    by_bend,
    make_features,
    make_mix,
    transform_outputs,
    warp_inputs,
)

SINGULAR = 1e10  # finite, so that a line search backs away from it
_DATA = "f8[:, ::1], f8[::1], i8, b1"  # columns, outputs, shape, whether the kernel is mixed
_CALLED = (Path(__file__).with_stem(name) for name in ("correlation", "linear_algebra", "warps"))
_VERSION = crc32(b"".join(path.read_bytes() for path in _CALLED))


def _compiled(signature: str) -> Callable[..., Any]:
    """numba's cache does not notice a change in another file, so the cached name includes those."""

    def compile_function(function: Any) -> Any:
        function.__qualname__ += f"_{_VERSION:08x}"
        return njit(signature, cache=True, error_model="numpy")(function)

    return compile_function


@_compiled("void(f8[::1], f8[:, ::1], f8[:, ::1], f8[:, ::1], f8[::1])")
def _through_inputs(
    hyper: Array, columns: Array, warped: Array, by_feature: Array, gradient: Array
) -> None:
    d, n = columns.shape
    for k in range(d):
        scale, by_theta, by_warp = np.exp(hyper[k] / 2), 0.0, 0.0
        for i in range(n):
            by_warped = scale * by_feature[k, i]
            by_theta += by_warped * warped[k, i] / 2
            for ridge in range(len(by_feature) - d):
                gradient[(2 + ridge) * d + k] += by_feature[d + ridge, i] * warped[k, i]
                by_warped += by_feature[d + ridge, i] * hyper[(2 + ridge) * d + k]
            by_warp += by_warped * by_bend(hyper[d + k], columns[k, i], warped[k, i])
        gradient[k], gradient[d + k] = by_theta, by_warp


@_compiled("void(f8[::1], f8[::1], f8[::1], f8[::1], f8[::1], f8[::1])")
def _through_outputs(
    hyper: Array, v: Array, outputs: Array, by_output: Array, by_log_noise: Array, gradient: Array
) -> None:
    skew, gradient[NOISE] = hyper[SKEW], by_log_noise.sum()
    first_slope_by_skew = 0.5 if abs(skew) < 1e-4 else -1 / np.expm1(-skew) - 1 / skew
    for i in range(len(v)):
        output_by_skew = by_bend(skew, v[i], outputs[i])
        # Both the Jacobian and the noise depend on skew · output.
        product_by_skew = outputs[i] + skew * output_by_skew
        by_own_noise = by_log_noise[i] - gradient[NOISE] / len(v)
        gradient[SKEW] += by_output[i] * output_by_skew - first_slope_by_skew
        gradient[SKEW] += (1 - 2 * hyper[TIE] * by_own_noise) * product_by_skew
        gradient[TIE] -= 2 * by_own_noise * skew * outputs[i]


@_compiled(f"Tuple((f8, f8[::1], f8[:, ::1]))(f8[::1], {_DATA}, b1)")
def evaluate(
    hyper: Array, columns: Array, v: Array, shape: int, mixed: bool, in_full: bool
) -> tuple[float, Array, Array]:
    """The negative log likelihood of `v`, up to a constant, at the best trend and variance.

    `in_full` adds its gradient, and three rows on each point when it is left out: its transformed
    prediction, that prediction's variance, and the point's negative log density.
    """
    n, gradient, left_out = len(v), np.zeros(len(hyper)), np.zeros((3, len(v)))
    warped = warp_inputs(hyper, columns)
    features = make_features(hyper, warped)
    mix = make_mix(hyper, len(features) if mixed else 0)
    outputs, log_slopes, noise = transform_outputs(hyper, v)
    correlation = upper_correlation(features, mix, shape, noise + JITTER)
    factor = correlation.copy()
    if not factorise(factor):
        return SINGULAR, gradient, left_out

    trend_weights = solve(factor, np.ones(n))
    precision = trend_weights.sum()
    residuals = outputs - (trend_weights * outputs).sum() / precision
    weights = solve(factor, residuals)
    # A constant output leaves no residual; the floor keeps the logarithm finite.
    variance = max((weights * residuals).sum() / n, 1e-300)
    misfit = n * np.log(variance) / 2 - log_slopes.sum()
    for i in range(n):
        misfit += np.log(factor[i, i])
    if not np.isfinite(misfit):
        return SINGULAR, gradient, left_out
    if not in_full:
        return misfit, gradient, left_out

    invert(factor)
    by_feature, by_mix = likelihood_slopes(
        features, mix, shape, correlation, factor, weights / np.sqrt(variance)
    )
    for k in range(len(mix)):
        gradient[SKEW - len(mix) + k] = by_mix[k] * mix[k] * (1 - mix[k])
    by_log_noise = np.empty(n)
    for i in range(n):
        by_log_noise[i] = noise[i] * (factor[i, i] - weights[i] ** 2 / variance) / 2
        # Dubrule (1983), with the trend estimated again.
        sharpness = max(factor[i, i] - trend_weights[i] ** 2 / precision, 1e-300)
        error, spread = weights[i] / sharpness, variance / sharpness
        surprise = (np.log(spread) + error**2 / spread) / 2 - log_slopes[i]
        left_out[0, i], left_out[1, i], left_out[2, i] = outputs[i] - error, spread, surprise
    _through_inputs(hyper, columns, warped, by_feature, gradient)
    _through_outputs(hyper, v, outputs, weights / variance, by_log_noise, gradient)
    return misfit, gradient, left_out


@_compiled(f"f8[::1](f8[:, ::1], {_DATA})")
def misfits(hypers: Array, columns: Array, v: Array, shape: int, mixed: bool) -> Array:
    """The negative log likelihood for each row of `hypers`."""
    values = np.empty(len(hypers))
    for row in range(len(hypers)):
        values[row] = evaluate(hypers[row], columns, v, shape, mixed, False)[0]
    return values


@_compiled("f8(f8[::1], f8[:, ::1], f8[:, ::1], f8[::1])")
def add_prior(hyper: Array, limits: Array, precision: Array, gradient: Array) -> float:
    """A normal prior's misfit. `limits` has rows of means, and of soft lower and upper walls."""
    misfit = 0.0
    for i in range(len(hyper)):
        pull = 0.0
        for j in range(len(hyper)):
            pull += precision[i, j] * (hyper[j] - limits[0, j])
        beyond = min(hyper[i] - limits[1, i], 0.0) + max(hyper[i] - limits[2, i], 0.0)
        misfit += pull * (hyper[i] - limits[0, i]) / 2 + 5 * beyond**2
        gradient[i] += pull + 10 * beyond
    return misfit


@_compiled(
    f"Tuple((f8[::1], f8))(f8[::1], f8[::1], f8[:, ::1], f8[:, ::1], {_DATA}, i8, f8)",
)
def descend(
    start: Array,
    steps: Array,
    limits: Array,
    precision: Array,
    columns: Array,
    v: Array,
    shape: int,
    mixed: bool,
    most_evaluations: int,
    tolerance: float,
) -> tuple[Array, float]:
    """BFGS on the likelihood and the prior, until three moves gain less than `tolerance`.

    `steps` gives each hyperparameter's natural scale, or 0 to keep it fixed.
    """
    hyper, size = start.copy(), len(start)
    misfit, gradient, _ = evaluate(hyper, columns, v, shape, mixed, True)
    misfit += add_prior(hyper, limits, precision, gradient)
    curvature = np.diag(steps**2)  # the inverse Hessian
    evaluations, gains = 1, np.full(3, np.inf)
    while evaluations < most_evaluations and gains.sum() > tolerance and misfit < SINGULAR:
        move, longest = np.zeros(size), 1.0
        for i in range(size):
            for j in range(size):
                move[i] -= curvature[i, j] * gradient[j]
            if steps[i] > 0:
                longest = max(longest, abs(move[i]) / (3 * steps[i]))
        move /= longest
        for _attempt in range(6):
            slope, trial = (move * gradient).sum(), hyper + move
            value, trial_gradient, _ = evaluate(trial, columns, v, shape, mixed, True)
            value += add_prior(trial, limits, precision, trial_gradient)
            evaluations += 1
            if value <= misfit + 1e-4 * slope:
                break
            move *= min(max(slope / (2 * (slope + misfit - value)), 0.1), 0.5)
        if not value < misfit:
            break

        move, change = trial - hyper, trial_gradient - gradient
        bend, turned = (move * change).sum(), np.zeros(size)
        if bend > 1e-10:
            for i in range(size):
                for j in range(size):
                    turned[i] += curvature[i, j] * change[j]
            growth = 1 + (turned * change).sum() / bend
            for i in range(size):
                for j in range(size):
                    crossed = move[i] * turned[j] + turned[i] * move[j]
                    curvature[i, j] += (growth * move[i] * move[j] - crossed) / bend
        gains[0], gains[1], gains[2] = misfit - value, gains[0], gains[1]
        hyper, misfit, gradient = trial, value, trial_gradient
    return hyper, misfit
