"""A local search: a trust region with models of its own, fitted to the calls nearby."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from surrogate_core.core.arrays import Array
from surrogate_core.optimize.search.acquisition import most_promising
from surrogate_core.optimize.search.history import Observations, Rows
from surrogate_core.optimize.search.subproblem import Subproblem
from surrogate_core.optimize.search.surrogates import Surrogates

LARGEST_RADIUS, SMALLEST_RADIUS = 0.5, 1e-7
TRUSTED_RADIUS = 0.02  # below it, models that promise no gain are believed
TRUSTED_ERROR = 30  # times the tolerance, which their last error must be within too
MOST_ROWS = 200
BEHIND_SHARE = 0.2  # of its lag behind the best call, that a search must expect to gain
DRAW_REACH = (-1, 2)  # the doublings of the radius between which a draw's region lies
BACKED_OFF = 0.7  # the share of draws that stay clear of the limits
# In standard deviations of the noise: the gain that is worth a step, the gain that makes it a
# success, the lag that may be luck, and the variation that is too little or enough for a region.
SLIGHT_GAIN, REAL_GAIN, LUCKY_LAG, LOST_IN_NOISE, CLEAR_OF_NOISE = 0.3, 0.5, 3, 4, 10


class Proposal(NamedTuple):
    """A point to call, and who asked for it."""

    point: Array
    search: "LocalSearch | None" = None
    is_step: bool = False  # whether it is the models' minimiser, by which their region is judged
    centre: int = 0  # the region's, at the time
    radius: float = 0.0


class LocalSearch:
    """The descent into one minimum. Its centre may break a limit, if that pays in merit."""

    def __init__(self, history: Observations, row: int, radius: float, rng: Generator) -> None:
        self._history, self._cube, self._rng = history, history.cube, rng
        self.centre = self.best = row
        self.radius, self.misses, self.calls = radius, 0, 0
        self._error = 0.0  # by which the models missed the objective at its last call
        self.surrogates, self._steps = Surrogates(history), list[Array]()
        self._subproblem: Subproblem | None = None

    def propose(self, tolerance: float, is_known: Callable[[Array], bool]) -> Proposal | None:
        """Return the next call, or None if less than `tolerance` is left to gain.

        A search that lags behind the best call also ends if it heads for a minimum that `is_known`.
        """
        history, cube = self._history, self._cube
        while self.radius > SMALLEST_RADIUS and self.misses < 2 * cube.size + 6:
            self.refit()
            centre = history.points[self.centre]
            value = self._to_beat
            lag = value - history.values[history.best] if value < np.inf else 0.0
            wanted = max(tolerance, BEHIND_SHARE * lag)
            self._subproblem = subproblem = Subproblem(self.surrogates, centre, self._rng)
            u = subproblem.minimiser()
            gain = max(value, subproblem.objective(centre)) - subproblem.objective(u)
            is_gain = gain > wanted or not history.is_feasible[self.centre]
            if is_gain and self.best != history.best and is_known(u):
                return None
            # Under noise, calls around a minimum say more about its place than calls at it.
            is_blurred = history.is_noisy and history.is_feasible[self.centre]
            is_blurred = is_blurred and max(gain / SLIGHT_GAIN, lag / LUCKY_LAG) < self._noise
            if is_blurred and (drawn := self._draw(u)):
                return drawn
            if is_gain and not (self.misses % 3 == 2 and not self._is_sampled()):
                u = subproblem.backed_off(u, value)
                length = cube.distances(u, centre)
                is_apart = all(cube.distances(u, each) > 0.3 * length for each in self._steps)
                if is_apart and history.is_new(u, 1e-10):
                    self._steps.append(u)
                    return self._proposal(u, is_step=True)
            if self._steps and (drawn := self._draw(u)):
                return drawn
            found = most_promising(self.surrogates, self.best, np.array([centre, u]), self._rng)
            is_unsure = self._error > TRUSTED_ERROR * wanted or history.is_noisy
            if found and (found[1] > wanted or self._steps or is_unsure):
                return self._proposal(found[0])
            if self._steps or self.radius <= TRUSTED_RADIUS:
                return None
            if found and not self._is_sampled():
                return self._proposal(found[0])
            self.radius /= 4
        return None

    @property
    def is_waiting(self) -> bool:
        return bool(self._steps)

    @property
    def _noise(self) -> float:
        """The standard deviation of the objective's noise at the centre."""
        return min(self.surrogates.noise(0, self.centre), self._history.most_noise)

    def refit(self) -> None:
        """Fit the models around the centre and, under noise, let them judge the calls there."""
        history = self._history
        self.surrogates.update(self._nearby(), self._region())
        if not history.is_noisy:
            return
        rows, model = self.surrogates.rows, self.surrogates.models[0]
        mean, std = model.predict(self._cube.encode(history.points[rows]))
        history.judged[rows] = model.restore(mean + std)
        history.rank()
        near = history.distances(self._point)[history.order] <= 2 * self.radius
        self.centre = self.best = int(history.order[near][0])

    def withdraw(self, proposal: Proposal) -> None:
        """Stop waiting for a proposal."""
        self._steps = [each for each in self._steps if each is not proposal.point]

    def observe(self, row: int, proposal: Proposal) -> float:
        """Move and resize the region after one of its calls, and return the objective's gain."""
        history = self._history
        self.withdraw(proposal)
        self.calls += 1
        if self._subproblem and not history.has_failed[row]:
            self._error = abs(self._subproblem.objective(history.points[row]) - history.values[row])
        length = float(self._cube.distances(history.points[row], history.points[proposal.centre]))
        # Of several calls in flight, only the first may shrink the region that they came from.
        is_current = proposal.radius == self.radius
        is_current &= proposal.centre == self.centre or history.is_noisy
        gain = self._judge_under_noise() if history.is_noisy else self._judge(row)
        if gain is not None:
            self.misses, radius = 0, proposal.radius
            if not proposal.is_step:
                self.radius = min(max(self.radius, length), LARGEST_RADIUS)
            elif length > 0.9 * radius:
                self.radius = min(2 * radius, LARGEST_RADIUS)
            elif self._signal > CLEAR_OF_NOISE:
                self.radius = float(np.clip(4 * length, radius / 2, radius))
        elif is_current and (proposal.is_step or not self._steps):
            self.misses += 1
            if self._signal < LOST_IN_NOISE:
                self.radius = min(2 * self.radius, LARGEST_RADIUS)
            elif self.misses % 2 == 0 and self._is_sampled() and self._signal > CLEAR_OF_NOISE:
                self.radius = float(np.clip(2 * length, self.radius / 4, self.radius / 2))
        return gain or 0.0

    def move_to(self, row: int) -> None:
        """Go on from a better call that was found in another way."""
        length = float(self._cube.distances(self._history.points[row], self._point))
        self.radius, self.misses = max(self.radius, min(length, 0.2)), 0
        self.centre = self.best = row

    @property
    def _point(self) -> Array:
        return self._history.points[self.centre]

    def _region(self, reach: float = 1.0) -> Array:
        """Return the region's corners, at `reach` times its radius.

        A search that lags holds its coarse inputs still. It would otherwise leap back to the best
        call's values, and its own would never be judged at their best.
        """
        corners = self._cube.box(self._point, reach * self.radius)
        is_lagging = self.best != self._history.best
        return np.where(self._cube.is_coarse & is_lagging, self._point, corners)

    def _proposal(self, u: Array, is_step: bool = False) -> Proposal:
        return Proposal(u, self, is_step, self.centre, self.radius)

    def _draw(self, step: Array) -> Proposal | None:
        """Return the minimiser of models drawn at random around a step (Thompson, 1933).

        Such points differ just where the minimum's place is in doubt, and follow the limits.
        """
        history, cube, rng = self._history, self._cube, self._rng
        corners = self._region(2 ** rng.uniform(*DRAW_REACH))
        spread = max(float(cube.distances(step, self._point)), self.radius / 4)
        around = step + spread * rng.uniform(-1, 1, (2 * cube.size + 3, cube.size))
        U = cube.rounded(np.clip(np.vstack([step, around]), *corners))
        subproblem = Subproblem(self.surrogates.drawn(U, corners, rng), self._point, rng)
        u = subproblem.minimiser()
        if rng.random() < BACKED_OFF:
            u = subproblem.backed_off(u, self._to_beat)
        return self._proposal(u) if history.is_new(u, spread / 100) else None

    @property
    def _to_beat(self) -> float:
        """The objective at this search's best call, or infinity until one keeps the limits."""
        return self._history.values[self.best] if self._history.is_feasible[self.best] else np.inf

    def _judge(self, row: int) -> float | None:
        """Move the centre to a call that is better, and return the gain. It is None for a miss."""
        history, is_best = self._history, self._is_ahead(row, self.best)
        self.best = row if is_best else self.best
        if history.has_failed[row]:
            return None
        if self._merit(row) < self._merit(self.centre) or (is_best and history.is_feasible[row]):
            last, self.centre = self.centre, row
            return float(abs(history.values[last] - history.values[row]))
        return None

    def _judge_under_noise(self) -> float | None:
        """Let the models move the centre, and return the gain unless it may be luck."""
        history, last = self._history, self.centre
        self.refit()
        gain = float(history.values[last] - history.values[self.centre])
        is_nearer = last != self.centre and not history.is_feasible[last]
        return abs(gain) if is_nearer or gain > REAL_GAIN * self._noise else None

    def _merit(self, row: int) -> float:
        assert self._subproblem
        outputs = self._history.outputs[row]
        return self._subproblem.merit(np.append(self._history.values[row], outputs[1:]))

    def _is_ahead(self, row: int, other: int) -> bool:
        order = self._history.order
        return bool(order[(order == row) | (order == other)][0] == row)

    def _is_sampled(self) -> bool:
        """Return whether the region has the calls for a slope, so a miss is due to its size."""
        low, high = self._cube.box(self._point, 2 * self.radius)
        inside = ((self._history.points >= low) & (self._history.points <= high)).all(axis=1)
        return bool(inside.sum() > self._cube.size + 1)

    @property
    def _signal(self) -> float:
        """How much the objective varies over the region, in standard deviations of any noise."""
        assert self._subproblem
        if not (self._history.is_noisy and (noise := self._noise)):
            return np.inf
        modelled = self.surrogates.noise(0, self.centre)
        return self._subproblem.variation / (self.surrogates.models[0].noise * noise / modelled)

    def _nearby(self) -> Rows:
        """Return the calls in reach of the region, or more if a quadratic would need them."""
        history, n = self._history, self._cube.size
        distances = history.distances(self._point)
        # A step of a discrete input may be longer than the radius, and still be in the region.
        low, high = self._region()
        is_in_reach = (
            ~self._cube.is_real & (history.points >= low - 1e-9) & (history.points <= high + 1e-9)
        )
        stepped = self._cube.distances(
            np.where(is_in_reach, self._point, history.points), self._point
        )
        distances = np.minimum(distances, np.maximum(stepped, self.radius))
        rows = np.argsort(distances, kind="stable")
        valued = rows[~history.has_failed[rows]]
        least = (n + 1) * (n + 2) // 2 + 2 * n + 4
        most = MOST_ROWS if history.is_noisy else min(14 * (n + 1), MOST_ROWS)
        count = min(max((distances[valued] <= 3 * self.radius).sum(), least), most)
        failed = rows[history.has_failed[rows] & (distances[rows] <= 3 * self.radius)]
        return np.append(valued[:count], failed[: MOST_ROWS // 2])
