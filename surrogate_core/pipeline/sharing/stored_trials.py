"""Reading the trials of an output folder as mere data, without loading their study."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from surrogate_core.core.arrays import Array
from surrogate_core.core.errors import InputError
from surrogate_core.core.method import Kind
from surrogate_core.journal.file import DEPENDENCIES, SUFFIX, read_frames
from surrogate_core.journal.record import Record, Status
from surrogate_core.results.folder import OutputFolder
from surrogate_core.results.merges import MergedMethod
from surrogate_core.results.store import open_tree
from surrogate_core.results.view import StoredExperiment, StoredMethod, StoredStudy
from surrogate_core.study.file.reader import Mistake
from surrogate_core.study.file.values import check_label
from surrogate_core.system.append_only import unread_parts


class RecordId(NamedTuple):
    """What finds one record. A key alone would not: it may also have outdated ones."""

    key: bytes
    seconds: float


class MethodTrials:
    """The trials of one method, by problem, seed, training size and setting."""

    def __init__(self, experiment: StoredExperiment, label: str) -> None:
        self._trials = trials = experiment.trials[label]
        self.stored = stored = StoredMethod(trials)
        # Listed settings are read from the attribute, since a coordinate may hold them as text.
        sweep = {
            name: listed or trials[dimension].values.tolist()
            for (name, listed), dimension in zip(stored.sweep.items(), stored.swept, strict=True)
        }
        # They will name folders in our store.
        for name in (label, *(name for name in sweep if not name.isidentifier())):
            check_label(name, label)
        kind: Kind = "model" if experiment.is_fit else "solver"
        self.method = MergedMethod(label, kind, stored.use, stored.params, sweep)
        self.is_finished = self._column("status") != "pending"

    def ids(self, prefix: str = "") -> Iterator[tuple[tuple[int, ...], RecordId]]:
        """Yield the place and the record of each finished trial or, with "cv_", validation."""
        keys, seconds = self._column(f"{prefix}trial"), self._column(f"{prefix}seconds")
        for place in map(tuple, np.argwhere(np.isfinite(seconds)).tolist()):
            yield place, RecordId(bytes.fromhex(keys[place]), float(seconds[place]))

    def _column(self, name: str) -> NDArray[Any]:
        sizes, values = self._trials.sizes, self._trials[name].values
        return values.reshape(sizes["problem"], sizes["seed"], sizes.get("train", 1), -1)


class StoredTrials:
    """A study's results, with the journal that they were made from."""

    def __init__(self, path: Path) -> None:
        self.folder = OutputFolder(path.resolve())
        if not (self.folder.store.is_dir() and self.folder.journal.is_dir()):
            raise InputError(
                f"{path} is no whole output folder. It must hold results.zarr and journal."
            )
        self.study = StoredStudy(open_tree(path))
        if not all(each.conditions for each in self.study.experiments.values()):
            raise InputError(
                f"{path} was written by a version of surrogate-core that did not record the "
                "conditions of its trials. Ask for the results of a run with this version."
            )

    def methods(self, experiment: StoredExperiment) -> list[MethodTrials]:
        try:
            return [MethodTrials(experiment, label) for label in experiment.methods]
        except Mistake as mistake:
            raise InputError(f"{self.folder.store}: {mistake}") from None

    def records(self) -> Iterator[tuple[RecordId, Record]]:
        for _, stream in unread_parts(self.folder.journal, SUFFIX, {}):
            for key, kind, seconds, payload, _ in read_frames(stream):
                if kind != DEPENDENCIES:
                    yield RecordId(key, seconds), Record(Status(kind), seconds, payload)

    def known_values(self, experiment: StoredExperiment) -> list[Array]:
        """Return the values that all methods share, each by problem, seed, size and point.

        For fits they are those of the designs, and for runs that at the start.
        """
        if not experiment.is_fit:
            return [self._starts(experiment)]
        designs = experiment.group("designs")
        designs = designs if "train" in designs.dims else designs.expand_dims("train")
        arrays = (designs[name] for name in ("y", "y_test") if name in designs)
        whole = (each.broadcast_like(designs.failed_calls) for each in arrays)
        return [each.transpose("problem", "seed", "train", ...).values for each in whole]

    def _starts(self, experiment: StoredExperiment) -> Array:
        # From the records, since the store fills in a start that no solver has called.
        methods = [each for each in self.methods(experiment) if not each.stored.merged]
        places = {id: place[:2] for each in methods for place, id in each.ids() if not place[3]}
        starts = np.full((*methods[0].is_finished.shape[:2], 1, 1), np.nan)
        for id, record in self.records():
            if id in places and record.status is Status.ok:
                starts[places[id]] = np.fmin(starts[places[id]], record.result()["f_start"])
        return starts
