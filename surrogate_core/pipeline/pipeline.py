"""A checked study with its output folder, from which every step of a run starts."""

import os
import shlex
import uuid
from contextlib import nullcontext
from pathlib import Path

from surrogate_core.core.digests import digest
from surrogate_core.core.errors import InputError
from surrogate_core.execution.calls.forecast import CallAccount, account_of
from surrogate_core.execution.calls.ledgers import CallOptions, Ledgers
from surrogate_core.execution.isolation.fork_server import ForkServer
from surrogate_core.execution.scheduling.backlog import Shard
from surrogate_core.journal.journal import Journal
from surrogate_core.journal.status_counts import StatusCounts, count_statuses
from surrogate_core.report.file import exports_stamp, report_stamp
from surrogate_core.results.folder import OutputFolder
from surrogate_core.results.locks import is_worked_on, working_on
from surrogate_core.results.merges import Merge, read_merges
from surrogate_core.results.store import stored_stamp
from surrogate_core.study.load import load_study
from surrogate_core.study.planning.plan import make_plan
from surrogate_core.system.atomic import read_json, write_json

NO_OPTIONS = CallOptions()


class Pipeline:
    """A checked study and its output folder. Making one does no work and writes nothing."""

    def __init__(
        self, study: Path, out: Path | None, options: CallOptions = NO_OPTIONS, joins: bool = False
    ) -> None:
        """Load the study. With `joins`, this is a step of the run that `begin_workflow` began."""
        self.folder = OutputFolder.for_study(study, out)
        self._check_folder(study)
        loaded = load_study(study, self.folder.root)
        run = (joins and read_json(self._run_file)) or uuid.uuid4().hex[:12]
        self.ledgers = Ledgers(loaded, NO_OPTIONS if joins else options, run)
        self.plan = make_plan(self.ledgers.study)
        self.journal = Journal(self.folder.journal, self.plan.study.folder)
        self.options, self.run = options, run
        # One for the trials and the final fits, which need the same libraries.
        self.fork_server = ForkServer(self.plan.study.folder)

    def close(self) -> None:
        self.fork_server.end()

    def begin(self) -> None:
        """Carry out what the options say about earlier calls, before anything makes new ones."""
        if not self.ledgers.by_key:
            return

        def refuse() -> None:
            if is_worked_on(folder := self.folder):  # or else the lock is about to expire
                raise InputError(f"A run is working on {folder.root}. End it to discard calls.")

        alone = working_on(self.folder, Shard().places, refuse)
        with alone if self.options.discard_calls else nullcontext():
            self.folder.claim_for(self.plan.study.path)
            self.ledgers.save()
        self.folder.note_beside(self.plan.study.path)

    def begin_workflow(self) -> None:
        """Begin a run whose steps are processes of their own."""
        self.begin()
        if self.ledgers.by_key:
            self.ledgers.save_designs()
            write_json(self._run_file, self.run)

    def call_accounts(self) -> list[CallAccount]:
        for ledger in (ledgers := self.ledgers.by_key.values()):
            ledger.refresh()
        return list(map(account_of, ledgers))

    def status_counts(self) -> list[StatusCounts]:
        return count_statuses(self.plan, self.journal)

    @property
    def replay_command(self) -> str:
        """The `surrogate replay` command for this study, without its TRIAL argument."""
        study, out = (os.path.relpath(path) for path in (self.plan.study.path, self.folder.root))
        is_usual = Path(out) == OutputFolder.for_study(Path(study), None).root
        return shlex.join(["surrogate", "replay", study, *([] if is_usual else ["--out", out])])

    @property
    def _run_file(self) -> Path:
        return self.folder.scratch / "run.json"

    @property
    def merges(self) -> list[Merge]:
        return read_merges(self.folder)

    @property
    def stamp(self) -> str:
        """A digest of the results that the study and the journal now make."""
        return digest(self.plan.name, self.journal.state, self.merges).hex()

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
