"""Writing studies of trivial plug-ins, and timing commands on them."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

WORKERS = 2


class Cost(NamedTuple):
    seconds: float
    cpu: float  # seconds, of the command and the descendants that were waited for
    peak: int  # bytes, of the largest process


def measure(folder: Path, *command: object) -> Cost:
    started, peak, ended = time.perf_counter(), 0, threading.Event()
    with (folder / "output.log").open("w") as log:
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=log, stderr=log)

    def sample() -> None:
        nonlocal peak
        while not ended.wait(1):
            with suppress(psutil.Error):
                family = psutil.Process(process.pid).children(recursive=True)
                peak = max([peak, *(member.memory_info().rss for member in family)])

    threading.Thread(target=sample).start()
    _, status, usage = os.wait4(process.pid, 0)
    ended.set()
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit((folder / "output.log").read_text())
    seconds, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    return Cost(seconds, cpu, max(peak, usage.ru_maxrss * 1024))


def surrogate(folder: Path, command: str, *arguments: str) -> Cost:
    options = ["--workers", WORKERS] if command == "run" else arguments
    program = [sys.executable, "-m", "surrogate_core"]
    return measure(folder, *program, command, "study.yaml", *options)


def write_study(folder: Path, seeds: int, *experiments: dict[str, Any]) -> Path:
    shutil.copy(Path(__file__).with_name("trivial.py"), folder / "plugins.py")
    named = {f"e{number}": each for number, each in enumerate(experiments)}
    (folder / "study.yaml").write_text(json.dumps({"seeds": seeds, "experiments": named}))
    return folder


def write_sweep(folder: Path, plugin: str, seeds: int, levels: int, **params: Any) -> Path:
    """With `seeds` × `levels` trials, and every other setting at its default."""
    sweep = {"level": {"from": 1, "to": levels, "step": 1}}
    methods = {plugin: {"use": f"plugins:{plugin}", "params": params, "sweep": sweep}}
    kind = "models" if plugin == "Mean" else "solvers"
    return write_study(folder, seeds, {"problems": ["branin"], kind: methods})
