"""Running one batch of tasks and writing its records, for any back end."""

from contextlib import closing
from typing import NamedTuple

from surrogate_core.execution.isolation.messages import Limits, Request
from surrogate_core.execution.isolation.supervisor import Attend, Halted, TrialSupervisor
from surrogate_core.execution.scheduling.backlog import Backlog
from surrogate_core.journal.file import JournalWriter
from surrogate_core.journal.journal import Journal
from surrogate_core.journal.machines import note_this_machine


class Done(NamedTuple):
    seconds: list[float]  # of the batch's first tasks, which are recorded
    halt: str | None  # why the block's other tasks must wait for another run


def make_request(backlog: Backlog, indices: list[int], journal: Journal, limits: Limits) -> Request:
    tasks = list(backlog.block.tasks(indices))
    inputs = journal.locate({key for task in tasks for key in task.inputs.values()})
    return Request(backlog.block.origin, tasks, inputs, limits)


def run_and_record(
    guard: TrialSupervisor,
    writer: JournalWriter,
    request: Request,
    seconds: list[float],
    attend: Attend,
) -> Done:
    """Each task's time is added to `seconds` once it is recorded, where `attend` can see it."""
    records = guard.run(request, attend)
    try:
        with writer.opened(), closing(records):
            note_this_machine(writer.folder)
            for index, (record, basis) in enumerate(records):
                writer.append(request.tasks[index].key, record, basis)
                seconds.append(record.seconds)
    except Halted as halt:
        return Done(seconds, str(halt))
    except OSError as error:
        raise OSError(error.errno, error.strerror, error.filename or str(writer.folder)) from None
    return Done(seconds, None)
