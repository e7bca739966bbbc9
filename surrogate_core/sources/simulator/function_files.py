"""Keeping a function's files apart from those of other calls, as it announces each use of one."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import ExitStack, suppress
from fnmatch import fnmatch
from pathlib import Path, PurePath

from surrogate_core.core.digests import Signature, signature
from surrogate_core.sources.simulator import slots
from surrogate_core.sources.simulator.data_files import DataFiles
from surrogate_core.sources.simulator.simulator import Simulator
from surrogate_core.sources.simulator.workspace import Workspace
from surrogate_core.system.file_tracking import NATIVE_FORMAT, Act, Event, texts_in_source

MOST_LOCKS = 64  # of one call, since each is an open file
_CHANGING = (Act.write, Act.append, Act.update, Act.make_folder)


class FunctionFiles:
    """The working folder of one function process, and what its calls do to files."""

    def __init__(self, simulator: Simulator, progress: Callable[[], None]) -> None:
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
        self._locks = ExitStack()
        self._lock_count, self._has_spawned, self._stale = 0, False, ""

    def native_data(self) -> list[str]:
        """The files in HDF5 and its like that the source names, since no one hears them opened."""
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

    def before(self, event: Event, progress: Callable[[], None]) -> None:
        """Prepare for what the function is about to do."""
        path, workspace = Path(event.path), self.workspace
        if event.act in _CHANGING and workspace.holds(path):
            is_as_original = (
                not event.found or workspace.is_shared(path) or workspace.is_untouched_copy(path)
            )
            workspace.make_private(path)
            event = event._replace(found=signature(path))
            if event.act is Act.write:
                self._written.add(path)
                self._written_in.add(path.parent)
                self._logs.pop(path, None)
            elif event.act is Act.append and path not in self._written and is_as_original:
                self._logs.setdefault(path, event.found.size if event.found else 0)
        elif event.act in (Act.write, Act.update, Act.spawn) and workspace.is_shared(path):
            self._take_turns_at(path, progress)

        if event.act is Act.spawn or (event.act is Act.mention and self._has_spawned):
            self._has_spawned = True
            self._prepare_for_a_program(path)
            event = event._replace(found=signature(path))
        elif event.act is Act.read and self._has_spawned and event.found:
            self._check_result(path, event.found)
        self.data.note(event)

    def keep_up(self) -> None:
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
        """Returns why the call's value cannot be trusted, or nothing."""
        self.data.end_call()
        self._locks.close()
        self.keep_up()
        stale, self._lock_count, self._has_spawned, self._stale = self._stale, 0, False, ""
        return stale and f"It read {stale} as an earlier call left it: its program wrote no result."

    def _take_turns_at(self, path: Path, progress: Callable[[], None]) -> None:
        """A fixed path outside the folder is the same for all calls, so one at a time has it."""
        if self._lock_count < MOST_LOCKS:
            turn = slots.shared_file(self._simulator, path, progress, self._lock_count > 0)
            self._locks.enter_context(turn)
            self._lock_count += 1

    def _prepare_for_a_program(self, named: Path) -> None:
        """Another program writes unannounced, so whatever it may come to use must be a copy.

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

    def _check_result(self, path: Path, found: Signature) -> None:
        """A file that a program has written anew for every call so far is that call's result."""
        if path in self._written or self.workspace.is_untouched_copy(path):
            return
        if self._results.get(path) != found:
            self._results[path] = found
            self._rewrites[path] += 1
        elif self._rewrites[path] > 1:
            self._stale = path.name
