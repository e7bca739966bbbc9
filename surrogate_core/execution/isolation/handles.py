"""A worker's handles on its nursery and its runners."""

import os
import select
import socket
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from surrogate_core.execution.isolation.dependency_tracker import Reads
from surrogate_core.study.fingerprint import OURS
from surrogate_core.study.planning.block import Origin
from surrogate_core.system.environment import FIXED_HASHES, ONE_THREAD
from surrogate_core.system.processes import Pool, ProcessTree

COMPILED_CODE = "surrogate_core.models.compiled:"
CLEANING_SECONDS = 10


def own_code(origin: Origin) -> list[str]:
    """What to load of surrogate-core before a block's tasks start."""
    targets = [name for name in (origin.function, origin.plugin) if name and name.startswith(OURS)]
    uses_models = any(module.startswith(f"{OURS}.models") for module in origin.code.sources)
    return [*targets, COMPILED_CODE] if uses_models else targets


class RunnerProcess:
    def __init__(self, connection: Connection, lifeline: socket.socket, reads: Reads) -> None:
        self.connection, self._lifeline, self.reads = connection, lifeline, reads
        self.family: ProcessTree | None = None  # known once it has started
        self.tasks_done = 0
        self._poll = select.poll()
        self._poll.register(connection, select.POLLIN)

    def speaks_within(self, seconds: float) -> bool:
        """Its death counts as speaking, since the keeper ends all that share its socket."""
        return bool(self._poll.poll(1000 * seconds))

    def exit_code(self) -> int | None:
        """Waits until all that it started has ended. None if the keeper cannot say."""
        self._lifeline.settimeout(CLEANING_SECONDS)
        with suppress(OSError, ValueError):
            return int(self._lifeline.recv(100))
        return None

    def end(self) -> None:
        with self._lifeline, self.connection, suppress(OSError):
            self._lifeline.shutdown(socket.SHUT_WR)
            self.exit_code()


class ForkServer:
    """A plain subprocess: Dask's workers are daemons, which multiprocessing allows no children."""

    def __init__(self, study_folder: str, pool: Pool | None) -> None:
        self._study_folder = study_folder
        self._control, theirs = socket.socketpair()
        program = [sys.executable, "-P", "-u", "-m", f"{__package__}.fork_server"]
        shared = pool.as_environment() if pool else {}
        with theirs:
            self._process = subprocess.Popen(
                [*program, str(theirs.fileno()), study_folder],
                env=os.environ | ONE_THREAD | FIXED_HASHES | shared,
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                # Out of reach of Ctrl-C, which must leave a trial pending rather than failed.
                start_new_session=True,
            )

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def start_runner(self, origin: Origin) -> RunnerProcess:
        (ours, theirs), (lifeline, kept) = socket.socketpair(), socket.socketpair()
        with theirs, kept, suppress(ConnectionError):  # the runner's handle then finds it dead
            targets = " ".join([*own_code(origin), "\n"]).encode()
            socket.send_fds(self._control, [targets], [theirs.fileno(), kept.fileno()])
        return RunnerProcess(Connection(ours.detach()), lifeline, Reads(origin, self._study_folder))

    def end(self) -> None:
        self._control.close()
        self._process.kill()
        self._process.wait()
