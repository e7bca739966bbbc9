"""The calls that a search has made, and those that it is waiting for."""

import numpy as np
from numpy.typing import NDArray

from surrogate_core.core.arrays import Array
from surrogate_core.optimize.search.cube import Cube

Rows = NDArray[np.intp]
LARGEST = 1e100  # of an output that is left as it is
MOST_LUCK = 2  # times the most noise, by which a judgement may differ from the call itself
EXACT = 1e-10  # the share of an output's range by which a plane may miss it


class Observations:
    """Calls as points of the cube, with their outputs: the objective, then each limit's excess."""

    def __init__(self, cube: Cube, limits: int, is_noisy: bool, design_size: int) -> None:
        self.cube, self.is_noisy, self.has_limits = cube, is_noisy, limits > 0
        self._design_size = design_size
        self.points, self.outputs = np.empty((0, cube.size)), np.empty((0, 1 + limits))
        self.judged = np.empty(0)  # the objective, which models smooth where it is noisy
        self.most_noise = np.inf  # its standard deviation, at most, once that has been measured
        self._margins = np.zeros(1 + limits)  # that have been added to the excesses
        self.pending: dict[bytes, Array] = {}
        self.tried: set[bytes] = set()
        self._may_be_linear, self._planes_at = np.ones(1 + limits, bool), -1
        self._planes: dict[int, Array] = {}
        self.rank()

    def __len__(self) -> int:
        return len(self.points)

    def add(self, u: Array, outputs: Array) -> int:
        """Record a call, which failed unless all its outputs are finite, and return its row."""
        if not np.isfinite(outputs).all():
            outputs = np.full(self.outputs.shape[1], np.nan)
        self.points = np.vstack([self.points, u])
        self.outputs = np.vstack([self.outputs, _compressed(outputs) + self._margins])
        self.judged = np.append(self.judged, self.outputs[-1, 0])
        self.rank()
        return len(self) - 1

    def tighten(self, margins: Array) -> None:
        """Count a call as feasible only if it keeps each limit by a margin."""
        margins = np.append(0.0, margins)
        self.outputs, self._margins = self.outputs + (margins - self._margins), margins
        self.rank()

    def rank(self) -> None:
        """Order the calls that have values: the feasible by value, then the rest by violation."""
        seen, reach = self.outputs[:, 0], MOST_LUCK * self.most_noise
        self.values = np.clip(self.judged, seen - reach, seen + reach)
        self.has_failed = np.isnan(self.values)
        rows, excess = np.flatnonzero(~self.has_failed), self.outputs[:, 1:]
        self.is_feasible = ~self.has_failed & (excess <= 0).all(axis=1)
        sizes = np.abs(excess[rows]).sum(axis=0) / max(len(rows), 1) + 1 / LARGEST
        violations = np.sqrt(np.maximum(excess[rows], 0) / sizes).sum(axis=1)
        self.order: Rows = rows[np.lexsort((self.values[rows], violations))]

    @property
    def best(self) -> int:
        return int(self.order[0])

    @property
    def lowest(self) -> int:
        """The feasible call of the lowest objective, however it is judged. There must be one."""
        return int(np.where(self.is_feasible, self.outputs[:, 0], np.inf).argmin())

    @property
    def scale(self) -> float:
        """How far the objective varies among good calls, which tolerances are shares of."""
        first = self.values[np.sort(self.order)[: self._design_size]]
        low, middle = np.sort(first)[[len(first) // 5, len(first) // 2]]
        return float(abs(low - self.values[self.best]) + 0.02 * (middle - first.min()))

    @property
    def waiting(self) -> Array:
        return np.reshape([*self.pending.values()], (len(self.pending), self.cube.size))

    def distances(self, u: Array) -> Array:
        return self.cube.distances(self.points, u)

    def is_new(self, u: Array, apart: float) -> bool:
        """Return whether u is further than `apart` from every call, made or pending."""
        return bool((self.cube.distances(np.vstack([self.points, self.waiting]), u) > apart).all())

    def thinned(self, rows: Rows, apart: float, most: int) -> Rows:
        """Return at most `most` of some rows, without any that is near an earlier one.

        A cluster around a minimum would otherwise dictate a model's length scales.
        """
        while True:
            kept, left = list[int](), rows
            while len(left) and len(kept) <= most:
                kept.append(left[0])
                left = left[self.cube.distances(self.points[left], self.points[left[0]]) > apart]
            if len(kept) <= most or apart > 0.2:
                spare = left[:: len(left) // (most // 2) + 1] if len(kept) > most else left
                return np.append(kept[: most - len(spare)], spare).astype(np.intp)
            apart *= 2

    def planes(self) -> dict[int, Array]:
        """Return the coefficients of each output that has been exactly linear in every call."""
        if self._planes_at != len(self.order) and self._may_be_linear.any():
            X, Y = self.cube.encode(self.points[self.order]), self.outputs[self.order]
            X, self._planes_at = np.column_stack([X, np.ones(len(X))]), len(X)
            coefficients, _, rank, _ = np.linalg.lstsq(X, Y - Y[0], rcond=1e-9)
            misses = np.abs(X @ coefficients - (Y - Y[0])).max(axis=0)
            self._may_be_linear &= misses <= EXACT * np.ptp(Y, axis=0)
            coefficients[-1] += Y[0]
            linear = np.flatnonzero(self._may_be_linear & (len(X) >= rank + 2))
            self._planes = {int(column): coefficients[:, column] for column in linear}
        return self._planes


def _compressed(outputs: Array) -> Array:
    """Return outputs in the same order, but small enough that their squares stay finite."""
    beyond = np.log(np.maximum(np.abs(outputs) / LARGEST, 1.0))
    return np.clip(outputs, -LARGEST, LARGEST) * (1 + beyond)
