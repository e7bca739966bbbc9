"""Locks between real processes, and against other machines' leases under a clock of our own."""

import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from surrogate_core.core.errors import InputError
from surrogate_core.system import leases, locks
from surrogate_core.system.leases import Lease, leases_under, own_leases
from surrogate_core.system.locks import LockLost, locked, require_locks, try_lock

HOLDER = """
import sys
from pathlib import Path
from surrogate_core.system.locks import locked
with locked(Path(sys.argv[1]), length=2):
    print(flush=True)
    input()
"""


@pytest.fixture
def holder(tmp_path):
    """Another process, which holds the first two places of `lock`."""
    command = [sys.executable, "-c", HOLDER, tmp_path / "lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        yield process
        process.kill()


@pytest.fixture
def watch(monkeypatch):
    """Tries a lock once in each step of a clock, and returns the second in which it came free."""
    clock = SimpleNamespace(now=0, sleep=time.sleep, monotonic=lambda: clock.now)
    monkeypatch.setattr(leases, "time", clock)

    def watch(folder, seconds, step=1, meanwhile=lambda now: None):
        for waited in range(0, seconds, step):
            meanwhile(clock.now)
            if lease := try_lock(folder):
                own_leases.release(lease)
                return waited
            clock.now += step
        return None

    return watch


def foreign(folder, machine="far", renewed=0):
    """A lease of another machine, with a process id that is not in use here."""
    folder.mkdir(exist_ok=True)
    lease = Lease.new(folder, 0, 1)._replace(machine=machine, process=2**22 + 1)
    os.close(os.open(lease.file, os.O_CREAT))
    os.utime(lease.file, (renewed, renewed))
    return lease


def test_a_lock_is_free_beside_its_holder_and_as_soon_as_that_dies(tmp_path, holder):
    assert not try_lock(tmp_path / "lock", 2, [1])
    with locked(tmp_path / "lock", lambda: pytest.fail("It waited."), 2, [0, 2]):
        assert {each[1:3] for each in leases_under(tmp_path)} == {(0, 2), (2, 4)}
    with locked(tmp_path / "lock", on_wait=holder.kill):
        assert holder.wait(10) == -9
    assert not leases_under(tmp_path)


def test_ranges_of_any_lengths_never_overlap(tmp_path):
    in_use, most = [0] * 6, [0]

    def work(seed):
        rng = random.Random(seed)
        for _ in range(25):
            length = rng.choice([1, 1, 2, 3])
            starts = range(0, 7 - length, length)
            with locked(tmp_path / "lock", length=length, starts=starts, longest_pause=0.002):
                (lease,) = locks._thread.leases
                in_use[lease.start : lease.stop] = [n + 1 for n in in_use[lease.start : lease.stop]]
                most[0] = max(most[0], sum(in_use))
                time.sleep(0.001)
                assert in_use[lease.start : lease.stop] == [1] * length
                in_use[lease.start : lease.stop] = [0] * length

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    assert 3 < most[0] <= 6


@pytest.mark.parametrize("their_clock", [0, 4e9])
def test_a_lease_expires_after_90_silent_seconds_whatever_its_clock(tmp_path, watch, their_clock):
    lease = foreign(tmp_path / "lock")

    def renew(now):  # as a cache of 60 seconds shows it
        os.utime(lease.file, (their_clock + now // 70, their_clock + now // 70))

    assert watch(tmp_path / "lock", 701, meanwhile=renew) is None
    assert 89 <= watch(tmp_path / "lock", 200) <= 95


def test_an_outage_that_stops_the_watcher_too_expires_no_lease(tmp_path, watch):
    foreign(tmp_path / "lock")
    assert watch(tmp_path / "lock", 4 * 3600, step=3600) is None


def test_a_dead_machine_is_waited_for_only_once(tmp_path, watch):
    foreign(tmp_path / "lock"), foreign(tmp_path / "licences")
    alive, elsewhere = foreign(tmp_path / "calls"), foreign(tmp_path / "calls", "near")
    assert watch(tmp_path / "lock", 200, meanwhile=lambda now: os.utime(alive.file, (now, now)))
    assert set(leases_under(tmp_path)) == {alive, elsewhere}


def test_a_holder_learns_that_it_has_lost_its_lock(tmp_path):
    with locked(tmp_path / "lock"):
        require_locks()
        leases_under(tmp_path)[0].remove()
        with pytest.raises(LockLost, match="taken over"):
            require_locks()
    require_locks()


@pytest.mark.parametrize("text", ["1", "-90", "1.5", "ten", "9" * 300])
def test_a_bad_lease_time_is_refused(tmp_path, monkeypatch, text):
    monkeypatch.setenv("SURROGATE_LOCK_SECONDS", text)
    with pytest.raises(InputError, match="SURROGATE_LOCK_SECONDS"):
        try_lock(tmp_path)
