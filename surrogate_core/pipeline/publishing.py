"""Bringing a study's store and report up to date with its journal.

xarray and the plotting libraries are imported only where there is work for them.
"""

import shlex
from importlib import import_module
from pathlib import Path

from surrogate_core.execution.allocation import cores
from surrogate_core.execution.scheduling.stage import Watcher
from surrogate_core.pipeline import final_fits
from surrogate_core.pipeline.pipeline import Pipeline
from surrogate_core.pipeline.sharing.merged_plan import MergedPlan
from surrogate_core.report.file import VERDICTS, exports_stamp, publish_exports, report_stamp
from surrogate_core.results.fitted_models import Models
from surrogate_core.results.locks import publishing
from surrogate_core.results.store import is_current, open_tree, stored_stamp
from surrogate_core.system.atomic import write_atomically
from surrogate_core.system.locks import require_locks


def load_libraries() -> None:
    """Import what `collect` and `report` will need, for a process that has time to spare."""
    for module in ("results.collect", "results.publish", "report.exports", "report.page"):
        import_module(f"surrogate_core.{module}")
    import_module("zarr")  # xarray loads it on first use


def collect(pipeline: Pipeline) -> None:
    """Bring results.zarr up to date with the journal."""
    with publishing(pipeline.folder) as drafts:
        pipeline.folder.claim_for(pipeline.plan.study.path)
        pipeline.journal.refresh()
        if is_current(pipeline.folder.store, pipeline.stamp):
            return
        from surrogate_core.analysis.run_scores import score_runs
        from surrogate_core.analysis.scores import with_summaries
        from surrogate_core.results.collect import collect_tree
        from surrogate_core.results.publish import write_store

        merged = MergedPlan(pipeline)
        merged.annotate(tree := collect_tree(merged.plan, pipeline.journal, score_runs))
        tree = with_summaries(tree)
        write_store(tree, pipeline.stamp, pipeline.folder.store, drafts)


def report(
    pipeline: Pipeline, watcher: Watcher, workers: int | None = 1, force: bool = False
) -> None:
    """Bring the chosen models, report.html and its files up to date with results.zarr."""
    with publishing(pipeline.folder) as drafts:
        if not force and is_reported(pipeline, stored_stamp(pipeline.folder.store)):
            return
        from surrogate_core.analysis.final_models import FinalModels
        from surrogate_core.report.contents import Contents
        from surrogate_core.report.exports import write_exports
        from surrogate_core.report.page import render_page
        from surrogate_core.report.private_paths import without_absolute_paths
        from surrogate_core.results.view import StoredStudy

        own = Path(pipeline.plan.study.folder), pipeline.folder.root.absolute(), Path.home()
        study = StoredStudy(tree := open_tree(pipeline.folder.store))
        workers = min(workers or cores(), cores())
        final_fits.store(pipeline, study, watcher, workers)
        models = FinalModels(pipeline.folder, study)
        public = StoredStudy(without_absolute_paths(tree, own))

        def models_of(name: str) -> Models:
            labels = (each.experiments[name].problems for each in (study, public))
            shown = dict(zip(*labels, strict=True))
            return {shown[label]: each for label, each in models.stored(name).items()}

        contents = Contents(public, models_of)
        files = write_exports(contents, drafts, workers)
        require_locks()
        publish_exports(files, pipeline.folder.exports, contents.study.stamp)
        write_atomically(
            pipeline.folder.report, render_page(contents, _replay_on_page(pipeline)).encode()
        )


def is_reported(pipeline: Pipeline, stamp: str | None) -> bool:
    stamps = report_stamp(pipeline.folder.report), exports_stamp(pipeline.folder.exports)
    return stamps == (stamp, stamp) and final_fits.are_stored(pipeline, stamp)


def verdicts(pipeline: Pipeline) -> str:
    """Return the verdicts as the last report worded them for the terminal."""
    return (pipeline.folder.exports / VERDICTS).read_text(encoding="utf-8").rstrip()


def _replay_on_page(pipeline: Pipeline) -> str:
    """Return the replay command, without a path that would tell as much as an absolute one."""
    if "../" not in pipeline.replay_command and Path.cwd() not in Path.home().parents:
        return pipeline.replay_command
    return shlex.join(["surrogate", "replay", pipeline.plan.study.path.name])
