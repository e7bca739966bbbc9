"""The points that an adaptive design has chosen for a simulator, stored before they are called.

Choosing again would not find them: other rounding, or a later version of the model, picks other
points, and each would cost a call. `ledger/designs/<family>-<box>-<name>.npz` holds `points` and
`box` as any stored design does, and `inherited`: the number of its first points that came from
other designs.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from surrogate_core.core.arrays import Array
from surrogate_core.core.problem import PointLog
from surrogate_core.designs.adaptive.batches import ADAPTIVE
from surrogate_core.designs.growing import GROWING_DESIGNS
from surrogate_core.sources.simulator.ledger import Ledger
from surrogate_core.sources.simulator.stored_design import StoredDesign, read_arrays, write_arrays
from surrogate_core.system.file_tracking import untracked


@dataclass(frozen=True)
class StoredPointLog(PointLog):
    """The log of one adaptive design. Designs with other outputs or batches have other names."""

    design: StoredDesign
    name: bytes

    @property
    def path(self) -> Path:
        return self.design.path.with_stem(f"{self.design.path.stem}-{self.name.hex()[:12]}")

    def read(self) -> tuple[Sequence[Array], int]:
        points, inherited = self._stored(self.path)
        return list(self.design.in_order_of_inputs(points)), inherited

    def write(self, points: Array) -> None:
        stored, inherited = self._stored(self.path)
        if len(points) > len(stored):
            self.save(self.design.in_stored_order(points), inherited)

    def save(self, points: Array, inherited: int) -> None:
        with untracked():
            write_arrays(self.path, points=points, box=self.design.box, inherited=inherited)

    def at_start(self, ledger: Ledger, in_use: Collection[Path]) -> tuple[Array, int]:
        """Return what the log holds or, if it is new, what it takes over from earlier designs.

        Those are this seed's training designs whose files are not `in_use`. A design that the study
        still has gives nothing, since the two are there to be compared.
        """
        if len((own := self._stored(self.path))[0]):
            return own
        kinds = (replace(self.design, kind=kind) for kind in (ADAPTIVE, *GROWING_DESIGNS))
        paths = [path for each in kinds for path in each.family_files() if path not in in_use]
        called = {path: self.design.called_points(path, ledger) for path in paths}
        rows = {bytes(row): row for points in called.values() for row in points}
        for path, points in called.items():
            # An adaptive design in the same box goes on batch by batch, and so stops where it did.
            is_alike = path.name.startswith(self.design.path.stem)
            if is_alike and len(rows) == len(points) == len(self._stored(path)[0]):
                return self._stored(path)
        return np.reshape(list(rows.values()), (-1, self.design.space.inputs)), len(rows)

    def _stored(self, path: Path) -> tuple[Array, int]:
        with untracked():
            found = read_arrays(path)
        nothing = np.empty((0, self.design.space.inputs))
        return found.get("points", nothing), int(found.get("inherited", 0))
