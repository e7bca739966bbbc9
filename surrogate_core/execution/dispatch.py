"""Feeding batches to a Dask cluster until a stage's tasks are all recorded."""

import pickle
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from queue import Empty, SimpleQueue

from distributed import Client, Future, KilledWorker

from surrogate_core.errors import RunError
from surrogate_core.execution.backlog import Backlog
from surrogate_core.execution.dashboard import task_key
from surrogate_core.execution.messages import Limits, Request
from surrogate_core.execution.worker import Batch, Done, run_batch
from surrogate_core.storage.journal import Journal
from surrogate_core.study.plan import Plan

RECOUNT_SECONDS = 1.0  # workers come and go
LONGEST_LEAD = 0.1  # of one block over another, as a share of its tasks
MOST_LOSSES = 5  # in a row, of one block's batches; Dask has tried each on several workers


class Dispatcher:
    """Keeps one batch on each worker, so that none queues behind a slow trial."""

    def __init__(self, client: Client, plan: Plan, journal: Journal, limits: Limits) -> None:
        self._client, self._plan, self._journal, self._limits = client, plan, journal, limits
        self._running: dict[Future[Done], tuple[Backlog, list[int]]] = {}
        self._arrivals: SimpleQueue[Future[Done]] = SimpleQueue()
        self._losses: dict[Backlog, int] = {}

    def work_off(self, backlogs: list[Backlog]) -> Iterator[int]:
        """Yields the number of workers after each batch, and at least once a second."""
        counted, workers, latest = -RECOUNT_SECONDS, 0, None
        while True:
            if time.monotonic() - counted >= RECOUNT_SECONDS:
                counted, workers = time.monotonic(), self._count_workers()
            # With no worker yet, one waiting batch tells an adaptive cluster to start some.
            while len(self._running) < max(workers, 1) and (backlog := _next(backlogs, latest)):
                self._submit(backlog, max(workers, 1))
                latest = None
            yield workers
            if not self._running:
                return
            try:
                latest = self._settle(self._arrivals.get(timeout=RECOUNT_SECONDS))
            except Empty:
                continue

    def _count_workers(self) -> int:
        try:
            return sum(self._client.nthreads().values())
        except (OSError, RuntimeError):
            raise _lost_cluster() from None

    def _submit(self, backlog: Backlog, workers: int) -> None:
        indices, origin = backlog.take_batch(workers), backlog.block.origin
        tasks = list(backlog.block.tasks(indices))
        inputs = self._journal.locate({key for task in tasks for key in task.inputs.values()})
        request = Request(origin, tasks, inputs, self._limits)
        batch = Batch(self._plan.name, self._journal.folder, self._plan.study.folder, request)
        future = self._client.submit(run_batch, pickle.dumps(batch), key=task_key(backlog))
        self._running[future] = backlog, indices
        future.add_done_callback(self._arrivals.put)

    def _settle(self, future: Future[Done]) -> Backlog:
        backlog, indices = self._running.pop(future)
        try:
            done, self._losses[backlog] = future.result(), 0
        except KilledWorker:
            self._losses[backlog] = self._losses.get(backlog, 0) + 1
            hopeless = self._losses[backlog] >= MOST_LOSSES
            done = Done([], "Its workers keep dying." if hopeless else None)
        except CancelledError:
            raise _lost_cluster() from None
        future.release()  # or Dask would run the batch again if its worker died
        backlog.settle(indices, done.seconds)
        backlog.halt = backlog.halt or done.halt
        return backlog


def _next(backlogs: list[Backlog], latest: Backlog | None) -> Backlog | None:
    """All blocks advance together, which makes the estimate of the time left good from early on.

    The worker that has just come free keeps to its block for a while, and so to its process.
    """
    behind = min(
        (each for each in backlogs if each.waiting), key=lambda b: b.share_started, default=None
    )
    if latest and latest.waiting and behind and behind.share_started > 0:
        return latest if latest.share_started - behind.share_started < LONGEST_LEAD else behind
    return behind


def _lost_cluster() -> RunError:
    return RunError("The Dask scheduler has gone. Finished trials are kept; run again to go on.")
