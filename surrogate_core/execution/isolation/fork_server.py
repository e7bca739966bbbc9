"""The fork server: a process that has our libraries loaded, and from which runners are forked.

A new runner, such as one after a crash, therefore costs no imports. No plug-in's code runs in the
server, so there is no thread to make a fork unsafe.

Between the server and each runner stands a reaper. It ends the runner and all that the runner
started, when the runner dies or when the worker closes its end of a socket, the lifeline, if only
by being killed. It then sends the runner's exit code through the lifeline.
"""

import os
import pickle
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from subprocess import Popen

from surrogate_core.core.targets import load, look_beside
from surrogate_core.execution.isolation.runner import Runner
from surrogate_core.study.fingerprint import OURS
from surrogate_core.study.planning.block import Origin
from surrogate_core.system import processes
from surrogate_core.system.collector import lasting_objects
from surrogate_core.system.environment import FIXED_HASHES, ONE_THREAD
from surrogate_core.system.leases import own_leases

_LENGTH_BYTES = 4
# By module: what its code imports only once it runs, which every runner would have to load.
_LOADED_LATE = {
    "models.gp": [f"{OURS}.models.compiled:"],
    "models.svr": [f"{OURS}.models.compiled:"],
    "core.problem": [f"{OURS}.problems.registry:", f"{OURS}.sources.simulator.source:"],
    "designs.fixed": ["scipy.stats:"],
}


class ForkServer:
    """A handle on a fork server, which is started whenever one is needed. Threads may share it.

    It is a plain subprocess: Dask's workers are daemons, which multiprocessing allows no children.
    """

    def __init__(self, study_folder: str) -> None:
        self._study_folder, self._asking = study_folder, threading.Lock()
        self._process: Popen[bytes] | None = None

    def prepare(self, origin: Origin) -> None:
        """Have the server load what a block's runners will need, without waiting for it."""
        self._ask(origin, {}, [])

    def start_runner(
        self, origin: Origin, pool: processes.ResourcePool | None
    ) -> tuple[Connection, socket.socket]:
        """Fork a runner, and return the connection to it and its lifeline."""
        (ours, theirs), (lifeline, kept) = Pipe(), socket.socketpair()
        with theirs, kept:
            variables = pool.as_environment() if pool else {}
            self._ask(origin, variables, [theirs.fileno(), kept.fileno()])
        return ours, lifeline

    def end(self) -> None:
        if self._process:
            self._control.close()
            self._process.kill()
            self._process.wait()

    def _ask(self, origin: Origin, variables: dict[str, str], descriptors: list[int]) -> None:
        with self._asking, suppress(ConnectionError):  # the supervisor then finds its runner dead
            if not self._process or self._process.poll() is not None:
                self.end()
                self._start()
            request = pickle.dumps((origin, variables))
            socket.send_fds(self._control, [len(request).to_bytes(_LENGTH_BYTES)], descriptors)
            self._control.sendall(request)

    def _start(self) -> None:
        self._control, theirs = socket.socketpair()
        with theirs:
            command = processes.module_command(__name__, theirs.fileno(), self._study_folder)
            self._process = processes.start_process(
                command, env=os.environ | ONE_THREAD | FIXED_HASHES, pass_fds=[theirs.fileno()]
            )


def own_code(origin: Origin) -> list[str]:
    """Return the parts of surrogate-core, and their libraries, to load before a block starts."""
    targets = [name for name in (origin.function, origin.plugin) if name and name.startswith(OURS)]
    return targets + [
        target
        for module, needed in _LOADED_LATE.items()
        if f"{OURS}.{module}" in origin.code.sources
        for target in needed
    ]


def serve(control: socket.socket, study_folder: str) -> None:
    """Load the code of each request's block, and fork a runner if a connection comes with it."""
    signal.pthread_sigmask(signal.SIG_SETMASK, [])  # the worker's blocks are not for plug-ins
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no reaper stays as a zombie
    look_beside(study_folder)
    while (request := socket.recv_fds(control, _LENGTH_BYTES, 2))[0]:
        length, descriptors = int.from_bytes(request[0]), request[1]
        origin, variables = pickle.loads(control.recv(length, socket.MSG_WAITALL))
        os.environ.update(variables)
        with lasting_objects():
            _load(origin)
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        if descriptors:
            _fork(_reap, control, *descriptors, study_folder)
        for descriptor in descriptors:
            os.close(descriptor)


def _load(origin: Origin) -> None:
    for target in own_code(origin):
        load(target)
    # Each runner checks that the code is unchanged, and then finds it parsed already.
    origin.code._replace(libraries={}, data={}).now()


def _reap(control: socket.socket, connection: int, lifeline: int, study_folder: str) -> None:
    control.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # Even a daemon then stays our descendant.
    processes.set_process_option(processes.CHILD_SUBREAPER, 1)
    with own_leases.releasing_for_child():
        code = _outlive_runner(connection, lifeline, study_folder)
    with suppress(OSError):
        os.write(lifeline, str(code).encode())


def _outlive_runner(connection: int, lifeline: int, study_folder: str) -> int:
    """Fork the runner, and return its exit code once it and all that it started have ended."""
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
    return os.waitstatus_to_exitcode(ended[1])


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
