"""Getting values that can be trusted out of calls that cannot."""

from functools import cached_property
from itertools import combinations
from math import isfinite, isnan
from statistics import median

import numpy as np

from surrogate_core.arrays import Array
from surrogate_core.optimize.history import History
from surrogate_core.optimize.noise_estimate import NoiseEstimate
from surrogate_core.optimize.samples import Samples

DISTINCT_FOR_NOISE = 5  # fewer different values at one point could be outliers
PATIENCE = 3  # failed points that are retried in vain before retrying stops


class Gauge:
    def __init__(self, history: History, inputs: int) -> None:
        self.history, self.noise = history, NoiseEstimate()
        self.failures = Samples(inputs)  # where calls keep failing
        self.outliers = self.false_alarms = 0
        self._cured = self._uncured = 0
        self._confirmed: set[bytes] = set()
        self._penalties: set[float] = set()

    @cached_property
    def first_value(self) -> float:
        return next(value for value in self.history.values if isfinite(value))

    def measure(self, x: Array) -> float:
        """NaN only where the failure looks like one of the place, and not of the call."""
        if not isnan(value := self._call(x)):
            return value
        # Retry while that has helped more often than not, and twice once it is known to help.
        doubt = self._uncured - 2 * self._cured
        for _ in range(0 if doubt >= PATIENCE else 2 if self._cured else 1):
            if not isnan(value := self._call(x)):
                self._cured += 1
                return value
        self._uncured += 1
        self.failures.add(x, np.nan)
        return np.nan

    def note_cliff(self, x: Array, value: float) -> None:
        """Many simulators fail by giving one huge number. From now on, this one is a failure."""
        self._penalties.add(value)
        self.failures.add(x, np.nan)

    def _call(self, x: Array) -> float:
        return np.nan if (value := self.history.call(x)) in self._penalties else value

    def is_confirmed(self, x: Array) -> bool:
        return x.tobytes() in self._confirmed

    def doubt(self, x: Array) -> None:
        """Two outliers can agree, so one confirmation is not the last word."""
        self._confirmed.discard(x.tobytes())

    def confirm(self, x: Array, value: float) -> float:
        """The value at x once repeats have outvoted any outlier."""
        self._confirmed.add(x.tobytes())
        found = self._vote(x, value) if self.noise.is_random else self._match(x, value)
        is_outlier = abs(found - value) > 5 * self.noise.at(found) * self.noise.is_random
        self.outliers += is_outlier
        self.false_alarms += not is_outlier
        return found

    def _vote(self, x: Array, value: float) -> float:
        second = self.measure(x)
        if isnan(second):
            return value
        if abs(value - second) <= 5 * self.noise.at(min(abs(value), abs(second))):
            self.noise.learn_from_pair(value, second)
            return (value + second) / 2
        if isnan(third := self.measure(x)):
            return max(value, second)
        # Learning only from pairs that agree would never correct an estimate that is too low.
        self.noise.learn_from_pair(second, third)
        return median([value, second, third])

    def _match(self, x: Array, value: float) -> float:
        """Call until a value comes twice. If none does, the noise is random."""
        values = [value]
        while len(values) < DISTINCT_FOR_NOISE:
            if (again := self.measure(x)) in values:
                return again
            if isnan(again):
                return median(values)
            values.append(again)
        middle, spread = median(values), median(abs(a - b) for a, b in combinations(values, 2))
        # Five values are worth several pairs. A typical one is 1.48 medians apart.
        for _ in range(3):
            self.noise.learn_from_pair(middle - 0.74 * spread, middle + 0.74 * spread)
        return middle
