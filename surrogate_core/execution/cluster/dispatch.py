"""The Dask back end, which feeds batches to a cluster until a stage's tasks are all recorded."""

import pickle
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError
from functools import cache
from queue import Empty, SimpleQueue
from typing import NamedTuple

from distributed import Client, Future, KilledWorker

from surrogate_core.core.errors import GO_ON, RunError
from surrogate_core.execution.cluster.dashboard import ProgressBars, task_key
from surrogate_core.execution.cluster.worker import Sealed, run_batch
from surrogate_core.execution.scheduling.backlog import Backlog, next_backlog
from surrogate_core.execution.scheduling.batch import BatchResult, make_request
from surrogate_core.execution.scheduling.stage import Stage
from surrogate_core.journal.journal import Journal
from surrogate_core.study.planning.plan import Plan

RECOUNT_SECONDS = 1.0  # workers come and go
MOST_LOSSES = 5  # in a row, of one block's batches; Dask has tried each on several workers


class _Running(NamedTuple):
    future: Future[BatchResult]
    backlog: Backlog
    indices: list[int]


class DaskBackEnd:
    """Keeps one batch on each worker, so that none queues behind a slow trial."""

    def __init__(self, client: Client, plan: Plan, journal: Journal, shows_bars: bool) -> None:
        self._client, self._plan, self._journal = client, plan, journal
        self._shows_bars, self._topic = shows_bars, f"surrogate-{uuid.uuid4().hex}"
        self._running: dict[str, _Running] = {}
        self._losses: dict[Backlog, int] = {}
        # Keys of batches, each with None when it has ended, or else with how many tasks it keeps.
        self._events: SimpleQueue[tuple[str, int | None]] = SimpleQueue()
        client.subscribe_topic(self._topic, lambda event: self._events.put(event[1]))

    def run(self, stage: Stage) -> Iterator[int]:
        """Run the stage, and yield the number of workers after each batch and once a second."""
        bars = ProgressBars(self._client, stage.backlogs) if self._shows_bars else None
        counted, workers = time.monotonic(), self._count_workers()
        ended: _Running | None = None
        while True:
            # With no worker yet, one waiting batch tells an adaptive cluster to start some.
            latest, places = ended.backlog if ended else None, max(workers, 1)
            while len(self._running) < places and (backlog := next_backlog(stage.backlogs, latest)):
                self._submit(backlog, places, stage)
                latest = None
            # Only now, since Dask holds back a message that closely follows another.
            if ended:
                ended.future.release()  # or the batch would run again if its worker died
            if bars and workers:
                bars.refresh()
            yield workers
            if not self._running:
                return
            if time.monotonic() - counted >= RECOUNT_SECONDS:
                counted, workers = time.monotonic(), self._count_workers()
            ended = self._await_event()

    def _count_workers(self) -> int:
        try:
            return sum(self._client.nthreads().values())
        except (OSError, RuntimeError):
            raise _lost_cluster() from None

    def _submit(self, backlog: Backlog, workers: int, stage: Stage) -> None:
        indices, key = backlog.take_batch(workers), task_key(backlog)
        request = make_request(backlog, indices, self._journal, stage.limits)
        seal = cache(lambda problem: Sealed(pickle.dumps(problem)))
        for arguments in (task.arguments for task in request.tasks if "problem" in task.arguments):
            arguments["problem"] = seal(arguments["problem"])
        run = self._plan.name, self._plan.study.folder, self._journal.folder, self._topic
        future = self._client.submit(run_batch, pickle.dumps(request), *run, key=key)
        self._running[key] = _Running(future, backlog, indices)
        future.add_done_callback(lambda _: self._events.put((key, None)))

    def _await_event(self) -> _Running | None:
        """Wait a moment for news of a batch, and return the batch if it has ended."""
        try:
            key, kept = self._events.get(timeout=RECOUNT_SECONDS)
        except Empty:
            return None
        if kept is None:
            self._end_batch(ended := self._running.pop(key))
            return ended
        if running := self._running.get(key):
            running.backlog.end_batch(running.indices[kept:], [])
            del running.indices[kept:]
        return None

    def _end_batch(self, ended: _Running) -> None:
        future, backlog, indices = ended
        try:
            result, self._losses[backlog] = future.result(), 0
        except KilledWorker:
            self._losses[backlog] = self._losses.get(backlog, 0) + 1
            hopeless = self._losses[backlog] >= MOST_LOSSES
            result = BatchResult([], "Its workers keep dying." if hopeless else None)
        except CancelledError:
            raise _lost_cluster() from None
        backlog.end_batch(indices, result.seconds[: len(indices)], result.halt)


def _lost_cluster() -> RunError:
    return RunError(f"The Dask scheduler has gone. {GO_ON}")
