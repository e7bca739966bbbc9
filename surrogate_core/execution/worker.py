"""What a Dask worker does with a batch."""

import pickle
import threading
import time
from pathlib import Path
from typing import NamedTuple

from surrogate_core.execution.guard import Guard
from surrogate_core.storage.journal import Entry, JournalWriter
from surrogate_core.trials.task import Task

BATCH_SECONDS = 0.5  # a Dask task costs a few milliseconds; this makes that negligible


class Batch(NamedTuple):
    journal: Path
    plugin_folder: str
    timeout: float
    tasks: list[tuple[Task, dict[str, Entry]]]  # each with where its inputs are


class _Tools(threading.local):
    """A worker thread's child processes and journal files, kept from one batch to the next."""

    def __init__(self) -> None:
        self.by_study: dict[tuple[Path, str], tuple[Guard, JournalWriter]] = {}


_tools = _Tools()


def run_batch(packed: bytes) -> list[float]:
    """Run and record the tasks of a pickled Batch, and return the seconds of each.

    A batch that turns out slow stops early, so that idle workers can take its other tasks. It
    comes pickled because Dask would otherwise search every value in it for futures.
    """
    batch: Batch = pickle.loads(packed)
    study = (batch.journal, batch.plugin_folder)
    # Put back only after success: a write that failed may have left a torn frame.
    kept = _tools.by_study.pop(study, None)
    guard, journal = kept or (Guard(batch.plugin_folder), JournalWriter(batch.journal))
    seconds = []
    stop_at = time.monotonic() + 2 * BATCH_SECONDS
    try:
        for task, inputs in batch.tasks:
            record = guard.run(task, inputs, batch.timeout)
            journal.append(task.key, record)
            seconds.append(record.seconds)
            if time.monotonic() > stop_at:
                break
        journal.sync()
    except BaseException:
        guard.close()
        raise
    _tools.by_study[study] = guard, journal
    return seconds
