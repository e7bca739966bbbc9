"""The folders in which calls run, and what becomes of them afterwards.

`calls/<simulator>/<call>/` is a call's folder. Clusters ration files, so by default the later calls
of a large study are packed: `calls/<simulator>/<writer>.tar` holds the folders of one process.
"""

import os
import shutil
import tarfile
import uuid
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from surrogate_core.core.evaluation import Progress
from surrogate_core.core.file_attributes import refresh
from surrogate_core.sources.simulator.call import Call
from surrogate_core.sources.simulator.ledger import WORTH_SYNCING
from surrogate_core.sources.simulator.simulator import Simulator

# Calls that worked, and calls that failed, each stay unpacked up to both of these limits.
MOST_FOLDERS, MOST_FILES = 1000, 20_000


class CallFolders:
    """Gives one process's calls their folders, and then keeps, packs or removes them."""

    def __init__(self, simulator: Simulator) -> None:
        self._keep, self._out = simulator.keep, simulator.out
        self._root = simulator.out / "calls" / simulator.key[:8]
        self._archive = self._root / f"{uuid.uuid4().hex[:12]}.tar"
        self._end = 0  # of the archive's last whole folder

    def unused(self, name: str) -> Path:
        """Return the folder for a new attempt at a call, which does not exist yet.

        An earlier attempt may still be writing to its own, on a node that was cut off.
        """
        return next(folder for folder in self._attempts(name) if not _exists(folder))

    def place_for(self, folder: Path, has_failed: bool, earlier: int) -> Path | None:
        """Return where an ended call's files belong, after `earlier` calls that ended alike."""
        if (self._keep == "failed" and not has_failed) or not folder.exists():
            return None
        is_packed = self._keep == "packed" and (
            earlier >= MOST_FOLDERS or earlier * _count_files(folder) > MOST_FILES
        )
        return self._archive / folder.name if is_packed else folder

    def put_away(self, call: Call, folder: Path, progress: Progress) -> None:
        """Bring a recorded call's files to their place, and remove those of earlier attempts."""
        place = self._out / call.folder if call.folder else None
        if place not in (None, folder):
            try:
                self._pack(folder, progress, sync=call.seconds > WORTH_SYNCING)
            except PermissionError:  # a file that cannot be read must not be lost
                place = folder
        for attempt in self._attempts(folder.name.partition(".")[0]):
            if attempt != place:
                shutil.rmtree(attempt, ignore_errors=True)
            if attempt == folder:
                return

    def _attempts(self, name: str) -> Iterator[Path]:
        yield self._root / name
        yield from (self._root / f"{name}.{number}" for number in count(2))

    def _pack(self, folder: Path, progress: Progress, sync: bool) -> None:
        """Append a folder to the archive. Tarfile's own way would read all of that first."""

        def reporting(member: tarfile.TarInfo) -> tarfile.TarInfo:
            progress()
            return member

        if not self._archive.exists():  # the user may delete it at any time
            self._end = 0
            self._archive.touch()
        with self._archive.open("r+b") as stream:
            stream.seek(self._end)
            with tarfile.open(fileobj=stream, mode="w", format=tarfile.GNU_FORMAT) as archive:
                archive.add(folder, folder.name, filter=reporting)
                end = stream.tell()
            stream.truncate()
            if sync:
                os.fsync(stream.fileno())
        self._end = end


def _exists(folder: Path) -> bool:
    refresh(folder)
    return os.path.lexists(folder)


def _count_files(folder: Path) -> int:
    return sum(1 + len(files) for _, _, files in os.walk(folder))
