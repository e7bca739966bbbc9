"""Finding the tasks that are still to run, and cutting them into batches."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surrogate_core.journal.journal import Journal, Rows
from surrogate_core.journal.record import Status
from surrogate_core.study.planning.block import Block, Keys
from surrogate_core.system.processes import ResourceLimits

BATCH_SECONDS = 1.0  # between two batches a worker waits about 15 ms for the driver
LARGEST_BATCH = 3000
LONGEST_LEAD = 0.1  # of one block over another, as a share of its tasks
_PLACES = 2**24  # a key's first three bytes are its place among the shards


class Shard(NamedTuple):
    """One of `total` fixed shares of the work. A task's key alone decides its share."""

    number: int = 0
    total: int = 1

    @property
    def places(self) -> range:
        return range(*(_PLACES * edge // self.total for edge in (self.number, self.number + 1)))

    def owns(self, keys: Keys) -> NDArray[np.bool_]:
        places = keys.view(">u4")[:: keys.itemsize // 4] >> 8
        return (places >= self.places.start) & (places < self.places.stop)


class Backlog:
    """One block's unfinished tasks, with what its finished ones have cost.

    They all have one `width`, which is the number of workers that each can keep busy.
    """

    def __init__(self, block: Block, indices: NDArray[np.intp]) -> None:
        self.block, self.indices, self.total = block, indices, len(indices)
        self.width = int(block.widths_of(indices[:1]).max(initial=1))
        self.finished, self.seconds = 0, 0.0
        self.halt: str | None = None  # why the rest must wait for another run
        self._next, self._handed_back = 0, list[int]()

    @property
    def waiting(self) -> int:
        return 0 if self.halt else self.total - self._next + len(self._handed_back)

    @property
    def share_started(self) -> float:
        return 1 - self.waiting / self.total

    def take_batch(self, workers: int) -> list[int]:
        """Return about BATCH_SECONDS of tasks: fewer until the cost is known, and near the end."""
        affordable = BATCH_SECONDS * self.finished / max(self.seconds, 1e-9)
        size = int(min(affordable, 8 * self.finished, self.waiting / workers, LARGEST_BATCH))
        size = max(size, 1) if self.width == 1 else 1
        batch, self._handed_back = self._handed_back[:size], self._handed_back[size:]
        fresh = self.indices[self._next : self._next + size - len(batch)].tolist()
        self._next += len(fresh)
        return batch + fresh

    def end_batch(self, batch: list[int], seconds: list[float], halt: str | None = None) -> None:
        """Note the times of a batch's first tasks, which have finished, and take back the rest."""
        self.halt = self.halt or halt
        self.finished += len(seconds)
        self.seconds += sum(seconds)
        self._handed_back += batch[len(seconds) :]


class RetryPolicy(NamedTuple):
    """Decides which tasks must run: pending ones, and failures that deserve another try."""

    limits: ResourceLimits
    retry_failed: bool = False

    def wants(self, rows: Rows, journal: Journal) -> NDArray[np.bool_]:
        """Return a mask of the rows to run. A failure is one if its limit has been raised."""
        if self.retry_failed:
            return rows["status"] != Status.ok
        wanted = rows["status"] == Status.pending
        stopped = np.flatnonzero(np.isin(rows["status"], [Status.timeout, Status.crashed]))
        for index, record in journal.records(rows[stopped]):
            passed = record.result()
            names = passed.keys() & ResourceLimits._fields
            wanted[stopped[index]] = any(self.limits.exceeds(name, passed[name]) for name in names)
        return wanted


def find_backlogs(
    blocks: Iterable[Block], journal: Journal, policy: RetryPolicy, shard: Shard
) -> list[Backlog]:
    """Return the shard's tasks that must run. A task that several blocks share is listed once."""
    backlogs: list[Backlog] = []
    for block in blocks:
        indices = np.flatnonzero(shard.owns(block.keys))
        indices = indices[policy.wants(journal.find(block.keys[indices]), journal)]
        widths = block.widths_of(indices)
        backlogs += [Backlog(block, indices[widths == width]) for width in np.unique(widths)]
    if not backlogs:
        return []

    keys = np.concatenate([each.block.keys[each.indices] for each in backlogs])
    is_first = np.zeros(len(keys), bool)
    is_first[np.unique(keys, return_index=True)[1]] = True
    parts = np.split(is_first, np.cumsum([each.total for each in backlogs])[:-1])
    return [
        Backlog(each.block, each.indices[part])
        for each, part in zip(backlogs, parts, strict=True)
        if part.any()
    ]


def next_backlog(backlogs: list[Backlog], latest: Backlog | None) -> Backlog | None:
    """Return the backlog to take the next batch from, or None if no task is waiting.

    All blocks advance together, which makes the estimate of the time left good from early on. But a
    worker keeps to its `latest` block for a while, and so to its process.
    """
    behind = min(
        (each for each in backlogs if each.waiting), key=lambda b: b.share_started, default=None
    )
    if latest and latest.waiting and behind and behind.share_started > 0:
        return latest if latest.share_started - behind.share_started < LONGEST_LEAD else behind
    return behind


def share_of_work_done(backlogs: list[Backlog]) -> float:
    """Return the finished share of the expected cost. Counts mislead, as methods' costs differ."""
    spent = sum(backlog.seconds for backlog in backlogs)
    if not spent:
        return 0.0
    overall = spent / sum(backlog.finished for backlog in backlogs)
    left = sum(
        (each.total - each.finished) * (each.seconds / each.finished if each.finished else overall)
        for each in backlogs
    )
    return spent / (spent + left)
