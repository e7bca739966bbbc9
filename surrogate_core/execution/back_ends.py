"""Running stages of tasks: in this process's one worker, or on a Dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from surrogate_core.core.errors import GO_ON, RunError
from surrogate_core.execution.isolation.handles import own_code
from surrogate_core.execution.isolation.messages import Limits
from surrogate_core.execution.scheduling import allocation
from surrogate_core.execution.scheduling.backlog import Backlog
from surrogate_core.execution.scheduling.serial import SerialBackEnd
from surrogate_core.execution.scheduling.stage import ClusterOptions, Stage, Watcher
from surrogate_core.journal.journal import Journal
from surrogate_core.study.planning.plan import Plan
from surrogate_core.trials.plugins import load

# Does the work as it is exhausted, and now and then yields the number of workers.
WorkOff = Callable[[list[Backlog], Limits], Iterator[int]]


def compute(
    plan: Plan, journal: Journal, stages: list[Stage], where: ClusterOptions, watch: Watcher
) -> None:
    """Run the stages in turn. Raises RunError if tasks had to be left pending."""
    backlogs = [backlog for stage in stages for backlog in stage.backlogs]
    with _back_end(plan, journal, backlogs, where, watch) as work_off:
        for stage in filter(lambda stage: stage.backlogs, stages):
            watch.follow(stage, work_off(stage.backlogs, stage.limits))
            journal.refresh()
            if halts := {b.halt: b.block.origin.name for b in stage.backlogs if b.halt}:
                raise RunError(
                    "\n".join([*(f"{name}: {why}" for why, name in halts.items()), GO_ON])
                )


@contextmanager
def _back_end(
    plan: Plan, journal: Journal, backlogs: list[Backlog], where: ClusterOptions, watch: Watcher
) -> Iterator[WorkOff]:
    workers = allocation.worker_count(where.workers, plan.study.memory)
    workers = min(workers, where.most_workers or workers, sum(each.total for each in backlogs))
    cores = min(allocation.cores(), where.most_workers or allocation.cores())
    if workers == 1 and not (where.scheduler_file or where.dashboard):
        with closing(SerialBackEnd(plan.study.folder, journal, cores)) as serial:
            yield serial.work_off
        return

    from surrogate_core.execution.cluster.dashboard import Bars, serve_dashboard
    from surrogate_core.execution.cluster.dispatch import Dispatcher
    from surrogate_core.execution.cluster.local import local_cluster
    from surrogate_core.execution.cluster.shared import connect
    from surrogate_core.execution.cluster.worker import close_guards

    for target in {name for each in backlogs for name in own_code(each.block.origin)}:
        load(target)  # compiled here once, the workers find it in the cache
    shared = where.scheduler_file
    with connect(shared) if shared else local_cluster(workers, cores) as client:
        if where.dashboard:
            watch.say(serve_dashboard(client))

        def work_off(backlogs: list[Backlog], limits: Limits) -> Iterator[int]:
            bars = Bars(client, backlogs) if where.dashboard or shared else None
            for count in Dispatcher(client, plan, journal, limits).work_off(backlogs):
                if bars and count:
                    bars.refresh()
                yield count

        yield work_off
        if not shared:  # a shared cluster's may soon serve another shard
            with suppress(OSError):
                client.run(close_guards, plan.name, plan.study.folder, on_error="ignore")
