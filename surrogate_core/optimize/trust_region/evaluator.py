"""Trustworthy values from calls that may fail, be noisy or be outliers."""

from collections import defaultdict, deque
from functools import cached_property
from itertools import combinations, islice
from math import isfinite, isnan
from statistics import median, mode

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.optimize.history import History, ValuedPoint, usable
from surrogate_core.optimize.tuning import Tuning

# Models use only the latest samples, so that a step costs the same however long the run has been.
WINDOW = 800
DISTINCT_FOR_NOISE = 5  # fewer different values at one point could be outliers
WILD = 5.0  # in deviations: a larger difference comes from an outlier
OUTLIER_DENSITY = 0.01  # of an outlier's log size, times the share of pairs that have one
LARGEST_SHARE = 0.2  # values near 0 are as large as their absolute noise, and would pass for more
# These are in log likelihood. One outlier must not pass for a second kind of noise.
ABSOLUTE_COST, BOTH_COST = 0.5, 4.5


class Samples:
    """The latest `WINDOW` points that were added, with their values."""

    def __init__(self, inputs: int) -> None:
        self._rows, self._end = np.empty((2 * WINDOW, inputs + 1)), 0

    def __len__(self) -> int:
        return min(self._end, WINDOW)

    @property
    def points(self) -> Array:
        return self._rows[self._end - len(self) : self._end, :-1]

    @property
    def values(self) -> Array:
        return self._rows[self._end - len(self) : self._end, -1]

    def add(self, x: Array, value: float) -> None:
        if self._end == len(self._rows):
            self._rows[:WINDOW], self._end = self._rows[WINDOW:], WINDOW
        self._rows[self._end, :-1], self._rows[self._end, -1] = x, value
        self._end += 1

    def value_at(self, x: Array) -> float | None:
        found = self.values[(self.points == x).all(axis=1)]
        return float(found[0]) if len(found) else None

    def correct(self, x: Array, value: float) -> None:
        self.values[(self.points == x).all(axis=1)] = value

    def resolution(self, value: float) -> float:
        """Return the least gap between different values of about this size, or infinity.

        If values are rounded, this is at least one unit of their last digit.
        """
        alike = self.values[np.abs(self.values) >= abs(value) / 2]
        return float(np.diff(np.unique(alike)).min(initial=np.inf))

    def lowest(self) -> ValuedPoint:
        index = self.values.argmin()
        return ValuedPoint(self.points[index].copy(), float(self.values[index]))


class NoiseEstimate:
    """The noise's standard deviation, `absolute` + `relative`·|value|; false until it is seen."""

    def __init__(self, memory: int) -> None:
        self.absolute = self.relative = 0.0
        self.is_random = False  # otherwise it is a ripple, which repeats at the same x
        self._seen: deque[tuple[float, float]] = deque(maxlen=memory)

    def __bool__(self) -> bool:
        return bool(self._seen)

    def at(self, value: float) -> float:
        return self.absolute + self.relative * abs(value)

    def forget_ripple(self) -> None:
        """Take values as exact again, unless repeated calls have disagreed."""
        if not self.is_random:
            self.absolute = self.relative = 0.0
            self._seen.clear()

    def learn_from_pair(self, first: float, second: float) -> None:
        """Learn from two calls at one point."""
        if abs(first - second) > 0:
            self.is_random = True
            self.learn(abs(first - second) / np.sqrt(2), (abs(first) + abs(second)) / 2)

    def learn(self, deviation: float, level: float) -> None:
        """Take the likeliest of the terms that the deviations suggest, alone or together."""
        self._seen.append((deviation, max(abs(level), deviation)))
        deviations, levels = np.array(self._seen).T
        shares = (deviations / levels).clip(max=LARGEST_SHARE)
        absolute, relative = np.reshape(np.meshgrid([0, *deviations], [0, *shares]), (2, -1))[:, 1:]
        sizes = deviations / (absolute[:, None] + relative[:, None] * levels)
        costs = np.where(relative > 0, BOTH_COST, ABSOLUTE_COST) * (absolute > 0)
        # This is the density of the log size of a standard normal number, or of an outlier.
        clipped = sizes.clip(max=4 * WILD)
        densities = np.sqrt(2 / np.pi) * clipped * np.exp(-(clipped**2) / 2) + OUTLIER_DENSITY
        best = np.argmax(np.log(densities).sum(axis=1) - costs)
        scale = np.sqrt(np.mean(sizes[best][sizes[best] < WILD] ** 2))
        self.absolute, self.relative = float(scale * absolute[best]), float(scale * relative[best])


class RobustEvaluator:
    """The function, with retries for failed calls and repeats for doubtful values."""

    def __init__(self, history: History, inputs: int, tuning: Tuning) -> None:
        self.history, self.budget, self._patience = history, history.budget, tuning.retry_patience
        self.noise = NoiseEstimate(tuning.noise_memory)
        self.failures = Samples(inputs)  # where calls keep failing
        self.outliers = self.false_alarms = self._cured = self._uncured = 0
        self.confirmed: set[bytes] = set()  # the points whose values repeats have checked
        self.penalties: set[float] = set()  # the huge values by which a simulator reports failure
        self.calls: dict[
            bytes, ValuedPoint
        ] = {}  # one value for each point, corrected by any repeats
        self.lowest = ValuedPoint(np.full(inputs, np.nan), np.inf)

    @cached_property
    def first_value(self) -> float:
        return next(value for value in self.history.values if isfinite(value))

    def measure(self, x: Array) -> float:
        """Return the value at x, or NaN if the point, and not just one call, seems to fail."""
        # Retry while that has helped more often than not, and twice once it is known to help.
        is_hopeless = self._uncured - 2 * self._cured >= self._patience
        for attempt in range(1 if is_hopeless else 3 if self._cured else 2):
            if not isnan(value := self.history.call(x)) and value not in self.penalties:
                self._cured += attempt > 0
                if x.tobytes() not in self.calls:
                    self._record(ValuedPoint(x, value))
                return value
        self._uncured += 1
        self.failures.add(x, np.nan)
        return np.nan

    def catch_up(self) -> None:
        """Take in the calls that the history has just added unasked."""
        repeats = defaultdict[bytes, list[float]](list)
        for x, value in zip(self.history.points, map(usable, self.history.values), strict=True):
            repeats[x.tobytes()] += [] if isnan(value) or value in self.penalties else [value]
        unseen = {x.tobytes(): x for x in self.history.points[-self.history.unasked :]}
        # This is the evidence on which `_match` takes the noise for random.
        self.noise.is_random |= any(len(set(v)) >= DISTINCT_FOR_NOISE for v in repeats.values())
        for key, x in unseen.items():
            if not (values := repeats[key]):
                self.failures.add(x, np.nan)
                continue
            value = median(values) if self.noise.is_random else mode(values)
            self._record(ValuedPoint(x, value))
            if self.noise.is_random and len(values) > 1:
                self.noise.learn_from_pair(*values[-2:])
            elif len(values) > 1:
                self.outliers += len(set(values)) > 1
                self.confirmed |= {key} if values.count(value) > 1 else set()

    def _record(self, call: ValuedPoint) -> None:
        self.calls[call.x.tobytes()] = call
        if call.value < self.lowest.value:
            self.lowest = call
        elif call.value > self.lowest.value and np.array_equal(call.x, self.lowest.x):
            self.lowest = min(self.calls.values(), key=lambda each: each.value)

    def is_lowest_doubtful(self) -> bool:
        """Return whether there have been outliers, and the lowest call might be another."""
        return bool(self.outliers) and self.lowest.x.tobytes() not in self.confirmed

    def latest_calls(self, count: int) -> list[ValuedPoint]:
        """Return the values at the last `count` different points, without penalties."""
        latest = islice(reversed(self.calls.values()), count)
        return [call for call in latest if call.value not in self.penalties]

    def confirm(self, x: Array, value: float) -> float:
        """Return the value at x once repeats have outvoted any outlier."""
        found = self._vote(x, value) if self.noise.is_random else self._match(x, value)
        self.confirmed.add(x.tobytes())
        self._record(ValuedPoint(x, found))
        is_outlier = abs(found - value) > WILD * self.noise.at(found) * self.noise.is_random
        self.outliers += is_outlier
        self.false_alarms += not is_outlier
        return found

    def _vote(self, x: Array, value: float) -> float:
        """Return the mean of two noisy calls if they agree, and otherwise the median of three."""
        if isnan(second := self.measure(x)):
            return value
        if abs(value - second) <= WILD * self.noise.at(min(abs(value), abs(second))):
            self.noise.learn_from_pair(value, second)
            return (value + second) / 2
        if isnan(third := self.measure(x)):
            return max(value, second)
        # Learning only from pairs that agree would never correct an estimate that is too low.
        self.noise.learn_from_pair(second, third)
        return median([value, second, third])

    def _match(self, x: Array, value: float) -> float:
        """Return the first value that comes twice. If none does, the noise is random."""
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
