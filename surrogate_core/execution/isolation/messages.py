"""The messages between a trial supervisor and its runner.

The supervisor sends a Request. The runner answers with its process id once. For each task it then
sends any number of FileEvents and of floats, and last a Record. A float restarts the timeout, and
allows that many seconds on top. The answer ends with None, which may come before the last task, or
with a Halted.
"""

from typing import NamedTuple

from surrogate_core.journal.journal import Location
from surrogate_core.journal.record import Record, Status
from surrogate_core.study.planning.block import Origin
from surrogate_core.system.processes import Limits, ProcessFailure
from surrogate_core.trials.task import Task

BATCH_SECONDS = 1.0  # between two batches a worker waits about 15 ms for the driver
LONGEST_BATCH_SECONDS = 1.5  # after this, a batch starts no further task
LOADING_SECONDS = 600.0  # imports do not count against a trial's timeout
HEARTBEAT_SECONDS = 0.02  # a runner reports progress no more often than this


class Request(NamedTuple):
    """A batch of tasks from one block, with the locations of the designs that they take."""

    origin: Origin
    tasks: list[Task]
    inputs: dict[bytes, Location]
    limits: Limits


class Halted(Exception):
    """A block cannot go on, through no fault of its trials. Those without a record stay pending."""


def failure_record(failure: ProcessFailure, seconds: float) -> Record:
    """Return the record of a task whose process failed.

    It holds the limit that was passed, so that raising the limit makes the task run again.
    """
    status, message = Status.crashed, f"The trial's process {failure}."
    if failure.kind == "timeout":
        status, message = Status.timeout, f"No progress for {failure.limit:g} seconds."
    limit = {str(failure.kind): failure.limit} if failure.limit else {}
    return Record.of(status, seconds, message=message, **limit)
