"""The quantity by which methods are compared on a problem, and which differences are ties."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from surrogate_core.analysis.paired import differences
from surrogate_core.analysis.wording import three_digits
from surrogate_core.core.arrays import Array

# Errors below this are rounding, or the last digits of the reference minima.
FLOOR = 1e-8
ERROR_TIE, VALUE_TIE = 0.01, 0.001  # relative differences that are too small to matter
VALUE_FLOOR = 1e-10  # of the later descent; smaller differences tie even between values near 0
DIGITS, MOST_DIGITS = 6, 15


class Measure(NamedTuple):
    """An error, for which 0 is perfect, or else an output's value, whose minimum is unknown."""

    name: str  # "NRMSE", "gap left", or the name of the output
    is_error: bool
    descent: float = math.inf  # how far the runs lowered a value, which gives it a scale
    floor: float = 0.0  # the difference of values that is a tie in any case
    sign: int = 1  # −1 where scores are an output's values negated, since the goal is max
    has_limits: bool = False

    @classmethod
    def of_values(cls, name: str, best: Array, lowest: float) -> Self:
        """Return the measure for an output, from the runs' lowest values so far, (runs, calls).

        The floor ignores the first half of each run's descent. A start where the simulator gives
        a huge penalty would otherwise make all real values tie.
        """
        if not math.isfinite(lowest):
            return cls(name, False)
        heights = best - lowest
        starts = np.fmax.reduce(heights, axis=1, initial=0.0)
        later = heights[heights <= starts[:, None] / 2].max(initial=0.0)
        return cls(name, False, float(starts.max()) or math.inf, VALUE_FLOOR * float(later))

    @property
    def heading(self) -> str:
        """The name as an axis or a column starts it. An output's name stays as it was given."""
        return self.name[0].upper() + self.name[1:] if self.is_error else self.name

    @property
    def better(self) -> str:
        return "lower" if self.sign > 0 else "higher"

    @property
    def best(self) -> str:
        return "lowest" if self.sign > 0 else "highest"

    def differences(self, first: Array, second: Array) -> Array:
        """Return the paired differences that the tests use. Ties are exactly 0."""
        if self.is_error:
            return log_ratios(first, second)
        return value_differences(first, second, self.descent, self.floor)

    def written(self, score: float) -> str:
        if self.is_error and score <= FLOOR * (1 + 1e-9):
            return f"< {FLOOR:.0e}"
        if score == math.inf and self.has_limits:
            return "infeasible"
        is_value = math.isfinite(score) and not self.is_error
        return precisely(self.sign * score, self.descent) if is_value else three_digits(score)


NRMSE, GAP = Measure("NRMSE", True), Measure("gap left", True)


def log_ratios(first: Array, second: Array) -> Array:
    """Return the log₁₀ of one error over another, or 0 where they are too close to matter."""
    return without_ties(differences(np.log10(first), np.log10(second)))


def without_ties(gaps: Array) -> Array:
    """Return log₁₀ ratios of errors, with 0 for those that are too small to matter."""
    return np.where(np.abs(gaps) > math.log10(1 + ERROR_TIE), gaps, 0.0)


def value_differences(first: Array, second: Array, descent: ArrayLike, floor: ArrayLike) -> Array:
    """Return one value less another, or 0 where they are too close to matter.

    A tie must be small beside the values and also beside the descent, or a large constant in the
    output would make everything tie. Near 0 no difference is small beside the values, so there the
    floor decides.
    """
    gaps, size = differences(first, second), np.minimum(np.abs(first), np.abs(second))
    tolerance = np.maximum(VALUE_TIE * np.minimum(size, descent), floor)
    return np.where(np.abs(gaps) > tolerance, gaps, 0.0)


def precisely(value: float, span: float = math.inf) -> str:
    """Return a value to six digits, or to more where it is large beside its `span`."""
    extra = math.floor(math.log10(abs(value) / span)) - 1 if 0 < span < abs(value) < math.inf else 0
    return f"{value:.{min(DIGITS + max(extra, 0), MOST_DIGITS)}g}"
