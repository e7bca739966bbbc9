"""The scales on which `AutoSurrogate` works, and the limits of its predictions."""

from typing import NamedTuple, Self

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.models.auto.candidates import log_mode, plain_mode
from surrogate_core.models.gp.search import SearchData
from surrogate_core.models.portable.combinations import on_log_scales
from surrogate_core.models.scaling import Scaling, estimate_log_span

# These three are logs of the outputs' largest size over their smallest.
LEAST_LOG_SPAN = 2.0  # below this, an estimated transform can reach the logarithm by itself
SURELY_ONE_SIGNED = 7.0  # three decades; an output that can change sign seldom comes so near 0
MOST_LOG_SPAN = 200.0  # the transform's exponentials must not overflow
EVIDENCE_AGAINST_LOG = 1.0  # in log likelihood, since the values' spacing speaks for a logarithm


class LogInputs(NamedTuple):
    """A map that takes the logarithm of some inputs, and leaves the others."""

    columns: dict[int, tuple[float, float, float]]  # each one's lowest value, range and log span

    @classmethod
    def choose(cls, X: Array, y: Array) -> Self:
        """Return the inputs whose spacing suggests a log scale, less those that fit worse on it."""
        chosen = cls({})
        for k, (low, high) in enumerate(zip(X.min(axis=0), X.max(axis=0), strict=True)):
            if high > low and (log_span := estimate_log_span((X[:, k] - low) / (high - low))):
                # Where the input still has its own origin, that gives the log span exactly.
                if low > 0 and abs(np.log(high / low) - log_span) < 0.3 * log_span:
                    log_span = np.log(high / low)
                chosen.columns[k] = (low, high - low, log_span)
        lowest = chosen._loss(X, y) if chosen.columns else np.inf
        for column in list(chosen.columns):
            fewer = cls({k: each for k, each in chosen.columns.items() if k != column})
            if (loss := fewer._loss(X, y)) < lowest - EVIDENCE_AGAINST_LOG:
                chosen, lowest = fewer, loss
        return chosen

    @property
    def logs(self) -> list[list[float]]:
        """The map as `Scaled` takes it."""
        return [[k, *each] for k, each in self.columns.items()]

    def apply(self, X: Array) -> Array:
        return on_log_scales(X, self.logs)

    def _loss(self, X: Array, y: Array) -> float:
        """Return the negative log posterior of a plain process on these scales."""
        points = Scaling.to_unit_cube(X := self.apply(X)).apply(X)
        data = SearchData.sample(points, output_scaling(y).apply(y), log_skew(y))
        plain = plain_mode(data, descents=2)
        return min(plain.loss, log_mode(plain, data).loss if data.log_skew else np.inf)


def output_scaling(y: Array) -> Scaling:
    """Return the map onto [0, 1]. Negative outputs are mirrored, so that 0 is the end near zero."""
    scaling = Scaling.to_unit_interval(y)
    return Scaling(float(y.max()), -scaling.unit) if y.max() < 0 else scaling


def log_skew(y: Array) -> float:
    """Return the skew that makes the outputs' transform their logarithm, or 0 if none is useful."""
    if not ((y > 0).all() or (y < 0).all()):
        return 0.0
    span = float(np.ptp(np.log(np.abs(y))))
    return min(span, MOST_LOG_SPAN) if span > LEAST_LOG_SPAN else 0.0


def output_limits(v: Array, data: SearchData, is_logged: bool) -> tuple[float, float]:
    """Return the lowest and the highest prediction that is allowed, for outputs `v` in [0, 1].

    A model that works in logs keeps the outputs' sign, and any model keeps to a floor or a ceiling.
    """
    low, (has_floor, has_ceiling) = -np.inf, data.plateaus(v)
    if is_logged or data.log_skew > SURELY_ONE_SIGNED:
        low = -(1 - 1e-9) / np.expm1(data.log_skew)  # just short of zero, whatever the rounding
    return 0.0 if has_floor else low, 1.0 if has_ceiling else np.inf
