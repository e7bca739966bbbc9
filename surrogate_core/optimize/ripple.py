"""Finding noise that repeats at the same x, which replicates cannot see."""

from statistics import median

import numpy as np

from surrogate_core.arrays import Array
from surrogate_core.optimize.standpoint import Standpoint

COLLAPSE = 16.0  # the fall in the radius that calls for a look
PROGRESS = 0.5  # a change in value by this share excuses the fall
POINTS, SPACING = 10, 0.3  # on the line, in radii before the fall; an even count misses the centre
AGREEMENT = 3.0  # between three orders of differences
SUSPICIOUS = 0.05  # noise above this share of the value needs a second, finer line
JUMP = 100.0  # times the median difference: the line crosses an edge, which is no noise
ROUNDING = 1e-11  # noise below this share of the value is left alone


def roughness(values: Array) -> float:
    """The noise in evenly spaced values, or 0 if they look smooth. After Moré and Wild (2011).

    Differences of a smooth function fall with their order. Those of noise keep their size, once
    scaled, and change sign all along the line, where a kink disturbs only a few.
    """
    size = float(np.abs(values).max())
    differences, scale = values / (size or 1.0), 1.0
    if (steps := np.abs(np.diff(differences))).max() > JUMP * median(steps):
        return 0.0
    levels, looks_random = [], []
    for order in range(1, 7):
        differences, scale = np.diff(differences), scale * order / (2 * (2 * order - 1))
        typical = np.sqrt(np.mean(differences**2))
        flips = np.count_nonzero(differences[1:] * differences[:-1] < 0)
        levels.append(np.sqrt(scale) * typical)
        looks_random.append(3 * flips > len(differences) and median(abs(differences)) > typical / 5)
    for first in range(4):
        three = levels[first : first + 3]
        if looks_random[first] and max(three) <= AGREEMENT * min(three) and min(three) > ROUNDING:
            return float(size * median(three))
    return 0.0


class RippleWatch:
    """A radius that collapses without progress has found a minimum, or a dent in a ripple."""

    def __init__(self, here: Standpoint) -> None:
        self._here = here
        self._radius, self._value = here.region.radius, here.value
        self._negligible = 1e-14 * abs(here.gauge.first_value)

    def check(self) -> None:
        here, radius = self._here, self._here.region.radius
        if radius >= self._radius or abs(here.value - self._value) > PROGRESS * abs(self._value):
            self._radius, self._value = radius, here.value
        elif radius < self._radius / COLLAPSE and not here.gauge.noise.is_random:
            if here.fit.error > self._negligible:
                self._look(self._radius / radius)
            self._radius = 0.0

    def _look(self, growth: float) -> None:
        here = self._here
        line, values, deviation = self._along_a_line(SPACING * growth)
        if deviation > SUSPICIOUS * abs(here.value):  # it may be a steep valley, too coarsely seen
            line, values, closer = self._along_a_line(SPACING * growth / 4)
            deviation = closer if closer > deviation / 4 else 0.0
        if not deviation:
            return
        # The model has learnt the dent. Start again from the radius before the fall.
        here.gauge.noise.learn(deviation, median(np.abs(values)))
        here.fit.resize(growth)
        here.fit.forget()
        here.fit.note_error(np.ptp(values))
        here.misses = 0
        for x, value in zip(line, values, strict=True):
            here.fit.samples.add(x, value)

    def _along_a_line(self, spacing: float) -> tuple[list[Array], Array, float]:
        """Points, their values, and their roughness once outliers are ruled out."""
        here, gauge = self._here, self._here.gauge
        way = (POINTS - 1) * spacing / 2 * here.random_direction()
        first, last = (here.stepper.towards(sign * way, here.region).u for sign in (1, -1))
        line = [here.stepper.towards(u, here.region).x for u in np.linspace(first, last, POINTS)]
        values = np.array([gauge.measure(x) for x in line])
        if np.isnan(values).any() or not roughness(values):
            return line, values, 0.0
        worst = int(np.abs(np.diff(np.pad(values, 1, "edge"), 2)).argmax())
        for index in dict.fromkeys([worst, *range(POINTS)]):
            if index == worst or gauge.outliers:
                values[index] = gauge.confirm(line[index], values[index])
        return line, values, roughness(values)
