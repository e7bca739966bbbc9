import psutil
import pytest

from surrogate_core.execution.guard import Guard
from surrogate_core.storage.record import Status
from surrogate_core.trials.task import Task

TASKS = """
import ctypes, os, subprocess, sys, time, warnings

time.sleep(float(os.environ.get("SLOW_IMPORT", 0)))

def fine(progress):
    warnings.warn("mind the gap")
    return {"pid": os.getpid(), "threads": os.environ["OPENBLAS_NUM_THREADS"]}

def steady(progress):
    for _ in range(40):
        time.sleep(0.05)
        progress()
    return {}

def spawns(progress): return {"pid": subprocess.Popen(["sleep", "100"]).pid}
def raises(progress): raise KeyError("lost")
def quits(progress): sys.exit(4)
def vanishes(progress): os._exit(7)
def segfaults(progress): ctypes.string_at(0)
def hangs(progress): ctypes.PyDLL(None).sleep(100)  # in native code, holding the GIL
"""


@pytest.fixture
def guard(write):
    guard = Guard(str(write(TASKS, "tasks.py").parent))
    yield guard
    guard.close()


def run(guard, name, timeout=60):
    return guard.run(Task(b"", f"tasks:{name}", {}, {}, None), {}, timeout)


def test_one_single_threaded_process_serves_task_after_task(guard):
    first, second = run(guard, "fine").result(), run(guard, "fine").result()
    assert first == second
    assert (first["threads"], first["warnings"]) == ("1", "UserWarning: mind the gap")


@pytest.mark.parametrize(
    ("name", "timeout", "status", "words"),
    [
        ("raises", 60, Status.error, "KeyError: 'lost'"),
        ("quits", 60, Status.error, "SystemExit: 4"),
        ("vanishes", 60, Status.crashed, "exited with code 7"),
        ("segfaults", 60, Status.crashed, "signal 11"),
        ("hangs", 0.3, Status.timeout, "No progress for 0.3 seconds"),
    ],
)
def test_a_failure_costs_only_its_own_task(guard, name, timeout, status, words):
    record = run(guard, name, timeout)
    assert record.status is status
    assert words in record.result()["message"]
    assert run(guard, "fine").status is Status.ok


def test_neither_imports_nor_steady_progress_time_out(guard, monkeypatch):
    monkeypatch.setenv("SLOW_IMPORT", "1.5")
    assert run(guard, "steady", timeout=1).status is Status.ok


def test_closing_ends_what_a_task_started(guard):
    process = psutil.Process(run(guard, "spawns").result()["pid"])
    guard.close()
    _, alive = psutil.wait_procs([process], timeout=5)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)
