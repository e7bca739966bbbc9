"""The pipeline's steps. `surrogate run` and the Snakemake rules call the same ones.

Dask, xarray and the plotting libraries are imported only where there is work for them.
"""

import os
import shlex
import uuid
from collections.abc import Callable
from pathlib import Path

import numpy as np

from surrogate_core.core.digests import digest
from surrogate_core.core.errors import InputError
from surrogate_core.execution.calls.forecast import (
    CallAccount,
    CallForecast,
    account_of,
    forecast_calls,
)
from surrogate_core.execution.calls.ledgers import CallOptions, Ledgers
from surrogate_core.execution.calls.progress import CallProgress
from surrogate_core.execution.forecasts import Forecast, forecast
from surrogate_core.execution.scheduling.backlog import Backlog, RetryPolicy, Shard, find_backlogs
from surrogate_core.execution.scheduling.stage import ClusterOptions, Stage, Watcher
from surrogate_core.journal.journal import Journal
from surrogate_core.journal.record import Status
from surrogate_core.journal.status_counts import StatusCounts, count_statuses
from surrogate_core.report.file import (
    VERDICTS,
    exports_stamp,
    publish_exports,
    report_stamp,
)
from surrogate_core.results.folder import OutputFolder
from surrogate_core.results.locks import is_worked_on, publishing, working_on
from surrogate_core.results.store import is_current, open_tree, stored_stamp
from surrogate_core.sources.simulator.workspace import remove_idle_workspaces
from surrogate_core.study.file.schema import DEFAULT_TIMEOUT
from surrogate_core.study.load import load_study
from surrogate_core.study.planning.block import KEY, Block
from surrogate_core.study.planning.plan import make_plan
from surrogate_core.system.atomic import read_json, write_atomically, write_json
from surrogate_core.system.processes import Limits

EVERYTHING, NO_OPTIONS = Shard(), CallOptions()
SAMPLE_SIZE = 4


class Pipeline:
    """A checked study and its output folder. Making one does no work and writes nothing."""

    def __init__(
        self, study: Path, out: Path | None, options: CallOptions = NO_OPTIONS, joins: bool = False
    ) -> None:
        """With `joins`, this is a step of the run that `begin_workflow` last started here."""
        self.folder = OutputFolder.for_study(study, out)
        self._check_folder(study)
        loaded = load_study(study, self.folder.root)
        run = (joins and read_json(self._run_file)) or uuid.uuid4().hex[:12]
        self.ledgers = Ledgers(loaded, NO_OPTIONS if joins else options, run)
        self.plan = make_plan(self.ledgers.study)
        self.journal = Journal(self.folder.journal, self.plan.study.folder)
        self._options, self._run = options, run

    def begin(self) -> None:
        """Carry out what the options say about earlier calls, before anything makes new ones."""
        if not self.ledgers.by_key:
            return
        if self._options.discard_calls and is_worked_on(self.folder):
            raise InputError(f"A run is working on {self.folder.root}. End it to discard calls.")
        self.folder.claim_for(self.plan.study.path)
        self.ledgers.save()
        self.folder.note_beside(self.plan.study.path)

    def begin_workflow(self) -> None:
        """`begin`, for a run whose steps are processes of their own."""
        self.begin()
        if self.ledgers.by_key:
            self.ledgers.save_designs()
            write_json(self._run_file, self._run)

    def calls(self, shard: Shard = EVERYTHING) -> Stage:
        return self._preparing("Calls", self.plan.calls, shard)

    def designs(self) -> Stage:
        return self._preparing("Designs", self.plan.designs, EVERYTHING)

    def _preparing(self, title: str, blocks: list[Block], shard: Shard) -> Stage:
        # The study's limits are meant for its methods; a large design may rightly take more.
        limits = Limits(max(self.plan.study.timeout, DEFAULT_TIMEOUT))
        policy = RetryPolicy(limits, self._options.retry_failed)
        return Stage(title, find_backlogs(blocks, self.journal, policy, shard), limits)

    def trials(self, shard: Shard = EVERYTHING) -> Stage:
        limits = Limits(self.plan.study.timeout, self.plan.study.memory)
        policy = RetryPolicy(limits, self._options.retry_failed)
        return Stage("Trials", find_backlogs(self.plan.work, self.journal, policy, shard), limits)

    def has_designs(self) -> bool:
        statuses = (self.journal.find(block.keys)["status"] for block in self.plan.designs)
        return not any(Status.pending in each for each in statuses)

    def stages(self) -> list[Stage]:
        return [self.calls(), self.designs(), self.trials()]

    def sample(self) -> list[Stage]:
        """A few tasks from each block whose cost is unknown, and the designs that they need.

        Nothing that calls a simulator: `plan` must stay free.
        """
        designs, trials = self.designs(), self.trials()
        picked = []
        costly = {
            id(block)
            for part in self.plan.experiments
            if part.experiment.simulated
            for block in (*part.trials.values(), *part.validations.values())
        }
        for backlog, _, seconds in forecast(trials.backlogs, self.journal):
            if seconds is None and id(backlog.block) not in costly:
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

    def forecast_calls(self) -> list[CallForecast]:
        return forecast_calls(self.ledgers, self.trials().backlogs) if self.ledgers.by_key else []

    def call_accounts(self) -> list[CallAccount]:
        for ledger in (ledgers := self.ledgers.by_key.values()):
            ledger.refresh()
        return list(map(account_of, ledgers))

    def compute(
        self,
        find_stages: Callable[[], list[Stage]],
        where: ClusterOptions,
        watch: Watcher,
        shard: Shard = EVERYTHING,
    ) -> bool:
        """Run the stages that are left once no other run is at them. Returns whether any were."""
        waiting = f"Another run is working on {self.folder.root}. Waiting for it to end."
        with working_on(self.folder, shard.places, lambda: watch.say(waiting)):
            self.folder.claim_for(self.plan.study.path)
            self.folder.journal.mkdir(exist_ok=True)
            self.journal.refresh()
            stages = find_stages()
            if not any(stage.backlogs for stage in stages):
                return False
            from surrogate_core.execution.back_ends import compute

            if self.ledgers.by_key:
                detail = CallProgress(self.ledgers).text
                stages = [stage._replace(detail=detail) for stage in stages]
            try:
                compute(self.plan, self.journal, stages, where, watch)
            finally:
                if shard == EVERYTHING:  # a node may not see the locks of another shard's workers
                    remove_idle_workspaces(self.folder.root)
            return True

    def fates(self) -> list[StatusCounts]:
        return count_statuses(self.plan, self.journal)

    def collect(self) -> None:
        """Bring results.zarr up to date with the journal."""
        with publishing(self.folder) as drafts:
            self.folder.claim_for(self.plan.study.path)
            self.journal.refresh()
            if is_current(self.folder.store, self.stamp):
                return
            from surrogate_core.analysis.scores import with_summaries
            from surrogate_core.results.collect import collect_tree
            from surrogate_core.results.publish import write_store

            tree = with_summaries(collect_tree(self.plan, self.journal))
            write_store(tree, self.stamp, self.folder.store, drafts)

    def report(self, force: bool = False) -> None:
        """Bring report.html and its files up to date with results.zarr."""
        with publishing(self.folder) as drafts:
            if not force and self.is_reported(stored_stamp(self.folder.store)):
                return
            from surrogate_core.report.contents import Contents
            from surrogate_core.report.exports import write_exports
            from surrogate_core.report.page import render_page
            from surrogate_core.report.private_paths import without_absolute_paths

            own = Path(self.plan.study.folder), self.folder.root.absolute(), Path.home()
            contents = Contents(without_absolute_paths(open_tree(self.folder.store), own))
            (files := drafts / "files").mkdir()
            write_exports(contents, files)
            publish_exports(files, self.folder.exports, contents.tree.attrs["stamp"])
            write_atomically(
                self.folder.report, render_page(contents, self._replay_on_page).encode()
            )

    def is_reported(self, stamp: str | None) -> bool:
        return report_stamp(self.folder.report) == exports_stamp(self.folder.exports) == stamp

    def verdicts(self) -> str:
        """As the last report worded them for the terminal."""
        return (self.folder.exports / VERDICTS).read_text(encoding="utf-8").rstrip()

    @property
    def replay_command(self) -> str:
        """The `surrogate replay` command for this study, without its TRIAL argument."""
        study, out = (os.path.relpath(path) for path in (self.plan.study.path, self.folder.root))
        is_usual = Path(out) == OutputFolder.for_study(Path(study), None).root
        return shlex.join(["surrogate", "replay", study, *([] if is_usual else ["--out", out])])

    @property
    def _replay_on_page(self) -> str:
        """A path from high above the study, or from beside it, tells as much as an absolute one."""
        if "../" not in self.replay_command and Path.cwd() not in Path.home().parents:
            return self.replay_command
        return shlex.join(["surrogate", "replay", self.plan.study.path.name])

    @property
    def _run_file(self) -> Path:
        return self.folder.scratch / "run.json"

    @property
    def stamp(self) -> str:
        """Identifies the results that the study and the journal now make."""
        return digest(self.plan.name, self.journal.state).hex()

    def _check_folder(self, study: Path) -> None:
        if self.folder.root.exists() and not self.folder.root.is_dir():
            raise InputError(f"{self.folder.root} is a file. Choose a folder for the output.")
        self.folder.require_free_for(study)
        try:
            stored_stamp(self.folder.store)
            report_stamp(self.folder.report)
            exports_stamp(self.folder.exports)
        except InputError as error:
            raise InputError(
                f"{error} It is left as it is; choose another output folder."
            ) from None
