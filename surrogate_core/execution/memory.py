"""Telling when a trial has taken more memory than it may."""

import os
import time
from contextlib import suppress
from typing import NamedTuple, Self

import psutil

_VARIABLE = "SURROGATE_MEMORY_POOL"
FULL = 0.9  # of a pool, which leaves time to act before Slurm or the kernel ends the whole job
RESERVE = 0.05  # of the machine
RELIST_SECONDS = 2.0  # finding a process's children means reading about every process


class Family:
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
    """Memory that the workers under one process share."""

    owner: int  # a process id
    size: int
    workers: int

    def as_environment(self) -> dict[str, str]:
        return {_VARIABLE: " ".join(map(str, self))}

    @classmethod
    def of_this_worker(cls) -> Self:
        if _VARIABLE in os.environ:
            return cls(*map(int, os.environ[_VARIABLE].split()))
        from surrogate_core.execution import allocation  # loads Dask

        return cls(os.getpid(), allocation.memory(), allocation.cores())


class MemoryRule:
    """A trial may pass its worker's share of the pool while the others leave room for it."""

    def __init__(self, pool: Pool) -> None:
        self._size, self._share = pool.size, FULL * pool.size / pool.workers
        self._everyone = Family(pool.owner, has_children=True)

    def crowds_out_others(self, used: int) -> bool:
        if used < self._share / 2:  # the libraries and the idle processes take some of the share
            return False
        machine = psutil.virtual_memory()
        return machine.available < RESERVE * machine.total or (
            used > self._share and self._everyone.memory() > FULL * self._size
        )

    def explain(self) -> str:
        return (
            f"The trial's process ran out of memory: its workers have {size_text(self._size)} in "
            "all. Use fewer workers, or a larger allocation."
        )


def past_limit(limit: int) -> str:
    return f"The trial's process passed the memory limit of {size_text(limit)}."


def size_text(size: float) -> str:
    return f"{size / 1e9:.3g} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
