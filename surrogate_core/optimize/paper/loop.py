"""The published loop of Conejo et al. (2013), with the SVR models of Verdério et al.

Step numbers refer to docs/solvers.md, which also says how far this is a reconstruction.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.linalg import norm

from surrogate_core.core.feasible_set import Projection
from surrogate_core.optimize.history import Diverged, History, Stop, ValuedPoint, usable
from surrogate_core.optimize.paper.model import fit_model, poised_sample
from surrogate_core.optimize.paper.step import trust_region_step
from surrogate_core.optimize.tuning import Tuning

TRIES_AT_START = 5


@dataclass
class PaperLoop:
    """A run of the published variant, with its `best` point so far and the reason to `stop`."""

    history: History
    project: Projection
    best: ValuedPoint
    first_radius: float
    final_radius: float
    is_quadratic: bool
    tuning: Tuning
    stop: Stop = Stop.FAILING
    noise = ripple = np.nan  # it estimates neither
    _gradient_unit = 0.0  # set by the first model

    def iterations(self) -> Iterator[None]:
        """Run to the end, pausing after each model."""
        sample_radius = self.tuning.paper_sample_radius * self.first_radius
        if not self.history.unasked:  # it may have diverged while the scales were checked
            with suppress(Diverged):
                yield from self._from_start(sample_radius)
                return
        yield from self._from_calls(sample_radius)

    def _from_start(self, sample_radius: float) -> Iterator[None]:
        history, x = self.history, self.best.x
        for _ in range(min(TRIES_AT_START, history.budget.left)):
            if np.isfinite(value := history.call(x)):
                self.best = ValuedPoint(x, value)
                yield from self._loop(self.first_radius, sample_radius)
                return

    def _from_calls(self, first_sample_radius: float) -> Iterator[None]:
        """Go on from the lowest of an earlier run's calls, at the radius of its last samples."""
        points, values = np.array(self.history.points), list(map(usable, self.history.values))
        if np.isnan(values).all():
            yield from self._from_start(first_sample_radius)
            return
        self.best = ValuedPoint(points[lowest := np.nanargmin(values)], values[lowest])
        # Most calls in a row are a sample radius apart. The longest gaps are steps.
        inputs = points.shape[1]
        calls_per_model = inputs * (inputs + 3) // 2 if self.is_quadratic else inputs
        gaps = norm(np.diff(points[-2 * calls_per_model - 3 :], axis=0), axis=1)
        if len(gaps) < 3 or not (sample_radius := float(np.median(gaps[-calls_per_model - 2 :]))):
            yield from self._loop(self.first_radius, first_sample_radius)
            return
        radius = sample_radius / self.tuning.paper_sample_radius
        yield from self._loop(max(radius, gaps.max()), sample_radius)

    def _loop(self, radius: float, sample_radius: float) -> Iterator[None]:
        history, project, tuning, self.stop = (
            self.history,
            self.project,
            self.tuning,
            Stop.CONVERGED,
        )
        final_radius = min(self.final_radius, sample_radius)  # build one model at least
        while sample_radius >= final_radius:
            # Step 1. Changes in value are O(δ), so this tube makes ε = O(δ²), as the theory asks.
            x, value = self.best
            sample = poised_sample(x, sample_radius, project, self.is_quadratic)
            if not len(sample.basis):  # the set is one point, or the radius is lost in rounding
                return
            if history.budget.left < len(sample.points):
                self.stop = Stop.BUDGET
                return
            values = np.array([value, *map(history.call, sample.points[1:])])
            self.stop = Stop.CONVERGED if np.isfinite(values).all() else Stop.FAILING
            tube = tuning.paper_tube * min(sample_radius / self.first_radius, 1.0)
            model = fit_model(sample, values, tube, self.is_quadratic)

            # Step 2: π = ‖P(x − g) − x‖. It is 0 after an overflow, which a smaller δ may cure.
            stationarity = 0.0
            if np.isfinite(model.slope + model.variation) and model.slope:
                first_gradient = tuning.paper_gradient * self.first_radius
                self._gradient_unit = self._gradient_unit or norm(model.gradient) / first_gradient
                stationarity = norm(project(x - model.gradient / self._gradient_unit) - x)

            if sample_radius > stationarity:  # step 3
                sample_radius *= tuning.paper_shrink
            else:  # steps 4 to 6
                step = trust_region_step(model, x, radius, project)
                predicted, point = -model.change(step), project(x + step)
                reached = history.call(point) if predicted > 0 else np.nan
                factor = tuning.paper_shrink  # also after a failed call, as NaN compares false
                if value - reached >= tuning.paper_accept * predicted:
                    self.best = ValuedPoint(point, reached)
                    is_good = value - reached > tuning.paper_expand * predicted
                    factor = tuning.paper_grow if is_good and norm(step) > 0.99 * radius else 1.0
                radius, sample_radius = radius * factor, sample_radius * factor
            yield
