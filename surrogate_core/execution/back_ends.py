"""Running stages of tasks on the back end that suits them: the driver's threads, or Dask.

Dask is imported only for a study that needs it.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from surrogate_core.core.errors import GO_ON, RunError
from surrogate_core.core.targets import load
from surrogate_core.execution import allocation
from surrogate_core.execution.isolation.fork_server import ForkServer, own_code
from surrogate_core.execution.scheduling.backlog import Backlog
from surrogate_core.execution.scheduling.stage import BackEnd, ClusterOptions, Stage, Watcher
from surrogate_core.execution.scheduling.threads import ThreadBackEnd
from surrogate_core.journal.journal import Journal
from surrogate_core.study.planning.plan import Plan

# Up to here, one process supervises all the work in far less time than a cluster takes to start.
MOST_TASKS_ON_THREADS, MOST_THREADS = 500, 16


def compute(
    plan: Plan,
    journal: Journal,
    stages: list[Stage],
    options: ClusterOptions,
    watcher: Watcher,
    server: ForkServer,
    meanwhile: Callable[[], None] = lambda: None,
) -> None:
    """Run the stages in turn, and raise RunError if tasks had to be left pending.

    `server` is the driver's own. `meanwhile` is called if the driver would wait for its imports.
    """
    backlogs = [backlog for stage in stages for backlog in stage.backlogs]
    with _back_end(plan, journal, backlogs, options, watcher, server) as back_end:
        if isinstance(back_end, ThreadBackEnd):
            back_end.prepare(each.block.origin for each in backlogs)
            meanwhile()
        for stage in filter(lambda stage: stage.backlogs, stages):
            watcher.follow(stage, back_end.run(stage))
            journal.refresh()
            if halts := {b.halt: b.block.origin.name for b in stage.backlogs if b.halt}:
                reasons = (f"{name}: {reason}" for reason, name in halts.items())
                raise RunError("\n".join([*reasons, GO_ON]))


@contextmanager
def _back_end(
    plan: Plan,
    journal: Journal,
    backlogs: list[Backlog],
    options: ClusterOptions,
    watcher: Watcher,
    server: ForkServer,
) -> Iterator[BackEnd]:
    workers = allocation.worker_count(options.workers, plan.study.memory)
    wanted = sum(each.total * each.width for each in backlogs)
    workers = min(workers, options.most_workers or workers, wanted)
    shared = options.scheduler_file
    may_be_watched = bool(shared or options.dashboard)
    is_small = wanted <= MOST_TASKS_ON_THREADS and workers <= MOST_THREADS
    delegates = any(each.width > 1 for each in backlogs)  # only Dask takes the calls of a run
    asks_for_dask = may_be_watched or options.jobqueue is not None
    if not asks_for_dask and (workers == 1 or (is_small and not delegates)):
        pool = allocation.pool(workers, options.most_workers)
        with closing(ThreadBackEnd(plan.study.folder, journal, pool, server)) as threads:
            yield threads
        return

    from surrogate_core.execution.cluster.dashboard import serve_dashboard
    from surrogate_core.execution.cluster.dispatch import DaskBackEnd
    from surrogate_core.execution.cluster.jobqueue import job_queue
    from surrogate_core.execution.cluster.local import local_cluster
    from surrogate_core.execution.cluster.shared import connect
    from surrogate_core.execution.cluster.worker import close_supervisors

    for target in {name for each in backlogs for name in own_code(each.block.origin)}:
        load(target)  # compiled here once, the workers find it in the cache
    if options.jobqueue is not None:
        with job_queue(plan, journal, options, watcher.say) as jobs:
            yield jobs
        return
    with connect(shared) if shared else local_cluster(workers, options.most_workers) as client:
        if options.dashboard:
            watcher.say(serve_dashboard(client))
        with closing(DaskBackEnd(client, plan, journal, shows_bars=may_be_watched)) as dask:
            yield dask
        if not shared:  # those of a shared cluster may soon serve another shard
            with suppress(OSError):
                client.run(close_supervisors, on_error="ignore")
