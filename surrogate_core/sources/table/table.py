"""A table of past runs, as a source of values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from surrogate_core.core.arrays import Array
from surrogate_core.core.digests import digest
from surrogate_core.core.evaluation import Progress
from surrogate_core.core.inputs import InputType
from surrogate_core.core.problem import Design, Problem, Sample, Source
from surrogate_core.core.space import Space


@dataclass(frozen=True, eq=False)
class Table(Source):
    """The rows of a table that have a value for one output."""

    names: tuple[str, ...]
    output: str
    x: Array
    y: Array
    clusters: Array  # rows with the same number stay on one side of every split
    file: str
    failed_rows: int
    types: tuple[InputType, ...] = ()

    @cached_property
    def identity(self) -> bytes:
        """The digest of the numbers alone, so that saving the file another way changes nothing."""
        return digest(
            self.x.shape, self.types, *(each.tobytes() for each in (self.x, self.y, self.clusters))
        )

    @property
    def problem(self) -> Problem:
        """The problem whose bounds are the range of the rows."""
        bounds = zip(self.x.min(axis=0).tolist(), self.x.max(axis=0).tolist(), strict=True)
        return Problem(
            Space(self.names, tuple(bounds), types=self.types), self, self.output, is_standard=True
        )

    @property
    def fixed_points(self) -> Array:
        return self.x

    @property
    def notice(self) -> str:
        failed = f"; {self.failed_rows:,} failed runs left out" * bool(self.failed_rows)
        named = zip(self.names, self.types, strict=False)
        kinds = (f" {n} is a category of {len(t.choices)}." for n, t in named if t.choices)
        return f"{self.rows:,} rows of {self.file}{failed}.{''.join(kinds)}"

    @property
    def stream(self) -> str:
        return "table"

    @property
    def facts(self) -> dict[str, Any]:
        counts = {"rows": self.rows, "failed_rows": self.failed_rows}
        return {"kind": "table", "file": self.file} | counts

    def sample(self, problem: Problem, design: Design, progress: Progress) -> Sample:
        return {"unit": problem.space.encode(self.x), "y": self.y, "clusters": self.clusters}

    def has_changed(self, facts: Any, data: Callable[[], tuple[Array, Array]]) -> bool:
        (x, y), columns = data(), self.problem.space.positions(facts.inputs)
        is_same = np.array_equal(x, self.x[:, columns]) and np.array_equal(y, self.y)
        return not is_same or facts.space.type_of != self.problem.space.type_of


def clusters_of(x: Array, groups: Sequence[tuple[object, ...]] | None) -> Array:
    """Return a cluster's number for each row. Rows with the same inputs or group share one.

    The clusters are numbered in the order in which they first appear.
    """
    ends = []
    for marks in filter(None, [list(map(tuple, x.tolist())), groups]):
        first: dict[object, int] = {}
        ends += [(row, first.setdefault(mark, row)) for row, mark in enumerate(marks)]
    links = coo_array((np.ones(len(ends)), tuple(np.transpose(ends))), shape=(len(x), len(x)))
    return connected_components(links, directed=False)[1].astype(float)
