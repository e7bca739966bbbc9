"""The process in which one plug-in's tasks run, one at a time. See `messages` for what it says."""

import errno
import os
import resource
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Iterable
from functools import lru_cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from surrogate_core.execution.isolation.memory import past_limit
from surrogate_core.execution.isolation.messages import (
    HEARTBEAT_SECONDS,
    LOADING_SECONDS,
    LONGEST_BATCH_SECONDS,
    Halt,
    Request,
)
from surrogate_core.journal.journal import Location
from surrogate_core.journal.record import Record, Status
from surrogate_core.sources.simulator.simulator import CannotCall
from surrogate_core.study.fingerprint import OURS
from surrogate_core.study.planning.block import Origin
from surrogate_core.system.file_tracking import NATIVE_FORMAT, Listener, texts_in, texts_in_source
from surrogate_core.trials.plugins import load
from surrogate_core.trials.task import Result, Task

LONGEST_TEXT = 4000
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Runner:
    def __init__(self, connection: Connection, study_folder: str) -> None:
        self._connection, self._sending = connection, threading.RLock()
        self._listener, self._study_folder = Listener(self._send, study_folder), study_folder
        self._loaded: set[str] = set()
        self._last_beat = 0.0

    def serve(self) -> None:
        self._send(os.getpid())
        while True:
            self._send(self._answer(self._connection.recv()))

    def _answer(self, request: Request) -> Halt | None:
        # A batch that turns out slow stops early, so that idle workers can take its other tasks.
        stop_at = time.monotonic() + LONGEST_BATCH_SECONDS
        for task in request.tasks:
            record = self._run(request, task)
            # Checked afterwards, because a plug-in may import its helpers as late as it likes.
            if self._listener.read_source:
                self._listener.read_source = False
                record = _halt_if_edited(request.origin) or record
            if isinstance(record, Halt):
                return record
            limit = request.limits.memory
            if limit and resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT > limit:
                message = past_limit(limit)  # the guard's samples can miss a short peak
                record = Record.of(Status.crashed, record.seconds, message=message, memory=limit)
            self._send(record)
            if record.status is Status.crashed or time.monotonic() > stop_at:
                break
        return None

    def _run(self, request: Request, task: Task) -> Record | Halt:
        try:
            inputs = {name: _design(request.inputs[key]) for name, key in task.inputs.items()}
        except OSError as error:
            return Halt(f"{error.filename} cannot be read: {error.strerror}.")
        started = time.perf_counter()
        self._listener.start()
        try:
            if halt := self._load(request.origin):
                return halt
            self._mention_native_files(texts_in(task.arguments.get("settings")))
            with warnings.catch_warnings(record=True) as raised:
                started = time.perf_counter()
                result = call(request.origin, task, inputs, self._beat)
                seconds = time.perf_counter() - started
        except BaseException as error:  # a plug-in's sys.exit() is its failure, not ours
            self._listener.stop()
            if isinstance(error, CannotCall):
                return Halt(str(error))
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                return Halt(f"A trial could not write its files: {error.strerror}.")
            status = Status.crashed if isinstance(error, MemoryError) else Status.error
            return Record.of(status, time.perf_counter() - started, message=_explain(error))
        finally:
            self._listener.stop()
        distinct = dict.fromkeys(f"{each.category.__name__}: {each.message}" for each in raised)
        return Record.of(Status.ok, seconds, **result, warnings="\n".join(distinct)[:LONGEST_TEXT])

    def _load(self, origin: Origin) -> Halt | None:
        if origin.function in self._loaded:
            return None
        self._send(LOADING_SECONDS)
        if halt := _halt_if_edited(origin):
            return halt
        for module in origin.code.sources:
            if not module.startswith(OURS):
                path = Path(origin.code.paths[module])
                self._mention_native_files(texts_in_source(path), path.parent)
        for target in filter(None, [origin.function, origin.plugin]):
            load(target)
        self._loaded.add(origin.function)
        self._send(0.0)
        return None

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


def call(origin: Origin, task: Task, inputs: dict[str, Result], progress: Any) -> Result:
    for design in inputs.values():
        if "message" in design:
            raise RuntimeError(f"The design could not be made. {design['message']}")
    return load(origin.function)(**task.arguments, **inputs, progress=progress)


@lru_cache(maxsize=16)
def _design(location: Location) -> Result:
    return location.read().result()


def _halt_if_edited(origin: Origin) -> Halt | None:
    """A result must never be recorded under the key of other code."""
    edited = origin.code.differences(origin.code.now())
    if not edited:
        return None
    return Halt(f"A worker has another version of {', '.join(edited)} than the run started with.")


def _explain(error: BaseException) -> str:
    """The cause on the first line, then the traceback."""
    cause = f"{type(error).__name__}: {error}".strip().splitlines()[0][:500]
    return f"{cause}\n\n{''.join(traceback.format_exception(error))[-LONGEST_TEXT:]}"
