"""The process in which tasks run, one at a time. `Guard` starts it and talks to it.

It answers each request with any number of floats, each the extra seconds allowed on top of a
fresh timeout, and then one Record.
"""

import ctypes
import os
import signal
import sys
import time
import traceback
import warnings
from functools import lru_cache
from multiprocessing.connection import Connection

from surrogate_core.storage.journal import Entry
from surrogate_core.storage.record import Record, Status
from surrogate_core.trials.plugins import load, look_beside
from surrogate_core.trials.task import Result, Task

LOADING_SECONDS = 600.0  # imports do not count against a trial's timeout
HEARTBEAT_SECONDS = 0.02
LONGEST_TEXT = 4000
COMPILED_CODE = "surrogate_core.models.compiled:"


class Runner:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._loaded: set[str] = set()
        self._last_beat = 0.0

    def serve(self) -> None:
        while True:
            try:
                task, inputs = self._connection.recv()
            except EOFError:
                return
            self._connection.send(self._run(task, inputs))

    def _run(self, task: Task, inputs: dict[str, Entry]) -> Record:
        started = time.perf_counter()
        try:
            self._preload(task)
            arguments = task.arguments | {name: _result(entry) for name, entry in inputs.items()}
            with warnings.catch_warnings(record=True) as raised:
                started = time.perf_counter()
                result = load(task.function)(**arguments, progress=self._beat)
                seconds = time.perf_counter() - started
        except BaseException as error:  # a plug-in's sys.exit() is its failure, not ours
            return Record.of(Status.error, time.perf_counter() - started, message=_explain(error))
        distinct = dict.fromkeys(f"{each.category.__name__}: {each.message}" for each in raised)
        return Record.of(Status.ok, seconds, **result, warnings="\n".join(distinct)[:LONGEST_TEXT])

    def _preload(self, task: Task) -> None:
        needed = [task.function, *([COMPILED_CODE, task.plugin] if task.plugin else [])]
        if not self._loaded.issuperset(needed):
            self._connection.send(LOADING_SECONDS)
            for target in needed:
                load(target)
            self._loaded.update(needed)
            self._connection.send(0.0)

    def _beat(self) -> None:
        if time.monotonic() - self._last_beat > HEARTBEAT_SECONDS:
            self._last_beat = time.monotonic()
            self._connection.send(0.0)


@lru_cache(maxsize=16)
def _result(entry: Entry) -> Result:
    result = entry.read().result()
    if entry.status is not Status.ok:
        raise RuntimeError(f"The design could not be made. {result['message']}")
    return result


def _explain(error: BaseException) -> str:
    """The cause on the first line, then the traceback."""
    cause = f"{type(error).__name__}: {error}".strip().splitlines()[0][:500]
    return f"{cause}\n\n{''.join(traceback.format_exception(error))[-LONGEST_TEXT:]}"


def main(descriptor: int, parent: int, plugin_folder: str) -> None:
    if sys.platform == "linux":
        set_parent_death_signal = 1  # so that even a hung child ends with its worker
        ctypes.CDLL(None).prctl(set_parent_death_signal, signal.SIGKILL)
    if os.getppid() == parent:
        signal.pthread_sigmask(signal.SIG_SETMASK, [])  # the worker's blocks are not for plug-ins
        os.set_inheritable(descriptor, False)
        look_beside(plugin_folder)
        Runner(Connection(descriptor)).serve()


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
