"""The subcommands that run a study, or tell how it stands."""

import faulthandler
import os
import traceback
from typing import Annotated

import typer

from surrogate_core.cli.common import (
    SOME_FAILED,
    Dashboard,
    DiscardCalls,
    KeepCalls,
    Out,
    RetryFailed,
    SchedulerFile,
    StudyFile,
    Workers,
    announce,
    open_pipeline,
    show_counts,
    show_results,
)
from surrogate_core.core.errors import InputError, RunError
from surrogate_core.system.environment import ONE_THREAD

NOTHING_TO_RUN = "Nothing to run: every trial is finished."


def run(
    study: StudyFile,
    out: Out = None,
    workers: Workers = None,
    scheduler_file: SchedulerFile = None,
    jobqueue: Annotated[
        str | None,
        typer.Option(
            metavar="SCHEDULER[,KEY=VALUE...]",
            help="Start workers as batch jobs, as in slurm,queue=short,walltime=01:00:00.",
        ),
    ] = None,
    dashboard: Dashboard = False,
    retry_failed: RetryFailed = False,
    keep_calls: KeepCalls = False,
    discard_calls: DiscardCalls = False,
) -> None:
    """Run a study's unfinished trials, then write its results and report.

    Exits 0 when all trials are ok, 3 when some failed, and 2 on bad input.
    """
    with open_pipeline(study, out, retry_failed, keep_calls, discard_calls) as pipeline:
        from surrogate_core.cli.terminal import TerminalWatcher
        from surrogate_core.execution.scheduling.stage import ClusterOptions
        from surrogate_core.pipeline import publishing, stages

        if workers and scheduler_file:
            raise InputError("A running cluster has its own workers. Leave out --workers.")
        if jobqueue is not None and scheduler_file:
            raise InputError("Give --jobqueue or --scheduler-file, not both.")
        where = ClusterOptions(workers, scheduler_file, dashboard, jobqueue=jobqueue)
        announce(pipeline, TerminalWatcher().say)
        pipeline.begin()
        pipeline.ledgers.save_designs()
        watch, meanwhile = TerminalWatcher(), publishing.load_libraries
        if not stages.compute(pipeline, stages.all_stages, where, watch, meanwhile=meanwhile):
            print(NOTHING_TO_RUN)
        publishing.collect(pipeline)
        publishing.report(pipeline, watch, 1 if jobqueue else workers)  # a login node is shared
        counts = show_results(pipeline)
        if any(each.statuses["pending"] for each in counts):
            changed = {
                reason for each in stages.forecast_tasks(pipeline) for reason in each.reasons
            }
            raise RunError(f"During the run: {'; '.join(sorted(changed))}. Run again to go on.")
        if any(each.failed for each in counts):
            raise typer.Exit(SOME_FAILED)


def plan(
    study: StudyFile,
    out: Out = None,
    workers: Workers = None,
    retry_failed: RetryFailed = False,
    keep_calls: KeepCalls = False,
    discard_calls: DiscardCalls = False,
    sample: Annotated[
        bool, typer.Option("--sample", help="First run a few trials of each untimed method.")
    ] = False,
) -> None:
    """Say what `run` would compute, why, and about how long it would take."""
    with open_pipeline(study, out, retry_failed, keep_calls, discard_calls) as pipeline:
        from surrogate_core.cli.terminal import TerminalWatcher, show_forecast, show_rounds
        from surrogate_core.execution.scheduling.stage import ClusterOptions
        from surrogate_core.pipeline import stages

        announce(pipeline)
        if sample:  # `workers` may count those of a cluster, and is only an upper limit here
            stages.compute(
                pipeline, stages.sample, ClusterOptions(most_workers=workers), TerminalWatcher()
            )
        if forecasts := stages.forecast_tasks(pipeline):
            from surrogate_core.execution.allocation import pool, worker_count

            count = worker_count(workers, pipeline.plan.study.memory)
            show_forecast(forecasts, count)
            # Workers that were asked for may be a cluster's, whose cores and memory are not known.
            show_rounds(stages.rounds_to_come(pipeline), count, None if workers else pool(count))
        else:
            print(NOTHING_TO_RUN)


def status(study: StudyFile, out: Out = None) -> None:
    """Count the trials that are ok, failed and pending, also during a run."""
    with open_pipeline(study, out) as pipeline:
        from surrogate_core.cli.terminal import show_statuses
        from surrogate_core.results.locks import is_worked_on

        counts = pipeline.status_counts()
        show_statuses(counts)
        show_counts(pipeline, counts)
        if is_worked_on(pipeline.folder):
            print("A run is working on it now.")


def report(study: StudyFile, out: Out = None) -> None:
    """Write the results and the report from the trials finished so far."""
    with open_pipeline(study, out) as pipeline:
        from surrogate_core.cli.terminal import TerminalWatcher
        from surrogate_core.pipeline import publishing

        if not pipeline.folder.journal.is_dir():
            raise InputError(f"There is no journal in {pipeline.folder.root}. Run the study first.")
        publishing.collect(pipeline)
        publishing.report(pipeline, TerminalWatcher(), None, force=True)
        show_results(pipeline)


def replay(
    study: StudyFile,
    trial: Annotated[str, typer.Argument(metavar="TRIAL", help="Its key, or the start of it.")],
    out: Out = None,
    pdb: Annotated[bool, typer.Option("--pdb", help="Open the debugger where it fails.")] = False,
) -> None:
    """Run one trial in the foreground, with no limits. Nothing is recorded.

    Exits 0 when the trial is ok, and 3 when it fails.
    """
    os.environ.update(ONE_THREAD)  # before NumPy loads, so that it rounds as in a run
    faulthandler.enable()
    with open_pipeline(study, out) as pipeline:
        from surrogate_core.cli.terminal import show_values
        from surrogate_core.execution.replay import find_task
        from surrogate_core.execution.replay import replay as replay_task

        block, task = find_task(pipeline.plan, pipeline.journal, trial)
        print(f"{block.origin.name}, trial {task.key.hex()}")
        show_values(task.arguments)
        pipeline.begin()
        try:
            result = replay_task(pipeline.plan, pipeline.journal, block, task)
        except BaseException as error:  # Ctrl-C too: its traceback shows where a trial hangs
            traceback.print_exc()
            if pdb:
                from pdb import post_mortem

                post_mortem(error.__traceback__)
            raise typer.Exit(SOME_FAILED) from None
        print("ok")
        show_values(result)
