"""Trials that fail in every way, in real processes."""

import os

import psutil
import pytest

from surrogate_core.execution.isolation.runner import Halted, Request
from surrogate_core.execution.isolation.supervisor import TrialSupervisor
from surrogate_core.journal.record import Status
from surrogate_core.study.fingerprint import fingerprint
from surrogate_core.study.planning.block import Origin
from surrogate_core.system.processes import ResourceLimits, ResourcePool
from surrogate_core.trials.task import Task

TASKS = """
import ctypes, os, signal, subprocess, sys, time, warnings

time.sleep(float(os.environ.get("SLOW_IMPORT", 0)))
hoard = []

def do(name, progress):
    return globals()[name](progress) or {}

def fine(progress):
    warnings.warn("mind the gap")
    return {"pid": os.getpid(), "threads": os.environ["OPENBLAS_NUM_THREADS"]}

def steady(progress):
    for _ in range(40):
        time.sleep(0.05)
        progress()

def daemon(progress):
    start = "setsid sleep 100 >/dev/null & echo $!"
    return {"pid": int(subprocess.check_output(start, shell=True))}

def raises(progress): raise KeyError("lost")
def quits(progress): sys.exit(4)
def vanishes(progress): os._exit(7)
def segfaults(progress): ctypes.string_at(0)
def killed(progress): os.kill(os.getpid(), signal.SIGKILL)
def hangs(progress): ctypes.PyDLL(None).sleep(100)  # in native code, holding the GIL
def forks_and_dies(progress): os._exit(7) if os.fork() else time.sleep(100)
def fills_disk(progress): os.write(os.open("/dev/full", os.O_WRONLY), b"x")

def peaks(progress): b"x" * 500_000_000
def asks_too_much(progress): bytearray(2**60)
def leaks(progress): hoard.append(b"x" * 100_000_000)
def swells(progress):
    hoard.append(b"x" * 500_000_000)
    time.sleep(1)
def delegates(progress):
    subprocess.run([sys.executable, "-c", "import time; x = b'x' * 500_000_000; time.sleep(30)"])
"""
MEMORY = ResourceLimits(60, 400_000_000)


@pytest.fixture
def start(write):
    folder, supervisors = str(write(TASKS, "tasks.py").parent), []
    origin = Origin("a/b", "tasks:do", None, fingerprint("tasks"))

    def start():
        supervisors.append(supervisor := TrialSupervisor(folder))

        def run(*names, limits=MEMORY):
            records = []
            while left := [Task(b"", {"name": name}, {}) for name in names[len(records) :]]:
                records += [
                    record for record, _ in supervisor.run(Request(origin, left, {}, limits))
                ]
            return records

        run.close = supervisor.close
        return run

    yield start
    for supervisor in supervisors:
        supervisor.close()


def test_one_single_threaded_process_serves_task_after_task(start):
    run = start()
    first, second = (record.result() for record in run("fine") + run("fine"))
    assert first == second
    assert (first["threads"], first["warnings"]) == ("1", "UserWarning: mind the gap")


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [
        ("raises", Status.error, "KeyError: 'lost'"),
        ("quits", Status.error, "SystemExit: 4"),
        ("vanishes", Status.crashed, "exited with code 7"),
        ("forks_and_dies", Status.crashed, "exited with code 7"),
        ("segfaults", Status.crashed, "signal 11"),
        ("killed", Status.crashed, "signal 9"),
        ("hangs", Status.timeout, "No progress for 0.5 seconds"),
        ("peaks", Status.crashed, "memory limit of 400 MB"),
        ("swells", Status.crashed, "memory limit of 400 MB"),
        ("delegates", Status.crashed, "memory limit of 400 MB"),
        ("asks_too_much", Status.crashed, "MemoryError"),
    ],
)
def test_a_failure_costs_only_its_own_task(start, name, status, words):
    limits = MEMORY._replace(timeout=0.5) if name == "hangs" else MEMORY
    records = start()("fine", name, "fine", limits=limits)
    assert [record.status for record in records] == [Status.ok, status, Status.ok]
    assert words in records[1].result()["message"]


def test_memory_that_earlier_tasks_leaked_is_not_held_against_one(start):
    assert {record.status for record in start()(*["leaks"] * 8)} == {Status.ok}


@pytest.mark.parametrize(("size", "status"), [(5e8, Status.crashed), (2e10, Status.ok)])
def test_a_trial_may_pass_its_share_only_while_the_pool_has_room(start, monkeypatch, size, status):
    share = 1e8
    for name, value in (
        ResourcePool(os.getpid(), int(size), int(size / share), 2).as_environment().items()
    ):
        monkeypatch.setenv(name, value)
    (record,) = start()("swells", limits=ResourceLimits(60))
    assert record.status is status


def test_a_full_disk_is_no_failure_of_the_trial(start):
    with pytest.raises(Halted, match="No space left"):
        start()("fills_disk")


def test_neither_imports_nor_steady_progress_time_out(start, monkeypatch):
    monkeypatch.setenv("SLOW_IMPORT", "1.5")
    assert start()("steady", limits=ResourceLimits(1))[0].status is Status.ok


@pytest.mark.parametrize("ending", ["close", "segfaults"])
def test_even_a_daemon_ends_with_the_process_that_started_it(start, ending):
    run = start()
    pid = run("daemon")[0].result()["pid"]
    assert psutil.pid_exists(pid)
    run.close() if ending == "close" else run(ending)
    assert not psutil.pid_exists(pid)
