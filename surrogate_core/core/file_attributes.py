"""A file's size and times, which a shared file system may cache, or round to whole seconds."""

import ctypes
import os
import time
from pathlib import Path

SECOND_NS = 10**9
_HERE, _FORCE_SYNC, _BASIC_STATS = -100, 0x2000, 0x7FF  # as in statx(2)
_statx = getattr(ctypes.CDLL(None), "statx", None)  # only Linux has it
_unused_answer = ctypes.create_string_buffer(256)


def refresh(path: str | Path) -> None:
    """Make this node ask the file server about a path, and forget what it had cached.

    Otherwise a file that another node has just written may look shorter, or missing, for a minute.
    A missing name is cached with its folder, so that is then refreshed instead.
    """
    name = os.fsencode(path)
    while _statx and _statx(_HERE, name, _FORCE_SYNC, _BASIC_STATS, _unused_answer):
        if name == (name := os.path.dirname(name) or b"."):  # noqa: PTH120 - quicker than a Path
            return


def names_in(folder: Path) -> list[str]:
    """Return the names that the file server has in a folder, or none if there is no such folder."""
    refresh(folder)
    try:
        return os.listdir(folder)  # noqa: PTH208 - runs several times for every call
    except (FileNotFoundError, NotADirectoryError):
        return []


def is_rounded(time_ns: int) -> bool:
    """Return whether a file's time is in whole seconds, so that a second change may keep it."""
    return time_ns % SECOND_NS == 0


class Settling:
    """Tells how long a file or folder must be read again, although its time stays the same.

    A rounded time stands for one content only once its second is over. By whatever clock the time
    was made, that is so a second after it was first seen.
    """

    def __init__(self, time_ns: int) -> None:
        self._until = time.monotonic() + is_rounded(time_ns)
        self._is_settled = False

    def must_read(self) -> bool:
        """Return True until the first time that it has done so after the second was over."""
        was_settled, self._is_settled = self._is_settled, time.monotonic() >= self._until
        return not was_settled
