"""The Dask back end, which feeds batches to a cluster until a stage's tasks are all recorded.

A run that keeps several calls in flight stays on the driver, and each of its calls is a Dask task.
On a worker it would wait for other workers, and a cluster full of such runs would never move.
"""

import pickle
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import cache, partial
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from distributed import Client, Future, KilledWorker

from surrogate_core.core.errors import GO_ON, RunError
from surrogate_core.execution import allocation
from surrogate_core.execution.cluster.dashboard import ProgressBars, task_key
from surrogate_core.execution.cluster.worker import Sealed, run_batch, run_call
from surrogate_core.execution.isolation.delegation import Delegation
from surrogate_core.execution.isolation.runner import Halted, Request
from surrogate_core.execution.isolation.supervisor import TrialSupervisor
from surrogate_core.execution.scheduling.backlog import Backlog, next_backlog
from surrogate_core.execution.scheduling.batch import Batch, BatchResult, make_request
from surrogate_core.execution.scheduling.stage import Stage
from surrogate_core.execution.scheduling.threads import ThreadWorker
from surrogate_core.journal.journal import Journal
from surrogate_core.journal.record import Record
from surrogate_core.study.planning.plan import Plan, call_origin
from surrogate_core.system.processes import ResourceLimits
from surrogate_core.trials.task import Task

RECOUNT_SECONDS = 1.0  # workers come and go
MOST_LOSSES = 5  # in a row, of one block's tasks; Dask has tried each on several workers
# Calls in flight for each worker. A run that waits for its oldest call leaves workers to another.
CALLS_PER_WORKER = 2
RUN_BYTES = 500 * 10**6  # for a run on the driver, unless the study limits its memory


class _Call(NamedTuple):
    backlog: Backlog
    request: Request
    runs: list[Delegation]  # that have asked for it


class DaskBackEnd:
    """Keeps one batch or call on each worker, so that none queues behind a slow trial."""

    def __init__(self, client: Client, plan: Plan, journal: Journal, shows_bars: bool) -> None:
        self._client, self._plan, self._journal = client, plan, journal
        self._shows_bars, self._topic = shows_bars, f"surrogate-{uuid.uuid4().hex}"
        self._futures: dict[str, Future[Any]] = {}  # of the batches and calls on the cluster
        self._spent: list[Future[Any]] = []
        self._batches: dict[str, Batch] = {}
        self._latest: Backlog | None = None  # whose batch has just ended
        self._losses: dict[Backlog, int] = {}
        self._threads: list[ThreadWorker] = []
        self._runs: dict[Delegation, tuple[ThreadWorker, Backlog]] = {}  # those on the driver
        self._most_runs = max(allocation.memory() // (plan.study.memory or RUN_BYTES), 1)
        self._calls: dict[bytes, _Call] = {}  # asked for, and not yet ended
        self._queued: list[bytes] = []  # those of them that no worker has
        # What other threads leave for this one to do.
        self._events: SimpleQueue[Callable[[], None]] = SimpleQueue()
        client.subscribe_topic(self._topic, lambda event: self._later(self._shorten, *event[1]))

    def run(self, stage: Stage) -> Iterator[int]:
        """Run the stage, and yield the number of workers after each event and once a second."""
        bars = ProgressBars(self._client, stage.backlogs) if self._shows_bars else None
        counted, workers = time.monotonic(), self._count_workers()
        while True:
            # With no worker yet, one waiting task tells an adaptive cluster to start some.
            self._start_runs(stage, max(workers, 1))
            self._fill(stage, max(workers, 1))
            # Only now, since Dask holds back a message that closely follows another.
            while self._spent:
                self._spent.pop().release()  # or the task would run again if its worker died
            if bars and workers:
                bars.refresh()
            yield workers
            if not self._futures and not self._runs:
                return
            if time.monotonic() - counted >= RECOUNT_SECONDS:
                counted, workers = time.monotonic(), self._count_workers()
            with suppress(Empty):
                self._events.get(timeout=RECOUNT_SECONDS)()

    def close(self) -> None:
        while self._threads:
            self._threads.pop().close()

    def _later(self, action: Callable[..., None], *arguments: Any) -> None:
        self._events.put(partial(action, *arguments))

    def _count_workers(self) -> int:
        try:
            return sum(self._client.nthreads().values())
        except (OSError, RuntimeError):
            raise _lost_cluster() from None

    def _fill(self, stage: Stage, workers: int) -> None:
        """Give every idle worker a task. Calls come first, since a run is waiting for each."""
        narrow = [each for each in stage.backlogs if each.width == 1]
        while len(self._futures) < workers:
            if self._queued:
                self._submit_call(self._queued.pop(0))
            elif backlog := next_backlog(narrow, self._latest):
                self._submit_batch(backlog, workers, stage.limits)
            else:
                break
            self._latest = None

    def _submit(
        self, on_end: Callable[[str], None], task: Callable[..., Any], request: Request, *rest: Any
    ) -> str:
        key, study = task_key(request.origin), (self._plan.name, self._plan.study.folder)
        future = self._client.submit(task, pickle.dumps(request), *study, *rest, key=key)
        self._futures[key] = future
        future.add_done_callback(lambda _: self._later(on_end, key))
        return key

    def _outcome(self, key: str, backlog: Backlog) -> Any:
        """Return an ended task's result. If it was lost, return None, or Halted to give up."""
        self._spent.append(future := self._futures.pop(key))
        try:
            result, self._losses[backlog] = future.result(), 0
        except KilledWorker:
            self._losses[backlog] = self._losses.get(backlog, 0) + 1
            is_hopeless = self._losses[backlog] >= MOST_LOSSES
            return Halted("Its workers keep dying.") if is_hopeless else None
        except CancelledError:
            raise _lost_cluster() from None
        return result

    def _submit_batch(self, backlog: Backlog, workers: int, limits: ResourceLimits) -> None:
        indices = backlog.take_batch(workers)
        request = make_request(backlog, indices, self._journal, limits)
        seal = cache(lambda problem: Sealed(pickle.dumps(problem)))
        for arguments in (task.arguments for task in request.tasks if "problem" in task.arguments):
            arguments["problem"] = seal(arguments["problem"])
        for arguments in (task.arguments for task in request.tasks if "sampling" in task.arguments):
            arguments["sampling"] = Sealed(pickle.dumps(arguments["sampling"]))
        key = self._submit(self._end_batch, run_batch, request, self._journal.folder, self._topic)
        self._batches[key] = Batch(backlog, indices)

    def _shorten(self, key: str, kept: int) -> None:
        if batch := self._batches.get(key):
            batch.shorten(kept)

    def _end_batch(self, key: str) -> None:
        batch = self._batches.pop(key)
        if not isinstance(result := self._outcome(key, batch.backlog), BatchResult):
            result = BatchResult([], result and str(result))
        batch.end(result)
        self._latest = batch.backlog

    def _start_runs(self, stage: Stage, workers: int) -> None:
        """Start as many runs on the driver as it takes to keep the workers busy with calls."""
        wide = [each for each in stage.backlogs if each.width > 1]
        while (
            len(self._runs) < self._most_runs
            and sum(each.width for _, each in self._runs.values()) < CALLS_PER_WORKER * workers
            and (backlog := next_backlog(wide, None))
        ):
            if len(self._threads) == len(self._runs):
                supervisor = TrialSupervisor(self._plan.study.folder)
                self._threads.append(ThreadWorker(supervisor, self._journal.folder))
            busy = [thread for thread, _ in self._runs.values()]
            thread = next(each for each in self._threads if each not in busy)
            run = Delegation(partial(self._later, self._queue_call, stage.limits))
            self._runs[run], indices = (thread, backlog), backlog.take_batch(workers)
            future = thread.submit(make_request(backlog, indices, self._journal, stage.limits), run)
            future.add_done_callback(partial(self._later, self._end_run, run, indices))

    def _end_run(self, run: Delegation, indices: list[int], future: Any) -> None:
        self._runs.pop(run)[1].end_batch(indices, *future.result())
        for key in list(self._queued):  # no one is to pay for what only a failed run wanted
            if not self._runs.keys() & self._calls[key].runs:
                self._queued.remove(key)
                del self._calls[key]

    def _queue_call(self, limits: ResourceLimits, run: Delegation, task: Task) -> None:
        if task.key not in self._calls:
            backlog = self._runs[run][1]
            request = Request(call_origin(backlog.block.origin.name), [task], {}, limits)
            self._calls[task.key] = _Call(backlog, request, [])
            self._queued.append(task.key)
        self._calls[task.key].runs.append(run)

    def _submit_call(self, call: bytes) -> None:
        self._submit(partial(self._end_call, call), run_call, self._calls[call].request)

    def _end_call(self, call: bytes, key: str) -> None:
        outcome: Record | Halted | None = self._outcome(key, self._calls[call].backlog)
        if outcome is None:
            self._queued.insert(0, call)
            return
        for run in self._calls.pop(call).runs:
            run.end(call, outcome)


def _lost_cluster() -> RunError:
    return RunError(f"The Dask scheduler has gone. {GO_ON}")
