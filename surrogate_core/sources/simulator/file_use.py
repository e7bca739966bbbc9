"""What a simulator's process does to files: which are its data, and how calls are kept apart."""

import os
from collections import Counter, defaultdict
from contextlib import ExitStack, suppress
from fnmatch import fnmatch
from pathlib import Path, PurePath

from surrogate_core.core.digests import Signature, signature
from surrogate_core.core.evaluation import Progress
from surrogate_core.core.file_attributes import SECOND_NS, is_rounded, refresh
from surrogate_core.sources.simulator import slots
from surrogate_core.sources.simulator.call import Call
from surrogate_core.sources.simulator.simulator import Simulator
from surrogate_core.sources.simulator.workspace import Workspace
from surrogate_core.system.file_tracking import (
    NATIVE_FORMAT,
    Access,
    FileEvent,
    FileTracker,
    texts_in_source,
)
from surrogate_core.system.locks import require_locks


class DataFiles(FileTracker):
    """Collects the data files that one process of a simulator reads, for the ledger.

    Each is named by the user's original, and not by its copy in the workspace.
    """

    def __init__(self, simulator: Simulator, workspace: Workspace | None) -> None:
        super().__init__(simulator.study_folder, simulator.paths.values())
        self.workspace = workspace
        self._read: dict[str, str] = {}  # by the ledger's name -> digest
        self._unrecorded: dict[str, str] = {}

    def note(self, event: FileEvent) -> None:
        path, workspace = Path(event.path), self.workspace
        if self._original(path) in self.in_key:
            return
        always_counts = event.access in (Access.spawn, Access.append)
        if always_counts or not workspace or workspace.is_shared(path):
            super().note(event)
        elif event.access is not Access.write and workspace.is_untouched_copy(path):
            super().note(event._replace(fresh=False))  # it is new only as a copy

    def is_input(self, path: Path) -> bool:
        original = self._original(path)
        return original in self.in_key or self.portable(original) in self._read

    def end_call(self) -> None:
        for event, digest in self.take_inputs():
            if (name := self.portable(self._original(Path(event.path)))) not in self._read:
                self.add(name, digest)

    def add(self, name: str, digest: str) -> None:
        self._read[name] = self._unrecorded[name] = digest

    def record_in(self, call: Call) -> Call:
        """Return the call with the files that no earlier line of the ledger has listed."""
        new, self._unrecorded = self._unrecorded, {}
        return call._replace(files=new, files_read=len(self._read))

    def _original(self, path: Path) -> str:
        workspace = self.workspace
        return str(workspace.original(path) if workspace and workspace.holds(path) else path)


MOST_LOCKS = 64  # of one call, since each is a file that others must list
_CHANGING = (Access.write, Access.append, Access.update, Access.make_folder)


class FunctionFiles:
    """Keeps one function process's files apart from those of other calls.

    The process reports each use of a file beforehand, and waits until its workspace is ready.
    """

    def __init__(self, simulator: Simulator, progress: Progress) -> None:
        self._simulator, self.workspace = simulator, Workspace(simulator, progress)
        self.data = DataFiles(simulator, self.workspace)
        sources = [Path(path) for path in simulator.paths.values() if path.endswith(".py")]
        self._texts = {text for source in sources for text in texts_in_source(source)}
        self._logs: dict[Path, int] = {}  # -> how much of it the original has
        self._written: set[Path] = set()  # by Python
        self._written_in: set[Path] = set()  # folders, since a program was last started
        self._large: dict[str, list[Path]] = defaultdict(list)  # by name
        self._results: dict[Path, Signature] = {}  # made by other programs, as last read
        self._rewrites: Counter[Path] = Counter()
        self._rewritten: set[Path] = set()  # in this call, with times in whole seconds
        self._locks = ExitStack()
        self._locked: set[Path] = set()
        self._has_spawned, self._stale = False, ""

    def native_data(self) -> list[str]:
        """Return the HDF5 and similar files that the source names. Opening one raises no event."""
        workspace, named = self.workspace, set(filter(NATIVE_FORMAT.fullmatch, self._texts))
        folders = [workspace.folder]
        for path in map(Path, self._simulator.paths.values()):
            if path.is_relative_to(study := self._simulator.study_folder):
                folders.append(workspace.folder / path.parent.relative_to(study))
        found = {
            os.path.normpath(path)
            for text in named
            for folder in set(folders)
            for path in (
                [folder / text] if "*" not in text or text[0] == "/" else folder.glob(text)
            )
        }
        # The source may hold only the last part of a path.
        names = {PurePath(text).name for text in named}
        for path in (*workspace.copies(), *workspace.large_files):
            if any(fnmatch(path.name, name) for name in names):
                found.add(str(path))
        return sorted(found)

    def prepare_for(self, event: FileEvent, progress: Progress) -> None:
        """Prepare for what the function is about to do."""
        path, workspace = Path(event.path), self.workspace
        if event.access in _CHANGING and workspace.holds(path):
            is_as_original = (
                not event.found or workspace.is_shared(path) or workspace.is_untouched_copy(path)
            )
            workspace.make_private(path)
            event = event._replace(found=signature(path))
            if event.access is Access.write:
                self._written.add(path)
                self._written_in.add(path.parent)
                self._logs.pop(path, None)
            elif event.access is Access.append and path not in self._written and is_as_original:
                self._logs.setdefault(path, event.found.size if event.found else 0)
        elif event.access in (Access.write, Access.update, Access.spawn) and workspace.is_shared(
            path
        ):
            self._take_turns_at(path, progress)

        if event.access is Access.spawn or (event.access is Access.mention and self._has_spawned):
            self._has_spawned = True
            self._prepare_for_a_program(path)
            event = event._replace(found=signature(path))
        elif event.access is Access.read and self._has_spawned and event.found:
            self._check_result(path, event.found, event.fresh)
        self.data.note(event)

    def synchronise(self) -> None:
        """Exchange with the study's folder what both must see: new files, and lines of logs."""
        self.workspace.follow_study_folder()
        for path, start in self._logs.items():
            found = signature(path)
            if found and found.size > start and not self.data.is_input(path):
                with path.open("rb") as log, suppress(FileNotFoundError, PermissionError):
                    log.seek(start)
                    self._logs[path] += len(added := log.read())
                    with self.workspace.original(path).open("ab") as original:
                        original.write(added)

    def end_call(self) -> str:
        """Release the call's locks, and return why its value cannot be trusted, if it cannot."""
        self.data.end_call()
        while self._rewritten:
            self._backdate(self._rewritten.pop())
        with self._locks:
            if self._locked:
                self._locked.clear()
                require_locks()
        self.synchronise()
        stale, self._has_spawned, self._stale = self._stale, False, ""
        return stale and f"It read {stale} as an earlier call left it: its program wrote no result."

    def _take_turns_at(self, path: Path, progress: Progress) -> None:
        """Lock a path outside the workspace until the call ends, since all calls share it."""
        if (path := path.resolve()) not in self._locked and len(self._locked) < MOST_LOCKS:
            turn = slots.shared_file(self._simulator, path, progress, bool(self._locked))
            self._locks.enter_context(turn)
            self._locked.add(path)
            refresh(path)  # as the last call left it

    def _prepare_for_a_program(self, named: Path) -> None:
        """Copy whatever another program may come to use, since its writes raise no event.

        That is what lies where it starts or where the function has written, and any larger file
        that its arguments or the function's source name.
        """
        workspace = self.workspace
        for folder in filter(workspace.holds, (named, *self._written_in)):
            workspace.copy_small_files(folder)
        self._written_in.clear()
        while workspace.large_files:
            path = workspace.large_files.pop()
            self._large[path.name].append(path)
            if any(path.name in text for text in self._texts):
                workspace.make_private(path)
        for path in self._large.pop(named.name, []):
            workspace.make_private(path)

    def _check_result(self, path: Path, found: Signature, is_fresh: bool) -> None:
        """Note if a file that a program has rewritten for every call so far is now an old one."""
        if path in self._written or self.workspace.is_untouched_copy(path):
            return
        if self._results.get(path) != found:
            self._results[path] = found
            self._rewrites[path] += 1
            if is_rounded(found.modified_ns) and (is_fresh or not self.workspace.is_shared(path)):
                self._rewritten.add(path)
        elif self._rewrites[path] > 1:
            self._stale = path.name

    def _backdate(self, result: Path) -> None:
        """Put a result's time back by a second, so that a rewrite within this second will show."""
        with suppress(OSError):
            os.utime(result, ns=(earlier := result.stat().st_mtime_ns - SECOND_NS, earlier))
        if found := signature(result):
            self._results[result] = found
