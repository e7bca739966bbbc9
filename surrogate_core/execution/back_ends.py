"""Running stages of tasks on the back end that suits them: one serial worker, or a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import closing, contextmanager, suppress

from surrogate_core.core.errors import GO_ON, RunError
from surrogate_core.core.targets import load
from surrogate_core.execution import allocation
from surrogate_core.execution.cluster.dashboard import serve_dashboard
from surrogate_core.execution.cluster.dispatch import DaskBackEnd
from surrogate_core.execution.cluster.local import local_cluster
from surrogate_core.execution.cluster.shared import connect
from surrogate_core.execution.cluster.worker import close_supervisors
from surrogate_core.execution.isolation.fork_server import own_code
from surrogate_core.execution.scheduling.backlog import Backlog, next_backlog
from surrogate_core.execution.scheduling.batch import make_request
from surrogate_core.execution.scheduling.stage import ClusterOptions, Stage, Watcher
from surrogate_core.execution.scheduling.thread_worker import ThreadWorker
from surrogate_core.journal.journal import Journal
from surrogate_core.study.planning.plan import Plan
from surrogate_core.system.processes import ResourcePool

REPORT_SECONDS = 1.0


class SerialBackEnd:
    """Runs batches one at a time without Dask, whose cluster takes seconds to start."""

    def __init__(self, study_folder: str, journal: Journal, pool: ResourcePool) -> None:
        self._journal, self._worker = journal, ThreadWorker(study_folder, journal.folder, pool)

    def run(self, stage: Stage) -> Iterator[int]:
        """Run the stage, and yield the number of workers after each batch and once a second."""
        backlog = None
        while backlog := next_backlog(stage.backlogs, backlog):
            indices = backlog.take_batch(workers=1)
            request = make_request(backlog, indices, self._journal, stage.limits)
            batch = self._worker.submit(request)
            while not wait([batch], REPORT_SECONDS).done:
                yield 1
            backlog.end_batch(indices, *batch.result())
            yield 1

    def close(self) -> None:
        self._worker.close()


def compute(
    plan: Plan, journal: Journal, stages: list[Stage], options: ClusterOptions, watcher: Watcher
) -> None:
    """Run the stages in turn, and raise RunError if tasks had to be left pending."""
    backlogs = [backlog for stage in stages for backlog in stage.backlogs]
    with _back_end(plan, journal, backlogs, options, watcher) as back_end:
        for stage in filter(lambda stage: stage.backlogs, stages):
            watcher.follow(stage, back_end.run(stage))
            journal.refresh()
            if halts := {b.halt: b.block.origin.name for b in stage.backlogs if b.halt}:
                reasons = (f"{name}: {reason}" for reason, name in halts.items())
                raise RunError("\n".join([*reasons, GO_ON]))


@contextmanager
def _back_end(
    plan: Plan, journal: Journal, backlogs: list[Backlog], options: ClusterOptions, watcher: Watcher
) -> Iterator[SerialBackEnd | DaskBackEnd]:
    workers = allocation.worker_count(options.workers, plan.study.memory)
    wanted = sum(each.total * each.width for each in backlogs)
    workers = min(workers, options.most_workers or workers, wanted)
    shared = options.scheduler_file
    may_be_watched = bool(shared or options.dashboard)
    if workers == 1 and not may_be_watched:
        pool = allocation.pool(1, options.most_workers)
        with closing(SerialBackEnd(plan.study.folder, journal, pool)) as serial:
            yield serial
        return

    for target in {name for each in backlogs for name in own_code(each.block.origin)}:
        load(target)  # compiled here once, the workers find it in the cache
    with connect(shared) if shared else local_cluster(workers, options.most_workers) as client:
        if options.dashboard:
            watcher.say(serve_dashboard(client))
        with closing(DaskBackEnd(client, plan, journal, shows_bars=may_be_watched)) as dask:
            yield dask
        if not shared:  # those of a shared cluster may soon serve another shard
            with suppress(OSError):
                client.run(close_supervisors, on_error="ignore")
