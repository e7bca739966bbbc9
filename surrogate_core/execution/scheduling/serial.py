"""The serial back end, which runs tasks without Dask, whose cluster takes seconds to start.

Trials still run in supervised processes, and give the same records as on a cluster.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait

from surrogate_core.execution.isolation.messages import Halted
from surrogate_core.execution.isolation.supervisor import TrialSupervisor
from surrogate_core.execution.scheduling.backlog import next_backlog
from surrogate_core.execution.scheduling.batch import make_request, run_and_record
from surrogate_core.execution.scheduling.stage import Stage
from surrogate_core.journal.file import JournalWriter
from surrogate_core.journal.journal import Journal
from surrogate_core.system.processes import ResourcePool

REPORT_SECONDS = 1.0


class SerialBackEnd:
    """Runs batches in one thread of this process, so that Ctrl-C never cuts a record short."""

    def __init__(self, study_folder: str, journal: Journal, pool: ResourcePool) -> None:
        self._journal, self._writer = journal, JournalWriter(journal.folder)
        self._supervisor = TrialSupervisor(study_folder, pool)
        self._thread, self._is_closing = ThreadPoolExecutor(1), False

    def run(self, stage: Stage) -> Iterator[int]:
        """Run the stage, and yield the number of workers after each batch and once a second."""
        backlog = None
        while backlog := next_backlog(stage.backlogs, backlog):
            indices = backlog.take_batch(workers=1)
            request = make_request(backlog, indices, self._journal, stage.limits)
            batch = self._thread.submit(
                run_and_record, self._supervisor, self._writer, request, self._halt_if_closing
            )
            while not wait([batch], REPORT_SECONDS).done:
                yield 1
            backlog.end_batch(indices, *batch.result())
            yield 1

    def close(self) -> None:
        self._is_closing = True
        self._thread.shutdown()
        self._supervisor.close()

    def _halt_if_closing(self, _kept: int) -> None:
        if self._is_closing:
            raise Halted("The run was interrupted.")
