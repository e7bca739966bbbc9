"""In a worker: from the files that a runner's tasks opened to the basis of their records."""

import os
from pathlib import Path

from surrogate_core.core.digests import ABSENT, Signature, signature
from surrogate_core.journal.dependencies import Dependencies
from surrogate_core.study.planning.block import Origin
from surrogate_core.system.file_tracking import Act, Event, InputFiles, texts_in
from surrogate_core.trials.task import Task


class Reads:
    """A plug-in may keep what it has read, so a file counts for all its process's later tasks.

    One that a task's settings name counts only for the tasks that name it. A file that tasks
    themselves write is no input, and never counts.
    """

    def __init__(self, origin: Origin, study_folder: str) -> None:
        self._folder = study_folder
        self._code = set(origin.code.paths.values())  # already part of the keys
        self._basis = Dependencies(origin, {})
        self._shared: dict[str, str] = {}  # path -> digest
        self._named: dict[str, str] = {}
        self._found: dict[str, Signature | None] = {
            path: signature(path) for path in map(origin.code.paths.get, origin.code.data) if path
        }
        self.files = InputFiles()

    def note(self, event: Event) -> None:
        if event.path not in self._code:
            self.files.note(event)

    def is_outdated(self) -> bool:
        """Whether the process may hold an old version of a file."""
        return any(
            signature(path) != found
            for path, found in self._found.items()
            if path not in self.files.written
        )

    def basis(self, origin: Origin, task: Task, failed: bool) -> Dependencies:
        """For the task that has just ended."""
        if origin != self._basis.origin:
            self._basis = Dependencies(origin, {}).with_files(self._portable(self._shared))
        # A task that failed for want of a file runs again once it is there.
        inputs = self.files.take(with_absent=failed)
        if not inputs and not self._named:
            return self._basis
        named = {
            os.path.normpath(Path(self._folder, text))
            for text in texts_in(task.arguments.get("settings"))
        }
        shared, own = {}, {}
        for event, digest in inputs:
            if digest == ABSENT:
                if event.act is not Act.mention or event.path in named:
                    own[event.path] = digest
                continue
            self._found.setdefault(event.path, event.found)
            if event.path in named:
                self._named.setdefault(event.path, digest)
            elif event.path not in self._shared:
                self._shared[event.path] = shared[event.path] = digest
        own |= {path: self._named[path] for path in sorted(named & self._named.keys())}
        self._basis = self._basis.with_files(self._portable(shared))
        return self._basis.with_files(self._portable(own))

    def _portable(self, files: dict[str, str]) -> dict[str, str]:
        """A study's folder can be moved or copied."""
        return {path.removeprefix(self._folder + os.sep): digest for path, digest in files.items()}
