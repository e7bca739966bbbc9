"""Running stages of tasks on one Dask cluster. Importing this loads Dask, which is slow."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress

from distributed import Client

from surrogate_core.errors import GO_ON, RunError
from surrogate_core.execution import allocation
from surrogate_core.execution.cluster import local_cluster
from surrogate_core.execution.dashboard import Bars, serve_dashboard
from surrogate_core.execution.dispatch import Dispatcher
from surrogate_core.execution.process import own_code
from surrogate_core.execution.shared_cluster import connect
from surrogate_core.execution.stage import Stage, Watcher, Where
from surrogate_core.execution.worker import close_guards
from surrogate_core.storage.journal import Journal
from surrogate_core.study.plan import Plan
from surrogate_core.trials.plugins import load


def compute(
    plan: Plan, journal: Journal, stages: list[Stage], where: Where, watch: Watcher
) -> None:
    """Run the stages in turn. Raises RunError if tasks had to be left pending."""
    backlogs = [backlog for stage in stages for backlog in stage.backlogs]
    for target in {name for each in backlogs for name in own_code(each.block.origin)}:
        load(target)  # compiled here once, the workers find it in the cache
    with _cluster(where, plan, sum(each.total for each in backlogs)) as client:
        if where.dashboard:
            watch.say(serve_dashboard(client))
        for stage in filter(lambda stage: stage.backlogs, stages):
            steps = Dispatcher(client, plan, journal, stage.limits).work_off(stage.backlogs)
            if where.dashboard or where.scheduler_file:
                steps = _with_bars(steps, Bars(client, stage.backlogs))
            watch.follow(stage, steps)
            journal.refresh()
            if halts := {b.halt: b.block.origin.name for b in stage.backlogs if b.halt}:
                raise RunError(
                    "\n".join([*(f"{name}: {why}" for why, name in halts.items()), GO_ON])
                )
        if not where.scheduler_file:  # a shared cluster's may soon serve another shard
            with suppress(OSError):
                client.run(close_guards, plan.name, plan.study.folder, on_error="ignore")


def _cluster(where: Where, plan: Plan, tasks: int) -> AbstractContextManager[Client]:
    if where.scheduler_file:
        return connect(where.scheduler_file)
    workers = allocation.worker_count(where.workers, plan.study.memory)
    cores = min(allocation.cores(), where.most_workers or allocation.cores())
    return local_cluster(min(workers, where.most_workers or workers, tasks), cores)


def _with_bars(steps: Iterator[int], bars: Bars) -> Iterator[int]:
    for workers in steps:
        if workers:
            bars.refresh()
        yield workers
