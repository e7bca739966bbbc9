"""Calls of a Python function, in a process of its own.

There it has its own threads, and a hang or a crash costs one call and not the solver's run.
"""

import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from surrogate_core.digests import file_digest
from surrogate_core.simulators.simulator import Outcome, Simulator
from surrogate_core.simulators.supervision import Child

IMPORT_SECONDS = 120.0  # on top of the first call's time


class FunctionProcess:
    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self._running: tuple[Child, Connection] | None = None
        self.files: dict[str, str] = {}  # the data that it has read -> digest

    def call(self, x: dict[str, float], folder: Path, progress: Callable[[], None]) -> Outcome:
        study = self._simulator.study_folder
        if any(file_digest(Path(study, name)) != was for name, was in self.files.items()):
            self.end()
        if self._running and self._running[0].has_ended_within(0):
            self.end()
        grace = 0.0 if self._running else IMPORT_SECONDS
        child, connection = self._running or self._start()

        def has_answered_within(seconds: float) -> bool:
            return connection.poll(seconds) or child.has_ended_within(0)

        answer = None
        try:
            with suppress(EOFError, ConnectionError):
                connection.send(x)
                if stopped := child.watch(has_answered_within, progress, grace):
                    return stopped
                answer = connection.recv() if connection.poll() else None
            if answer is None:
                return child.failure()
        finally:
            if answer is None:
                self.end()
        outputs, traceback, self.files = answer
        if traceback:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "traceback.txt").write_text(traceback, errors="backslashreplace")
        return Outcome(outputs, traceback.partition("\n")[0])

    def end(self) -> None:
        if self._running:
            self._running[1].close()
            self._running[0].end()
        self._running, self.files = None, {}

    def _start(self) -> tuple[Child, Connection]:
        ours, theirs = socket.socketpair()
        program = [sys.executable, "-P", "-B", "-u", "-m", f"{__package__}.function_host"]
        with theirs:
            arguments = [*program, str(theirs.fileno()), self._simulator.program]
            folder = self._simulator.study_folder
            child = Child(self._simulator, arguments, cwd=folder, pass_fds=[theirs.fileno()])
        self._running = child, Connection(ours.detach())
        return self._running
