"""The problem that the models pose within a region: their least objective within their limits."""

import warnings
from functools import lru_cache

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.optimize import minimize, nnls

from surrogate_core.core.arrays import Array
from surrogate_core.optimize.search.history import LARGEST
from surrogate_core.optimize.search.surrogates import Surrogates

PENALTY = 300.0  # on the largest excess, where each model varies by 1 over the region
DIFFERENCE = 1e-3  # a share of the region; it is large because the models round coarsely
PROBES, ROUNDINGS, SOLVED_ROUNDINGS, MOST_CUTS = 60, 200, 3, 8
BACK_OFF = 2.0  # standard deviations by which a step stays inside each limit
ACTIVE = 1e-4


class Subproblem:
    """The models around a centre, each scaled to vary by 1 over their region.

    Row 0 of its values is the objective. The other rows must be 0 or less: first the limits that
    can bind in the region, then the known constraints.
    """

    def __init__(self, surrogates: Surrogates, centre: Array, rng: Generator) -> None:
        self._surrogates, self._centre, self._rng = surrogates, centre, rng
        self._cube = cube = surrogates.history.cube
        self._low, self._width = surrogates.corners[0], np.ptp(surrogates.corners, axis=0)
        probes = self._low + self._width * rng.random((PROBES, cube.size))
        self._probes = np.vstack([centre, np.where(cube.is_category, centre, probes)])
        means = surrogates.means(self._probes)
        self._units = np.ptp(means, axis=1) + 1e-12
        self._levels = np.append(means[0, 0], surrogates.levels[1:])
        if surrogates.failure:  # the edge is poorly known, so a step goes only half way there
            self._levels[-1] = (self._levels[-1] + means[-1, 0]) / 2
        can_bind = means.max(axis=1) + self._units > self._levels
        self._live = np.flatnonzero([True, *can_bind[1:]])
        self._faces = cube.faces()
        self._weights = np.ones(len(means))

    @property
    def variation(self) -> float:
        """The range of the transformed objective over the region."""
        return float(self._units[0])

    def values(self, U: Array) -> Array:
        live = self._live
        values = (self._surrogates.means(U, live).T - self._levels[live]) / self._units[live]
        if len(self._faces.limits):
            sides = np.ptp(self._cube.points(self._surrogates.corners, is_rounded=False), axis=0)
            excess = self._cube.points(U, False) @ self._faces.normals.T - self._faces.limits
            values = np.hstack([values, excess / (np.abs(self._faces.normals) @ sides + 1e-300)])
        return values.T

    def merit(self, outputs: Array) -> float:
        """Return a call's scaled objective, plus a price on each excess that outweighs its gain."""
        pairs = zip(self._surrogates.models, outputs[:, None], strict=False)
        n, transformed = len(outputs), np.array([model.transform(y)[0] for model, y in pairs])
        scaled = (transformed - self._levels[:n]) / self._units[:n]
        return float(scaled[0] + self._weights[1:n] @ np.maximum(scaled[1:], 0))

    def objective(self, u: Array) -> float:
        """Return the predicted objective, in its own units."""
        mean = self._surrogates.means(u[None], self._live[:1])[0]
        return float(self._surrogates.models[0].restore(mean)[0])

    def is_feasible(self, u: Array) -> bool:
        return bool((self.values(u[None])[1:] <= ACTIVE).all())

    def minimiser(self) -> Array:
        """Return the best point, with whole integers, and note the price of each limit there."""
        cube, start = self._cube, self._best_of(self._probes)
        u = self.solve(self._centre, ~cube.is_category)
        if np.argmin(self._penalised(np.array([u, start]))):
            u = self.solve(start, ~cube.is_category)
        if cube.is_integer.any():
            u = self._rounded(u)
        if len(self._live) > 1:
            self._weights[self._live[1:]] = 2 * self._multipliers(u)[: len(self._live) - 1] + 0.1
        return u

    def backed_off(self, u: Array, to_beat: float) -> Array:
        """Return a point near u that stays inside each limit by its model's uncertainty.

        It gives up at most half of what u gains on the objective `to_beat`.
        """
        limits, models = self._live[1:], self._surrogates.models
        if not len(limits) or not self._cube.is_real.any():
            return u
        X, values = self._cube.encode(u[None]), self.values(u[None])[: len(self._live), 0]
        stds = np.array([np.hypot(models[j].predict(X)[1][0], models[j].noise) for j in limits])
        margins = np.minimum(BACK_OFF * stds / self._units[limits], 0.1) + 1e-7
        margins[limits >= self._surrogates.history.outputs.shape[1]] = 0.0  # that of failure
        cost = self._weights[limits] @ np.maximum(margins + values[1:], 0) / 2
        if not cost:
            return u
        # It may be infinite, and no compressed output reaches this cap.
        to_beat = models[0].transform(np.array([min(to_beat, 1e3 * LARGEST)]))[0]
        to_beat = (to_beat - self._levels[0]) / self._units[0]
        share = np.clip((to_beat - values[0]) / (2 * cost), 0.05, 1)
        return self.solve(u, self._cube.is_real, share * margins)

    def solve(self, start: Array, free: NDArray[np.bool_], margins: Array | None = None) -> Array:
        """Return the local solution in the `free` inputs. Tangents stand in for curved sets."""
        u = self._descend(start, free, margins)
        for _ in range(MOST_CUTS if self._cube.known.projections else 0):
            cuts = self._cube.known.tangents(self._cube.points(u, is_rounded=False), 1e-8)
            if not len(cuts.limits):
                break
            self._faces = self._faces.cut(cuts)
            u = self._descend(u, free, margins)
        return u

    def _best_of(self, U: Array) -> Array:
        return U[np.argmin(self._penalised(U))]

    def _penalised(self, U: Array) -> Array:
        values = self.values(U)
        return values[0] + PENALTY * values[1:].max(axis=0, initial=0.0)

    def _rounded(self, u: Array) -> Array:
        """Return the best of some roundings of u, with its real inputs solved for again."""
        cube, rng, history = self._cube, self._rng, self._surrogates.history
        reach = np.ptp(cube.next_values(cube.rounded(u)), axis=0) / 2 * cube.is_integer
        reach *= self._width > 0
        if cube.is_real.any():
            U = cube.rounded(u + reach * rng.uniform(-0.5, 0.5, (ROUNDINGS // 10, cube.size)))
        else:
            steps = rng.uniform(-1, 1, (ROUNDINGS, cube.size)) * rng.uniform(0.5, 3, (ROUNDINGS, 1))
            U = cube.rounded(u + reach * steps)
        U = np.unique(U, axis=0)
        U = U[np.argsort(self._penalised(U))]
        if not cube.is_real.any():
            return next((each for each in U if history.is_new(each, 1e-12)), U[0])
        starts = [*U[:SOLVED_ROUNDINGS]]
        if all((each != self._centre)[cube.is_integer].any() for each in starts):
            starts.append(self._centre)
        return self._best_of(np.array([self.solve(each, cube.is_real) for each in starts]))

    def _slopes(self, u: Array, free: NDArray[np.bool_]) -> Array:
        """Return the derivatives of the values, in a column for each free side of the region."""
        steps = DIFFERENCE * np.diag(self._width)[free]
        ahead, behind = np.hsplit(self.values(np.vstack([u + steps, u - steps])), 2)
        return (ahead - behind) / (2 * DIFFERENCE)

    def _multipliers(self, u: Array) -> Array:
        """Return Lagrange's multipliers of the limits at a solution."""
        free, values = self._cube.is_real, self.values(u[None])[1:, 0]
        if values.max() > 100 * ACTIVE or not free.any():
            return np.full(len(values), 10.0)
        slopes, place = self._slopes(u, free), (u - self._low)[free] / self._width[free]
        walls = np.diag(1.0 * (place > 1 - ACTIVE) - (place < ACTIVE))
        normals = np.vstack([slopes[1:] * (values > -10 * ACTIVE)[:, None], walls])
        return np.minimum(nnls(normals.T, -slopes[0], maxiter=10_000)[0][: len(values)], PENALTY)

    def _descend(self, start: Array, free: NDArray[np.bool_], margins: Array | None) -> Array:
        """Run SLSQP, with the largest excess as one more variable so that a solution exists."""
        free = free & (self._width > 0)
        if not free.any():
            return start
        low, width = self._low[free], self._width[free]

        def point(z: Array) -> Array:
            u = start.copy()
            u[free] = low + width * z[:-1].clip(0, 1)
            return u

        shift = np.zeros(len(self._live) + len(self._faces.limits))
        if margins is not None:
            shift[1 : len(self._live)] = margins
        values = lru_cache(1)(lambda z: self.values(point(np.frombuffer(z))[None])[:, 0] + shift)
        slopes = lru_cache(1)(lambda z: self._slopes(point(np.frombuffer(z)), free))
        ones = np.ones((len(shift) - 1, 1))
        limits = {
            "type": "ineq",
            "fun": lambda z: z[-1] - values(z.tobytes())[1:],
            "jac": lambda z: np.hstack([-slopes(z.tobytes())[1:], ones]),
        }
        z = np.append(((start[free] - low) / width).clip(0, 1), 0.0)
        z[-1] = values(z.tobytes())[1:].max(initial=0.0)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Values in x were outside bounds")
            z = minimize(
                lambda z: values(z.tobytes())[0] + PENALTY * z[-1],
                z,
                jac=lambda z: np.append(slopes(z.tobytes())[0], PENALTY),
                method="SLSQP",
                bounds=[(0, 1)] * len(low) + [(0, None)],
                constraints=[limits] if len(ones) else [],
                options={"maxiter": 25, "ftol": 1e-7},
            ).x
        return point(z) if np.isfinite(z).all() else start
