"""Splitting a design for cross-validation. Every model and setting meets the same folds."""

import heapq
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surrogate_core.core.streams import stream

FOLDS = 5
Indices = NDArray[np.intp]


class Folds(NamedTuple):
    """The fold of each row of a design."""

    of_row: Indices
    order: Indices  # in which rows join a training set that may not take them all

    @property
    def numbers(self) -> range:
        return range(self.of_row.max() + 1)

    def held(self, fold: int) -> Indices:
        return np.flatnonzero(self.of_row == fold)

    def training(self, fold: int, most: int | None = None) -> Indices:
        return np.sort(self.order[self.of_row[self.order] != fold][:most])


def split(problem: str, seed: int, clusters: Indices) -> Folds:
    """Return folds made by giving each cluster of rows, in random order, to the smallest one."""
    rng = stream(problem, seed, "folds")
    _, members, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    folds, of_cluster = [(0, fold) for fold in range(FOLDS)], np.empty(len(sizes), np.intp)
    for cluster in rng.permutation(len(sizes)).tolist():
        rows, of_cluster[cluster] = folds[0]
        heapq.heapreplace(folds, (rows + int(sizes[cluster]), folds[0][1]))
    return Folds(of_cluster[members], rng.permutation(len(clusters)))
