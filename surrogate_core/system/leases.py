"""Leases: the files that stand for locks, which their holders renew and which others may expire.

A lease is an empty file. Its name says what it covers and whose it is, and is never used again, so
to remove an expired lease cannot harm a later one. It has expired in either of two cases:

- Its process, on this machine, has ended.
- Another process has watched its time stay the same for as many seconds as its name says. That
  time is only compared with itself, so no clocks need agree.
"""

import math
import mmap
import os
import signal
import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import psutil

from surrogate_core.core.digests import digest, signature
from surrogate_core.core.errors import InputError
from surrogate_core.core.file_attributes import SECOND_NS, names_in
from surrogate_core.system.clocks import may_be_since

SECONDS_VARIABLE = "SURROGATE_LOCK_SECONDS"
DEFAULT_SECONDS = 90  # well above the 60 for which NFS may cache a file's time
LEAST_SECONDS = 9  # so that a lease's time changes with each renewal, also in whole seconds
RENEWALS = 9  # in the seconds of a lease


class Lease(NamedTuple):
    """One process's lease on the places from `start` up to `stop` of a lock."""

    folder: Path
    start: int
    stop: int
    seconds: int
    machine: str
    process: int
    token: str

    @classmethod
    def new(cls, folder: Path, start: int, stop: int) -> Self:
        whose = this_machine(), os.getpid(), uuid.uuid4().hex[:12]
        return cls(folder, start, stop, lease_seconds(), *whose)

    @property
    def file(self) -> str:
        return f"{self.folder}/{'-'.join(map(str, self[1:]))}"

    def overlaps(self, start: int, stop: int) -> bool:
        return self.start < stop and start < self.stop

    def renewed(self) -> int | None:
        """Return the time of its last renewal, or None if it is gone."""
        return found.modified_ns if (found := signature(self.file)) else None

    def has_ended(self) -> bool:
        """Return whether its process is known to have ended, which only its machine can tell."""
        return self.machine == this_machine() and not _is_running(self.process)

    def looks_alive(self) -> bool:
        """Return a guess that takes no waiting, and that a wrong clock can mislead."""
        if self.machine == this_machine():
            return not self.has_ended()
        since = time.monotonic_ns() - self.seconds * SECOND_NS
        return (renewed := self.renewed()) is not None and may_be_since(renewed, self.folder, since)

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self.file)  # noqa: PTH108 - runs for every call


def leases_in(folder: Path) -> list[Lease]:
    leases = []
    for name in names_in(folder):
        with suppress(ValueError):  # not ours
            start, stop, seconds, machine, process, token = name.split("-")
            numbers = int(start), int(stop), int(seconds)
            leases.append(Lease(folder, *numbers, machine, int(process), token))
    return leases


def leases_under(root: Path) -> list[Lease]:
    """Return the leases of all the locks in a folder."""
    return [lease for name in names_in(root) for lease in leases_in(root / name)]


def lease_seconds() -> int:
    text = os.environ.get(SECONDS_VARIABLE) or str(DEFAULT_SECONDS)
    if not text.isdecimal() or not LEAST_SECONDS <= int(text) < 10**7:
        raise InputError(
            f"{SECONDS_VARIABLE} is {text!r}. Give a whole number of seconds, "
            f"from {LEAST_SECONDS} to 9999999."
        )
    return int(text)


@cache
def this_machine() -> str:
    """Return a name that is shared only by processes which can see each other's ids."""
    facts = [socket.gethostname()]
    with suppress(OSError):  # only Linux has these
        facts.append(Path("/proc/sys/kernel/random/boot_id").read_text())
        facts.append(str(Path("/proc/self/ns/pid").readlink()))
    return digest(facts).hex()[:12]


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
        return psutil.Process(process).status() != psutil.STATUS_ZOMBIE
    except (PermissionError, psutil.Error):  # another user's may be hidden
        return True
    except ProcessLookupError:
        return False


class _Holdings:
    """The leases of this process, which one thread renews for as long as there are any."""

    def __init__(self) -> None:
        self.forget()
        self._roots: set[Path] = set()
        self._note_for_parent: mmap.mmap | None = None
        os.register_at_fork(after_in_child=self.forget)

    def forget(self) -> None:
        self._leases: set[Lease] = set()
        self._changing, self._is_renewing = threading.Lock(), False

    def __contains__(self, lease: Lease) -> bool:
        return lease in self._leases

    def add(self, lease: Lease) -> None:
        if self._note_for_parent and (root := lease.folder.parent) not in self._roots:
            self._roots.add(root)
            self._note_for_parent.write(os.fsencode(root.absolute()) + b"\0")
        try:
            os.close(os.open(lease.file, os.O_WRONLY | os.O_CREAT, 0o666))
        except FileNotFoundError:
            lease.folder.mkdir(parents=True, exist_ok=True)
            Path(lease.file).touch()
        with self._changing:
            self._leases.add(lease)
            if not self._is_renewing:
                pause, self._is_renewing = lease.seconds / RENEWALS, True
                threading.Thread(target=self._keep_renewing, args=[pause], daemon=True).start()

    def renew(self, lease: Lease) -> bool:
        """Renew a lease, or return False if another process has expired it."""
        try:
            os.utime(lease.file)
        except FileNotFoundError:
            self._leases.discard(lease)
        return lease in self

    def release(self, lease: Lease) -> None:
        self._leases.discard(lease)
        if lease.process == os.getpid():  # and not a fork's parent
            lease.remove()

    @contextmanager
    def releasing_for_child(self) -> Iterator[None]:
        """Release the leases of a child that is forked in the block, and is dead at its end.

        Other machines would have to wait for them to expire.
        """
        with mmap.mmap(-1, 2**16) as self._note_for_parent:
            yield
            roots = filter(None, self._note_for_parent.read().split(b"\0"))
        self._note_for_parent = None
        with suppress(OSError):
            for root in roots:
                for lease in filter(Lease.has_ended, leases_under(Path(os.fsdecode(root)))):
                    lease.remove()

    def _keep_renewing(self, pause: float) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # they are for others
        while True:
            time.sleep(pause)
            with self._changing:
                if not (leases := self._leases.copy()):
                    self._is_renewing = False
                    return
            for lease in leases:
                with suppress(OSError):  # the file server may be back by the next time
                    self.renew(lease)


own_leases = _Holdings()


@dataclass
class Watch:
    """What this process has seen of another's lease, for which it has had to wait."""

    lease: Lease
    _renewed: int | None = None
    _looked: float = -math.inf
    _silence: float = 0.0
    _neighbours: dict[Lease, int | None] = field(default_factory=dict)

    def expire_if_due(self) -> bool:
        """Look at the lease if it is time to, and return whether it has now been removed."""
        lease, pause = self.lease, self.lease.seconds / RENEWALS
        if lease.has_ended():
            lease.remove()
            return True
        if time.monotonic() - self._looked < pause / 2:
            return False
        renewed, now = lease.renewed(), time.monotonic()
        if renewed is None or renewed != self._renewed:
            self._silence, self._neighbours = 0.0, {}
        else:
            # A long gap counts little: if the file server or the whole job stood still, the holder
            # had no chance either.
            self._silence += min(now - self._looked, pause)
        self._renewed, self._looked = renewed, now
        if self._silence > 1.5 * pause and not self._neighbours:
            # If its machine has died, no one should have to wait again for its other leases.
            self._neighbours = {
                each: each.renewed()
                for each in leases_under(lease.folder.parent)
                if each.machine == lease.machine and each.seconds <= lease.seconds
            }
        if self._silence < lease.seconds:
            return False
        for each, was in self._neighbours.items():
            if each.renewed() == was:
                each.remove()
        lease.remove()
        return True
