"""A worker's private copy of the study's folder, in which a simulator can harm nothing.

Calls that run at once must not share files, and none may overwrite the user's originals. Small
files are copied at the start. The rest are links, each replaced by a copy before it is known to be
written. The folders above the study's are mirrored too, so that `../data` still leads somewhere.
"""

import json
import os
import shutil
import uuid
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from surrogate_core.core.digests import digest
from surrogate_core.core.evaluation import Progress
from surrogate_core.core.file_attributes import Settling, names_in, refresh
from surrogate_core.sources.simulator.simulator import Simulator
from surrogate_core.system.leases import Lease, leases_in, own_leases
from surrogate_core.system.locks import try_lock
from surrogate_core.system.own_files import LOCKS, SCRATCH, is_generated

MOST_FILES, MOST_BYTES = 2000, 100_000_000  # of a folder, that are copied without being asked for
MOST_NEIGHBOURS = 200  # a folder far above the study's with more, such as /home, shows none
_IN_USE, _FILES = f"{LOCKS}/workspaces", "files"
# In JSON lines: the study's folder, then each copy with its size and time. Paths start in _FILES.
_COPIES = "copies"


class Workspace:
    """One worker's mirror of the user's files. Its `folder` stands for the study's folder."""

    def __init__(self, simulator: Simulator, progress: Progress) -> None:
        study, self._out = Path(simulator.study_folder), simulator.out.resolve()
        name = f"{simulator.key[:8]}-{uuid.uuid4().hex[:12]}-{simulator.run}"
        self._root = self._out / SCRATCH / "work" / name
        self.lease = Lease.new(self._out / _IN_USE, _place(name), _place(name) + 1)
        own_leases.add(self.lease)
        self._root.mkdir(parents=True)
        self._list, self._is_lost = (self._root / _COPIES).open("w", buffering=1), False
        self._top, self._base = self._root / _FILES, Path(study.anchor)
        self._study, self._progress = study, progress
        self._copies: dict[Path, tuple[int, int]] = {}  # -> size and time, which a write changes
        self.large_files: list[Path] = []  # still links, in folders that are private
        self.folder = self.mirrored(study)
        self._listed_at, self._names = study.stat().st_mtime_ns, set(_names_in(study))
        self._settling = Settling(self._listed_at)
        self._note(self.folder)
        for original in [*reversed(study.parents), study]:
            (folder := self.mirrored(original)).unlink(missing_ok=True)
            is_near = original in (study, study.parent)
            self._link_entries(folder, None if is_near else MOST_NEIGHBOURS)
        self._filled: set[Path] = set()
        self.copy_small_files(self.folder)
        sources = (Path(path) for path in simulator.paths.values() if path.endswith(".py"))
        for path in (*(study / name for name in simulator.linked), *sources):
            # A linked program finds its libraries from where it really is.
            if path.is_relative_to(study) and not (path.is_symlink() and os.access(path, os.X_OK)):
                self.make_private(self.mirrored(path))

    def holds(self, path: Path) -> bool:
        return path.is_relative_to(self._top)

    def original(self, path: Path) -> Path:
        """Return the user's file that a path in the mirror stands for."""
        return self._base / path.relative_to(self._top)

    def mirrored(self, original: Path) -> Path:
        return self._top / original.relative_to(self._base)

    def is_shared(self, path: Path) -> bool:
        """Return whether the path leads out of the mirror, if only through a link."""
        return not self.holds(path.resolve())

    def is_untouched_copy(self, path: Path) -> bool:
        return path in self._copies and self._copies[path] == _stamp(path)

    def copies(self) -> list[Path]:
        return list(self._copies)

    def make_private(self, path: Path) -> None:
        """Replace the links on the way to `path`, so that it can be written or removed."""
        steps = path.relative_to(self._top)
        for step in [*reversed(steps.parents), steps][1:]:
            link, original = self._top / step, self._base / step
            if (
                link.is_symlink()
                and link.readlink() == self._target(original)
                and not _needs_no_copy(original)
            ):
                link.unlink()
                if original.is_dir():
                    self._link_entries(link)
                elif original.is_file():
                    self._copy(link)

    def copy_small_files(self, top: Path) -> None:
        """Replace a folder's links by copies as far as the limits allow, smallest first."""
        if top in self._filled or not self.original(top).is_dir():
            return
        self.make_private(top)
        files: list[tuple[int, Path]] = []
        folders, room = deque([top] if top.is_dir() else []), MOST_FILES
        while folders:
            self._filled.add(folder := folders.popleft())
            for path in sorted(filter(Path.is_symlink, folder.iterdir())):
                original = self.original(path)
                if _is_plain_file(original):
                    files.append((_stamp(original)[0], path))
                elif self._may_be_written(original) and (n := len(_names_in(original))) <= room:
                    self.make_private(path)
                    folders.append(path)
                    room -= n + 1
        total = 0
        for count, (size, path) in enumerate(sorted(files)):
            if (total := total + size) > MOST_BYTES or count >= MOST_FILES:
                self.large_files.append(path)
            else:
                with suppress(PermissionError, FileNotFoundError):
                    self.make_private(path)

    def take_if_changed(self, path: Path, destination: Path) -> bool:
        """If a call has changed this copy, move it to `destination` and copy the original again."""
        if path not in self._copies or self.is_untouched_copy(path):
            return False
        if os.path.lexists(path):
            destination.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, destination)
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):  # which the caller takes for an edit
            self._copy(path)
        return True

    def follow_study_folder(self) -> None:
        """Show the files that were added or removed beside the study, such as a flag to stop."""
        study = self._study
        if (changed := _stamp(study)[1]) != self._listed_at:
            self._settling = Settling(changed)
        if not (changed and self._settling.must_read()):
            return
        self._listed_at, before, self._names = changed, self._names, set(_names_in(study))
        for name in self._names ^ before:
            path = self.folder / name
            with suppress(OSError):  # the user, or the call, may be quicker
                if name not in self._names:
                    if path.is_symlink() or self.is_untouched_copy(path):
                        path.unlink()
                elif not self._is_left_out(study / name):
                    path.symlink_to(study / name)
                    if _is_plain_file(study / name) and path.stat().st_size < MOST_BYTES:
                        self.make_private(path)

    def is_lost(self) -> bool:
        """Return whether another process has taken the mirror for idle while it was still open."""
        if not self._list.closed:
            self._is_lost = not own_leases.renew(self.lease)
        return self._is_lost

    def close(self) -> None:
        is_lost = self.is_lost()
        with suppress(OSError):  # another node may have removed the file
            self._list.close()
        try:
            if not is_lost:
                _remove(self._root)
        finally:
            own_leases.release(self.lease)

    def _link_entries(self, folder: Path, most: int | None = None) -> None:
        folder.mkdir()
        names = _names_in(original := self.original(folder))
        for name in names if len(names) <= (most or len(names)) else ():
            if not self._is_left_out(original / name):
                (folder / name).symlink_to(self._target(original / name))

    def _target(self, original: Path) -> Path:
        """Return what the link to a user's file points at.

        A link to anything outside the study dies with this process, where the system allows.
        Otherwise `scp -r` of a killed run's output folder would take the user's other files along.
        """
        if original.is_relative_to(self._study):
            return original
        return _own_root(os.getpid()) / original.relative_to(self._base)

    def _is_left_out(self, original: Path) -> bool:
        is_output = original == self._out or (
            original.parent == self._out and is_generated(original)
        )
        return is_output or original.name == "__pycache__"

    def _copy(self, path: Path) -> None:
        shutil.copy2(self.original(path), path)
        self._copies[path] = _stamp(path)
        self._note(path, *self._copies[path])
        self._progress()

    def _note(self, path: Path, *stamp: int) -> None:
        self._list.write(json.dumps([str(path.relative_to(self._top)), *stamp]) + "\n")

    def _may_be_written(self, folder: Path) -> bool:
        """Return whether this is a plain folder: not hidden, an environment, or our own output."""
        is_environment = any(map(os.path.lexists, (folder / "pyvenv.cfg", folder / "conda-meta")))
        is_other = is_environment or folder.name.startswith(".") or is_generated(folder)
        return folder.is_dir() and not (folder.is_symlink() or is_other)


def remove_idle_workspaces(out: Path, ended_run: str | None = None) -> None:
    """Remove the mirrors that ended workers have left. What their calls wrote goes to `calls/`.

    Those of `ended_run` are idle too, although their workers may live on in a shared cluster.
    """
    names = names_in(work := out / SCRATCH / "work")
    spent = {_place(name) for name in names if name.endswith(f"-{ended_run}")}
    for each in leases_in(out / _IN_USE):
        if each.start in spent:
            each.remove()
    for name in names:
        if lease := try_lock(out / _IN_USE, starts=[_place(name)]):
            with suppress(OSError):
                _remove(work / name)
            own_leases.release(lease)


def _place(name: str) -> int:
    """Return a mirror's place in the lock that says which are in use."""
    return int.from_bytes(digest(name)[:7])


def _remove(root: Path) -> None:
    simulator, name, *_ = (*root.name.split("-"), "")
    kept = root.parents[2] / "calls" / simulator / f"worker-{name}"
    refresh(root / _COPIES)
    listed: list[list[Any]] = []
    with suppress(FileNotFoundError, ValueError), (root / _COPIES).open() as lines:
        listed += map(json.loads, lines)  # as far as they are whole
    top = root / _FILES
    study = top / (listed[0][0] if listed else "")
    copies = {top / path: tuple(stamp) for path, *stamp in listed}
    for path in list(_files_in(top)):
        refresh(path)
        if _stamp(path) != copies.get(path):
            parts = Path(os.path.relpath(path, study)).parts
            target = kept.joinpath(*("above" if part == ".." else part for part in parts))
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, target)
    shutil.rmtree(root, ignore_errors=True)


def _files_in(top: Path) -> Iterator[Path]:
    for folder, _, names in os.walk(top):
        paths = (Path(folder, name) for name in names if not folder.endswith("__pycache__"))
        yield from (path for path in paths if not path.is_symlink())


@cache
def _own_root(_process: int) -> Path:
    root = Path("/proc/self").resolve() / "root"
    return root if root.is_dir() else Path("/")


def _names_in(folder: Path) -> list[str]:
    try:
        return [path.name for path in folder.iterdir()]
    except OSError:
        return []


def _needs_no_copy(path: Path) -> bool:
    """Return whether this is a large file that cannot be written, and so needs no copy."""
    return (
        not os.access(path, os.W_OK) and path.is_file() and path.stat().st_size > MOST_BYTES / 100
    )


def _is_plain_file(path: Path) -> bool:
    return not path.is_symlink() and path.is_file()


def _stamp(path: Path) -> tuple[int, int]:
    try:
        found = path.lstat()
    except OSError:
        return 0, 0
    return found.st_size, found.st_mtime_ns
