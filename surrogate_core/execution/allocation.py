"""The cores and memory that this process may use, which in a job are not the whole node's."""

import os
import resource

import psutil

from surrogate_core.system import batch_job, cgroups
from surrogate_core.system.processes import ResourcePool


def cores() -> int:
    """Return the number of the allocation's cores on this node."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # Not every cluster confines its jobs, so the scheduler's word counts beside the kernel's.
    return _smallest(usable, batch_job.cores_here(), *cgroups.core_limits())


def memory() -> int:
    """Return the allocation's memory on this node, in bytes."""
    installed, resident = psutil.virtual_memory().total, resource.getrlimit(resource.RLIMIT_RSS)[1]
    return _smallest(installed, resident, batch_job.memory_here(), *cgroups.memory_limits())


def worker_count(asked: int | None, memory_per_trial: int | None = None) -> int:
    """Return the number of workers that was asked for, or else the number that fits."""
    return asked or max(min(cores(), memory() // (memory_per_trial or 1)), 1)


def pool(workers: int, most_cores: int | None = None) -> ResourcePool:
    """Return the allocation as a pool for the workers under this process."""
    return ResourcePool(os.getpid(), memory(), workers, min(cores(), most_cores or cores()))


def _smallest(*limits: int | None) -> int:
    return min((limit for limit in limits if limit and limit > 0), default=1)
