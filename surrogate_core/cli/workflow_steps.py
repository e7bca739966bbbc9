"""The single steps that the Snakemake rules call."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from surrogate_core.cli.common import (
    Dashboard,
    DiscardCalls,
    KeepCalls,
    Out,
    RetryFailed,
    SchedulerFile,
    StudyFile,
    announce,
    open_pipeline,
    show_results,
)
from surrogate_core.core.errors import InputError

if TYPE_CHECKING:
    from surrogate_core.pipeline.pipeline import Pipeline

app = typer.Typer(help=__doc__)
PlanName = Annotated[str, typer.Option(help="The plan that the workflow started with.")]


@contextmanager
def _step(
    study: Path, out: Path | None, plan: str, retry_failed: bool = False
) -> Iterator["Pipeline"]:
    threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()
    with open_pipeline(study, out, retry_failed, joins=True) as pipeline:
        if plan.partition("-")[0] != pipeline.plan.name:
            raise InputError(
                f"{study} or its code changed during the workflow. Start it again. If nothing was "
                "edited, this job finds other programs or libraries than Snakemake did: load "
                "their modules before you start Snakemake."
            )
        yield pipeline


def _end_with(snakemake: int) -> None:
    """End this process when Snakemake has gone, since its jobs would otherwise go on."""
    while os.getppid() == snakemake:
        time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGTERM)


@app.command()
def prepare(
    study: StudyFile,
    out: Out = None,
    shards: int = 1,
    retry_failed: RetryFailed = False,
    keep_calls: KeepCalls = False,
    discard_calls: DiscardCalls = False,
) -> None:
    """Check the study and the receipts, and print the plan's name."""
    with open_pipeline(study, out, retry_failed, keep_calls, discard_calls) as pipeline:
        from surrogate_core.cli.terminal import TerminalWatcher
        from surrogate_core.pipeline.receipts import receipt_folder, withdraw_untrue_receipts

        announce(pipeline, TerminalWatcher().say)
        pipeline.begin_workflow()
        withdraw_untrue_receipts(pipeline, shards)
        print(f"\n{receipt_folder(pipeline)}")  # on a line of its own, whatever a plug-in printed


@app.command()
def compute(
    study: StudyFile,
    plan: PlanName,
    out: Out = None,
    threads: int = 1,
    shard: Annotated[int | None, typer.Option(help="Without it, the designs.")] = None,
    shards: int = 1,
    stage: Annotated[str, typer.Option(help="For a shard: calls or trials.")] = "trials",
    scheduler_file: SchedulerFile = None,
    dashboard: Dashboard = False,
    whole_job: Annotated[bool, typer.Option(help="Fill the job's nodes with MPI calls.")] = False,
    retry_failed: RetryFailed = False,
) -> None:
    with _step(study, out, plan, retry_failed) as pipeline:
        from surrogate_core.cli.terminal import TerminalWatcher
        from surrogate_core.execution.scheduling.backlog import Shard
        from surrogate_core.execution.scheduling.stage import ClusterOptions
        from surrogate_core.pipeline import stages
        from surrogate_core.system import batch_job

        where, watch = ClusterOptions(None, scheduler_file, dashboard, threads), TerminalWatcher()
        if whole_job and (job := batch_job.whole_job()):
            cores = max(each.cores_used for each in pipeline.plan.study.simulators)
            where = ClusterOptions(max(sum(job.nodes.values()) // cores, 1), None, dashboard)
        if shard is None:
            stages.compute(pipeline, lambda p: [stages.designs(p)], where, watch)
            return
        own = Shard(shard, shards)
        if stage == "calls":
            stages.compute(pipeline, lambda p: [stages.calls(p, own)], where, watch, own)
            return
        if not stages.has_designs(pipeline):
            raise InputError(f"{pipeline.folder.journal} lacks designs. Start the workflow again.")
        stages.compute(pipeline, lambda p: [stages.trials(p, own)], where, watch, own)


@app.command()
def collect(study: StudyFile, plan: PlanName, out: Out = None) -> None:
    with _step(study, out, plan) as pipeline:
        from surrogate_core.pipeline import publishing
        from surrogate_core.results.locks import is_worked_on
        from surrogate_core.sources.simulator.workspace import remove_idle_workspaces

        ended_run = None if is_worked_on(pipeline.folder) else pipeline.run
        remove_idle_workspaces(pipeline.folder.root, ended_run)
        publishing.collect(pipeline)


@app.command()
def report(
    study: StudyFile,
    plan: PlanName,
    out: Out = None,
    retry_failed: RetryFailed = False,
    link: Annotated[Path | None, typer.Option(help="Make this a link to the page.")] = None,
) -> None:
    with _step(study, out, plan, retry_failed) as pipeline:
        from surrogate_core.cli.terminal import TerminalWatcher
        from surrogate_core.pipeline import publishing

        publishing.report(pipeline, TerminalWatcher())
        if link:
            link.symlink_to(os.path.relpath(pipeline.folder.report, link.parent))
        show_results(pipeline)
