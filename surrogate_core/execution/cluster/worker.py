"""The functions that a Dask worker runs for a batch or a call, and what it keeps between them."""

import pickle
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from distributed import get_worker

from surrogate_core.execution.isolation.runner import Halted, Request
from surrogate_core.execution.isolation.supervisor import TrialSupervisor
from surrogate_core.execution.scheduling.batch import BatchResult, run_and_record
from surrogate_core.journal.file import JournalWriter
from surrogate_core.journal.record import Record

IDLE_SECONDS = 30.0  # on a cluster that outlives the run, its processes then end

# By plan, study folder and thread, each with the timer that closes it. To use or to close one, a
# thread first pops it, which only one can do.
_idle: dict[tuple[str, str, int], tuple[TrialSupervisor, threading.Timer]] = {}
# By folder and thread, and not by run, so that a cluster adds one file a worker however many
# shards use it.
_writers: dict[tuple[Path, int], JournalWriter] = {}


class Sealed:
    """A pickled value that passes through a worker unopened, and that its runner opens.

    To unpickle a problem, each worker would have to import SciPy.
    """

    def __init__(self, pickled: bytes, is_in_worker: bool = False) -> None:
        self._pickled, self._is_in_worker = pickled, is_in_worker

    def __reduce__(self) -> tuple[object, ...]:
        if self._is_in_worker:
            return pickle.loads, (self._pickled,)
        return Sealed, (self._pickled, True)


def run_batch(
    packed: bytes, plan: str, study_folder: str, journal: Path, topic: str
) -> BatchResult:
    """Run and record a pickled Request. Dask would search an unpickled one for futures.

    Tasks that the batch will not reach are handed back early, in a Dask event under `topic`.
    """
    request: Request = pickle.loads(packed)
    worker, held = get_worker(), len(request.tasks)

    def tell_driver(kept: int) -> None:
        nonlocal held
        _halt_if_cancelled()
        if 0 < kept < held:  # a slow trial must not keep the rest of its batch from idle workers
            worker.log_event(topic, (worker.get_current_task(), held := kept))

    writer = _writers.setdefault((journal, threading.get_ident()), JournalWriter(journal))
    with _supervisor(plan, study_folder) as supervisor:
        return run_and_record(supervisor, writer, request, tell_driver)


def run_call(packed: bytes, plan: str, study_folder: str) -> Record | Halted:
    """Make the one call of a pickled Request. The ledger records it, so the journal need not."""
    with _supervisor(plan, study_folder) as supervisor:
        try:
            [(record, _)] = supervisor.run(pickle.loads(packed), lambda _: _halt_if_cancelled())
        except Halted as halt:
            return Halted(str(halt))
        return record


def _halt_if_cancelled() -> None:
    worker = get_worker()
    state = worker.state.tasks.get(worker.get_current_task())
    if state is None or state.state == "cancelled":
        raise Halted("The run was interrupted.")


@contextmanager
def _supervisor(plan: str, study_folder: str) -> Iterator[TrialSupervisor]:
    """Lend this thread's supervisor for the plan, which is then kept for a while."""
    owner = (plan, study_folder, threading.get_ident())
    supervisor = _take(owner) or TrialSupervisor(study_folder)
    try:
        yield supervisor
    finally:
        timer = threading.Timer(IDLE_SECONDS, close_supervisors, [owner])
        timer.daemon, _idle[owner] = True, (supervisor, timer)
        timer.start()


def close_supervisors(*owners: tuple[str, str, int]) -> None:
    """End the processes of the given idle supervisors, or else of all."""
    for supervisor in filter(None, map(_take, owners or list(_idle))):
        supervisor.close()


def _take(owner: tuple[str, str, int]) -> TrialSupervisor | None:
    supervisor, timer = _idle.pop(owner, (None, None))
    if timer:
        timer.cancel()
    return supervisor
