"""Keeping Snakemake's receipts true. It cannot see code, data files or the journal by itself."""

import time

from surrogate_core.execution.scheduling.backlog import Shard
from surrogate_core.execution.scheduling.stage import Stage
from surrogate_core.pipeline import publishing, stages
from surrogate_core.pipeline.pipeline import Pipeline
from surrogate_core.results.store import is_current


def receipt_folder(pipeline: Pipeline) -> str:
    """Return the plan's name and, with simulators, the numbers that `CallNeeds` reads.

    Snakemake then knows them from a receipt's path, also inside a job on another node.
    """
    if not (simulators := pipeline.plan.study.simulators):
        return pipeline.plan.name
    cores = max(each.cores_used for each in simulators)
    threads = max(each.threads or 1 for each in simulators)
    megabytes = max(each.memory or 0 for each in simulators) // 10**6
    parts = pipeline.plan.work, pipeline.plan.calls
    widths = [max((max(block.widths) for block in blocks), default=1) for blocks in parts]
    return "-".join(map(str, [pipeline.plan.name, cores, threads, megabytes, *widths]))


def withdraw_untrue_receipts(pipeline: Pipeline, shards: int) -> None:
    """Delete receipts that have outlived their work, as when a data file or the report changed."""
    folder = pipeline.folder
    untrue = _unfinished("shard", stages.trials(pipeline), shards)
    untrue += [name.replace("shard", "simulate-trials") for name in untrue]
    untrue += _unfinished("simulate-calls", stages.calls(pipeline), shards)
    if stages.designs(pipeline).backlogs:
        untrue.append("designs")
    if untrue or not is_current(folder.store, pipeline.stamp):
        untrue.append("collect")
    if untrue or not publishing.is_reported(pipeline, pipeline.stamp):
        untrue += ["report", "report.html"]
    for step in untrue:
        folder.receipt(receipt_folder(pipeline), step).unlink(missing_ok=True)

    # A missing receipt alone would not wake a user's rule whose own outputs exist. A new file does.
    due, last = folder.receipt("due"), folder.receipt("study")
    is_due = untrue or not last.exists() or last.stat().st_mtime < folder.report.stat().st_mtime
    if is_due and folder.root.exists():
        due.parent.mkdir(parents=True, exist_ok=True)
        due.write_text(f"{time.time_ns()}\n")  # Snakemake ignores a new time on the same contents


def _unfinished(rule: str, stage: Stage, shards: int) -> list[str]:
    left = [each.block.keys[each.indices] for each in stage.backlogs]
    return [
        f"{rule}-{number}-of-{shards}"
        for number in range(shards)
        if any(Shard(number, shards).owns(keys).any() for keys in left)
    ]
