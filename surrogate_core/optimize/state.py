"""Where a descent stands: its region, the value at the centre, and the model around it."""

import numpy as np
from numpy.random import Generator

from surrogate_core.core.arrays import Array
from surrogate_core.core.polyhedron import Polyhedron
from surrogate_core.optimize.compression import compress
from surrogate_core.optimize.evaluator import RobustEvaluator
from surrogate_core.optimize.region import Region
from surrogate_core.optimize.regression import Regression
from surrogate_core.optimize.stepper import Step, Stepper
from surrogate_core.optimize.walls import find_wall

SURPRISE = 3.6  # expected errors, beyond which a value is measured again
CLIFF = 1e3  # times the model's variation: a higher rise would wreck it, so it counts as a failure
COMPRESSED_CLIFF = 100.0  # times as high, for a model of compressed values


class TrustRegionState:
    """A descent's region and model, and the `value` at its centre, in noise the model's."""

    def __init__(
        self,
        evaluator: RobustEvaluator,
        stepper: Stepper,
        rng: Generator,
        region: Region,
        value: float,
        is_linear: bool,
    ) -> None:
        self.evaluator, self.stepper, self.rng = evaluator, stepper, rng
        self.region, self.value = region, value
        self.fit = Regression(region, evaluator.noise, is_linear)
        self.fit.samples.add(region.centre, value)
        self.misses = 0  # steps in a row that did not beat the centre

    @property
    def noise(self) -> float:
        return self.evaluator.noise.at(self.value)

    def wall(self) -> Polyhedron | None:
        if not len(self.evaluator.failures):
            return None
        good, failed = self.fit.samples.points, self.evaluator.failures.points
        return find_wall(self.region.local(good), self.region.local(failed))

    def random_direction(self) -> Array:
        direction = self.rng.standard_normal(self.region.dimension)
        return direction / np.linalg.norm(direction)

    def move(self, x: Array, value: float) -> None:
        self.fit.move_centre(x)
        self.value, self.misses = value, 0

    def sample(self, x: Array) -> float:
        if not np.isnan(value := self.evaluator.measure(x)):
            self.fit.samples.add(x, value)
        return value

    def probe(self, step: Step) -> float:
        """Sample, and learn how well the model predicted. A surprising value is confirmed."""
        evaluator, fit = self.evaluator, self.fit
        if np.isnan(value := evaluator.measure(step.x)):
            return value
        expected, weight = fit.predict(step.u), max(step.length**2, 0.1)
        noise = evaluator.noise.at(expected)
        # Each false alarm makes the next less likely, until a real outlier turns up.
        leniency = 1.0 if evaluator.outliers else 2.5 * 1.5 ** min(evaluator.false_alarms, 100)
        if abs(value - expected) > SURPRISE * leniency * (fit.error * weight + noise):
            value = evaluator.confirm(step.x, value)
        cliff = CLIFF * (fit.quadratic.variation + fit.error + self.noise) * max(weight, 1.0)
        if fit.knee < np.inf:
            cliff *= COMPRESSED_CLIFF
        # Two wild values can agree, and so deep a one would hold the centre.
        if value < expected - cliff and not np.isnan(again := evaluator.measure(step.x)):
            value = evaluator.confirm(step.x, again)
        if value > max(expected, self.value) + cliff:
            evaluator.note_cliff(step.x, value)
            return np.nan
        rise = float(compress(np.array(value - self.value), fit.knee))
        miss = abs(self.value + rise - expected)
        fit.note_error(max(miss - noise, miss / 10) / weight)
        fit.samples.add(step.x, value)
        return value

    def confirm_centre(self) -> bool:
        """A low outlier would hold the centre for good. Returns whether the centre could stay."""
        start, samples = self.region.centre, self.fit.samples
        while not self.evaluator.is_confirmed(centre := self.region.centre):
            if (seen := samples.value_at(centre)) is None:  # the model put the centre there
                break
            samples.correct(centre, value := self.evaluator.confirm(centre, seen))
            if value != seen and not self.evaluator.noise.is_random:
                self.move(*samples.lowest())
        return self.region.centre is start


class Progress:
    """A count of the calls since the centre's value last changed by more than the noise."""

    def __init__(self, here: TrustRegionState) -> None:
        self._here, self._value, self._calls = here, here.value, here.evaluator.history.calls

    def idle_calls(self) -> int:
        here, calls = self._here, self._here.evaluator.history.calls
        if abs(here.value - self._value) > here.noise:
            self._value, self._calls = here.value, calls
        return calls - self._calls
