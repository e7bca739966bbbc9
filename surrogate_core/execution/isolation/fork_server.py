"""The process that runners are forked from, so that a new one need not import the libraries again.

Between it and each runner stands a keeper. That ends the runner and all that it started when
the runner dies, or when the worker closes its end of the lifeline, if only by being killed.
No plug-in's code runs in here, so there is no thread to make a fork unsafe.
"""

import os
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import psutil

from surrogate_core.execution.isolation.runner import Runner
from surrogate_core.system.processes import CHILD_SUBREAPER, PARENT_DEATH_SIGNAL, set_process_option
from surrogate_core.trials.plugins import load, look_beside


def serve(control: socket.socket, study_folder: str) -> None:
    """Each request is the targets to load first, with a runner's connection and its lifeline."""
    signal.pthread_sigmask(signal.SIG_SETMASK, [])  # the worker's blocks are not for plug-ins
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no keeper stays as a zombie
    look_beside(study_folder)
    while (request := socket.recv_fds(control, 10_000, 2))[1]:
        targets, descriptors = request[:2]
        for target in targets.decode().split():
            load(target)
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        _fork(_keep, control, *descriptors, study_folder)
        for descriptor in descriptors:
            os.close(descriptor)


def _keep(control: socket.socket, connection: int, lifeline: int, study_folder: str) -> None:
    control.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    set_process_option(CHILD_SUBREAPER, 1)  # even a daemon then stays our descendant
    runner = _fork(_run, connection, lifeline, study_folder)
    os.close(connection)
    signal.signal(signal.SIGTERM, lambda *_: _kill(runner))

    def end_with_the_worker() -> None:
        with suppress(OSError):
            os.read(lifeline, 1)
        _kill(runner)

    threading.Thread(target=end_with_the_worker, daemon=True).start()
    while (ended := os.wait())[0] != runner:
        pass
    with suppress(OSError):
        os.killpg(runner, signal.SIGKILL)
    with suppress(ChildProcessError):  # which says that none is left
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for process in psutil.Process().children(recursive=True):
                    _kill(process.pid)
                os.wait()
    with suppress(OSError):
        os.write(lifeline, str(os.waitstatus_to_exitcode(ended[1])).encode())


def _run(connection: int, lifeline: int, study_folder: str) -> None:
    os.close(lifeline)
    os.setsid()
    set_process_option(PARENT_DEATH_SIGNAL, signal.SIGKILL)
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


def _kill(pid: int) -> None:
    with suppress(OSError):
        os.kill(pid, signal.SIGKILL)


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2])
    os._exit(0)  # unloading the libraries would only keep the worker waiting
