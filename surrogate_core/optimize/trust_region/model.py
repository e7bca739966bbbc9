"""The practical variant's model: an SVR correction to the last one, from the calls already made.

Its kernel has terms up to order four. Those above the quadratic stand for the Taylor remainder,
which neighbouring points share; taking that for independent error wastes most of the samples.
"""

from collections import deque
from statistics import median
from typing import NamedTuple

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.optimize.quadratic import Quadratic
from surrogate_core.optimize.trust_region.evaluator import NoiseEstimate, Samples
from surrogate_core.optimize.trust_region.kinks import choose_knee, compress
from surrogate_core.optimize.trust_region.region import Region
from surrogate_core.optimize.trust_region.weighted_svr import fit_weighted_svr, polynomial_gram
from surrogate_core.optimize.tuning import Tuning

TOLERANCE = 1e-2  # of the SVR's solver
HUGE = 1e6  # times the value: such a rise says nothing about the function's scale
STALE = 1e4  # errors so many times the usual rise come from huge values that are long past
MOST_CURVATURE = 25.0  # in errors: the most that counts in sizing the remainder under noise


class Cubic(NamedTuple):
    """The term u ↦ T[u, u, u] / 6, which lets steps follow a curved valley."""

    tensor: Array  # T (k, k, k), symmetric

    def at(self, u: Array) -> float:
        return float(self.tensor @ u @ u @ u) / 6

    def at_each(self, points: Array) -> Array:
        flat = self.tensor.reshape(points.shape[1], -1)
        return np.einsum("ij,ij->i", points @ flat, _squares(points)) / 6

    def plus(self, points: Array, weights: Array, kept: float) -> "Cubic":
        """Return `kept` times this term, plus Σ weightᵢ (pointᵢ·u)³."""
        added = 6 * (points.T * weights) @ _squares(points)
        return Cubic(kept * self.tensor + added.reshape(self.tensor.shape))

    def mapped(self, matrix: Array) -> "Cubic":
        """Return the term as a function of v, where u = matrix @ v."""
        turned = matrix.T @ self.tensor @ matrix
        return Cubic((matrix.T @ turned.reshape(len(matrix), -1)).reshape(turned.shape))

    def added_to(self, model: Quadratic, u: Array) -> Quadratic:
        """Return the quadratic that has, at u, the slope and curvature of their sum."""
        bend = self.tensor @ u
        return Quadratic(model.gradient - bend @ u / 2, model.hessian + bend)


def _squares(points: Array) -> Array:
    return (points[:, :, None] * points[:, None, :]).reshape(len(points), -1)


def usual_rise(rises: Array, value: float) -> float:
    """Return the rises' median size, or more if most inputs do nothing. Penalties do not count."""
    sizes, middle = np.abs(rises), (len(rises) - 1) // 2
    typical = np.partition(sizes, middle)[middle]
    largest = sizes.max(where=rises <= HUGE * (abs(value) + typical), initial=0.0)
    return float(max(typical, largest / 1000))


class RegionModel:
    """The function `level` + `quadratic` + `cubic` of a region's coordinates, and its samples."""

    def __init__(self, region: Region, noise: NoiseEstimate, curved: bool, tuning: Tuning) -> None:
        """A model that is not `curved` stays linear."""
        self.region, self._noise, self._is_curved, self._tuning = region, noise, curved, tuning
        self._errors: deque[tuple[float, float]] = deque(maxlen=tuning.error_memory)  # and radii
        self.samples, self.points_used, self.level = Samples(len(region.centre)), 0, 0.0
        self.is_near_kink, self.knee = False, np.inf  # rises above the knee are compressed
        self.forget()

    @property
    def tuning(self) -> Tuning:
        """The constants in force, which differ near a kink."""
        return self._tuning.near_kink if self.is_near_kink else self._tuning

    @property
    def error(self) -> float:
        """The error of recent predictions, beyond the noise, for a step to the region's edge."""
        radius, order = self.region.radius, self._tuning.error_order
        recent = median(error * (radius / then) ** order for error, then in self._errors)
        return recent + 1e-15 * abs(self.level) + 1e-290

    @property
    def slope_error(self) -> float:
        """The error if it all came from the gradient, which no smaller radius would cure."""
        return median(error * self.region.radius / then for error, then in self._errors)

    def forget(self) -> None:
        self.quadratic = Quadratic.linear(np.zeros(self.region.dimension))
        self.cubic = Cubic(np.zeros((self.region.dimension,) * 3))
        self._errors.clear()

    def note_error(self, error: float) -> None:
        self._errors.append((float(error), self.region.radius))

    def change(self, u: Array) -> float:
        return self.quadratic.change(u) + self.cubic.at(u)

    def predict(self, u: Array) -> float:
        return self.level + self.change(u)

    def move_centre(self, x: Array) -> None:
        """Move the region, and expand the same function around its new centre."""
        u = self.region.local(x)
        self.level, self.region.centre = self.predict(u), x
        self.quadratic = self.cubic.added_to(self.quadratic, u).moved(u)

    def resize(self, factor: float, to_old: Array | None = None) -> None:
        """Scale the region, and follow it into the coordinates that `Region.reshape` gave it."""
        to_old = factor * (np.eye(self.region.dimension) if to_old is None else to_old)
        self.region.radius *= factor
        self.quadratic, self.cubic = self.quadratic.mapped(to_old), self.cubic.mapped(to_old)

    def fit(self, value: float) -> None:
        """Correct the model by SVR on the nearest samples. `value` is the centre's, as known."""
        (near, distances, values), tuning = self._nearest(), self.tuning
        rises, self.knee = values - value, np.inf
        if self.is_near_kink:
            self.knee = choose_knee(rises, distances, near.shape[1], tuning.heavy_tail)
        usual = usual_rise(rises := compress(rises, self.knee), value)
        if self.error > STALE * (usual + self._noise.at(value)) > 0:
            self.forget()
            self.note_error(usual)
        last = self.quadratic
        residuals = rises - np.einsum("ij,ij->i", near @ last.hessian / 2 + last.gradient, near)
        residuals -= tuning.cubic_memory * self.cubic.at_each(near)

        # Dividing each row by its expected error gives every point its own C and ε.
        unit = max(self.error, tuning.noise_floor * self._noise.at(value))
        noise = self._noise.absolute + self._noise.relative * np.abs(values).clip(min=abs(value))
        spread = (noise + tuning.rise_residual * np.abs(rises) * distances.clip(max=1)) / unit
        spread = np.fmin(spread + tuning.near_residual + tuning.far_residual * distances**4, 1e100)
        variances = self._variances(unit)
        targets = np.fmax(np.fmin(residuals / unit / spread, 1e4), -1e4)
        tubes = tuning.noise_tube * noise / unit / spread
        gram = polynomial_gram(near, variances, spread)
        a = fit_weighted_svr(gram, targets, tubes, TOLERANCE) / spread * unit

        self.points_used, self.level = len(near), float(value + variances[0] * a.sum())
        hessian = last.hessian + 2 * variances[2] * (near.T * a @ near)
        self.quadratic = Quadratic(last.gradient + variances[1] * (a @ near), hessian)
        self.cubic = self.cubic.plus(near, variances[3] * a, tuning.cubic_memory)
        if not self.quadratic.variation + abs(self.level) < 1e302:  # overflow
            self.forget()
            self.note_error(abs(value))
            self.level = value

    def _variances(self, unit: float) -> Array:
        """Return the kernel's weights for the orders 0 to 4: each term's likely change, squared."""
        tuning = self.tuning
        boost = tuning.first_change if len(self._errors) == 1 else 1.0
        low = tuning.level_change, boost * tuning.gradient_change, boost * tuning.hessian_change / 2
        variances = np.square([*low, tuning.cubic_change, tuning.quartic_change])
        if self._noise:  # the errors are then too faint to size the remainder
            curvature = min(self.quadratic.curvature / unit, MOST_CURVATURE)
            variances[3:] += (np.array([tuning.noisy_cubic, tuning.noisy_quartic]) * curvature) ** 2
        variances[2:] *= self._is_curved
        return variances

    def _nearest(self) -> tuple[Array, Array, Array]:
        """Return the local coordinates, distances and values of the samples that a fit uses."""
        near, tuning = self.region.local(self.samples.points), self.tuning
        distances, k = np.sqrt(np.einsum("ij,ij->i", near, near)), self.region.dimension
        terms, extra = (k + 1) * (k + 2) // 2 if self._is_curved else k + 1, tuning.extra_points
        count = min(int(tuning.points_per_term * terms) + extra, max(tuning.most_points, 3 * k))
        if self._noise:
            inside = int(np.count_nonzero(distances < tuning.noisy_reach))
            count = max(int(tuning.noisy_points_per_term * terms) + extra, inside)
            count = min(count, tuning.noisy_most_points)
        kept = np.argpartition(distances, count)[:count] if len(near) > count else slice(None)
        return near[kept], distances[kept], self.samples.values[kept]
