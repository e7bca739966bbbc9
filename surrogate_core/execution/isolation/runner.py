"""The runner: the process in which the tasks of one plug-in run, one at a time.

Its supervisor sends a Request. The runner answers with its process id once. For each task it then
sends any number of FileEvents and of floats, and last a Record. A float restarts the timeout, and
allows that many seconds on top. The answer ends with None, which may come before the last task, or
with a Halted.

A run whose calls are made by workers also sends a Task for each call, and WAITING whenever it needs
one to have ended. The supervisor answers that with the results of those that have.
"""

import errno
import os
import resource
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Iterable, Mapping
from functools import lru_cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from surrogate_core.core.errors import CannotCall
from surrogate_core.core.evaluation import Progress
from surrogate_core.core.targets import load
from surrogate_core.journal.journal import Location
from surrogate_core.journal.record import Record, Status
from surrogate_core.study.fingerprint import OURS
from surrogate_core.study.planning.block import Origin
from surrogate_core.system.file_tracking import (
    NATIVE_FORMAT,
    FileListener,
    texts_in,
    texts_in_source,
)
from surrogate_core.system.processes import ProcessFailure, ResourceLimits
from surrogate_core.trials.task import Result, Task

LONGEST_BATCH_SECONDS = 1.5  # after this, a batch starts no further task
LOADING_SECONDS = 600.0  # imports do not count against a trial's timeout
HEARTBEAT_SECONDS = 0.02  # a runner reports progress no more often than this
LONGEST_TEXT = 4000
WAITING = "waiting"
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Request(NamedTuple):
    """A batch of tasks from one block, with the locations of the designs that they take."""

    origin: Origin
    tasks: list[Task]
    inputs: dict[bytes, Location]
    limits: ResourceLimits
    delegates: bool = False  # whether the tasks are runs that hand their calls to workers
    input_files: Mapping[bytes, dict[str, str]] = {}  # the data files of those inputs that have any


class Halted(Exception):
    """A block cannot go on, through no fault of its trials. Those without a record stay pending."""


def failure_record(failure: ProcessFailure, seconds: float) -> Record:
    """Return the record of a task whose process failed.

    It holds the limit that was passed, so that raising the limit makes the task run again.
    """
    status, message = Status.crashed, f"The trial's process {failure}."
    if failure.kind == "timeout":
        status, message = Status.timeout, f"No progress for {failure.limit:g} seconds."
    limit = {str(failure.kind): failure.limit} if failure.limit else {}
    return Record.of(status, seconds, message=message, **limit)


class Runner:
    """Answers a supervisor's requests, and reports the files that the tasks open."""

    def __init__(self, connection: Connection, study_folder: str) -> None:
        self._connection, self._sending = connection, threading.RLock()
        self._listener, self._study_folder = FileListener(self._send, study_folder), study_folder
        self._loaded: set[str] = set()
        self._last_beat = 0.0

    def serve(self) -> None:
        self._send(os.getpid())
        while True:
            try:
                self._run_batch(self._connection.recv())
                self._send(None)
            except Halted as halt:
                self._send(halt)

    def start(self, key: bytes, arguments: dict[str, Any]) -> None:
        """Hand a call to the workers. With `wait`, this makes the runner a run's `Workers`."""
        self._send(Task(key, arguments, {}))

    def wait(self) -> dict[bytes, Result]:
        self._send(WAITING)
        return self._connection.recv()

    def _run_batch(self, request: Request) -> None:
        # A batch that turns out slow stops early, so that idle workers can take its other tasks.
        stop_at = time.monotonic() + LONGEST_BATCH_SECONDS
        for task in request.tasks:
            record = self._run(request, task)
            # Checked afterwards, because a plug-in may import its helpers as late as it likes.
            if self._listener.read_source:
                self._listener.read_source = False
                _halt_if_edited(request.origin)
            limit = request.limits.memory  # the supervisor's samples can miss a short peak
            if limit and resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT > limit:
                record = failure_record(ProcessFailure.of_memory(limit), record.seconds)
            self._send(record)
            if record.status is Status.crashed or time.monotonic() > stop_at:
                break

    def _run(self, request: Request, task: Task) -> Record:
        try:
            inputs = {name: _design(request.inputs[key]) for name, key in task.inputs.items()}
        except OSError as error:
            raise Halted(f"{error.filename} cannot be read: {error.strerror}.") from None
        if request.delegates:
            task = task._replace(arguments=task.arguments | {"workers": self})
        started = time.perf_counter()
        try:
            with self._listener:
                self._load(request.origin)
                self._mention_native_files(texts_in(task.arguments.get("settings")))
                with warnings.catch_warnings(record=True) as raised:
                    started = time.perf_counter()
                    result = run_task(request.origin, task, inputs, self._beat)
                    seconds = time.perf_counter() - started
        except BaseException as error:  # a plug-in's sys.exit() is its failure, not ours
            if isinstance(error, CannotCall | Halted):
                raise Halted(str(error)) from None
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise Halted(f"A trial could not write its files: {error.strerror}.") from None
            status = Status.crashed if isinstance(error, MemoryError) else Status.error
            return Record.of(status, time.perf_counter() - started, message=_explain(error))
        distinct = dict.fromkeys(f"{each.category.__name__}: {each.message}" for each in raised)
        return Record.of(Status.ok, seconds, **result, warnings="\n".join(distinct)[:LONGEST_TEXT])

    def _load(self, origin: Origin) -> None:
        if origin.function in self._loaded:
            return
        self._send(LOADING_SECONDS)
        _halt_if_edited(origin)
        for module in origin.code.sources:
            if not module.startswith(OURS):
                path = Path(origin.code.paths[module])
                self._mention_native_files(texts_in_source(path), path.parent)
        for target in filter(None, [origin.function, origin.plugin]):
            load(target)
        self._loaded.add(origin.function)
        self._send(0.0)

    def _mention_native_files(self, texts: Iterable[str], *also_from: Path) -> None:
        folders = Path(self._study_folder), *also_from
        names = filter(NATIVE_FORMAT.fullmatch, texts)
        self._listener.mention(str(folder / name) for name in names for folder in folders)

    def _beat(self) -> None:
        if time.monotonic() - self._last_beat > HEARTBEAT_SECONDS:
            self._last_beat = time.monotonic()
            self._send(0.0)

    def _send(self, message: Any) -> None:
        with self._sending:  # a plug-in's threads open files too
            self._connection.send(message)


def run_task(origin: Origin, task: Task, inputs: dict[str, Result], progress: Progress) -> Result:
    """Call the block's function for one task in this process, and return its result."""
    for design in inputs.values():
        if "message" in design:
            raise RuntimeError(f"The design could not be made. {design['message']}")
    return load(origin.function)(**task.arguments, **inputs, progress=progress)


@lru_cache(maxsize=16)
def _design(location: Location) -> Result:
    return location.read().result()


def _halt_if_edited(origin: Origin) -> None:
    """Raise Halted if the code has changed, since a result must never get other code's key."""
    if edited := ", ".join(origin.code.differences(origin.code.now())):
        raise Halted(f"A worker has another version of {edited} than the run started with.")


def _explain(error: BaseException) -> str:
    """Return the message of a failed task: the cause on the first line, then the traceback."""
    cause = f"{type(error).__name__}: {error}".strip().splitlines()[0][:500]
    return f"{cause}\n\n{''.join(traceback.format_exception(error))[-LONGEST_TEXT:]}"
