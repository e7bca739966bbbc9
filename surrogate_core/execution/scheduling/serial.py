"""Running tasks one at a time without Dask, whose cluster takes seconds to start.

Trials still run in guarded processes, and give the same records as on a cluster.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event

from surrogate_core.execution.isolation.messages import Limits
from surrogate_core.execution.isolation.supervisor import Halted, TrialSupervisor
from surrogate_core.execution.scheduling import allocation
from surrogate_core.execution.scheduling.backlog import Backlog, next_backlog
from surrogate_core.execution.scheduling.batch import make_request, run_and_record
from surrogate_core.journal.file import JournalWriter
from surrogate_core.journal.journal import Journal
from surrogate_core.system.processes import Pool

REPORT_SECONDS = 1.0


class SerialBackEnd:
    """One worker, which is a thread of this process. Ctrl-C so never cuts a record short."""

    def __init__(self, study_folder: str, journal: Journal, cores: int) -> None:
        self._journal, self._writer = journal, JournalWriter(journal.folder)
        self._guard = TrialSupervisor(
            study_folder, Pool(os.getpid(), allocation.memory(), 1, cores)
        )
        self._thread, self._is_closing = ThreadPoolExecutor(1), Event()

    def work_off(self, backlogs: list[Backlog], limits: Limits) -> Iterator[int]:
        """Yields the number of workers after each batch, and at least once a second."""
        backlog = None
        while backlog := next_backlog(backlogs, backlog):
            indices = backlog.take_batch(workers=1)
            request = make_request(backlog, indices, self._journal, limits)
            batch = self._thread.submit(
                run_and_record, self._guard, self._writer, request, [], self._attend
            )
            while not wait([batch], REPORT_SECONDS).done:
                yield 1
            seconds, backlog.halt = batch.result()
            backlog.settle(indices, seconds)
            yield 1

    def close(self) -> None:
        self._is_closing.set()
        self._thread.shutdown()
        self._guard.close()

    def _attend(self, _is_last_task: bool) -> None:
        if self._is_closing.is_set():
            raise Halted("The run was interrupted.")
