"""Running one batch of tasks and writing its records, which is the same for every back end."""

from contextlib import closing
from typing import NamedTuple

import numpy as np

from surrogate_core.execution.isolation.delegation import Delegation
from surrogate_core.execution.isolation.runner import Halted, Request
from surrogate_core.execution.isolation.supervisor import OnCheck, TrialSupervisor
from surrogate_core.execution.scheduling.backlog import Backlog
from surrogate_core.journal.file import JournalWriter
from surrogate_core.journal.journal import Journal
from surrogate_core.journal.machines import note_this_machine
from surrogate_core.study.planning.block import KEY
from surrogate_core.system.processes import ResourceLimits


class BatchResult(NamedTuple):
    """What the driver learns from a batch. The records themselves are in the journal."""

    seconds: list[float]  # of the batch's first tasks, which are recorded
    halt: str | None  # why the block's other tasks must wait for another run


class Batch(NamedTuple):
    """The tasks that one worker has been given."""

    backlog: Backlog
    indices: list[int]

    def shorten(self, kept: int) -> None:
        """Take back the tasks behind a slow one, so that idle workers can run them."""
        self.backlog.end_batch(self.indices[kept:], [])
        del self.indices[kept:]

    def end(self, result: BatchResult) -> None:
        self.backlog.end_batch(self.indices, result.seconds[: len(self.indices)], result.halt)


def make_request(
    backlog: Backlog, indices: list[int], journal: Journal, limits: ResourceLimits
) -> Request:
    tasks = list(backlog.block.tasks(indices))
    inputs = journal.locate({key for task in tasks for key in task.inputs.values()})
    files = {}
    if journal.data_files(np.array(list(inputs), KEY)):
        files = {key: journal.data_files(np.array([key], KEY)) for key in inputs}
    return Request(backlog.block.origin, tasks, inputs, limits, input_files=files)


def run_and_record(
    supervisor: TrialSupervisor,
    writer: JournalWriter,
    request: Request,
    on_check: OnCheck,
    calls: Delegation | None = None,
) -> BatchResult:
    """Run the first tasks of a request, and append each record to the journal as it arrives."""
    records, seconds = supervisor.run(request, on_check, calls), []
    try:
        with writer.opened(), closing(records):
            note_this_machine(writer.folder)
            for index, (record, dependencies) in enumerate(records):
                # A task's key names its designs, but not the data files that they were made from.
                task, files = request.tasks[index], dict[str, str]()
                for key in task.inputs.values():
                    files |= request.input_files.get(key, {})
                writer.append(task.key, record, dependencies.with_files(files))
                seconds.append(record.seconds)
    except Halted as halt:
        return BatchResult(seconds, str(halt))
    except OSError as error:
        raise OSError(error.errno, error.strerror, error.filename or str(writer.folder)) from None
    return BatchResult(seconds, None)
