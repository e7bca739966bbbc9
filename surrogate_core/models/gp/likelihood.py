"""The likelihood of a warped Gaussian process, its gradient, and descent on it.

A search evaluates it hundreds of times on small matrices, where Python's overhead would be most
of the cost, so numba compiles it. `warps` gives the order of the hyperparameters. A variable named
`by_x` holds the derivative of the negative log likelihood with respect to x.
"""

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.models import linear_algebra
from surrogate_core.models.compiling import compiler_for_callers_of
from surrogate_core.models.gp import correlation, warps
from surrogate_core.models.gp.warps import JITTER, NOISE, NOISE_POWER, SKEW

SINGULAR = 1e10  # finite, so that a line search backs away from it
TOLERANCE = 0.02  # a descent ends when three steps gain less; differences below 1 mean nothing

Inputs = tuple[Array, Array, int, bool]  # the columns, the outputs, the kernel, whether it is ANOVA
_INPUTS = "Tuple((f8[:, ::1], f8[::1], i8, b1))"
_compiled = compiler_for_callers_of(correlation, linear_algebra, warps)


@_compiled("void(f8[::1], f8[:, ::1], f8[:, ::1], f8[:, ::1], f8[::1])")
def _through_inputs(
    hyper: Array, columns: Array, warped: Array, by_feature: Array, gradient: Array
) -> None:
    """Fill in the gradient for the length scales, the warps and the ridges."""
    d, n = columns.shape
    for k in range(d):
        scale, by_theta, by_warp = np.exp(hyper[k] / 2), 0.0, 0.0
        for i in range(n):
            by_warped = scale * by_feature[k, i]
            by_theta += by_warped * warped[k, i] / 2
            for ridge in range(len(by_feature) - d):
                gradient[(2 + ridge) * d + k] += by_feature[d + ridge, i] * warped[k, i]
                by_warped += by_feature[d + ridge, i] * hyper[(2 + ridge) * d + k]
            by_warp += by_warped * warps.warp_by_a(hyper[d + k], columns[k, i], warped[k, i])
        gradient[k], gradient[d + k] = by_theta, by_warp


@_compiled("void(f8[::1], f8[::1], f8[::1], f8[::1], f8[::1], f8[::1])")
def _through_outputs(
    hyper: Array, v: Array, outputs: Array, by_output: Array, by_log_noise: Array, gradient: Array
) -> None:
    """Fill in the gradient for the skew and the noise."""
    skew, gradient[NOISE] = hyper[SKEW], by_log_noise.sum()
    first_slope_by_skew = 0.5 if abs(skew) < 1e-4 else -1 / np.expm1(-skew) - 1 / skew
    for i in range(len(v)):
        output_by_skew = warps.warp_by_a(skew, v[i], outputs[i])
        # Both the Jacobian and the noise depend on skew · output.
        product_by_skew = outputs[i] + skew * output_by_skew
        by_own_noise = by_log_noise[i] - gradient[NOISE] / len(v)
        gradient[SKEW] += by_output[i] * output_by_skew - first_slope_by_skew
        gradient[SKEW] += (1 - 2 * hyper[NOISE_POWER] * by_own_noise) * product_by_skew
        gradient[NOISE_POWER] -= 2 * by_own_noise * skew * outputs[i]


@_compiled(f"Tuple((f8, f8[::1], f8[:, ::1]))(f8[::1], {_INPUTS}, f8)")
def likelihood(hyper: Array, data: Inputs, ceiling: float) -> tuple[float, Array, Array]:
    """Return the negative log likelihood, up to a constant, at the best trend and variance.

    The next two results are its gradient, and three rows on each point when it is left out: its
    transformed prediction, that prediction's variance, and its negative log density. They are most
    of the cost, so they are left at 0 if the value is above `ceiling`.
    """
    columns, v, kernel, anova = data
    n, gradient, loo = len(v), np.zeros(len(hyper)), np.zeros((3, len(v)))
    warped = warps.warp_inputs(hyper, columns)
    features = warps.make_features(hyper, warped)
    mix = warps.make_mix(hyper, len(features) if anova else 0)
    outputs, log_slopes, noise = warps.transform_outputs(hyper, v)
    matrix = correlation.upper_correlation(features, mix, kernel, noise + JITTER)
    factor = matrix.copy()
    if not linear_algebra.factorise(factor):
        return SINGULAR, gradient, loo

    trend_weights = linear_algebra.solve(factor, np.ones(n))
    precision = trend_weights.sum()
    residuals = outputs - (trend_weights * outputs).sum() / precision
    weights = linear_algebra.solve(factor, residuals)
    # A constant output leaves no residual; the floor keeps the logarithm finite.
    variance = max((weights * residuals).sum() / n, 1e-300)
    nll = n * np.log(variance) / 2 - log_slopes.sum()
    for i in range(n):
        nll += np.log(factor[i, i])
    if not np.isfinite(nll):
        return SINGULAR, gradient, loo
    if nll > ceiling:
        return nll, gradient, loo

    linear_algebra.invert(factor)
    by_feature, by_mix = correlation.likelihood_slopes(
        features, mix, kernel, matrix, factor, weights / np.sqrt(variance)
    )
    for k in range(len(mix)):
        gradient[SKEW - len(mix) + k] = by_mix[k] * mix[k] * (1 - mix[k])
    by_log_noise = np.empty(n)
    for i in range(n):
        by_log_noise[i] = noise[i] * (factor[i, i] - weights[i] ** 2 / variance) / 2
        # This is Dubrule's formula (1983), with the trend estimated again.
        diagonal = max(factor[i, i] - trend_weights[i] ** 2 / precision, 1e-300)
        error, loo_variance = weights[i] / diagonal, variance / diagonal
        nlpd = (np.log(loo_variance) + error**2 / loo_variance) / 2 - log_slopes[i]
        loo[0, i], loo[1, i], loo[2, i] = outputs[i] - error, loo_variance, nlpd
    _through_inputs(hyper, columns, warped, by_feature, gradient)
    _through_outputs(hyper, v, outputs, weights / variance, by_log_noise, gradient)
    return nll, gradient, loo


@_compiled(f"f8[::1](f8[:, ::1], {_INPUTS})")
def screen(hypers: Array, data: Inputs) -> Array:
    """Return the negative log likelihood for each row of `hypers`."""
    values = np.empty(len(hypers))
    for row in range(len(hypers)):
        values[row] = likelihood(hypers[row], data, -np.inf)[0]
    return values


@_compiled("f8(f8[::1], f8[:, ::1], f8[:, ::1], f8[::1])")
def add_prior(hyper: Array, limits: Array, precision: Array, gradient: Array) -> float:
    """Return the negative log prior, and add its derivatives to `gradient`."""
    loss = 0.0
    for i in range(len(hyper)):
        slope = 0.0
        for j in range(len(hyper)):
            slope += precision[i, j] * (hyper[j] - limits[0, j])
        beyond = min(hyper[i] - limits[1, i], 0.0) + max(hyper[i] - limits[2, i], 0.0)
        loss += slope * (hyper[i] - limits[0, i]) / 2 + 5 * beyond**2
        gradient[i] += slope + 10 * beyond
    return loss


@_compiled(f"Tuple((f8[::1], f8))(f8[::1], f8[::1], f8[:, ::1], f8[:, ::1], {_INPUTS}, i8)")
def bfgs(
    start: Array, steps: Array, limits: Array, precision: Array, data: Inputs, most_evaluations: int
) -> tuple[Array, float]:
    """Minimise the negative log posterior from `start`, and return the point and the value.

    The prior is a `specification.Prior`, in its three parts.
    """
    hyper, size = start.copy(), len(start)
    loss, gradient, _ = likelihood(hyper, data, np.inf)
    loss += add_prior(hyper, limits, precision, gradient)
    inverse = np.diag(steps**2)  # of the Hessian
    evaluations, gains = 1, np.full(3, np.inf)
    while evaluations < most_evaluations and gains.sum() > TOLERANCE and loss < SINGULAR:
        move, longest = np.zeros(size), 1.0
        for i in range(size):
            for j in range(size):
                move[i] -= inverse[i, j] * gradient[j]
            if steps[i] > 0:
                longest = max(longest, abs(move[i]) / (3 * steps[i]))
        move /= longest
        for _attempt in range(6):
            slope, trial = (move * gradient).sum(), hyper + move
            trial_gradient = np.zeros(size)
            value = add_prior(trial, limits, precision, trial_gradient)
            # A trial that is clearly worse will be rejected, and so needs no gradient.
            nll, nll_gradient, _ = likelihood(trial, data, loss - value + 1e-3)
            value += nll
            np.add(trial_gradient, nll_gradient, trial_gradient)
            evaluations += 1
            if value <= loss + 1e-4 * slope:
                break
            move *= min(max(slope / (2 * (slope + loss - value)), 0.1), 0.5)
        if not value < loss:
            break

        move, change = trial - hyper, trial_gradient - gradient
        curvature, turned = (move * change).sum(), np.zeros(size)
        if curvature > 1e-10:
            for i in range(size):
                for j in range(size):
                    turned[i] += inverse[i, j] * change[j]
            growth = 1 + (turned * change).sum() / curvature
            for i in range(size):
                for j in range(size):
                    crossed = move[i] * turned[j] + turned[i] * move[j]
                    inverse[i, j] += (growth * move[i] * move[j] - crossed) / curvature
        gains[0], gains[1], gains[2] = loss - value, gains[0], gains[1]
        hyper, loss, gradient = trial, value, trial_gradient
    return hyper, loss
