"""The records of all a study's tasks, found by key."""

from collections.abc import Collection, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from surrogate_core.journal.dependencies import Dependencies
from surrogate_core.journal.file import DEPENDENCIES, Frame, read_frames
from surrogate_core.journal.record import Record, Status
from surrogate_core.study.planning.block import KEY, Keys, Origin

# Rows in arrays rather than objects in a dict, which would take ten times the memory.
ROW = np.dtype(
    [
        ("key", KEY),
        ("status", "u1"),
        ("seconds", "f8"),
        ("file", "u4"),
        ("offset", "u8"),
        ("length", "u4"),
        ("basis", "u4"),
        ("written", "f8"),
    ]
)
Rows = NDArray[np.void]
_STATUSES = list(Status)
_Which = Literal["standing", "outdated", "all"]


class Location(NamedTuple):
    """Where a record is. Another process can read it with this alone."""

    file: str
    offset: int
    length: int
    status: Status

    def read(self) -> Record:
        with Path(self.file).open("rb") as stream:
            stream.seek(self.offset)
            return Record(self.status, 0.0, stream.read(self.length))


class Journal:
    """An index of the files in a folder, as of the last `refresh`."""

    def __init__(self, folder: Path, study_folder: str) -> None:
        self.folder, self._study_folder = folder.absolute(), study_folder
        self._files: dict[str, _File] = {}
        self._bases: dict[bytes, Dependencies] = {}
        self._numbers: dict[bytes, int] = {}
        self._changed: list[frozenset[str]] = []  # by basis number
        self._all = np.empty(0, ROW)
        self._indexes: dict[_Which, _Index] = {}  # each made on first use
        self.refresh()

    @property
    def state(self) -> Any:
        """Files only grow, so this identifies the records that stand."""
        outdated = (key for key, changed in zip(self._bases, self._changed, strict=True) if changed)
        return {name: file.read_to for name, file in self._files.items()}, sorted(outdated)

    def refresh(self) -> None:
        paths = sorted(path for path in self.folder.glob("*.journal") if path.is_file())
        new = [np.fromiter(self._new_rows(path), ROW) for path in paths]
        changed = self._changed_files()
        if any(map(len, new)) or changed != self._changed:
            self._all, self._changed = np.concatenate([self._all, *new]), changed
            self._indexes.clear()

    def find(self, keys: Keys) -> Rows:
        """The row of each key. Without a record that stands, its status is `pending`."""
        return self._index("standing").look_up(keys)

    def outdated(self, keys: Keys) -> Iterator[tuple[frozenset[str], NDArray[np.bool_]]]:
        """Sets of data files that have changed, each with the keys whose records it outdated."""
        rows = self._index("outdated").look_up(keys)
        found = rows["status"] != Status.pending
        bases: dict[frozenset[str], list[int]] = {}
        for number in np.unique(rows["basis"][found]).tolist():
            bases.setdefault(self._changed[number], []).append(number)
        for files, numbers in bases.items():
            yield files, found & np.isin(rows["basis"], numbers)

    def ever_found(self, keys: Keys) -> Rows:
        """Like `find`, but outdated records count too."""
        return self._index("all" if any(self._changed) else "standing").look_up(keys)

    def history(self) -> list[tuple[Origin, float]]:
        """The blocks that have records, the latest first, each with its tasks' mean seconds."""
        basis, count = self._all["basis"], len(self._bases)
        tasks = np.bincount(basis, minlength=count)
        seconds = np.bincount(basis, self._all["seconds"], minlength=count)
        latest = np.zeros(count)
        np.maximum.at(latest, basis, self._all["written"])
        bases, members = list(self._bases.values()), dict[int, list[int]]()
        for number in np.argsort(-latest)[: np.count_nonzero(tasks)]:
            members.setdefault(id(bases[number].origin), []).append(number)
        return [
            (bases[numbers[0]].origin, float(seconds[numbers].sum() / tasks[numbers].sum()))
            for numbers in members.values()
        ]

    def latest(self, origin: Origin, most: int) -> Iterator[Record]:
        """The last successful records of a block that `history` gives."""
        is_own = np.array([basis.origin is origin for basis in self._bases.values()], bool)
        rows = self._all[is_own[self._all["basis"]] & (self._all["status"] == Status.ok)]
        return (record for _, record in self.records(rows[np.argsort(rows["written"])[-most:]]))

    def locate(self, keys: Collection[bytes]) -> dict[bytes, Location]:
        """Where those of `keys` are that have a record."""
        files = [str(self.folder / name) for name in self._files]
        rows = self.find(np.array(list(keys), KEY))[["file", "offset", "length", "status"]]
        return {
            key: Location(files[file], offset, length, _STATUSES[status])
            for key, (file, offset, length, status) in zip(keys, rows.tolist(), strict=True)
            if status != Status.pending
        }

    def records(self, rows: Rows) -> Iterator[tuple[int, Record]]:
        """Each recorded row's position and its record, in the order of the files."""
        names = list(self._files)
        order = np.lexsort((rows["offset"], rows["file"]))
        order = order[rows["status"][order] != Status.pending]
        for part in np.array_split(order, len(order) // 10_000 + 1):
            places = rows[["file", "offset", "length", "status", "seconds"]][part].tolist()
            for file, group in groupby(zip(places, part.tolist(), strict=True), lambda p: p[0][0]):
                with (self.folder / names[file]).open("rb") as stream:
                    for (_, offset, length, status, seconds), index in group:
                        stream.seek(offset)
                        yield index, Record(_STATUSES[status], seconds, stream.read(length))

    def _new_rows(self, path: Path) -> Iterator[tuple[Any, ...]]:
        file = self._files.setdefault(path.name, _File(len(self._files)))
        for frame in read_frames(path, file.read_to):
            key, kind, number, payload, file.read_to = frame
            if kind == DEPENDENCIES:
                file.basis, file.written = self._basis_number(frame), number
            elif file.basis is not None:
                place = (file.number, file.read_to - len(payload), len(payload))
                yield key, kind, number, *place, file.basis, file.written

    def _basis_number(self, frame: Frame) -> int:
        if frame.key not in self._bases:
            self._numbers[frame.key] = len(self._bases)
            self._bases[frame.key] = Dependencies.from_payload(frame.payload, self._bases)
        return self._numbers[frame.key]

    def _changed_files(self) -> list[frozenset[str]]:
        changed: dict[Dependencies | None, frozenset[str]] = {None: frozenset()}
        for basis in self._bases.values():
            # The first change in a chain is reason enough.
            own = changed[basis.parent] or basis.changed_files(self._study_folder)
            changed[basis] = frozenset(own)
        return list(changed.values())[1:]

    def _index(self, which: _Which) -> "_Index":
        if which not in self._indexes:
            outdated = np.array([bool(files) for files in self._changed], bool)[self._all["basis"]]
            rows = self._all if which == "all" else self._all[outdated == (which == "outdated")]
            self._indexes[which] = _Index(rows)
        return self._indexes[which]


class _File:
    """How far a file has been read, and what holds at that point."""

    def __init__(self, number: int) -> None:
        self.number, self.read_to, self.written = number, 0, 0.0
        self.basis: int | None = None


class _Index:
    """One row for each key: its first success, or else its last failure."""

    def __init__(self, rows: Rows) -> None:
        failed = rows["status"] != Status.ok
        order = np.lexsort((np.where(failed, -rows["written"], rows["written"]), failed))
        self._keys, first = np.unique(rows["key"][order], return_index=True)
        self._rows = rows[order[first]]

    def look_up(self, keys: Keys) -> Rows:
        if len(self._rows):
            found = self._rows[np.searchsorted(self._keys, keys).clip(max=len(self._rows) - 1)]
            missing = found["key"] != keys
        else:
            found, missing = np.zeros(len(keys), ROW), np.ones(len(keys), bool)
        found["status"][missing], found["seconds"][missing] = Status.pending, np.nan
        return found
