"""Locks on an output folder. Each dies with its process, so none is ever left to remove."""

import fcntl
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from surrogate_core.results.folder import OutputFolder


@contextmanager
def publishing(folder: OutputFolder) -> Iterator[Path]:
    """Held to replace the store or the report. Gives an empty folder for drafts."""
    drafts = folder.scratch / "drafts"
    folder.scratch.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.scratch / "publishing"):
        shutil.rmtree(drafts, ignore_errors=True)
        drafts.mkdir(exist_ok=True)
        try:
            yield drafts
        finally:
            shutil.rmtree(drafts, ignore_errors=True)


@contextmanager
def working_on(folder: OutputFolder, share: range, on_wait: Callable[[], None]) -> Iterator[None]:
    """Held to run the tasks in a share of the keys, so that no two runs pay for the same task.

    The journal is safe without it, so a file system that has no locks is no obstacle.
    """
    folder.scratch.mkdir(parents=True, exist_ok=True)
    with (folder.scratch / "working").open("ab") as lock:
        with suppress(OSError):
            try:
                fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB, len(share), share.start)
            except (BlockingIOError, PermissionError):
                on_wait()
                fcntl.lockf(lock, fcntl.LOCK_EX, len(share), share.start)
        yield


def is_worked_on(folder: OutputFolder) -> bool:
    with suppress(OSError), (folder.scratch / "working").open("rb") as lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            return True
    return False
