"""Models that are made of others: sums, averages, and models in other units."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.models.portable.transforms import logarithmic, logarithmic_slope

# Members share their data and most of their assumptions, so their spread and their own deviations
# both understate the error. These factors brought 95% intervals to about 95% on the tuning cases.
DISAGREEMENT, WIDENING = 1.5, 1.1
SAME_VALUE = 1e-6  # the share by which printing, or single precision, may have changed a value
UNKNOWN_EFFECT = 12**-0.5  # the standard deviation of values spread evenly over a range of 1


def weighted(weights: Array, values: Any) -> Array:
    """Return the weighted sum of some arrays."""
    return np.asarray(sum(map(np.multiply, weights, values)))


@dataclass(frozen=True, eq=False)
class Sum:
    """The sum of some models."""

    parts: list[Any]

    def mean(self, X: Array) -> Array:
        return np.sum([part.mean(X) for part in self.parts], axis=0)

    def gradient(self, X: Array) -> Array:
        return np.sum([part.gradient(X) for part in self.parts], axis=0)


@dataclass(frozen=True, eq=False)
class Hybrid(Sum):
    """The sum of some models, with the deviations and the noise of a similar one."""

    similar: Any

    def std(self, X: Array) -> Array:
        return self.similar.std(X)

    def noise(self, X: Array) -> Array:
        return self.similar.noise(X)


@dataclass(frozen=True, eq=False)
class Assessed(Sum):
    """The sum of some models, whose error is judged by an average of others."""

    judge: Any  # a Scaled Average
    noise_std: float

    def std(self, X: Array) -> Array:
        return self.judge.std(X, self.mean(X))

    def noise(self, X: Array) -> Array:
        return np.full(len(X), self.noise_std)


@dataclass(frozen=True, eq=False)
class Average:
    """A weighted average of models, whose predictions are kept within `limits`."""

    members: list[Any]
    weights: Array
    calibration_ratios: Array  # by which each member's errors on unseen rows passed its claims
    noise_weights: Array
    limits: Array  # the lowest and the highest prediction
    gaps: list[Any]  # allowances for the error between a design's levels and groups

    def mean(self, X: Array) -> Array:
        return weighted(self.weights, (each.mean(X) for each in self.members)).clip(*self.limits)

    def gradient(self, X: Array) -> Array:
        is_free = ~np.isin(self.mean(X), self.limits)
        return weighted(self.weights, (m.gradient(X) for m in self.members)) * is_free[:, None]

    def std(self, X: Array, predicted: Array | None = None) -> Array:
        """Return the expected error of its own predictions at X, or of another model's.

        That joins each member's calibrated deviation, the members' disagreement, the distance of
        `predicted` from their mean, and the allowances in the design's gaps.
        """
        means = np.array([member.mean(X) for member in self.members])
        centre = weighted(self.weights, means)
        # These are plain means, since in squares a poor member of little weight would decide them.
        own = weighted(self.weights * self.calibration_ratios, (m.std(X) for m in self.members))
        std = WIDENING * np.hypot(own, DISAGREEMENT * weighted(self.weights, abs(means - centre)))
        others = [] if predicted is None else [predicted - centre]
        return np.hypot.reduce([std, *others, *(gap.std(X) for gap in self.gaps)])

    def noise(self, X: Array) -> Array:
        return weighted(self.noise_weights, (member.noise(X) for member in self.members))


@dataclass(frozen=True, eq=False)
class Scaled:
    """A model of (output - output_offset) / output_unit, from (input - offsets) / units."""

    model: Any
    offsets: Array
    units: Array  # infinite for an input that never varied
    output_offset: float
    output_unit: float
    logs: list[Any]  # inputs that first go on a log scale: column, lowest value, range, log span

    def mean(self, X: Array) -> Array:
        return self.output_offset + self.model.mean(self._scaled(X)) * self.output_unit

    def gradient(self, X: Array) -> Array:
        slopes = self.model.gradient(self._scaled(X)) * self.output_unit / self.units
        for k, low, span, log_span in self.logs:
            slopes[:, k] *= logarithmic_slope((X[:, k] - low) / span, log_span) / span
        return slopes

    def std(self, X: Array, predicted: Array | None = None) -> Array:
        if predicted is not None:
            predicted = (predicted - self.output_offset) / self.output_unit
        std = self.model.std(self._scaled(X), predicted)
        # The data say nothing of an input that never varied, so it may matter as much as the rest.
        is_moved = np.isinf(self.units) & (abs(X - self.offsets) > SAME_VALUE * abs(self.offsets))
        return abs(self.output_unit) * np.hypot(std, UNKNOWN_EFFECT * is_moved.any(axis=1))

    def noise(self, X: Array) -> Array:
        return abs(self.output_unit) * self.model.noise(self._scaled(X))

    def _scaled(self, X: Array) -> Array:
        # Column by column in memory, which is how the models read it.
        return np.asfortranarray(on_log_scales(X, self.logs) - self.offsets) / self.units


def on_log_scales(X: Array, logs: list[Any]) -> Array:
    """Return X with some columns on a log scale. `logs` is as in `Scaled`."""
    X = X.copy()
    for k, low, span, log_span in logs:
        X[:, k] = logarithmic((X[:, k] - low) / span, log_span)
    return X
