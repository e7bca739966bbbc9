"""Locks that hold across the nodes of a cluster, and that no one ever has to remove.

A lock is a folder, and has numbered places. To take some, a process puts a lease in the folder and
then lists it. If another lease overlaps its own, it withdraws and tries again. Of two that try at
once, at least one sees the other. So this needs no `flock`, which may be missing or local to a
node, but only that a listing made after a write to the folder comes from the file server.
"""

import os
import random
import threading
import time
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from surrogate_core.core.errors import GO_ON, RunError
from surrogate_core.system.leases import Lease, Watch, leases_in, own_leases

LONGEST_PAUSE = 0.5  # in seconds, between two attempts
MOST_CHOICES = 100  # of free places, among which processes that have collided pick

_random = random.SystemRandom()  # which a plug-in cannot seed, and a fork does not copy
# By folder. They outlast one wait, or a dead holder's place among several might never come free.
_watches: dict[Path, dict[Lease, Watch]] = {}


class LockLost(RunError):
    """This process was cut off or suspended for so long that another has taken its lock."""

    def __init__(self, lease: Lease) -> None:
        super().__init__(f"Another process has taken over the lock {lease.folder}. {GO_ON}")
        self.folder = lease.folder


class _Thread(threading.local):
    def __init__(self) -> None:
        self.leases: list[Lease] = []


_thread = _Thread()
os.register_at_fork(after_in_child=lambda: setattr(_thread, "leases", []))


@contextmanager
def locked(
    folder: Path,
    on_wait: Callable[[], None] = lambda: None,
    length: int = 1,
    starts: Sequence[int] = (0,),
    longest_pause: float = LONGEST_PAUSE,
) -> Iterator[int]:
    """Hold `length` places from the first of the ascending `starts` to come free, and give it.

    `on_wait` is called before every pause. A thread that asks for a place twice waits for itself.
    """
    pause = 0.002
    while not (lease := try_lock(folder, length, starts)):
        on_wait()
        pause = min(1.2 * pause, longest_pause, LONGEST_PAUSE)
        time.sleep(_random.uniform(pause / 2, pause))  # or two could withdraw in step for ever
    (held := _thread.leases).append(lease)
    try:
        yield lease.start
    finally:
        held.remove(lease)
        own_leases.release(lease)


def try_lock(folder: Path, length: int = 1, starts: Sequence[int] = (0,)) -> Lease | None:
    """Return a lease, for `own_leases.release`, or None if others are in the way."""
    others = leases_in(folder)
    for is_first_try in (True, False):
        if not (free := _free_starts(folder, others, length, starts)):
            break
        # The lowest leaves room for longer ranges, but all who start together pick it.
        start = free[0] if is_first_try else _random.choice(free)
        own_leases.add(lease := Lease.new(folder, start, start + length))
        is_alone = False
        try:
            others = [each for each in leases_in(folder) if each != lease]
            if is_alone := not any(each.overlaps(start, start + length) for each in others):
                return lease
        finally:
            if not is_alone:
                own_leases.release(lease)
    return None


def require_locks(renew: bool = True) -> None:
    """Raise LockLost unless this thread still has the locks of all its `locked` blocks.

    Without `renew`, the last renewal answers, so a file server that is down holds nothing up.
    """
    for lease in _thread.leases:
        if not (own_leases.renew(lease) if renew else lease in own_leases):
            raise LockLost(lease)


def _free_starts(
    folder: Path, leases: list[Lease], length: int, starts: Sequence[int]
) -> list[int]:
    """Return the starts that no lease covers, after removing those in the way that have expired."""
    known = _watches.get(folder, {})
    watches = _watches[folder] = {each: known[each] for each in leases if each in known}
    in_the_way = [
        lease
        for lease in leases
        if lease.overlaps(starts[0], starts[-1] + length)
        and not watches.setdefault(lease, Watch(lease)).expire_if_due()
    ]
    covered = {
        at
        for each in in_the_way
        for at in starts[bisect_right(starts, each.start - length) : bisect_left(starts, each.stop)]
    }
    free = (at for at in starts if at not in covered)
    return list(islice(free, MOST_CHOICES))
