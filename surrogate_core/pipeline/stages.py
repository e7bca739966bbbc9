"""The stages of work that a study still needs: its calls, designs and trials."""

import math
from collections import Counter
from collections.abc import Callable

import numpy as np

from surrogate_core.execution.calls.forecast import (
    CallForecast,
    RoundsForecast,
    forecast_calls,
    forecast_rounds,
)
from surrogate_core.execution.calls.progress import CallProgress
from surrogate_core.execution.forecasts import Forecast, forecast
from surrogate_core.execution.scheduling.backlog import Backlog, RetryPolicy, Shard, find_backlogs
from surrogate_core.execution.scheduling.stage import ClusterOptions, Stage, Watcher
from surrogate_core.journal.record import Status
from surrogate_core.pipeline.pipeline import Pipeline
from surrogate_core.results.locks import working_on
from surrogate_core.sources.simulator.workspace import remove_idle_workspaces
from surrogate_core.study.file.schema import DEFAULT_TIMEOUT
from surrogate_core.study.planning.block import KEY, Block
from surrogate_core.system.leases import lease_seconds
from surrogate_core.system.processes import ResourceLimits

EVERYTHING = Shard()
SAMPLE_SIZE = 4


def calls(pipeline: Pipeline, shard: Shard = EVERYTHING) -> Stage:
    return _preparing(pipeline, "Calls", pipeline.plan.calls, shard)


def designs(pipeline: Pipeline) -> Stage:
    return _preparing(pipeline, "Designs", pipeline.plan.designs, EVERYTHING)


def _preparing(pipeline: Pipeline, title: str, blocks: list[Block], shard: Shard) -> Stage:
    # The study's limits are meant for its methods; a large design may rightly take more.
    limits = ResourceLimits(max(pipeline.plan.study.timeout, DEFAULT_TIMEOUT))
    policy = RetryPolicy(limits, pipeline.options.retry_failed)
    return Stage(title, find_backlogs(blocks, pipeline.journal, policy, shard), limits)


def trials(pipeline: Pipeline, shard: Shard = EVERYTHING) -> Stage:
    policy = trial_policy(pipeline)
    backlogs = find_backlogs(pipeline.plan.work, pipeline.journal, policy, shard)
    return Stage("Trials", backlogs, policy.limits)


def trial_policy(pipeline: Pipeline) -> RetryPolicy:
    limits = ResourceLimits(pipeline.plan.study.timeout, pipeline.plan.study.memory)
    return RetryPolicy(limits, pipeline.options.retry_failed)


def has_designs(pipeline: Pipeline) -> bool:
    statuses = (pipeline.journal.find(block.keys)["status"] for block in pipeline.plan.designs)
    return not any(Status.pending in each for each in statuses)


def all_stages(pipeline: Pipeline) -> list[Stage]:
    return [calls(pipeline), designs(pipeline), trials(pipeline)]


def sample(pipeline: Pipeline) -> list[Stage]:
    """Return a few tasks from each block whose cost is unknown, and the designs that they need.

    Nothing that calls a simulator: `plan` must stay free.
    """
    making, running = designs(pipeline), trials(pipeline)
    picked = []
    costly = {
        id(block)
        for part in pipeline.plan.experiments
        if part.experiment.simulated
        for block in (*part.trials.values(), *part.validations.values())
    }
    for backlog, _, seconds in forecast(running.backlogs, pipeline.journal):
        if seconds is None and id(backlog.block) not in costly:
            size = min(SAMPLE_SIZE, backlog.total)
            indices = np.random.default_rng(0).choice(backlog.indices, size, replace=False)
            picked.append(Backlog(backlog.block, indices))
    cases = (each.block.case(index) for each in picked for index in each.indices.tolist())
    keys = np.array([key for case in cases for key in case.inputs.values()], KEY)
    needed = [
        Backlog(each.block, each.indices[np.isin(each.block.keys[each.indices], keys)])
        for each in making.backlogs
    ]
    needed = [each for each in needed if each.total]
    return [making._replace(backlogs=needed), running._replace(backlogs=picked)]


def forecast_tasks(pipeline: Pipeline) -> list[Forecast]:
    backlogs = [each for stage in all_stages(pipeline) for each in stage.backlogs]
    work = Counter[Backlog]()
    # The time of a run whose calls were made side by side does not tell how much work it was.
    for each in forecast_rounds(pipeline.ledgers, backlogs):
        work[each.backlog] += math.ceil(each.runs * (each.calls + 1) * (each.call_seconds or 0))
    return [
        each._replace(seconds=work[each.backlog] or each.seconds)
        for each in forecast(backlogs, pipeline.journal)
    ]


def rounds_to_come(pipeline: Pipeline) -> list[RoundsForecast]:
    return forecast_rounds(pipeline.ledgers, trials(pipeline).backlogs)


def calls_to_come(pipeline: Pipeline) -> list[CallForecast]:
    return (
        forecast_calls(pipeline.ledgers, [*calls(pipeline).backlogs, *trials(pipeline).backlogs])
        if pipeline.ledgers.by_key
        else []
    )


def compute(
    pipeline: Pipeline,
    find_stages: Callable[[Pipeline], list[Stage]],
    where: ClusterOptions,
    watch: Watcher,
    shard: Shard = EVERYTHING,
    meanwhile: Callable[[], None] = lambda: None,
) -> bool:
    """Run the stages that are left once no other run is at them. Return whether any were.

    `meanwhile` is work that this process may do while the workers start.
    """
    waiting = (
        f"Another run is working on {pipeline.folder.root}. Waiting for it to end. "
        f"If its node has died, that takes {lease_seconds()} seconds."
    )
    with working_on(pipeline.folder, shard.places, lambda: watch.say(waiting)):
        pipeline.folder.claim_for(pipeline.plan.study.path)
        pipeline.folder.journal.mkdir(exist_ok=True)
        pipeline.journal.refresh()
        stages = find_stages(pipeline)
        if not any(stage.backlogs for stage in stages):
            return False
        from surrogate_core.execution.back_ends import compute as run_stages

        if pipeline.ledgers.by_key:
            detail = CallProgress(pipeline.ledgers).text
            stages = [stage._replace(detail=detail) for stage in stages]
        try:
            server = pipeline.fork_server
            run_stages(pipeline.plan, pipeline.journal, stages, where, watch, server, meanwhile)
        finally:
            ended_run = pipeline.run if shard == EVERYTHING else None
            remove_idle_workspaces(pipeline.folder.root, ended_run)
        return True
