"""Working out the dependencies of each record from the files that its runner has opened."""

import os
from pathlib import Path

from surrogate_core.core.digests import ABSENT, Signature, signature
from surrogate_core.journal.record import Dependencies
from surrogate_core.study.planning.block import Origin
from surrogate_core.system.file_tracking import Access, FileTracker, texts_in
from surrogate_core.trials.task import Task


class DependencyTracker(FileTracker):
    """Follows the files of one runner, and gives the dependencies of each task that ends.

    A plug-in may keep what it has read, so a file counts for all later tasks of its process. A file
    that a task's settings name counts only for the tasks that name it.
    """

    def __init__(self, origin: Origin, study_folder: str) -> None:
        super().__init__(study_folder, origin.code.paths.values())
        self._latest = Dependencies(origin, {})
        self._shared: dict[str, str] = {}  # stored name -> digest
        self._named: dict[str, str] = {}
        self._found: dict[str, Signature | None] = {
            path: signature(path) for path in map(origin.code.paths.get, origin.code.data) if path
        }

    def is_outdated(self) -> bool:
        """Return whether the process may hold an old version of a file."""
        inputs = self._found.keys() - self.written
        return any(signature(path) != self._found[path] for path in inputs)

    def dependencies(self, origin: Origin, task: Task, failed: bool) -> Dependencies:
        """Return the dependencies of the task that has just ended."""
        if origin != self._latest.origin:
            self._latest = Dependencies(origin, {}).with_files(dict(self._shared))
        # A task that failed for want of a file runs again once it is there.
        inputs = self.take_inputs(with_absent=failed)
        if not inputs and not self._named:
            return self._latest
        named = {
            self.portable(os.path.normpath(Path(self.study_folder, text)))
            for text in texts_in(task.arguments.get("settings"))
        }
        shared, own = {}, {}
        for event, digest in inputs:
            name = self.portable(event.path)
            if digest == ABSENT:
                if event.access is not Access.mention or name in named:
                    own[name] = digest
                continue
            self._found.setdefault(event.path, event.found)
            if name in named:
                self._named.setdefault(name, digest)
            elif name not in self._shared:
                self._shared[name] = shared[name] = digest
        own |= {name: self._named[name] for name in sorted(named & self._named.keys())}
        self._latest = self._latest.with_files(shared)
        return self._latest.with_files(own)
