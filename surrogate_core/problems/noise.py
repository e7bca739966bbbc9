"""The ways in which a simulator's value can be off."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.random import Generator

from surrogate_core.core.arrays import Array
from surrogate_core.core.problem import Problem

WAVELENGTH = 0.02  # of `ripple_shape`, roughly


def ripple_shape(x: Array) -> float:
    """Return the deterministic noise φ(x) of Moré and Wild (2009), which lies in [−1, 1]."""
    sizes = np.abs(x)
    with np.errstate(all="ignore"):
        wave = 0.9 * np.sin(100 * sizes.sum()) * np.cos(100 * sizes.max())
        wave += 0.1 * np.cos(np.sqrt(x @ x))
    return float(4 * wave**3 - 3 * wave)


class NoisePlacement(NamedTuple):
    """The phase of a ripple and the place of a failure region, for one problem and seed."""

    ripple_shift: Array
    region_centre: Array
    region_radius: float

    @classmethod
    def between(cls, start: Array, goal: Array, share: float, rng: Generator) -> Self:
        """Place a ball that blocks `share` of the way from `start` to `goal`, and holds neither."""
        way, shift = goal - start, rng.random(len(start))
        length, aside = float(np.linalg.norm(way)), rng.standard_normal(len(start))
        along = 0.5 + (1 - share) * rng.uniform(-0.25, 0.25)
        aside -= way * (aside @ way) / (length**2 or 1.0)
        aside *= (
            (len(way) > 1) * rng.uniform(0, 0.25) * share * length / (np.linalg.norm(aside) or 1.0)
        )
        return cls(shift, start + along * way + aside, share * length / 2)


@dataclass(frozen=True)
class Noise:
    """The levels of the errors that a study adds to a problem's values."""

    relative: float = 0.0  # standard deviation, as a share of the value
    absolute: float = 0.0  # standard deviation, in the output's units
    outliers: float = 0.0  # chance that the value is multiplied by 10^U, U uniform on [−1, 1]
    failures: float = 0.0  # chance of NaN
    ripple: float = 0.0  # amplitude, as a share of the value, of an error that repeats with x
    failure_region: float = 0.0  # the diameter of a ball of NaN; see NoisePlacement.between
    ripple_wavelength: float = WAVELENGTH
    offset: float = 0.0  # the shares are of the value less this
    own: Callable[[float, Generator], float] | None = None  # the source's, which comes first

    @classmethod
    def on(cls, problem: Problem, levels: Mapping[str, Any]) -> Self:
        """Return a study's noise on a problem, together with the problem's own."""
        return cls(**levels, offset=problem.source.offset, own=problem.source.own_noise)

    @cached_property
    def is_none(self) -> bool:
        return self == Noise(offset=self.offset)

    @property
    def is_placed(self) -> bool:
        return bool(self.ripple or self.failure_region)

    def distort(self, value: float, place: Array, placement: NoisePlacement) -> float:
        """Apply the kinds that are the same at every call at one place."""
        if (
            self.failure_region
            and math.dist(place, placement.region_centre) < placement.region_radius
        ):
            return math.nan
        if self.ripple:
            phase = (place + placement.ripple_shift) * (WAVELENGTH / self.ripple_wavelength)
            return self._scaled(value, 1 + self.ripple * ripple_shape(phase))
        return value

    def disturb(self, value: float, rng: Generator) -> float:
        """Apply the random kinds."""
        # Every call draws the same five numbers, so that adding one kind of noise leaves the
        # others as they were, and the k-th call of every solver meets the same noise.
        relative, absolute = rng.standard_normal(2).tolist()
        outlier, exponent, failure = rng.random(3).tolist()
        value = float(self.own(value, rng)) if self.own else value
        if failure < self.failures:
            return math.nan
        value = self._scaled(value, 1 + self.relative * relative) + self.absolute * absolute
        return self._scaled(value, 10 ** (2 * exponent - 1)) if outlier < self.outliers else value

    def _scaled(self, value: float, factor: float) -> float:
        return value if factor == 1 else self.offset + (value - self.offset) * factor
