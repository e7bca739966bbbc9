"""The cores and memory that this process may use, which under Slurm are not the whole node's."""

import os

from dask.system import cpu_count
from distributed.system import memory_limit

from surrogate_core.system.processes import ResourcePool


def cores() -> int:
    # Not every cluster confines its jobs, so Slurm's word counts beside affinity and cgroups.
    return min(cpu_count(), _slurm_cores() or cpu_count())


def memory() -> int:
    """Return the allocation's memory in bytes."""
    megabytes = _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * _slurm_cores()
    return min(memory_limit(), megabytes * 2**20 or memory_limit())


def worker_count(asked: int | None, memory_per_trial: int | None = None) -> int:
    """Return the number of workers that was asked for, or else the number that fits."""
    return asked or max(min(cores(), memory() // (memory_per_trial or 1)), 1)


def pool(workers: int, most_cores: int | None = None) -> ResourcePool:
    """Return the allocation as a pool for the workers under this process."""
    return ResourcePool(os.getpid(), memory(), workers, min(cores(), most_cores or cores()))


def _slurm_cores() -> int:
    return _slurm("CPUS_PER_TASK") or _slurm("CPUS_ON_NODE")


def _slurm(name: str) -> int:
    return int(os.environ.get(f"SLURM_{name}") or 0)
