"""The index of a journal, which finds the record of any task by its key.

A record is *valid* while the data files that it depends on are unchanged, and *outdated* otherwise.
"""

from collections.abc import Collection, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from surrogate_core.core.file_attributes import refresh
from surrogate_core.journal.file import DEPENDENCIES, SUFFIX, read_frames
from surrogate_core.journal.record import Dependencies, Record, Status
from surrogate_core.study.planning.block import KEY, Keys, Origin
from surrogate_core.system.append_only import unread_parts
from surrogate_core.system.file_tracking import changed_files

# Rows in arrays rather than objects in a dict, which would take ten times the memory.
ROW = np.dtype(
    [
        ("key", KEY),
        ("status", "u1"),
        ("seconds", "f8"),
        ("file", "u4"),
        ("offset", "u8"),
        ("length", "u4"),
        ("link", "u4"),  # the number of its dependencies
        ("written", "f8"),
    ]
)
Rows = NDArray[np.void]
_STATUSES = list(Status)
_Which = Literal["valid", "outdated", "all"]


class Location(NamedTuple):
    """The place of a record in its file, which is all that another process needs to read it."""

    file: str
    offset: int
    length: int
    status: Status

    def read(self) -> Record:
        refresh(self.file)
        with Path(self.file).open("rb") as stream:
            stream.seek(self.offset)
            return Record(self.status, 0.0, stream.read(self.length))


class Journal:
    """An index of the journal files in a folder, as of the last `refresh`."""

    def __init__(self, folder: Path, study_folder: str) -> None:
        self.folder, self._study_folder = folder.absolute(), study_folder
        self._files: dict[str, int] = {}  # a file's name -> its number
        self._read_to: dict[str, int] = {}  # by a file's stem
        # By a file's number: the dependencies that it last declared, and when.
        self._declared: dict[int, tuple[int, float]] = {}
        self._links: dict[bytes, Dependencies] = {}
        self._numbers: dict[bytes, int] = {}  # of the links
        self._changed: list[frozenset[str]] = []  # by the number of a link
        self._all = np.empty(0, ROW)
        self._indexes: dict[_Which, _Index] = {}  # each made on first use
        self.refresh()

    @property
    def state(self) -> Any:
        """Plain data that identifies the valid records, since files only grow."""
        outdated = (key for key, changed in zip(self._links, self._changed, strict=True) if changed)
        return dict(self._read_to), sorted(outdated)

    def refresh(self) -> None:
        """Index the records that were added since last time, and look at the data files again."""
        parts = unread_parts(self.folder, SUFFIX, self._read_to)
        new = [np.fromiter(self._new_rows(path, stream), ROW) for path, stream in parts]
        changed = self._changed_files()
        if any(map(len, new)) or changed != self._changed:
            self._all, self._changed = np.concatenate([self._all, *new]), changed
            self._indexes.clear()

    def find(self, keys: Keys) -> Rows:
        """Return the row of each key. Its status is `pending` if it has no valid record."""
        return self._index("valid").look_up(keys)

    def outdated(self, keys: Keys) -> Iterator[tuple[frozenset[str], NDArray[np.bool_]]]:
        """Yield each set of changed data files, with a mask of the keys that it has outdated."""
        rows = self._index("outdated").look_up(keys)
        found = rows["status"] != Status.pending
        links: dict[frozenset[str], list[int]] = {}
        for number in np.unique(rows["link"][found]).tolist():
            links.setdefault(self._changed[number], []).append(number)
        for files, numbers in links.items():
            yield files, found & np.isin(rows["link"], numbers)

    def ever_found(self, keys: Keys) -> Rows:
        """Return the row of each key as `find` does, but count outdated records too."""
        return self._index("all" if any(self._changed) else "valid").look_up(keys)

    @property
    def dependencies(self) -> list[Dependencies]:
        """The dependencies that records have, at the positions which their rows' `link` gives."""
        return list(self._links.values())

    def data_files(self, keys: Keys) -> dict[str, str]:
        """Return the digests of the files that these tasks' valid records depend on, by name."""
        rows, links, seen = self.find(keys), self.dependencies, set[Dependencies]()
        for number in np.unique(rows["link"][rows["status"] != Status.pending]).tolist():
            link = links[number]
            while link and link not in seen:
                seen.add(link)
                link = link.parent
        return dict(sorted(each for link in seen for each in link.files.items()))

    def history(self) -> list[tuple[Origin, float]]:
        """Return the blocks that have records, latest first, each with its tasks' mean seconds."""
        link, count = self._all["link"], len(self._links)
        tasks = np.bincount(link, minlength=count)
        seconds = np.bincount(link, self._all["seconds"], minlength=count)
        latest = np.zeros(count)
        np.maximum.at(latest, link, self._all["written"])
        links, members = list(self._links.values()), dict[int, list[int]]()
        for number in np.argsort(-latest)[: np.count_nonzero(tasks)]:
            members.setdefault(id(links[number].origin), []).append(number)
        return [
            (links[numbers[0]].origin, float(seconds[numbers].sum() / tasks[numbers].sum()))
            for numbers in members.values()
        ]

    def latest(self, origin: Origin, most: int) -> Iterator[Record]:
        """Yield the last successful records of a block. `origin` must come from `history`."""
        is_own = np.array([link.origin is origin for link in self._links.values()], bool)
        rows = self._all[is_own[self._all["link"]] & (self._all["status"] == Status.ok)]
        return (record for _, record in self.records(rows[np.argsort(rows["written"])[-most:]]))

    def locate(self, keys: Collection[bytes]) -> dict[bytes, Location]:
        """Return the location of each key's valid record. Keys without one are left out."""
        files = [str(self.folder / name) for name in self._files]
        rows = self.find(np.array(list(keys), KEY))[["file", "offset", "length", "status"]]
        return {
            key: Location(files[file], offset, length, _STATUSES[status])
            for key, (file, offset, length, status) in zip(keys, rows.tolist(), strict=True)
            if status != Status.pending
        }

    def records(self, rows: Rows) -> Iterator[tuple[int, Record]]:
        """Yield the position in `rows` and the record of each row that has one, in file order."""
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

    def _new_rows(self, path: Path, stream: BinaryIO) -> Iterator[tuple[Any, ...]]:
        file, stem = self._files.setdefault(path.name, len(self._files)), path.stem
        for key, kind, number, payload, end in read_frames(stream):
            self._read_to[stem] = end
            if kind == DEPENDENCIES:
                if key not in self._links:
                    self._numbers[key] = len(self._links)
                    self._links[key] = Dependencies.from_payload(payload, self._links)
                self._declared[file] = self._numbers[key], number
            elif declared := self._declared.get(file):
                yield key, kind, number, file, end - len(payload), len(payload), *declared

    def _changed_files(self) -> list[frozenset[str]]:
        changed: dict[Dependencies | None, frozenset[str]] = {None: frozenset()}
        for link in self._links.values():
            # The first change in a chain is reason enough.
            own = changed[link.parent] or changed_files(self._study_folder, link.files)
            changed[link] = frozenset(own)
        return list(changed.values())[1:]

    def _index(self, which: _Which) -> "_Index":
        if which not in self._indexes:
            outdated = np.array([bool(files) for files in self._changed], bool)[self._all["link"]]
            rows = self._all if which == "all" else self._all[outdated == (which == "outdated")]
            self._indexes[which] = _Index(rows)
        return self._indexes[which]


class _Index:
    """A sorted array with one row for each key: its first success, or else its last failure."""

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
