"""Feeding batches to a Dask cluster until a stage's tasks are all recorded."""

import pickle
import uuid
from collections.abc import Iterator

from distributed import Client, Future, as_completed

from surrogate_core.execution.backlog import Backlog
from surrogate_core.execution.worker import Batch, run_batch
from surrogate_core.storage.journal import Journal


def dispatch(
    client: Client,
    workers: int,
    backlogs: list[Backlog],
    journal: Journal,
    plugin_folder: str,
    timeout: float,
) -> Iterator[None]:
    """Work off the backlogs, pausing after each batch. `journal` must index the tasks' inputs."""
    running: dict[Future[list[float]], tuple[Backlog, list[int]]] = {}
    arrivals = as_completed(loop=client.loop)

    def submit(backlog: Backlog) -> None:
        indices = backlog.take_batch(workers)
        tasks = [
            (task, {name: journal.entries[key] for name, key in task.inputs.items()})
            for task in map(backlog.block.task, indices)
        ]
        packed = pickle.dumps(Batch(journal.folder, plugin_folder, timeout, tasks))
        future = client.submit(run_batch, packed, key=(backlog.block.name, uuid.uuid4().hex))
        running[future] = backlog, indices
        arrivals.add(future)

    def fill_workers() -> None:
        # One batch per worker, so that none queues behind a slow trial. All blocks advance
        # together, which makes the estimate of the time left good from early on.
        while len(running) < workers and (unstarted := [b for b in backlogs if b.waiting]):
            submit(min(unstarted, key=lambda backlog: backlog.share_started))

    fill_workers()
    for future in arrivals:
        backlog, indices = running.pop(future)
        backlog.settle(indices, future.result())
        fill_workers()
        yield
