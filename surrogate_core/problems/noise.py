"""The ways in which a simulator's value can be off."""

import math
from dataclasses import dataclass

from numpy.random import Generator


@dataclass(frozen=True)
class Noise:
    relative: float = 0.0  # standard deviation, as a share of the value
    absolute: float = 0.0  # standard deviation, in the output's units
    outliers: float = 0.0  # chance that the value is multiplied by 10^U, U uniform on [−1, 1]
    failures: float = 0.0  # chance of NaN

    def disturb(self, value: float, rng: Generator) -> float:
        # Every call draws the same five numbers, so that adding one kind of noise leaves the
        # others as they were, and the k-th call of every solver meets the same luck.
        relative, absolute = rng.standard_normal(2).tolist()
        outlier, exponent, failure = rng.random(3).tolist()
        if failure < self.failures:
            return math.nan
        value = value * (1 + self.relative * relative) + self.absolute * absolute
        return value * 10 ** (2 * exponent - 1) if outlier < self.outliers else value
