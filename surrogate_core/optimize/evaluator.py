"""Getting values that can be trusted out of calls that cannot."""

from functools import cached_property
from itertools import combinations, islice
from math import isfinite, isnan
from statistics import median
from typing import NamedTuple

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.optimize.history import History
from surrogate_core.optimize.noise_estimate import NoiseEstimate
from surrogate_core.optimize.samples import Samples

DISTINCT_FOR_NOISE = 5  # fewer different values at one point could be outliers
PATIENCE = 3  # failed points that are retried in vain before retrying stops


class Call(NamedTuple):
    x: Array
    value: float


class RobustEvaluator:
    """The function, with retries for failed calls and repeats for doubtful values."""

    def __init__(self, history: History, inputs: int) -> None:
        self.history, self.noise = history, NoiseEstimate()
        self.failures = Samples(inputs)  # where calls keep failing
        self.outliers = self.false_alarms = 0
        self._cured = self._uncured = 0
        self._confirmed: set[bytes] = set()
        self._penalties: set[float] = set()
        self._calls: dict[bytes, Call] = {}  # one value for each point, corrected by any repeats
        self.lowest = Call(np.full(inputs, np.nan), np.inf)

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
        if isnan(value := self.history.call(x)) or value in self._penalties:
            return np.nan
        if x.tobytes() not in self._calls:
            self._record(Call(x, value))
        return value

    def _record(self, call: Call) -> None:
        self._calls[call.x.tobytes()] = call
        if call.value < self.lowest.value:
            self.lowest = call
        elif call.value > self.lowest.value and np.array_equal(call.x, self.lowest.x):
            self.lowest = min(self._calls.values(), key=lambda each: each.value)

    def confirmed_lowest(self) -> Call:
        """The lowest call, after repeats have ruled out that it is an outlier."""
        while self.outliers and not self.is_confirmed(self.lowest.x):
            self.confirm(*self.lowest)
        return self.lowest

    def latest_calls(self, count: int) -> list[Call]:
        """The values at the last `count` different points, without penalties."""
        latest = islice(reversed(self._calls.values()), count)
        return [call for call in latest if call.value not in self._penalties]

    def value_at(self, x: Array) -> float | None:
        """The value of an earlier call at x, if there was one."""
        return call.value if (call := self._calls.get(x.tobytes())) else None

    def is_confirmed(self, x: Array) -> bool:
        return x.tobytes() in self._confirmed

    def doubt(self, x: Array) -> None:
        """Two outliers can agree, so one confirmation is not the last word."""
        self._confirmed.discard(x.tobytes())

    def confirm(self, x: Array, value: float) -> float:
        """The value at x once repeats have outvoted any outlier."""
        found = self._vote(x, value) if self.noise.is_random else self._match(x, value)
        self._confirmed.add(x.tobytes())
        self._record(Call(x, found))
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
