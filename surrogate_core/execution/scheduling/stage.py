"""The arguments of a computation: its stages, its workers, and the display of its progress."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

from surrogate_core.execution.scheduling.backlog import Backlog
from surrogate_core.system.processes import ResourceLimits


class Stage(NamedTuple):
    """A set of tasks that are still to run, and that do not depend on each other."""

    title: str
    backlogs: list[Backlog]
    limits: ResourceLimits
    # Returns more words for the progress line, given whether that line is the last.
    detail: Callable[[bool], str] = lambda _: ""


class ClusterOptions(NamedTuple):
    """The workers to use. By default they are started on this machine."""

    workers: int | None = None  # by default, as many as fit the allocation
    scheduler_file: Path | None = None
    dashboard: bool = False
    most_workers: int | None = None  # also limits the cores that simulators may use
    jobqueue: str | None = None  # the scheduler and the settings of batch jobs that run them


class BackEnd(Protocol):
    """Runs stages on its workers."""

    def run(self, stage: Stage) -> Iterator[int]:
        """Run the stage, and now and then yield the number of workers."""


class Watcher(Protocol):
    """Shows the user how a computation is going."""

    def say(self, text: str) -> None: ...

    def follow(self, stage: Stage, steps: Iterator[int]) -> None:
        """Exhaust `steps`, which does the work and now and then yields the number of workers."""
