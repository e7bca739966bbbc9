"""Calls of a Python function, in a process and a folder of its own.

There it has its own threads, and a hang or a crash costs one call and not the solver's run.
"""

import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from surrogate_core.sources.simulator.data_files import DataFiles
from surrogate_core.sources.simulator.function_files import FunctionFiles
from surrogate_core.sources.simulator.simulator import Outcome, Simulator
from surrogate_core.sources.simulator.supervision import Child
from surrogate_core.system.file_tracking import Event

IMPORT_SECONDS = 120.0  # on top of the first call's time


class _Host(NamedTuple):
    child: Child
    connection: Connection
    files: FunctionFiles


class FunctionProcess:
    """Makes a function's calls, one at a time. Its process lasts until a call ends it."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self._host: _Host | None = None
        self.data = DataFiles(simulator, None)  # of its latest process

    def call(self, x: dict[str, float], folder: Path, progress: Callable[[], None]) -> Outcome:
        if self._host and self._host.child.has_ended_within(0):
            self.end()
        grace = 0.0 if self._host else IMPORT_SECONDS
        child, connection, files = self._host = self._host or self._start(progress)
        answers: list[tuple[dict[str, float], str]] = []

        def has_answered_within(seconds: float) -> bool:
            files.keep_up()
            deadline = time.monotonic() + seconds
            while (left := deadline - time.monotonic()) > 0 and connection.poll(left):
                if not isinstance(message := connection.recv(), Event):
                    answers.append(message)
                    return True
                files.before(message, progress)
                connection.send(None)
            return child.has_ended_within(0)

        try:
            stopped = None
            with suppress(EOFError, ConnectionError):
                files.keep_up()
                connection.send(x)
                stopped = child.watch(has_answered_within, progress, grace)
            outcome = self._outcome(*answers[0], folder) if answers else stopped or child.failure()
        finally:
            doubt = files.end_call()
            if not answers:
                self.end()
        return Outcome({}, doubt) if doubt and not outcome.error else outcome

    def end(self) -> None:
        if self._host:
            (child, connection, files), self._host = self._host, None
            connection.close()
            child.end()
            files.workspace.close()

    def _outcome(self, outputs: dict[str, float], traceback: str, folder: Path) -> Outcome:
        if traceback and self._host:
            private = str(self._host.files.workspace.folder)
            traceback = traceback.replace(private, self._simulator.study_folder)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "traceback.txt").write_text(traceback, errors="backslashreplace")
        return Outcome(outputs, traceback.partition("\n")[0])

    def _start(self, progress: Callable[[], None]) -> _Host:
        simulator, files = self._simulator, FunctionFiles(self._simulator, progress)
        self.data = files.data
        ours, theirs = socket.socketpair()
        program = [sys.executable, "-P", "-B", "-u", "-m", f"{__package__}.function_host"]
        with theirs:
            arguments, folder = [*program, str(theirs.fileno())], files.workspace.folder
            child = Child(simulator, arguments, cwd=folder, pass_fds=[theirs.fileno()])
        connection = Connection(ours.detach())
        order = simulator.inputs if simulator.takes_array else None
        with suppress(ConnectionError):  # the first call then finds it dead
            connection.send((simulator.program, order, simulator.study_folder, files.native_data()))
        return _Host(child, connection, files)
