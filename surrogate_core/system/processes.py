"""Trees of processes, and the allocation that they share."""

import ctypes
import os
import sys
import time
from contextlib import suppress
from typing import NamedTuple, Self

import psutil

PARENT_DEATH_SIGNAL, CHILD_SUBREAPER = 1, 36
RELIST_SECONDS = 2.0  # finding a process's children means reading about every process
_VARIABLE = "SURROGATE_POOL"


def set_process_option(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


class ProcessTree:
    """A process and, if it may have any, its descendants."""

    def __init__(self, pid: int, has_children: bool) -> None:
        self._pid, self.has_children = pid, has_children
        self._members: list[psutil.Process] = []
        self._listed = -RELIST_SECONDS

    def memory(self) -> int:
        if time.monotonic() - self._listed > RELIST_SECONDS:
            self._listed = time.monotonic()
            with suppress(psutil.Error):
                head = psutil.Process(self._pid)
                self._members = [head, *(head.children(True) if self.has_children else [])]
        total = 0
        for member in self._members:
            with suppress(psutil.Error):
                total += member.memory_info().rss
        return total


class Pool(NamedTuple):
    """The memory and cores that the workers under one process share."""

    owner: int  # a process id
    size: int  # in bytes
    workers: int
    cores: int

    def as_environment(self) -> dict[str, str]:
        return {_VARIABLE: " ".join(map(str, self))}

    @classmethod
    def inherited(cls) -> Self | None:
        return cls(*map(int, os.environ[_VARIABLE].split())) if _VARIABLE in os.environ else None


def size_text(size: float) -> str:
    return f"{size / 1e9:.3g} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
