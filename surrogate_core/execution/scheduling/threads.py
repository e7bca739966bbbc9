"""Workers that are threads of the driver, and the back end that runs a small study on them."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue

from surrogate_core.execution.isolation.delegation import Delegation
from surrogate_core.execution.isolation.fork_server import ForkServer
from surrogate_core.execution.isolation.runner import Halted, Request
from surrogate_core.execution.isolation.supervisor import OnCheck, TrialSupervisor
from surrogate_core.execution.scheduling.backlog import Backlog, next_backlog
from surrogate_core.execution.scheduling.batch import (
    Batch,
    BatchResult,
    make_request,
    run_and_record,
)
from surrogate_core.execution.scheduling.stage import Stage
from surrogate_core.journal.file import JournalWriter
from surrogate_core.journal.journal import Journal
from surrogate_core.study.planning.block import Origin
from surrogate_core.system.processes import ResourcePool

REPORT_SECONDS = 1.0


class ThreadWorker:
    """Runs batches in supervised processes, as a Dask worker does, and gives the same records.

    It is a thread so that Ctrl-C never cuts a record short.
    """

    def __init__(self, supervisor: TrialSupervisor, journal: Path) -> None:
        self._supervisor, self._writer = supervisor, JournalWriter(journal)
        self._thread, self._is_halting = ThreadPoolExecutor(1), False

    def submit(
        self, request: Request, calls: Delegation | None = None, on_check: OnCheck = lambda _: None
    ) -> Future[BatchResult]:
        def check(kept: int) -> None:
            if self._is_halting:
                raise Halted("The run was interrupted.")
            on_check(kept)

        return self._thread.submit(
            run_and_record, self._supervisor, self._writer, request, check, calls
        )

    def halt(self) -> None:
        self._is_halting = True

    def close(self) -> None:
        self.halt()
        self._thread.shutdown()
        self._supervisor.close()


class ThreadBackEnd:
    """Keeps one batch on each thread. The threads share one fork server, and need no Dask."""

    def __init__(
        self, study_folder: str, journal: Journal, pool: ResourcePool, server: ForkServer
    ) -> None:
        self._journal, self._server = journal, server
        self._workers = [
            ThreadWorker(TrialSupervisor(study_folder, pool, self._server), journal.folder)
            for _ in range(pool.workers)
        ]
        self._batches: dict[ThreadWorker, Batch] = {}
        self._latest: dict[ThreadWorker, Backlog] = {}
        # What the workers leave for the driver's own thread to do.
        self._events: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def prepare(self, origins: Iterable[Origin]) -> None:
        """Begin to load the code of the blocks that are to run."""
        for origin in {(each.function, each.plugin): each for each in origins}.values():
            self._server.prepare(origin)

    def run(self, stage: Stage) -> Iterator[int]:
        """Run the stage, and yield the number of workers after each event and once a second."""
        self._latest.clear()
        while True:
            for worker in (each for each in self._workers if each not in self._batches):
                if backlog := next_backlog(stage.backlogs, self._latest.get(worker)):
                    self._start_batch(worker, backlog, stage)
            yield len(self._workers)
            if not self._batches:
                return
            with suppress(Empty):
                self._events.get(timeout=REPORT_SECONDS)()

    def close(self) -> None:
        for worker in self._workers:  # all at once, so that none starts a further trial
            worker.halt()
        for worker in self._workers:
            worker.close()

    def _start_batch(self, worker: ThreadWorker, backlog: Backlog, stage: Stage) -> None:
        batch = Batch(backlog, backlog.take_batch(len(self._workers)))
        self._batches[worker], self._latest[worker] = batch, backlog

        def hand_back(kept: int) -> None:
            if 0 < kept < len(batch.indices):
                self._events.put(partial(batch.shorten, kept))

        def end(future: Future[BatchResult]) -> None:
            self._batches.pop(worker).end(future.result())

        request = make_request(backlog, batch.indices, self._journal, stage.limits)
        future = worker.submit(request, on_check=hand_back)
        future.add_done_callback(lambda _: self._events.put(partial(end, future)))
