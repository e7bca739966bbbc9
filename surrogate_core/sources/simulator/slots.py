"""Waiting for a turn: at a call that another trial is making, and for licences, cores and memory.

Each is a lock on a range of bytes in a file, so it holds across nodes and dies with its process.
"""

import fcntl
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from surrogate_core.core.digests import digest
from surrogate_core.sources.simulator.simulator import CannotCall, Simulator
from surrogate_core.system.processes import Pool, size_text

LONGEST_PAUSE = 0.5
_MEGABYTE, _ROOM_FOR_A_POOL = 10**6, 2**32


@contextmanager
def claim(simulator: Simulator, call: bytes, progress: Callable[[], None]) -> Iterator[None]:
    with _share(simulator, "calls", 1, 1, int.from_bytes(call[:7]), progress, is_vital=False):
        yield


@contextmanager
def spot_checking(simulator: Simulator, progress: Callable[[], None]) -> Iterator[None]:
    with _share(simulator, f"check-{simulator.key}", 1, 1, 0, progress, is_vital=False):
        yield


@contextmanager
def shared_file(
    simulator: Simulator, path: Path, progress: Callable[[], None], holds_others: bool
) -> Iterator[None]:
    """Held by a call that writes a file which all calls can reach."""
    deadline = time.monotonic() + simulator.timeout

    def wait() -> None:
        progress()
        if holds_others and time.monotonic() > deadline:  # two calls may each wait for the other
            raise CannotCall(f"Calls of '{simulator.label}' wait for each other to write {path}.")

    with _share(simulator, "files", 1, 1, int.from_bytes(digest(str(path.resolve()))[:7]), wait):
        yield


@contextmanager
def resources(simulator: Simulator, progress: Callable[[], None]) -> Iterator[None]:
    """Always taken in one order, so that no two calls wait for each other."""
    pool, host = Pool.inherited(), socket.gethostname()
    with ExitStack() as held:
        if simulator.max_parallel:  # by program, since a licence covers all its input files
            name = f"licences-{digest(simulator.program).hex()}"
            held.enter_context(_share(simulator, name, 1, simulator.max_parallel, 0, progress))
        if pool and (simulator.cores or simulator.memory):
            cores, memory = simulator.cores or 1, simulator.memory or 0
            if cores > pool.cores or memory > pool.size:
                raise CannotCall(
                    f"A call of '{simulator.label}' needs cores: {cores}"
                    + (f" and memory: {size_text(memory)}" if memory else "")
                    + f", but this allocation has {pool.cores} and {size_text(pool.size)}."
                )
            wanted = {
                "cores": (cores, pool.cores),
                "memory": (memory // _MEGABYTE, pool.size // _MEGABYTE),
            }
            for kind, (need, size) in wanted.items():
                if need:
                    place = (need, size, pool.owner * _ROOM_FOR_A_POOL)
                    held.enter_context(_share(simulator, f"{kind}-{host}", *place, progress))
        yield


@contextmanager
def _share(
    simulator: Simulator,
    name: str,
    need: int,
    size: int,
    start: int,
    progress: Callable[[], None],
    is_vital: bool = True,
) -> Iterator[None]:
    """Hold `need` of the `size` bytes from `start` on."""
    path = Path(simulator.out, ".surrogate", "slots", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as lock:
        pause, places = 0.002, range(start, start + size - need + 1, need)
        try:
            while not any(try_lock(lock.fileno(), need, place) for place in places):
                progress()
                time.sleep(pause := min(1.2 * pause, LONGEST_PAUSE, simulator.timeout / 4))
        except OSError as error:
            if is_vital:
                raise CannotCall(f"{path} cannot be locked: {error.strerror}.") from None
        yield


def try_lock(descriptor: int, length: int = 0, start: int = 0) -> bool:
    """Lock a range of bytes, by default the whole file. False if another process holds it."""
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, length, start)
    except (BlockingIOError, PermissionError):
        return False
    return True
