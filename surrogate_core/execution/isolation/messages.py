"""What a guard and its runner say to each other.

The guard sends a Request. The runner answers with its process id once, then for each task any
number of Events and of floats, each the extra seconds allowed on top of a fresh timeout, and a
Record. It ends with None, which may come before the last task, or with a Halt.
"""

from typing import NamedTuple

from surrogate_core.journal.journal import Location
from surrogate_core.study.planning.block import Origin
from surrogate_core.trials.task import Task

BATCH_SECONDS = 1.0  # between two batches a worker waits about 15 ms for the driver
LONGEST_BATCH_SECONDS = 1.5  # after this, a batch starts no further task
LOADING_SECONDS = 600.0  # imports do not count against a trial's timeout
HEARTBEAT_SECONDS = 0.02


class Limits(NamedTuple):
    """For one trial."""

    timeout: float
    memory: int | None = None


class Request(NamedTuple):
    origin: Origin
    tasks: list[Task]
    inputs: dict[bytes, Location]
    limits: Limits


class Halt(NamedTuple):
    """The block cannot go on, through no fault of its trials. They stay pending."""

    reason: str
