"""The models of all of a problem's outputs, over one region."""

from copy import copy
from typing import Self

import numpy as np
from numpy.random import Generator

from surrogate_core.core.arrays import Array
from surrogate_core.models.gp.incremental import IncrementalProcess
from surrogate_core.optimize.search.history import EXACT, Observations, Rows


class Plane:
    """An output that is exactly linear, with the methods of an `IncrementalProcess`."""

    noise = 0.0

    def __init__(self, coefficients: Array) -> None:
        self._size = float(np.abs(coefficients[:-1]).sum()) or 1.0
        self._slopes, self._offset = coefficients[:-1] / self._size, coefficients[-1] / self._size

    def transform(self, y: Array) -> Array:
        return y / self._size

    def restore(self, transformed: Array) -> Array:
        return transformed * self._size

    def expect(self, pending: Array) -> None:
        """Do nothing, since a plane has no variance to shrink."""

    def drawn(self, X: Array, rng: Generator) -> Self:
        return self

    def mean(self, X: Array) -> Array:
        return X @ self._slopes + self._offset

    def predict(self, X: Array) -> tuple[Array, Array]:
        return self.mean(X), np.full(len(X), EXACT)


Model = IncrementalProcess | Plane


class Surrogates:
    """A model of the objective, one of each limit's excess and, if calls fail, one of failure.

    Failure is one more limit, with an excess of 1 where a call failed and −1 elsewhere.
    """

    def __init__(self, history: Observations) -> None:
        self.history, self._encode = history, history.cube.encode
        levels = [None, *[0.0] * history.outputs.shape[1]]
        self._processes = [IncrementalProcess(level, history.cube.zeros) for level in levels]
        self._seen = [set[int]() for _ in levels]
        self.models: list[Model] = []

    def update(self, rows: Rows, corners: Array) -> None:
        """Fit the models to some calls, for predictions between two corners."""
        history, self.corners = self.history, corners
        failed = history.has_failed[rows]
        self.rows, self._failures, planes = rows[~failed], rows[failed], history.planes()
        self.models = [
            Plane(planes[column]) if column in planes else self._updated(column, self.rows, y)
            for column, y in enumerate(history.outputs.T)
        ]
        self.failure = (
            self._updated(-1, rows, 2.0 * history.has_failed - 1) if failed.any() else None
        )
        self.models += [self.failure] if self.failure else []
        self.levels = np.array([model.transform(np.zeros(1))[0] for model in self.models])

    def expect_pending(self) -> None:
        """Count pending and failed calls as explored, so that none is tried again nearby."""
        waiting = self.history.waiting
        waiting = waiting[((waiting >= self.corners[0]) & (waiting <= self.corners[1])).all(axis=1)]
        explored = self._encode(np.vstack([waiting, self.history.points[self._failures]]))
        for model in self.models[: self.history.outputs.shape[1]]:
            model.expect(explored)

    def noise(self, column: int, row: int) -> float:
        """Return the standard deviation of an output's noise at a call, as its model sees it."""
        model, history = self.models[column], self.history
        value = model.transform((history.outputs[:, column] if column else history.values)[[row]])
        return float((model.restore(value + model.noise) - model.restore(value))[0])

    def drawn(self, U: Array, corners: Array, rng: Generator) -> Self:
        """Return models for another region, drawn at random from what these leave open at U."""
        other, X = copy(self), self._encode(U)
        other.models = [
            each if each is self.failure else each.drawn(X, rng) for each in self.models
        ]
        other.corners = corners
        return other

    def means(self, U: Array, which: Rows | None = None) -> Array:
        """Return some models' transformed predictions, in a row for each model."""
        X, chosen = self._encode(U), range(len(self.models)) if which is None else which
        return np.array([self.models[index].mean(X) for index in chosen])

    def _updated(self, column: int, rows: Rows, y: Array) -> IncrementalProcess:
        process, seen = self._processes[column], self._seen[column]
        old, new = [row for row in rows if row in seen], [row for row in rows if row not in seen]
        self._seen[column] = set(rows)
        X = self._encode(self.history.points[old + new])
        process.update(X, y[old + new], len(new), self._encode(self.corners))
        return process
