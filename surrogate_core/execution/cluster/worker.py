"""What a Dask worker does with a batch."""

import pickle
import threading
from pathlib import Path
from typing import NamedTuple

from distributed import get_worker

from surrogate_core.execution.isolation.messages import Request
from surrogate_core.execution.isolation.supervisor import Halted, TrialSupervisor
from surrogate_core.execution.scheduling.batch import Done, run_and_record
from surrogate_core.journal.file import JournalWriter

IDLE_SECONDS = 30.0  # on a cluster that outlives the run, its processes then end


class Batch(NamedTuple):
    plan: str
    journal: Path
    study_folder: str
    topic: str  # of the Dask events that hand tasks back
    request: Request


class _IdleGuards:
    """Kept from one batch to the next, by plan and folder."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: dict[TrialSupervisor, tuple[tuple[str, str], threading.Timer]] = {}

    def take(self, study: tuple[str, str]) -> TrialSupervisor | None:
        with self._lock:
            guard = next((guard for guard, held in self._idle.items() if held[0] == study), None)
            if guard:
                self._idle.pop(guard)[1].cancel()
            return guard

    def put(self, study: tuple[str, str], guard: TrialSupervisor) -> None:
        timer = threading.Timer(IDLE_SECONDS, self.close, [study])
        timer.daemon = True
        with self._lock:
            self._idle[guard] = study, timer
        timer.start()

    def close(self, study: tuple[str, str]) -> None:
        while guard := self.take(study):
            guard.close()


_guards = _IdleGuards()
# By folder and thread, and not by run, so that a cluster adds one file a worker however many
# shards use it.
_writers: dict[tuple[Path, int], JournalWriter] = {}


class _Attendant:
    """Called often while a batch runs, to speak with the driver for it."""

    def __init__(self, batch: Batch, seconds: list[float]) -> None:
        self._batch, self._seconds, self._worker = batch, seconds, get_worker()
        self._key = self._worker.get_current_task()
        self._has_handed_back = False

    def __call__(self, is_last_task: bool) -> None:
        state = self._worker.state.tasks.get(self._key)
        if state is None or state.state == "cancelled":
            raise Halted("The run was interrupted.")
        # A slow trial must not keep the rest of its batch from idle workers.
        kept = len(self._seconds) + 1
        if is_last_task and not self._has_handed_back and kept < len(self._batch.request.tasks):
            self._worker.log_event(self._batch.topic, (self._key, kept))
            self._has_handed_back = True


def run_batch(packed: bytes) -> Done:
    """Run and record a pickled Batch. Dask would search an unpickled one for futures."""
    batch: Batch = pickle.loads(packed)
    study = (batch.plan, batch.study_folder)
    guard = _guards.take(study) or TrialSupervisor(batch.study_folder)
    writer = _writers.setdefault(
        (batch.journal, threading.get_ident()), JournalWriter(batch.journal)
    )
    seconds: list[float] = []
    try:
        return run_and_record(guard, writer, batch.request, seconds, _Attendant(batch, seconds))
    finally:
        _guards.put(study, guard)


def close_guards(plan: str, study_folder: str) -> None:
    _guards.close((plan, study_folder))
