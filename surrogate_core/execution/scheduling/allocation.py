"""The cores and memory that this process may use: its allocation's, not the node's."""

import os

from dask.system import cpu_count
from distributed.system import memory_limit


def cores() -> int:
    # Not every cluster confines its jobs, so Slurm's word counts beside affinity and cgroups.
    return min(cpu_count(), _slurm_cores() or cpu_count())


def memory() -> int:
    """In bytes."""
    megabytes = _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * _slurm_cores()
    return min(memory_limit(), megabytes * 2**20 or memory_limit())


def worker_count(asked: int | None, memory_per_trial: int | None = None) -> int:
    """As many as were asked for, or else as many as fit."""
    return asked or max(min(cores(), memory() // (memory_per_trial or 1)), 1)


def _slurm_cores() -> int:
    return _slurm("CPUS_PER_TASK") or _slurm("CPUS_ON_NODE")


def _slurm(name: str) -> int:
    return int(os.environ.get(f"SLURM_{name}") or 0)
