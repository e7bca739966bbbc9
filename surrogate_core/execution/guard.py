"""Runs tasks in a reusable child process, so that a hang or a crash costs only its own trial.

Signals cannot stop native code, so a deadline needs a process to kill. It is a plain subprocess
because Dask's workers are daemons, which multiprocessing allows no children.
"""

import os
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from surrogate_core.execution import child
from surrogate_core.storage.journal import Entry
from surrogate_core.storage.record import Record, Status
from surrogate_core.trials.task import Task

# Workers already fill the cores, and threaded BLAS would round differently from run to run.
ONE_THREAD = dict.fromkeys(
    [
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
    ],
    "1",
)
CHECK_SECONDS = 0.25


class Guard:
    def __init__(self, plugin_folder: str) -> None:
        self._plugin_folder = plugin_folder
        self._child: _Child | None = None

    def run(self, task: Task, inputs: dict[str, Entry], timeout: float) -> Record:
        if self._child and self._child.has_ended():  # between tasks, so no trial is to blame
            self.close()
        grace = 0.0 if self._child else child.LOADING_SECONDS
        process = self._child = self._child or _Child(self._plugin_folder)

        started = time.monotonic()
        try:
            process.connection.send((task, inputs))
            while process.speaks_within(timeout + grace + child.HEARTBEAT_SECONDS):
                reply = process.connection.recv()
                if isinstance(reply, Record):
                    return reply
                grace = reply
            status, message = Status.timeout, f"No progress for {timeout:g} seconds."
        except (EOFError, OSError):
            status, message = Status.crashed, f"The trial's process {process.cause_of_death()}."
        self.close()
        return Record.of(status, time.monotonic() - started, message=message, timeout=timeout)

    def close(self) -> None:
        if self._child:
            self._child.end()
            self._child = None


class _Child:
    def __init__(self, plugin_folder: str) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            arguments = [str(theirs.fileno()), str(os.getpid()), plugin_folder]
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", child.__name__, *arguments],
                # A fixed hash seed, because the order of a set can reach a plug-in's numbers.
                env=os.environ | ONE_THREAD | {"PYTHONHASHSEED": "0"},
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                # Out of reach of Ctrl-C, which must leave the trial pending rather than failed.
                start_new_session=True,
            )
        self.connection = Connection(ours.detach())
        self._poll = select.poll()
        self._poll.register(self.connection, select.POLLIN)

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def speaks_within(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if self._poll.poll(1000 * min(left, CHECK_SECONDS)):
                return True
            if self.has_ended():  # a process that it forked can hold the socket open
                raise EOFError
        return bool(self._poll.poll(0))

    def cause_of_death(self) -> str:
        try:
            code = self._process.wait(5)
        except subprocess.TimeoutExpired:
            return "closed its connection"
        if code < 0:
            return f"was ended by signal {-code} ({signal.strsignal(-code)})"
        return f"exited with code {code}"

    def end(self) -> None:
        """End the child and all that it started."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self.connection.close()
