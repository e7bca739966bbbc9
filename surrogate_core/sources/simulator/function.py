"""Calling a user's Python function, in a process and a folder of its own.

There it has its own threads, and a hang or a crash costs one call and not the solver's run.
"""

from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Pipe
from pathlib import Path

from surrogate_core.core.evaluation import Progress
from surrogate_core.core.inputs import Value
from surrogate_core.sources.simulator.file_use import DataFiles, FunctionFiles
from surrogate_core.sources.simulator.simulator import CallResult, Simulator, Variables
from surrogate_core.system.file_tracking import FileEvent
from surrogate_core.system.processes import ChildProcess, ProcessFailure, Supervisor, module_command

IMPORT_SECONDS = 120.0  # on top of the first call's time


class _Host(ChildProcess):
    """One process that runs `function_host`, with its workspace."""

    def __init__(self, simulator: Simulator, progress: Progress, variables: Variables) -> None:
        self.files, self._limits = FunctionFiles(simulator, progress), simulator.limits
        self._connection, theirs = Pipe()
        with theirs:
            command = module_command(f"{__package__}.function_host", theirs.fileno())
            folder = self.files.workspace.folder
            super().__init__(command, env=variables, cwd=folder, pass_fds=[theirs.fileno()])
        order = simulator.inputs if simulator.takes_array else None
        with suppress(ConnectionError):  # the first call then finds it dead
            function = simulator.program, order, simulator.params
            self._connection.send((*function, simulator.study_folder, self.files.native_data()))

    def ask(
        self, x: dict[str, Value], variables: Variables, progress: Progress, grace: float
    ) -> tuple[dict[str, float], str]:
        """Return the function's outputs and its traceback, or raise ProcessFailure."""

        def check() -> None:
            progress()
            self.files.synchronise()
            if self.has_ended_within(0) and not self._connection.poll():
                raise EOFError  # a process that it forked keeps the connection open

        with suppress(EOFError, ConnectionError):
            self.files.synchronise()
            self._connection.send((x, variables))
            supervisor = Supervisor(self._limits, check, grace)
            while True:
                supervisor.wait(self._connection.poll, self.tree)
                if not isinstance(message := self._connection.recv(), FileEvent):
                    return message
                self.files.prepare_for(message, progress)
                self._connection.send(None)
        raise ProcessFailure.of_exit(self.process.wait())

    def end(self, on_wait: Callable[[], None] = lambda: None) -> None:
        self._connection.close()
        super().end(on_wait)
        self.files.workspace.close()


class FunctionProcess:
    """Makes a function's calls, one at a time. Its process lasts until a call ends it."""

    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self._host: _Host | None = None
        self.data = DataFiles(simulator, None)  # of its latest process

    def call(
        self,
        x: dict[str, Value],
        folder: Path,
        progress: Progress,
        variables: Variables | None = None,
    ) -> CallResult:
        if self._host and self._host.has_ended_within(0):
            self.end()
        grace = 0.0 if self._host else IMPORT_SECONDS
        host = self._host = self._host or _Host(
            self._simulator, progress, variables or self._simulator.environment()
        )
        self.data = host.files.data
        try:
            outputs, traceback = host.ask(x, variables or {}, progress, grace)
        except BaseException:
            try:
                host.files.end_call()
            finally:
                self.end(progress)
            raise
        doubt = host.files.end_call()
        if not traceback:
            return CallResult({}, doubt) if doubt else CallResult(outputs)
        traceback = traceback.replace(str(host.files.workspace.folder), self.data.study_folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "traceback.txt").write_text(traceback, errors="backslashreplace")
        return CallResult(outputs, traceback.partition("\n")[0])

    def end(self, on_wait: Callable[[], None] = lambda: None) -> None:
        host, self._host = self._host, None
        if host:
            host.end(on_wait)
