"""The practical variant's model: an SVR correction to the last one, from the calls already made.

Its kernel has terms up to order four. Those above the quadratic stand for the Taylor remainder,
which neighbouring points share; taking that for independent error wastes most of the samples.
"""

from collections import deque
from statistics import median

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.optimize.compression import choose_knee, compress
from surrogate_core.optimize.cubic import Cubic
from surrogate_core.optimize.local_model import LocalModel
from surrogate_core.optimize.noise_estimate import NoiseEstimate
from surrogate_core.optimize.region import Region
from surrogate_core.optimize.samples import Samples
from surrogate_core.optimize.tuning import SMOOTH
from surrogate_core.optimize.weighted_svr import fit_weighted_svr, polynomial_gram

# How far these terms may change from one model to the next, in prediction errors; see also Tuning.
LEVEL, GRADIENT = 100.0, 21.0
FIRST_CHANGE = 24.0  # times as far, for the gradient and Hessian, when there is no last model
NOISE_FLOOR, TUBE = 0.4, 0.5  # the least prediction error, and ε, in deviations of the noise
PER_TERM, NOISY_PER_TERM = 1.1, 2.6  # points in a fit, for each term of a quadratic
MOST_POINTS, MOST_NOISY_POINTS = 200, 500
NOISY_REACH = 1.7  # in noise, all points within so many radii help to average
ERROR_MEMORY, ERROR_ORDER = 5, 1.4
TOLERANCE = 1e-2
HUGE = 1e6  # times the value: such a rise says nothing about the function's scale
WRECKED = 1e4  # errors so many times the usual rise come from huge values that are long past
# In noise, prediction errors are too faint to size the remainder. It is a share of the curvature.
NOISY_REMAINDER, MOST_CURVATURE = np.array([0, 0, 0, 0.18, 0.04]), 25.0


def usual_rise(rises: Array, value: float) -> float:
    """Their median size, unless most inputs do next to nothing. Huge penalties do not count."""
    sizes, middle = np.abs(rises), (len(rises) - 1) // 2
    typical = np.partition(sizes, middle)[middle]
    largest = sizes.max(where=rises <= HUGE * (abs(value) + typical), initial=0.0)
    return float(max(typical, largest / 1000))


class Regression:
    """A function of the region's coordinates: `level` + `quadratic` + `cubic`."""

    def __init__(self, region: Region, noise: NoiseEstimate, is_linear: bool) -> None:
        self._region, self._noise, self._is_linear = region, noise, is_linear
        self._errors: deque[tuple[float, float]] = deque(maxlen=ERROR_MEMORY)  # with their radii
        self.samples, self.points_used, self.level = Samples(len(region.centre)), 0, 0.0
        self.tuning, self.knee = SMOOTH, np.inf  # rises above the knee are compressed
        self.forget()

    def forget(self) -> None:
        self.quadratic = LocalModel.linear(np.zeros(self._region.dimension))
        self.cubic = Cubic.zero(self._region.dimension)
        self._errors.clear()

    @property
    def error(self) -> float:
        """Of recent predictions, beyond the noise, for a step to the region's edge."""
        radius = self._region.radius
        recent = median(error * (radius / then) ** ERROR_ORDER for error, then in self._errors)
        return recent + 1e-15 * abs(self.level) + 1e-290

    @property
    def slope_error(self) -> float:
        """The same if those errors were the gradient's, which no smaller radius cures."""
        return median(error * self._region.radius / then for error, then in self._errors)

    def note_error(self, error: float) -> None:
        self._errors.append((float(error), self._region.radius))

    def change(self, u: Array) -> float:
        return self.quadratic.change(u) + self.cubic.at(u)

    def predict(self, u: Array) -> float:
        return self.level + self.change(u)

    def move_centre(self, x: Array) -> None:
        u = self._region.local(x)
        self.level, self._region.centre = self.predict(u), x
        self.quadratic = self.cubic.added_to(self.quadratic, u).moved(u)

    def resize(self, factor: float, to_old: Array | None = None) -> None:
        """Scale the region, and follow it into the coordinates that `Region.reshape` gave it."""
        to_old = factor * (np.eye(self._region.dimension) if to_old is None else to_old)
        self._region.radius *= factor
        self.quadratic, self.cubic = self.quadratic.mapped(to_old), self.cubic.mapped(to_old)

    def fit(self, value: float) -> None:
        """`value` is the best guess at the centre's."""
        near, distances, values = self._nearest()
        rises = values - value
        self.knee = (
            choose_knee(rises, distances, near.shape[1]) if self.tuning.compresses else np.inf
        )
        rises = compress(rises, self.knee)
        usual = usual_rise(rises, value)
        if self.error > WRECKED * (usual + self._noise.at(value)) > 0:
            self.forget()
            self.note_error(usual)
        last, tuning = self.quadratic, self.tuning
        misfits = rises - np.einsum("ij,ij->i", near @ last.hessian / 2 + last.gradient, near)
        misfits -= tuning.cubic_memory * self.cubic.at_each(near)

        # Dividing each row by its expected error gives every point its own C and ε.
        unit = max(self.error, NOISE_FLOOR * self._noise.at(value))
        noise = self._noise.absolute + self._noise.relative * np.abs(values).clip(min=abs(value))
        expected = (noise + tuning.height * np.abs(rises) * distances.clip(max=1)) / unit
        expected = np.fmin(expected + tuning.nearest + tuning.far * distances**4, 1e100)
        boost = FIRST_CHANGE if len(self._errors) == 1 else 1.0
        variances = np.square(
            [LEVEL, boost * GRADIENT, boost * tuning.hessian / 2, tuning.cubic, tuning.quartic]
        )
        if self._noise:
            variances += (NOISY_REMAINDER * min(last.curvature / unit, MOST_CURVATURE)) ** 2
        variances[2:] *= not self._is_linear
        targets = np.fmax(np.fmin(misfits / unit / expected, 1e4), -1e4)
        gram, tubes = polynomial_gram(near, variances, expected), TUBE * noise / unit / expected
        a = fit_weighted_svr(gram, targets, tubes, TOLERANCE) / expected * unit

        self.points_used, self.level = len(near), float(value + variances[0] * a.sum())
        self.quadratic = LocalModel(
            last.gradient + variances[1] * (a @ near),
            last.hessian + 2 * variances[2] * (near.T * a @ near),
        )
        self.cubic = self.cubic.plus(near, variances[3] * a, tuning.cubic_memory)
        if not self.quadratic.variation + abs(self.level) < 1e302:  # overflow
            self.forget()
            self.note_error(abs(value))
            self.level = value

    def _nearest(self) -> tuple[Array, Array, Array]:
        near, values = self._region.local(self.samples.points), self.samples.values
        distances, k = np.sqrt(np.einsum("ij,ij->i", near, near)), self._region.dimension
        terms = k + 1 if self._is_linear else (k + 1) * (k + 2) // 2
        extra = self.tuning.extra_points
        count = min(int(PER_TERM * terms) + extra, max(MOST_POINTS, 3 * k))
        if self._noise:
            inside = int(np.count_nonzero(distances < NOISY_REACH))
            count = min(max(int(NOISY_PER_TERM * terms) + extra, inside), MOST_NOISY_POINTS)
        kept = np.argpartition(distances, count)[:count] if len(near) > count else slice(None)
        return near[kept], distances[kept], values[kept]
