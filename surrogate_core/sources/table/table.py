"""A table of past runs, as a problem."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from surrogate_core.core.arrays import Array
from surrogate_core.core.digests import digest


@dataclass(frozen=True, eq=False)
class Table:
    """The rows that have an output."""

    names: tuple[str, ...]
    output: str
    x: Array
    y: Array
    clusters: Array  # rows with the same number stay on one side of every split
    file: str
    failed_rows: int

    @cached_property
    def identity(self) -> bytes:
        """Of the numbers alone, so that saving the file another way changes nothing."""
        return digest(self.x.shape, *(each.tobytes() for each in (self.x, self.y, self.clusters)))

    @property
    def bounds(self) -> tuple[tuple[float, float], ...]:
        return tuple(zip(self.x.min(axis=0).tolist(), self.x.max(axis=0).tolist(), strict=True))


def clusters_of(x: Array, groups: Sequence[tuple[object, ...]] | None) -> Array:
    """Rows are joined by the same inputs, or by the same group. Numbered in order of appearance."""
    ends = []
    for marks in filter(None, [list(map(tuple, x.tolist())), groups]):
        first: dict[object, int] = {}
        ends += [(row, first.setdefault(mark, row)) for row, mark in enumerate(marks)]
    links = coo_array((np.ones(len(ends)), tuple(np.transpose(ends))), shape=(len(x), len(x)))
    return connected_components(links, directed=False)[1].astype(float)
