"""The published loop: Conejo et al. (2013), with the SVR models of Verdério et al.

Step numbers refer to docs/solvers.md, which also says how far this is a reconstruction.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import norm

from surrogate_core.core.arrays import Array
from surrogate_core.core.feasible_set import Projection
from surrogate_core.optimize.geometry import poised_sample
from surrogate_core.optimize.history import History
from surrogate_core.optimize.local_model import LocalModel
from surrogate_core.optimize.paper_model import fit_local_model
from surrogate_core.optimize.paper_step import trust_region_step
from surrogate_core.optimize.stop import Stop

SHRINK, GROW = 0.5, 2.0  # τ₁, τ₂
ACCEPT, EXPAND = 0.1, 0.6  # η, η₁
TUBE = 1e-6  # ε over the sample's largest change in value, at the starting radius
# The stationarity test δ ≤ βπ compares a length with a gradient, so it depends on units. With
# β = 1, f is measured in the unit that makes the first gradient this many starting radii long.
FIRST_GRADIENT = 1e3
# δ starts below Δ. A smaller share helps smooth problems further, but drowns in any noise.
FIRST_SAMPLE_SHARE = 0.5
TRIES_AT_START = 5


class PaperLoop:
    """Holds the incumbent `x`, its `value`, and why the loop stopped."""

    def __init__(
        self, history: History, project: Projection, x0: Array, radius: float, quadratic: bool
    ) -> None:
        self._history, self._project, self._quadratic = history, project, quadratic
        self._first_radius = self._step_radius = radius
        self._sample_radius = FIRST_SAMPLE_SHARE * radius
        self._gradient_unit = 0.0
        self.x, self.value = project(x0), np.nan
        self.stop = Stop.FAILING
        self.noise = self.ripple = np.nan  # it estimates neither

    def iterations(self, smallest_radius: float) -> Iterator[None]:
        """Run to the end, pausing after each model."""
        for _ in range(min(TRIES_AT_START, self._history.calls_left)):
            self.value = self._history.call(self.x)
            if np.isfinite(self.value):
                break
        else:
            return

        self.stop = Stop.CONVERGED
        smallest_radius = min(smallest_radius, self._sample_radius)  # build one model at least
        while self._sample_radius >= smallest_radius:
            sample = poised_sample(self.x, self._sample_radius, self._project, self._quadratic)
            if not len(sample.basis):  # the set is one point, or the radius is lost in rounding
                return
            if self._history.calls_left < len(sample.points):
                self.stop = Stop.BUDGET
                return
            values = np.array([self.value, *map(self._history.call, sample.points[1:])])
            self.stop = Stop.CONVERGED if np.isfinite(values).all() else Stop.FAILING
            # Changes in value are O(δ), so this makes ε = O(δ²), as the theory asks.
            tube = TUBE * min(self._sample_radius / self._first_radius, 1.0)
            with np.errstate(over="ignore", invalid="ignore"):
                model = fit_local_model(sample, values, tube, self._quadratic)  # step 1

            if self._sample_radius > self._stationarity(model):  # steps 2 and 3
                self._sample_radius *= SHRINK
            else:
                self._try_step(model)
            yield

    def _stationarity(self, model: LocalModel) -> float:
        """π = ‖P(x − g) − x‖; 0 for a model that overflowed, which a smaller sample may cure."""
        if not np.isfinite(model.slope + model.variation) or not model.slope:
            return 0.0
        if not self._gradient_unit:
            self._gradient_unit = norm(model.gradient) / (FIRST_GRADIENT * self._first_radius)
        return norm(self._project(self.x - model.gradient / self._gradient_unit) - self.x)

    def _try_step(self, model: LocalModel) -> None:
        """Steps 4 to 6."""
        step = trust_region_step(model, self.x, self._step_radius, self._project)
        predicted = -model.change(step)
        point = self._project(self.x + step)
        value = self._history.call(point) if predicted > 0 else np.nan
        gained = self.value - value

        if gained >= ACCEPT * predicted:
            self.x, self.value = point, value
            at_edge = norm(step) > 0.99 * self._step_radius
            factor = GROW if gained > EXPAND * predicted and at_edge else 1.0
        else:  # also after a failed call: NaN compares false
            factor = SHRINK
        self._sample_radius *= factor
        self._step_radius *= factor
