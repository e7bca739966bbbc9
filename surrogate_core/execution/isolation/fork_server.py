"""The fork server: a process that has our libraries loaded, and from which runners are forked.

A new runner, such as one after a crash, therefore costs no imports. No plug-in's code runs in the
server, so there is no thread to make a fork unsafe.

Between the server and each runner stands a reaper. It ends the runner and all that the runner
started, when the runner dies or when the worker closes its end of a socket, the lifeline, if only
by being killed. It then sends the runner's exit code through the lifeline.
"""

import os
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path

from surrogate_core.core.targets import load, look_beside
from surrogate_core.execution.isolation.runner import Runner
from surrogate_core.study.fingerprint import OURS
from surrogate_core.study.planning.block import Origin
from surrogate_core.system import processes
from surrogate_core.system.environment import FIXED_HASHES, ONE_THREAD

COMPILED_CODE = "surrogate_core.models.compiled:"
SOURCES = ("surrogate_core.problems.registry:", "surrogate_core.sources.simulator.source:")


class ForkServer:
    """A worker's handle on its fork server, which is started again if it dies.

    It is a plain subprocess: Dask's workers are daemons, which multiprocessing allows no children.
    """

    def __init__(self, study_folder: str, pool: processes.ResourcePool | None) -> None:
        self._study_folder = study_folder
        self._variables = ONE_THREAD | FIXED_HASHES | (pool.as_environment() if pool else {})
        self._start()

    def start_runner(self, origin: Origin) -> tuple[Connection, socket.socket]:
        """Fork a runner, and return the connection to it and its lifeline."""
        if self._process.poll() is not None:
            self.end()
            self._start()
        (ours, theirs), (lifeline, kept) = Pipe(), socket.socketpair()
        with theirs, kept, suppress(ConnectionError):  # the supervisor then finds the runner dead
            targets = " ".join([*own_code(origin), "\n"]).encode()
            socket.send_fds(self._control, [targets], [theirs.fileno(), kept.fileno()])
        return ours, lifeline

    def end(self) -> None:
        self._control.close()
        self._process.kill()
        self._process.wait()

    def _start(self) -> None:
        self._control, theirs = socket.socketpair()
        with theirs:
            command = processes.module_command(__name__, theirs.fileno(), self._study_folder)
            self._process = processes.start_process(
                command, env=os.environ | self._variables, pass_fds=[theirs.fileno()]
            )


def own_code(origin: Origin) -> list[str]:
    """Return the parts of surrogate-core to load before a block's tasks start."""
    targets = [name for name in (origin.function, origin.plugin) if name and name.startswith(OURS)]
    uses_models = any(f"{OURS}.models.{part}" in origin.code.sources for part in ("gp", "svr"))
    uses_problems = f"{OURS}.core.problem" in origin.code.sources
    return [*targets, *[COMPILED_CODE] * uses_models, *SOURCES * uses_problems]


def serve(control: socket.socket, study_folder: str) -> None:
    """Fork a runner for each request: the targets to load, a connection and a lifeline."""
    signal.pthread_sigmask(signal.SIG_SETMASK, [])  # the worker's blocks are not for plug-ins
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no reaper stays as a zombie
    look_beside(study_folder)
    while (request := socket.recv_fds(control, 10_000, 2))[1]:
        targets, descriptors = request[:2]
        for target in targets.decode().split():
            load(target)
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        _fork(_reap, control, *descriptors, study_folder)
        for descriptor in descriptors:
            os.close(descriptor)


def _reap(control: socket.socket, connection: int, lifeline: int, study_folder: str) -> None:
    control.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # Even a daemon then stays our descendant.
    processes.set_process_option(processes.CHILD_SUBREAPER, 1)
    runner = _fork(_run, connection, lifeline, study_folder)
    os.close(connection)
    signal.signal(signal.SIGTERM, lambda *_: processes.kill(runner))

    def end_with_the_worker() -> None:
        with suppress(OSError):
            os.read(lifeline, 1)
        processes.kill(runner)

    threading.Thread(target=end_with_the_worker, daemon=True).start()
    while (ended := os.wait())[0] != runner:
        pass
    processes.kill(-runner)
    processes.end_descendants()
    with suppress(OSError):
        os.write(lifeline, str(os.waitstatus_to_exitcode(ended[1])).encode())


def _run(connection: int, lifeline: int, study_folder: str) -> None:
    os.close(lifeline)
    os.setsid()
    processes.set_process_option(processes.PARENT_DEATH_SIGNAL, signal.SIGKILL)
    with suppress(OSError):  # short of memory, the kernel should take a trial and not a worker
        Path("/proc/self/oom_score_adj").write_text("1000")
    os.chdir(study_folder)
    # Python trusts bytecode when the source has the same size and second, so it can miss an edit.
    sys.dont_write_bytecode = True
    with suppress(EOFError, ConnectionError):
        Runner(Connection(connection), study_folder).serve()


def _fork(function: Callable[..., None], *arguments: object) -> int:
    if pid := os.fork():
        return pid
    try:
        function(*arguments)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2])
    os._exit(0)  # unloading the libraries would only keep the worker waiting
