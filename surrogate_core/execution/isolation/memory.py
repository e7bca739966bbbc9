"""Telling when a trial has taken more memory than it may."""

import os

import psutil

from surrogate_core.system.processes import Pool, ProcessTree, size_text

FULL = 0.9  # of a pool, which leaves time to act before Slurm or the kernel ends the whole job
RESERVE = 0.05  # of the machine


def pool_of_this_worker() -> Pool:
    if pool := Pool.inherited():
        return pool
    from surrogate_core.execution.scheduling import allocation  # loads Dask

    return Pool(os.getpid(), allocation.memory(), allocation.cores(), allocation.cores())


class MemoryRule:
    """A trial may pass its worker's share of the pool while the others leave room for it."""

    def __init__(self, pool: Pool) -> None:
        self._size, self._share = pool.size, FULL * pool.size / pool.workers
        self._everyone = ProcessTree(pool.owner, has_children=True)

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
