"""The pipeline's steps. `surrogate run` and the Snakemake rules call the same ones."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import xarray as xr

from surrogate_core.analysis.fates import Fates, count_fates
from surrogate_core.analysis.scores import summarise
from surrogate_core.errors import InputError
from surrogate_core.execution.backlog import Backlog, Policy, Shard, find_backlogs
from surrogate_core.execution.child import COMPILED_CODE
from surrogate_core.report.file import report_stamp, write_report
from surrogate_core.storage.collect import collect_tree
from surrogate_core.storage.folder import OutputFolder
from surrogate_core.storage.journal import Journal
from surrogate_core.storage.store import open_results, stored_stamp, write_store
from surrogate_core.study.block import digest
from surrogate_core.study.load import load_study
from surrogate_core.study.plan import make_plan
from surrogate_core.study.schema import DEFAULT_TIMEOUT
from surrogate_core.study.study import plugin_folder
from surrogate_core.trials.plugins import load

# Given a stage's title and backlogs, it must exhaust the iterator, which yields after each batch.
Watcher = Callable[[str, list[Backlog], Iterator[None]], None]


class Stage(NamedTuple):
    """Tasks that are still to run, and that do not depend on each other."""

    title: str
    backlogs: list[Backlog]
    timeout: float


class Pipeline:
    """A checked study and its output folder. Making one does no work and writes nothing."""

    def __init__(self, study: Path, out: Path | None, retry_failed: bool = False) -> None:
        self.plan = make_plan(load_study(study))
        self.folder = OutputFolder.for_study(study, out)
        self._check_folder()
        self._journal = Journal(self.folder.journal)
        self._policy = Policy(self.plan.study.timeout, retry_failed)

    def designs(self) -> Stage:
        # The study's timeout is meant for its methods; a large design may rightly take longer.
        policy = self._policy._replace(timeout=max(self._policy.timeout, DEFAULT_TIMEOUT))
        backlogs = find_backlogs(self.plan.designs, self._journal, policy, Shard())
        return Stage("Designs", backlogs, policy.timeout)

    def trials(self, shard: int = 0, shards: int = 1) -> Stage:
        backlogs = find_backlogs(self.plan.work, self._journal, self._policy, Shard(shard, shards))
        return Stage("Trials", backlogs, self._policy.timeout)

    def compute(self, stages: list[Stage], workers: int | None, watch: Watcher) -> int:
        """Run the stages in turn on one cluster, and return the number of tasks run."""
        tasks = sum(backlog.total for stage in stages for backlog in stage.backlogs)
        if not tasks:
            return 0
        # Dask is slow to import, and a finished study does not need it.
        from dask.system import CPU_COUNT

        from surrogate_core.execution.cluster import local_cluster
        from surrogate_core.execution.dispatch import dispatch

        self.folder.journal.mkdir(parents=True, exist_ok=True)
        load(COMPILED_CODE)  # compiled here once, the workers find it in the cache
        workers = min(workers or CPU_COUNT, tasks)
        plugins = plugin_folder(self.plan.study.path)
        with local_cluster(workers) as client:
            for title, backlogs, timeout in stages:
                if backlogs:
                    batches = dispatch(client, workers, backlogs, self._journal, plugins, timeout)
                    watch(title, backlogs, batches)
                    self._journal.refresh()
        return tasks

    def collect(self) -> None:
        """Bring results.zarr up to date with the journal."""
        with self.folder.publishing():
            self._journal.refresh()
            if stored_stamp(self.folder.store) != self._stamp():
                tree = collect_tree(self.plan, self._journal)
                for experiment in tree.children.values():
                    experiment["summary"] = xr.DataTree(summarise(experiment))
                write_store(tree, self._stamp(), self.folder)

    def report(self, force: bool = False) -> list[Fates]:
        """Bring report.html up to date with results.zarr, and say how the trials ended."""
        with self.folder.publishing():
            tree = open_results(self.folder.store)
            fates = count_fates(tree)
            if force or report_stamp(self.folder.report) != tree.attrs["stamp"]:
                from surrogate_core.report.page import render_page

                write_report(render_page(tree, fates), self.folder)
            return fates

    def prepare_workflow(self, shards: int) -> None:
        """Withdraw Snakemake's receipts that are no longer true, and compile before its jobs start.

        A receipt can outlive its work: the user deleted the report, or ran another version of the
        study in between.
        """
        backlogs = self.trials().backlogs
        behind = {Shard.owning(b.block.keys[i], shards) for b in backlogs for i in b.waiting}
        stale = [f"shard-{shard.number}-of-{shards}" for shard in behind]
        if self.designs().backlogs:
            stale.append("designs")
        if stale or stored_stamp(self.folder.store) != self._stamp():
            stale.append("collect")
        if stale or report_stamp(self.folder.report) != self._stamp():
            stale.append("report")
        for step in stale:
            self.folder.receipt(self.plan.name, step).unlink(missing_ok=True)
        if backlogs:
            load(COMPILED_CODE)

    def _check_folder(self) -> None:
        if self.folder.root.exists() and not self.folder.root.is_dir():
            raise InputError(f"{self.folder.root} is a file. Choose a folder for the output.")
        try:
            stored_stamp(self.folder.store)
            report_stamp(self.folder.report)
        except InputError as error:
            raise InputError(
                f"{error} It is left as it is; choose another output folder."
            ) from None

    def _stamp(self) -> str:
        return digest(self.plan.name, self._journal.extent).hex()
