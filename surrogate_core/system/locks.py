"""Locks on ranges of bytes in a file.

Such a lock holds across the nodes of a cluster, and dies with its process, so none is ever left to
remove. It keeps processes apart, but not the threads of one process.
"""

import fcntl
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

LONGEST_PAUSE = 0.5  # in seconds, between two attempts


@contextmanager
def locked(
    path: Path,
    on_wait: Callable[[], None] = lambda: None,
    length: int = 0,
    starts: Sequence[int] = (0,),
    longest_pause: float = LONGEST_PAUSE,
) -> Iterator[OSError | None]:
    """Hold `length` bytes from whichever of `starts` comes free first; by default, the whole file.

    `on_wait` is called before every pause. On a file system that has no locks, the block runs
    without one and is given the error, so that it can refuse to go on.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        pause, failure = 0.002, None
        try:
            while not any(try_lock(file, length, start) for start in starts):
                on_wait()
                time.sleep(pause := min(1.2 * pause, longest_pause, LONGEST_PAUSE))
        except OSError as error:
            failure = error
        yield failure


def try_lock(file: BinaryIO, length: int = 0, start: int = 0) -> bool:
    """Lock a range of bytes until the file is closed, or return False if another process has it.

    The lock is exclusive if the file is open for writing, and shared otherwise.
    """
    kind = fcntl.LOCK_EX if file.writable() else fcntl.LOCK_SH
    try:
        fcntl.lockf(file, kind | fcntl.LOCK_NB, length, start)
    except (BlockingIOError, PermissionError):
        return False
    return True
