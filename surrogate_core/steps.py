"""The pipeline's steps. `surrogate run` and the Snakemake rules call the same ones.

Dask, xarray and Plotly are imported only where there is work for them.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from surrogate_core.errors import InputError
from surrogate_core.execution.backlog import Backlog, Policy, Shard, find_backlogs
from surrogate_core.execution.forecast import Forecast, forecast
from surrogate_core.execution.messages import Limits
from surrogate_core.execution.stage import Stage, Watcher, Where
from surrogate_core.report.file import report_stamp, write_report
from surrogate_core.storage.fates import Fates, count_fates
from surrogate_core.storage.folder import OutputFolder
from surrogate_core.storage.journal import Journal
from surrogate_core.storage.locks import publishing, working_on
from surrogate_core.storage.record import Status
from surrogate_core.storage.store import open_results, stored_stamp
from surrogate_core.study.block import KEY
from surrogate_core.study.digests import digest
from surrogate_core.study.load import load_study
from surrogate_core.study.plan import make_plan
from surrogate_core.study.schema import DEFAULT_TIMEOUT

EVERYTHING = Shard()
SAMPLE_SIZE = 4


class Pipeline:
    """A checked study and its output folder. Making one does no work and writes nothing."""

    def __init__(self, study: Path, out: Path | None, retry_failed: bool = False) -> None:
        self.plan = make_plan(load_study(study))
        self.folder = OutputFolder.for_study(study, out)
        self._check_folder()
        self.journal = Journal(self.folder.journal, self.plan.study.folder)
        self._retry_failed = retry_failed

    def designs(self) -> Stage:
        # The study's limits are meant for its methods; a large design may rightly take more.
        limits = Limits(max(self.plan.study.timeout, DEFAULT_TIMEOUT))
        policy = Policy(limits, self._retry_failed)
        backlogs = find_backlogs(self.plan.designs, self.journal, policy, EVERYTHING)
        return Stage("Designs", backlogs, limits)

    def trials(self, shard: Shard = EVERYTHING) -> Stage:
        limits = Limits(self.plan.study.timeout, self.plan.study.memory)
        policy = Policy(limits, self._retry_failed)
        return Stage("Trials", find_backlogs(self.plan.work, self.journal, policy, shard), limits)

    def has_designs(self) -> bool:
        statuses = (self.journal.find(block.keys)["status"] for block in self.plan.designs)
        return not any(Status.pending in each for each in statuses)

    def stages(self) -> list[Stage]:
        return [self.designs(), self.trials()]

    def sample(self) -> list[Stage]:
        """A few tasks from each block whose cost is unknown, and the designs that they need."""
        designs, trials = self.stages()
        picked = []
        for backlog, _, seconds in forecast(trials.backlogs, self.journal):
            if seconds is None:
                size = min(SAMPLE_SIZE, backlog.total)
                indices = np.random.default_rng(0).choice(backlog.indices, size, replace=False)
                picked.append(Backlog(backlog.block, indices))
        cases = (each.block.case(index) for each in picked for index in each.indices.tolist())
        keys = np.array([key for case in cases for key in case.inputs.values()], KEY)
        needed = [
            Backlog(each.block, each.indices[np.isin(each.block.keys[each.indices], keys)])
            for each in designs.backlogs
        ]
        needed = [each for each in needed if each.total]
        return [designs._replace(backlogs=needed), trials._replace(backlogs=picked)]

    def forecast(self) -> list[Forecast]:
        return forecast([each for stage in self.stages() for each in stage.backlogs], self.journal)

    def compute(
        self,
        find_stages: Callable[[], list[Stage]],
        where: Where,
        watch: Watcher,
        shard: Shard = EVERYTHING,
    ) -> bool:
        """Run the stages that are left once no other run is at them. Returns whether any were."""
        waiting = f"Another run is working on {self.folder.root}. Waiting for it to end."
        with working_on(self.folder, shard.places, lambda: watch.say(waiting)):
            self.folder.journal.mkdir(exist_ok=True)
            self.journal.refresh()
            stages = find_stages()
            if not any(stage.backlogs for stage in stages):
                return False
            from surrogate_core.execution.computer import compute

            compute(self.plan, self.journal, stages, where, watch)
            return True

    def fates(self) -> list[Fates]:
        return count_fates(self.plan, self.journal)

    def collect(self) -> None:
        """Bring results.zarr up to date with the journal."""
        with publishing(self.folder) as drafts:
            self.journal.refresh()
            if stored_stamp(self.folder.store) == self.stamp:
                return
            from surrogate_core.analysis.scores import with_summaries
            from surrogate_core.storage.collect import collect_tree
            from surrogate_core.storage.publish import write_store

            tree = with_summaries(collect_tree(self.plan, self.journal))
            write_store(tree, self.stamp, self.folder.store, drafts)

    def report(self, force: bool = False) -> None:
        """Bring report.html up to date with results.zarr."""
        with publishing(self.folder) as drafts:
            if force or report_stamp(self.folder.report) != stored_stamp(self.folder.store):
                from surrogate_core.report.page import render_page

                page = render_page(open_results(self.folder.store))
                write_report(page, self.folder.report, drafts)

    @property
    def stamp(self) -> str:
        """Identifies the results that the study and the journal now make."""
        return digest(self.plan.name, self.journal.state).hex()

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
