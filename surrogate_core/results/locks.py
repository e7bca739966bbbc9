"""The locks that keep two commands from doing the same work in one output folder."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from surrogate_core.core.file_attributes import refresh
from surrogate_core.results.folder import OutputFolder
from surrogate_core.system.leases import leases_in
from surrogate_core.system.locks import locked
from surrogate_core.system.own_files import LOCKS


@contextmanager
def publishing(folder: OutputFolder) -> Iterator[Path]:
    """Hold the lock for replacing the store or the report, and give an empty folder for drafts.

    The next holder removes the drafts, so `require_locks` must pass before any is published.
    """
    drafts = folder.scratch / "drafts"
    with locked(folder.root / LOCKS / "publishing"):
        for path in (drafts, folder.store, folder.report, folder.exports):
            refresh(path)  # as the last holder left it
        shutil.rmtree(drafts, ignore_errors=True)
        drafts.mkdir(exist_ok=True)
        with TemporaryDirectory(dir=drafts, ignore_cleanup_errors=True) as own:
            yield Path(own)


def working_on(
    folder: OutputFolder, share: range, on_wait: Callable[[], None]
) -> AbstractContextManager[int]:
    """Return the lock on a share of the keys, which keeps two runs from doing the same task.

    `on_wait` is called once if another run has it. A run that loses it may go on, since the journal
    needs no lock, and each call has its own.
    """
    return locked(folder.root / LOCKS / "working", cache(on_wait), len(share), [share.start])


def is_worked_on(folder: OutputFolder) -> bool:
    """Return whether a process seems to be running tasks in the folder."""
    return any(lease.looks_alive() for lease in leases_in(folder.root / LOCKS / "working"))
