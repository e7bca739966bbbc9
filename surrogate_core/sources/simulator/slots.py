"""The locks that a call waits for: the call itself, shared files, licences, cores and memory."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from surrogate_core.core.digests import digest
from surrogate_core.core.errors import CannotCall
from surrogate_core.core.evaluation import Progress
from surrogate_core.sources.simulator.placement import Placement
from surrogate_core.sources.simulator.simulator import Simulator, Variables
from surrogate_core.system.batch_job import whole_job
from surrogate_core.system.launchers import as_new_job, unbound
from surrogate_core.system.leases import this_machine
from surrogate_core.system.locks import locked
from surrogate_core.system.own_files import LOCKS
from surrogate_core.system.processes import ResourcePool, size_text

_MEGABYTE, _ROOM_FOR_A_POOL = 10**6, 2**32
Lock = AbstractContextManager[int]


def claim(simulator: Simulator, call: bytes, progress: Progress) -> Lock:
    """Return the lock on one call, which keeps two trials from both paying for it."""
    return _slot(simulator, "calls", progress, [int.from_bytes(call[:7])])


def spot_checking(simulator: Simulator, progress: Progress) -> Lock:
    """Return the lock on the simulator's spot check, which one worker makes for all."""
    return _slot(simulator, f"check-{simulator.key}", progress, [0])


def shared_file(simulator: Simulator, path: Path, progress: Progress, holds_others: bool) -> Lock:
    """Return the lock that a call holds to write a file, by its real path, that all can reach."""
    deadline = time.monotonic() + simulator.timeout

    def wait() -> None:
        progress()
        if holds_others and time.monotonic() > deadline:  # two calls may each wait for the other
            raise CannotCall(f"Calls of '{simulator.label}' wait for each other to write {path}.")

    return _slot(simulator, "files", wait, [int.from_bytes(digest(str(path))[:7])])


@contextmanager
def resources(simulator: Simulator, progress: Progress) -> Iterator[Variables | None]:
    """Hold one call's licence, cores and memory. The fixed order rules out a deadlock.

    For an MPI call, give the variables that tell its launcher where to run.
    """
    pool, job = ResourcePool.inherited(), whole_job() if simulator.ranks else None
    with ExitStack() as held:
        if simulator.max_parallel:  # by program, since a licence covers all its input files
            name = f"licences-{digest(simulator.program).hex()}"
            held.enter_context(_slot(simulator, name, progress, range(simulator.max_parallel)))
        variables = None
        if job:
            places = Placement(simulator, job)
            lock = _slot(simulator, f"cores-job-{job.name}", progress, places.starts, places.length)
            variables = held.enter_context(places.environment(held.enter_context(lock)))
        elif simulator.ranks and simulator.launcher == "srun" and shutil.which("srun"):
            # Outside a job, `srun` queues one of its own, which takes nothing from this machine.
            pool, variables = (
                None,
                as_new_job(simulator.environment(), simulator.ranks, simulator.threads or 1),
            )
        elif simulator.ranks or simulator.launcher:
            variables = unbound(simulator.environment())
        if pool and (simulator.cores or simulator.ranks or simulator.memory):
            for lock in _share_of(pool, simulator, progress, has_cores=job is not None):
                held.enter_context(lock)
        yield variables


def _share_of(
    pool: ResourcePool, simulator: Simulator, progress: Progress, has_cores: bool
) -> Iterator[Lock]:
    """Yield the locks on a call's memory on this machine, and on its cores if it has none yet."""
    cores, memory = simulator.cores or 1, simulator.memory or 0
    if (cores > pool.cores and not has_cores) or memory > pool.size:
        raise CannotCall(
            f"A call of '{simulator.label}' needs cores: {cores}"
            + (f" and memory: {size_text(memory)}" if memory else "")
            + f", but this allocation has {pool.cores} and {size_text(pool.size)}."
        )
    wanted = {
        "cores": (0 if has_cores else min(simulator.cores_used, pool.cores), pool.cores),
        "memory": (memory // _MEGABYTE, pool.size // _MEGABYTE),
    }
    first = pool.owner * _ROOM_FOR_A_POOL
    for kind, (need, size) in wanted.items():
        if need:
            starts = range(first, first + size - need + 1, need)
            yield _slot(simulator, f"{kind}-{this_machine()}", progress, starts, need)


def _slot(
    simulator: Simulator,
    name: str,
    on_wait: Callable[[], None],
    starts: Sequence[int],
    length: int = 1,
) -> Lock:
    folder = Path(simulator.out, LOCKS, name)
    return locked(folder, on_wait, length, starts, longest_pause=simulator.timeout / 4)
