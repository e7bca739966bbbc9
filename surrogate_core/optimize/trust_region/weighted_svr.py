"""ε-SVR with a tube of its own for each point, by a compiled interior-point method.

Its cost depends little on how many points are support vectors, and here nearly all are.
"""

import numpy as np
from numba import njit

from surrogate_core.core.arrays import Array
from surrogate_core.models.linear_algebra import factorise, solve

MOST_ITERATIONS = 40
TO_BOUNDARY = 0.99


@njit("f8[::1](f8[:, ::1], f8[::1], f8[::1], f8)", cache=True, error_model="numpy")
def fit_weighted_svr(gram: Array, y: Array, tubes: Array, tolerance: float) -> Array:
    """Return the a that minimises ½ aᵀKa + Σ max(0, |(Ka)ᵢ − yᵢ| − tubesᵢ).

    It applies Mehrotra's predictor-corrector method to the dual. Row 0 of each (2, m) array is for
    points above their tube, and row 1 for those below. `tolerance` bounds the mean complementarity.
    """
    m, residual, factor = len(y), -y, np.empty_like(gram)
    dual, low, high = np.full((2, m), 0.5), np.empty((2, m)), np.empty((2, m))
    start = 1 + np.abs(y).mean()
    for side in range(2):
        for i in range(m):  # `low` and `high` are the multipliers of 0 ≤ dual and of dual ≤ 1
            slope = tubes[i] + (1 - 2 * side) * residual[i]
            low[side, i], high[side, i] = max(slope, 0) + start, max(-slope, 0) + start
    give, pull, aim_low, aim_high = dual.copy(), dual.copy(), dual.copy(), dual.copy()
    d_dual, d_low, d_high = dual.copy(), dual.copy(), dual.copy()
    softness, right, share = np.empty(m), np.empty(m), 0.0

    for _ in range(MOST_ITERATIONS):
        gap = 0.0
        for side in range(2):
            for i in range(m):
                v = dual[side, i]
                give[side, i] = 1 / (low[side, i] / v + high[side, i] / (1 - v))
                aim_low[side, i], aim_high[side, i] = -low[side, i] * v, -high[side, i] * (1 - v)
                gap -= (aim_low[side, i] + aim_high[side, i]) / (4 * m)
        if gap < tolerance:
            break
        for i in range(m):
            softness[i] = give[0, i] + give[1, i]
            for j in range(i, m):
                factor[i, j] = gram[i, j]
            factor[i, i] += 1e-13 * gram[i, i] + 1 / softness[i]
        if not factorise(factor):
            break

        for is_predictor in (True, False):
            for i in range(m):
                for side in range(2):
                    v = dual[side, i]
                    pull[side, i] = aim_low[side, i] / v - aim_high[side, i] / (1 - v)
                right[i] = (give[0, i] * pull[0, i] - give[1, i] * pull[1, i]) / softness[i]
            d_residual, steepest = solve(factor, right), 1.0
            for i in range(m):
                d_residual[i] = right[i] - d_residual[i] / softness[i]
            for side in range(2):
                for i in range(m):
                    v = dual[side, i]
                    d = give[side, i] * (pull[side, i] - (1 - 2 * side) * d_residual[i])
                    d_dual[side, i] = d
                    d_low[side, i] = (aim_low[side, i] - low[side, i] * d) / v
                    d_high[side, i] = (aim_high[side, i] + high[side, i] * d) / (1 - v)
                    steepest = max(steepest, -d / v, d / (1 - v), -d_low[side, i] / low[side, i])
                    steepest = max(steepest, -d_high[side, i] / high[side, i])
            share = 1 / steepest
            if is_predictor:
                reached = 0.0
                for side in range(2):
                    for i in range(m):
                        v = dual[side, i] + share * d_dual[side, i]
                        reached += v * (low[side, i] + share * d_low[side, i])
                        reached += (1 - v) * (high[side, i] + share * d_high[side, i])
                centring = gap * (reached / (4 * m) / gap) ** 3
                for side in range(2):
                    for i in range(m):
                        aim_low[side, i] += centring - d_dual[side, i] * d_low[side, i]
                        aim_high[side, i] += centring + d_dual[side, i] * d_high[side, i]

        share *= TO_BOUNDARY
        for side in range(2):
            for i in range(m):
                dual[side, i] += share * d_dual[side, i]
                low[side, i] += share * d_low[side, i]
                high[side, i] += share * d_high[side, i]
    return dual[0] - dual[1]


@njit("f8[:, ::1](f8[:, ::1], f8[::1], f8[::1])", cache=True, error_model="numpy")
def polynomial_gram(points: Array, variances: Array, divisors: Array) -> Array:
    """Return Σ variancesₚ·(uᵢ·uⱼ)ᵖ for p from 0 to 4, over divisorsᵢ·divisorsⱼ."""
    gram, (c0, c1, c2, c3, c4) = points @ points.T, variances
    factors = 1 / divisors
    for i in range(len(gram)):
        for j in range(len(gram)):
            p = gram[i, j]
            gram[i, j] = (c0 + p * (c1 + p * (c2 + p * (c3 + p * c4)))) * factors[i] * factors[j]
    return gram
