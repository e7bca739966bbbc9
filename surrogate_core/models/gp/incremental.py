"""A Gaussian process that follows changing data, as an optimiser needs it.

Each fit starts from the last one, and is skipped while new rows bring no surprise. Predictions are
of the transformed output, where they are normal, and their variance allows for pending points.
"""

from collections.abc import Callable
from copy import copy
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dtrtri

from surrogate_core.core.arrays import Array
from surrogate_core.models.gp.correlation import GAUSSIAN, MATERN52, cross_correlation
from surrogate_core.models.gp.likelihood import bfgs
from surrogate_core.models.gp.process import GaussianProcess, factorised
from surrogate_core.models.gp.search import STEP_ROWS, Mode
from surrogate_core.models.gp.specification import Prior, Spec, default_prior
from surrogate_core.models.gp.warps import JITTER, NOISE, SKEW, off_zero

SPECS = (
    Spec(MATERN52, skewed=True),
    Spec(GAUSSIAN),
    Spec(GAUSSIAN, warped=True, skewed=True),
    Spec(GAUSSIAN, anova=True),
)
# Modes that a descent from a Matérn fit seldom reaches, with each one's log θ, log noise and mix:
# a polynomial, a polynomial with few interactions, and a sum of wavy terms.
FAR_STARTS = ((SPECS[1], -1.5, -26, 2), (SPECS[3], -0.5, -26, -3), (SPECS[3], 3.0, -9, -6))
# The same in the logs of the positive inputs: a product of powers, and a sum of powers.
LOG_STARTS = ((Spec(GAUSSIAN, skewed=True), -2.0, -20, 2), (SPECS[3], -0.5, -20, -3))
PARAMETER_COST = 0.4  # in log likelihood, which a further hyperparameter must gain
REFIT_SHARE, CHOICE_SHARE = 0.1, 0.12  # of rows that are new, before a refit or a choice of spec
REFIT_EVALUATIONS, CHOICE_EVALUATIONS = 8, 40
FEW_ROWS = 40  # beyond which a choice of spec is rarer and shorter, to bound its cost
SURPRISE = 2.5  # standard deviations, by which a new row must be missed to force a refit
MOST_SKEW = 9.0
THETA_SPREAD = 1.9  # the standard deviation of each log θ about their mean


class Interval(NamedTuple):
    """The ranges that are mapped onto [0, 1]."""

    low: Array
    width: Array

    @classmethod
    def around(cls, values: Array) -> Self:
        low, high = values.min(axis=0), values.max(axis=0)
        return cls(low, np.where(high > low, high - low, 1.0))

    def log_warp(self, zeros: Array | float) -> Array:
        """Return the warp that takes the log of the distance from `zeros`, over up to 3 decades."""
        return np.log1p(self.width / np.maximum(self.low - zeros, 1e-3 * self.width))

    def carry(self, warp: Array, old: "Interval") -> tuple[Array, Array]:
        """Return the warp that is here what `warp` was on `old`, and how much of it this spans."""
        rate = np.expm1(nonzero := np.where(warp == 0, 1e-9, warp)) / old.width
        start = np.maximum(1 + rate * (self.low - old.low), 1e-4)
        carried = np.log1p(np.maximum(rate * self.width / start, -0.9999))
        return np.where(warp == 0, 0.0, carried), carried / nonzero


class IncrementalProcess:
    """One output's process. With `level`, its transform also reaches that value of the output.

    `zeros` says where each input's quantity would be 0, or is −∞ for one that has no logarithm.
    """

    def __init__(self, level: float | None = None, zeros: Array | float = -np.inf) -> None:
        self._level, self._zeros = [] if level is None else [level], zeros
        self._mode: Mode | None = None
        self._since_fit = self._since_choice = 0
        self._inputs = self._outputs = Interval(np.zeros(1), np.ones(1))

    def update(self, X: Array, y: Array, new: int, corners: Array) -> None:
        """Condition on these rows alone, of which the last `new` were not there last time.

        Predictions may then be asked for among the rows, and in the box between two `corners`.
        """
        self._since_fit += new
        self._since_choice += new
        inputs = Interval.around(np.vstack([X, corners]))
        outputs = Interval.around(np.append(y, self._level))
        is_due = self._mode is None or self._since_fit >= REFIT_SHARE * len(y)
        if new and not is_due:
            mean, std = self.predict(X[-new:])
            is_due = any(
                abs(self.transform(y[-new:]) - mean) > SURPRISE * np.hypot(std, self.noise)
            )
        mode = self._mode and self._carried(self._mode, inputs, outputs)
        self._inputs, self._outputs = inputs, outputs
        unit, v = (X - inputs.low) / inputs.width, (y - outputs.low) / outputs.width
        if mode is None or is_due:
            mode = self._fitted(mode, np.array(unit.T, order="C"), v)
        self._mode, self._process = mode, _Posterior(mode.spec, mode.hyper, unit, v)
        self._mean: Callable[[Array], Array] = self._process.transformed_mean

    @property
    def noise(self) -> float:
        """The noise's standard deviation, after the transform."""
        return float(np.sqrt(self._process.variance * np.exp(self._process.hyper[NOISE])))

    def transform(self, y: Array) -> Array:
        """Return outputs on the scale of the predictions. It is straight beyond the data."""
        v, skew = (y - self._outputs.low) / self._outputs.width, off_zero(self._process.hyper[SKEW])
        inside, stretch = np.clip(v, 0, 1), np.expm1(skew)
        return (np.log1p(stretch * inside) + (v - inside) * stretch / (1 + stretch * inside)) / skew

    def restore(self, transformed: Array) -> Array:
        """Return predictions in the output's own units."""
        skew, inside = off_zero(self._process.hyper[SKEW]), np.clip(transformed, 0, 1)
        rise = np.expm1(skew * inside) + (transformed - inside) * skew * np.exp(skew * inside)
        return self._outputs.low + self._outputs.width * rise / np.expm1(skew)

    def expect(self, pending: Array) -> None:
        """Shrink the variance as if these points had values, and leave the mean alone."""
        self._process.expect(self._unit(pending))

    def drawn(self, X: Array, rng: Generator) -> Self:
        """Return a copy whose `mean` is a random draw at some points, and is smooth in between."""
        other = copy(self)
        other._mean = self._process.draw(self._unit(X), rng)
        return other

    def mean(self, X: Array) -> Array:
        return self._mean(self._unit(X))

    def predict(self, X: Array) -> tuple[Array, Array]:
        """Return the mean and the standard deviation of the transformed, noise-free output."""
        return self._process.transformed(self._unit(X))

    def _unit(self, X: Array) -> Array:
        return (X - self._inputs.low) / self._inputs.width

    def _carried(self, mode: Mode, inputs: Interval, outputs: Interval) -> Mode:
        """Return the mode that means the same on other ranges of the inputs and the output."""
        hyper, at = mode.hyper.copy(), mode.spec.slices(len(inputs.low))
        hyper[at.warp], spanned = inputs.carry(hyper[at.warp], self._inputs)
        hyper[at.theta] = np.clip(hyper[at.theta] + 2 * np.log(spanned + 1e-300), -18, 7)
        hyper[at.warp] = np.clip(hyper[at.warp], -7, 7)
        hyper[SKEW] = np.clip(outputs.carry(hyper[SKEW], self._outputs)[0], -MOST_SKEW, MOST_SKEW)
        return mode._replace(hyper=hyper)

    def _fitted(self, last: Mode | None, columns: Array, v: Array) -> Mode:
        """Return the last mode after a short descent or, when that is due, the best of any spec."""
        d, n = columns.shape
        thrift = np.clip(n / FEW_ROWS, 1, 3)
        longest = int(CHOICE_EVALUATIONS / thrift)

        def descend(spec: Spec, start: Array, evaluations: int = longest) -> Mode:
            steps, *prior = _prior(spec, d)
            steps, data = (
                steps * min(STEP_ROWS / n, 1) ** 0.5,
                (columns, v, spec.kernel, spec.anova),
            )
            start[NOISE] = max(start[NOISE], -28)  # where its gradient has not yet vanished
            hyper, loss = bfgs(start, steps, *prior, data, evaluations)
            return Mode(spec, hyper, loss + PARAMETER_COST * np.count_nonzero(steps))

        self._since_fit = 0
        if last and self._since_choice < CHOICE_SHARE * thrift * n:
            return descend(last.spec, last.hyper, REFIT_EVALUATIONS)
        self._since_choice = 0
        modes = [descend(SPECS[0], SPECS[0].start(np.full(d, np.log(6 / d)), -9))]
        modes += [descend(last.spec, last.hyper)] if last else []
        best = min(modes, key=lambda mode: mode.loss)
        for spec in SPECS[1:]:
            if not last or spec != last.spec or best is modes[0]:
                start = spec.start(np.clip(best.hyper[:d], -8, 5), max(best.hyper[NOISE], -18), -1)
                start[SKEW] = best.hyper[SKEW] * spec.skewed
                modes.append(descend(spec, start))
        for spec, log_theta, log_noise, mix in FAR_STARTS if n > 2 * d else ():
            modes.append(descend(spec, spec.start(np.full(d, log_theta), log_noise, mix)))
        logs = self._inputs.log_warp(self._zeros)
        for spec, log_theta, log_noise, mix in LOG_STARTS if logs.any() and n > d + 1 else ():
            start = spec.start(np.full(d, log_theta), log_noise, mix)
            start[spec.slices(d).warp] = logs
            modes.append(descend(spec, start))
        return min(modes, key=lambda mode: mode.loss)


@cache
def _prior(spec: Spec, d: int) -> Prior:
    """Return the default prior with more room for the skew, as objectives span many decades.

    Its length scales are more alike, or a few rows would make some inputs seem not to matter.
    """
    steps, limits, precision = (part.copy() for part in default_prior(spec, d))
    precision[:d, :d] += (np.eye(d) - 1 / d) / THETA_SPREAD**2
    if spec.skewed:
        steps[SKEW], limits[1:, SKEW], precision[SKEW, SKEW] = 0.5, (-MOST_SKEW, MOST_SKEW), 2.5**-2
    return Prior(steps, limits, precision)


class _Posterior(GaussianProcess):
    """A process's predictions before its transform is undone, for many small queries."""

    _whitener: Array | None = None

    def expect(self, pending: Array) -> None:
        self._known, factor = self._features, self._factor
        if len(pending):
            self._known = np.hstack([self._features, self._features_of(pending)])
            noise = np.full(self._known.shape[1], np.exp(self.hyper[NOISE]))
            factor = factorised(self._known, self._mix, self.spec.kernel, noise)
        self._whitener = dtrtri(factor)[0]

    def draw(self, X: Array, rng: Generator) -> Callable[[Array], Array]:
        """Return the mean as it would be after seeing random outputs at X."""
        other, n = copy(self), len(self._weights)
        other._features = np.hstack([self._features, self._features_of(X)])
        noise = np.append(self._nuggets, np.full(len(X), 10 * JITTER))
        factor = factorised(other._features, self._mix, self.spec.kernel, noise)
        surprises = np.append(np.zeros(n), rng.normal(0, self.variance**0.5, len(X)))
        other._weights = np.pad(self._weights, (0, len(X))) + solve_triangular(factor, surprises)
        return other.transformed_mean

    def transformed_mean(self, X: Array) -> Array:
        cross = cross_correlation(self._features_of(X), self._features, self._mix, self.spec.kernel)
        return self._trend + cross @ self._weights

    def transformed(self, X: Array) -> tuple[Array, Array]:
        if self._whitener is None:
            self.expect(X[:0])
        cross = cross_correlation(self._features_of(X), self._known, self._mix, self.spec.kernel)
        whitened = cross @ self._whitener
        left = np.maximum(1 - np.einsum("ij,ij->i", whitened, whitened), 1e-15)
        mean = self._trend + cross[:, : len(self._weights)] @ self._weights
        return mean, np.sqrt(self.variance * left + 1e-24)
