"""The stored points of a simulator's designs, which stay whatever a later version would draw.

`ledger/designs/<family>-<box>.npz` holds a design's `points`, in the problem's own units, and its
`box`. A family is the designs of one simulator, seed and purpose, under whatever bounds.
"""

import io
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from surrogate_core.core.arrays import Array
from surrogate_core.core.digests import Signature, digest, signature
from surrogate_core.core.inputs import Value
from surrogate_core.core.space import Space
from surrogate_core.designs.classical import CLASSICAL
from surrogate_core.designs.growing import GROWING_DESIGNS
from surrogate_core.sources.simulator.ledger import Ledger
from surrogate_core.sources.simulator.simulator import FIRST_STREAM, Simulator
from surrogate_core.system.atomic import read_json, write_atomically
from surrogate_core.system.file_tracking import untracked

MOST_DISTANCES = 4_000_000  # beyond so many, earlier calls replace points in turn, not the nearest


@dataclass(frozen=True)
class StoredDesign:
    """A design of a simulator, which can grow to any number of points.

    Its columns are in the alphabetical order of the inputs, so reordering bounds costs no calls.
    """

    simulator: Simulator
    space: Space
    seed: int
    purpose: str
    kind: str
    rng: Callable[[], Generator]

    def points(self, count: int, ledger: Ledger | None = None) -> Array:
        """Return the first `count` points. Those not stored yet are drawn, for `save` to keep."""
        with untracked():
            stored = self._stored(self.path)[0]
            if len(stored) >= count:
                return stored[:count]
            drawn = self._sorted.from_unit_cube(self._unit_points(count)[len(stored) :])
            if not self.kind.startswith(CLASSICAL):  # a grid's points cannot give way
                self._reuse_calls(drawn, stored, ledger or Ledger(self.simulator))
            return np.vstack([stored, drawn])

    def save(self, points: Array) -> None:
        with untracked():
            if len(points) > len(self._stored(self.path)[0]):
                write_arrays(self.path, points=points, box=self.box)

    def named(self, point: Array) -> dict[str, Value]:
        return self._sorted.named(point)

    def in_order_of_inputs(self, points: Array) -> Array:
        return points[..., np.argsort(np.argsort(self.simulator.inputs))]

    def in_stored_order(self, points: Array) -> Array:
        return points[..., np.argsort(self.simulator.inputs)]

    def family_files(self) -> list[Path]:
        """Return the files of the designs that differ from this one at most in their bounds."""
        return sorted(self._family.parent.glob(f"{self._family.name}-*.npz"))

    def called_points(self, path: Path, ledger: Ledger) -> Array:
        """Return those points of a design's file that are inside these bounds, and have a call."""
        points = self._stored(path)[0]
        points = points[_is_inside(points, self.box)]
        return points[[ledger.find(self.named(row), 0) is not None for row in points]]

    @cached_property
    def _sorted(self) -> Space:
        return self.space.reordered(tuple(sorted(self.space.names)))

    @property
    def box(self) -> Array:
        return np.array(self._sorted.bounds).T

    @property
    def _family(self) -> Path:
        facts = [sorted(self.simulator.inputs), self.seed, self.purpose, self.kind]
        facts += [self._sorted.types] if self.space.types else []
        stream = self.simulator.history.stream
        name = digest(*facts, *([] if stream == FIRST_STREAM else [stream])).hex()
        return self.simulator.out / "ledger" / "designs" / name

    @property
    def path(self) -> Path:
        return Path(f"{self._family}-{digest(self.box.tolist()).hex()[:12]}.npz")

    def _stored(self, path: Path) -> tuple[Array, Array]:
        """Return a file's points and box. A damaged one has no points, which are drawn again."""
        found = read_arrays(path)
        return found.get("points", np.empty((0, self.space.inputs))), found.get("box", self.box)

    def _unit_points(self, count: int) -> Array:
        # Ledgers of format 1 stored their designs in the unit cube.
        released = np.reshape(
            read_json(self._family.with_suffix(".json")) or [], (-1, self.space.inputs)
        )
        if len(released) >= count:
            return released[:count]
        drawn = GROWING_DESIGNS[self.kind](count, self.space.inputs, self.rng())
        return np.vstack([released, drawn[len(released) :]])

    def _reuse_calls(self, drawn: Array, stored: Array, ledger: Ledger) -> None:
        """Put the calls of designs with other bounds in place of the nearest `drawn` points.

        Only points inside such a design's box give way. Otherwise wider bounds would gain no
        points, and no cross-validation could tell.
        """
        taken, is_free = set(map(bytes, stored)), np.ones(len(drawn), bool)
        unit = self._sorted.to_unit_cube
        for path in self.family_files():
            rows = [row for row in self.called_points(path, ledger) if bytes(row) not in taken]
            places = np.flatnonzero(is_free & _is_inside(drawn, self._stored(path)[1]))
            if not rows or not len(places):
                continue
            calls = np.array(rows)
            chosen = used = np.arange(min(len(calls), len(places)))
            if len(calls) * len(places) <= MOST_DISTANCES:
                chosen, used = linear_sum_assignment(cdist(unit(drawn[places]), unit(calls)))
            drawn[places[chosen]], is_free[places[chosen]] = calls[used], False
            taken.update(map(bytes, calls[used]))


def _is_inside(points: Array, box: Array) -> NDArray[np.bool_]:
    return ((points >= box[0]) & (points <= box[1])).all(axis=1)


def write_arrays(path: Path, **arrays: Any) -> None:
    np.savez(content := io.BytesIO(), **arrays)
    write_atomically(path, content.getvalue())


def read_arrays(path: Path) -> dict[str, Array]:
    """Return the arrays in a design's file, or none if it is missing or damaged."""
    return _load(path, found) if (found := signature(path)) else {}


@lru_cache(maxsize=8)
def _load(path: Path, _: Signature) -> dict[str, Array]:
    damage = (BadZipFile, EOFError, KeyError, ValueError)
    with suppress(*damage), path.open("rb") as stream, np.load(stream) as arrays:
        return {"points": arrays["points"], "box": arrays["box"], **arrays}
    return {}
