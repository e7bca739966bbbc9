"""How large the noise is, and whether it grows with the value."""

from collections import deque
from statistics import median

import numpy as np

from surrogate_core.arrays import Array

MEMORY = 20
WILD = 5.0  # times the median: such a deviation comes from an outlier


class NoiseEstimate:
    """A standard deviation `absolute` + `relative`·|value|, one of whose terms is 0."""

    def __init__(self) -> None:
        self.absolute = self.relative = 0.0
        self.is_random = False  # otherwise it repeats at the same x
        self._seen: deque[tuple[float, float]] = deque(maxlen=MEMORY)

    def __bool__(self) -> bool:
        return bool(self._seen)

    def at(self, value: float) -> float:
        return self.absolute + self.relative * abs(value)

    def learn_from_pair(self, first: float, second: float) -> None:
        if abs(first - second) > 0:
            self.is_random = True
            self.learn(abs(first - second) / np.sqrt(2), (abs(first) + abs(second)) / 2)

    def learn(self, deviation: float, level: float) -> None:
        """Take whichever kind explains the deviations with less scatter."""
        self._seen.append((deviation, max(abs(level), deviation)))
        deviations, levels = np.array(self._seen).T
        if _scatter(deviations) < _scatter(deviations / levels) - 0.2:
            self.absolute, self.relative = _typical(deviations), 0.0
        else:
            self.absolute, self.relative = 0.0, _typical(deviations / levels)


def _typical(deviations: Array) -> float:
    ratios = deviations / median(deviations)
    return float(median(deviations) * np.sqrt(np.mean(ratios[ratios < WILD] ** 2)))


def _scatter(values: Array) -> float:
    return float(np.abs(np.log(values / median(values))).mean())
