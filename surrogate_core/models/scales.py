"""The scales on which AutoSurrogate works, and the limits of its predictions."""

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.models.candidates import log_process, plain_process
from surrogate_core.models.data import Scaling
from surrogate_core.models.levels import Grid
from surrogate_core.models.log_inputs import LogInputs
from surrogate_core.models.search import SEARCH_ROWS, Rows, plateaus

# Logs of the outputs' largest size over their smallest.
LEAST_LOG_SPAN = 2.0  # below this, an estimated transform can reach the logarithm by itself
SURELY_ONE_SIGNED = 7.0  # three decades; an output that can change sign seldom comes so near 0
MOST_LOG_SPAN = 200.0  # the transform's exponentials must not overflow
EVIDENCE_AGAINST_LOG = 1.0  # in log likelihood, since the values' spacing speaks for it


def log_inputs(X: Array, y: Array) -> LogInputs:
    """The inputs whose spacing suggests a log scale, less those that fit better without it."""
    logs = LogInputs.suggested_by(X)
    if not logs.columns:
        return logs
    v, skew = output_scaling(y).apply(y), log_skew(y)

    def misfit(logs: LogInputs) -> float:
        points = Scaling.to_unit_cube(logged := logs.apply(X)).apply(logged)
        rows = Rows.sample(points, v, SEARCH_ROWS, skew)
        plain = plain_process(rows, descents=2)
        return min(plain.misfit, log_process(plain, rows).misfit if skew else np.inf)

    lowest = misfit(logs)
    for column in list(logs.columns):
        fewer = LogInputs({k: each for k, each in logs.columns.items() if k != column})
        if (other := misfit(fewer)) < lowest - EVIDENCE_AGAINST_LOG:
            logs, lowest = fewer, other
    return logs


def output_scaling(y: Array) -> Scaling:
    """The map onto [0, 1]. Negative outputs are mirrored, so that 0 is the end nearest zero."""
    scaling = Scaling.to_unit_interval(y)
    return Scaling(float(y.max()), -scaling.unit) if y.max() < 0 else scaling


def log_skew(y: Array) -> float:
    """The skew that makes the outputs' transform their logarithm, or 0 if that is of no use."""
    if not ((y > 0).all() or (y < 0).all()):
        return 0.0
    span = float(np.ptp(np.log(np.abs(y))))
    return min(span, MOST_LOG_SPAN) if span > LEAST_LOG_SPAN else 0.0


def output_limits(v: Array, skew: float, is_logged: bool, grid: Grid) -> tuple[float, float]:
    """The range of predictions, for outputs `v` in [0, 1] whose `log_skew` is `skew`.

    A model that works in logs keeps their sign, and any model keeps to a floor or a ceiling.
    """
    low, high = -np.inf, np.inf
    if is_logged or skew > SURELY_ONE_SIGNED:
        low = -(1 - 1e-9) / np.expm1(skew)  # just short of zero, whatever the rounding
    has_floor, has_ceiling = plateaus(v, grid)
    return 0.0 if has_floor else low, 1.0 if has_ceiling else high
