"""The locks that keep two commands from doing the same work in one output folder."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from surrogate_core.results.folder import OutputFolder
from surrogate_core.system.locks import locked, try_lock


@contextmanager
def publishing(folder: OutputFolder) -> Iterator[Path]:
    """Hold the lock for replacing the store or the report, and give an empty folder for drafts."""
    drafts = folder.scratch / "drafts"
    with locked(folder.scratch / "publishing") as failure:
        if not failure:  # without a lock, the drafts there may be those of a running command
            shutil.rmtree(drafts, ignore_errors=True)
        drafts.mkdir(exist_ok=True)
        with TemporaryDirectory(dir=drafts, ignore_cleanup_errors=True) as own:
            yield Path(own)


def working_on(
    folder: OutputFolder, share: range, on_wait: Callable[[], None]
) -> AbstractContextManager[object]:
    """Return the lock on a share of the keys, which keeps two runs from paying for the same task.

    `on_wait` is called once if another run has it. The journal is safe without the lock, so a file
    system that has none is no obstacle.
    """
    return locked(folder.scratch / "working", cache(on_wait), len(share), [share.start])


def is_worked_on(folder: OutputFolder) -> bool:
    """Return whether another process is running tasks in the folder."""
    with suppress(OSError), (folder.scratch / "working").open("rb") as file:
        return not try_lock(file)
    return False
