"""Keeping Snakemake's receipts true. It cannot see code, data files or the journal by itself."""

import time

from surrogate_core.execution.backlog import Shard
from surrogate_core.report.file import report_stamp
from surrogate_core.steps import Pipeline
from surrogate_core.storage.store import stored_stamp


def withdraw_untrue_receipts(pipeline: Pipeline, shards: int) -> None:
    """A receipt can outlive its work: a data file changed, or the user deleted the report."""
    folder = pipeline.folder
    left = [each.block.keys[each.indices] for each in pipeline.trials().backlogs]
    untrue = [
        f"shard-{number}-of-{shards}"
        for number in range(shards)
        if any(Shard(number, shards).owns(keys).any() for keys in left)
    ]
    if pipeline.designs().backlogs:
        untrue.append("designs")
    if untrue or stored_stamp(folder.store) != pipeline.stamp:
        untrue.append("collect")
    if untrue or report_stamp(folder.report) != pipeline.stamp:
        untrue.append("report")
    for step in untrue:
        folder.receipt(pipeline.plan.name, step).unlink(missing_ok=True)

    # A missing receipt alone would not wake a user's rule whose own outputs exist. A new file does.
    due, last = folder.receipt("due"), folder.receipt("study")
    is_due = untrue or not last.exists() or last.stat().st_mtime < folder.report.stat().st_mtime
    if is_due and folder.root.exists():
        due.parent.mkdir(parents=True, exist_ok=True)
        due.write_text(f"{time.time_ns()}\n")  # Snakemake ignores a new time on the same contents
