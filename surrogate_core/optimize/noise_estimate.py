"""How large the noise is, and whether it grows with the value."""

from collections import deque

import numpy as np

from surrogate_core.core.arrays import Array

MEMORY = 20
WILD = 5.0  # deviations: a larger difference comes from an outlier
STRAY = 0.01  # the density of an outlier's log size, times the share of pairs that have one
LARGEST_SHARE = 0.2  # values near 0 are as large as their absolute noise, and would pass for more
# In log likelihood. One outlier must not pass for a second kind of noise.
ABSOLUTE_COST, BOTH_COST = 0.5, 4.5


class NoiseEstimate:
    """A standard deviation `absolute` + `relative`·|value|."""

    def __init__(self) -> None:
        self.absolute = self.relative = 0.0
        self.is_random = False  # otherwise it repeats at the same x
        self._seen: deque[tuple[float, float]] = deque(maxlen=MEMORY)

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
        if abs(first - second) > 0:
            self.is_random = True
            self.learn(abs(first - second) / np.sqrt(2), (abs(first) + abs(second)) / 2)

    def learn(self, deviation: float, level: float) -> None:
        """Take the likeliest of the terms that the deviations suggest, alone or together."""
        self._seen.append((deviation, max(abs(level), deviation)))
        deviations, levels = np.array(self._seen).T
        shares = (deviations / levels).clip(max=LARGEST_SHARE)
        absolute, relative = (
            each.ravel()[1:] for each in np.meshgrid([0, *deviations], [0, *shares])
        )
        sizes = deviations / (absolute[:, None] + relative[:, None] * levels)
        costs = np.where(relative > 0, BOTH_COST, ABSOLUTE_COST) * (absolute > 0)
        best = np.argmax(_log_likelihood(sizes) - costs)
        scale = np.sqrt(np.mean(sizes[best][sizes[best] < WILD] ** 2))
        self.absolute, self.relative = float(scale * absolute[best]), float(scale * relative[best])


def _log_likelihood(sizes: Array) -> Array:
    """Of each row's logs, if they are sizes of standard normal numbers, with a few strays."""
    sizes = sizes.clip(max=4 * WILD)
    return np.log(np.sqrt(2 / np.pi) * sizes * np.exp(-(sizes**2) / 2) + STRAY).sum(axis=1)
