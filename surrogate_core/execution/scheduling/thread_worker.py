"""A worker that is a thread of the driver."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from surrogate_core.execution.isolation.delegation import Delegation
from surrogate_core.execution.isolation.runner import Halted, Request
from surrogate_core.execution.isolation.supervisor import TrialSupervisor
from surrogate_core.execution.scheduling.batch import BatchResult, run_and_record
from surrogate_core.journal.file import JournalWriter
from surrogate_core.system.processes import ResourcePool


class ThreadWorker:
    """Runs batches in supervised processes, as a Dask worker does, and gives the same records.

    It is a thread so that Ctrl-C never cuts a record short.
    """

    def __init__(self, study_folder: str, journal: Path, pool: ResourcePool | None = None) -> None:
        self._supervisor, self._writer = TrialSupervisor(study_folder, pool), JournalWriter(journal)
        self._thread, self._is_closing = ThreadPoolExecutor(1), False

    def submit(self, request: Request, calls: Delegation | None = None) -> Future[BatchResult]:
        return self._thread.submit(
            run_and_record, self._supervisor, self._writer, request, self._halt_if_closing, calls
        )

    def close(self) -> None:
        self._is_closing = True
        self._thread.shutdown()
        self._supervisor.close()

    def _halt_if_closing(self, _kept: int) -> None:
        if self._is_closing:
            raise Halted("The run was interrupted.")
