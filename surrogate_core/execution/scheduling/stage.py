"""What a caller says about a computation: its stages, its cluster, and who watches."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

from surrogate_core.execution.isolation.messages import Limits
from surrogate_core.execution.scheduling.backlog import Backlog


class Stage(NamedTuple):
    """Tasks that are still to run, and that do not depend on each other."""

    title: str
    backlogs: list[Backlog]
    limits: Limits
    # More words for the progress line, given whether it is the last.
    detail: Callable[[bool], str] = lambda _: ""


class ClusterOptions(NamedTuple):
    """A new local cluster, unless there is a scheduler file."""

    workers: int | None = None  # by default, as many as fit the allocation
    scheduler_file: Path | None = None
    dashboard: bool = False
    most_workers: int | None = None


class Watcher(Protocol):
    def say(self, text: str) -> None: ...

    def follow(self, stage: Stage, steps: Iterator[int]) -> None:
        """Exhaust `steps`, which does the work and now and then yields the number of workers."""
