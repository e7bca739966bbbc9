"""The tasks that are still to run, and how to cut them into batches."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from surrogate_core.execution.isolation.messages import BATCH_SECONDS, Limits
from surrogate_core.journal.journal import Journal, Rows
from surrogate_core.journal.record import Status
from surrogate_core.study.planning.block import Block, Keys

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
    """One block's unfinished tasks, with what its finished ones have cost."""

    def __init__(self, block: Block, indices: NDArray[np.intp]) -> None:
        self.block, self.indices, self.total = block, indices, len(indices)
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
        """About BATCH_SECONDS of work: less until the cost is known, and less near the end."""
        affordable = BATCH_SECONDS * self.finished / max(self.seconds, 1e-9)
        size = int(min(affordable, 8 * self.finished, self.waiting / workers, LARGEST_BATCH)) or 1
        batch, self._handed_back = self._handed_back[:size], self._handed_back[size:]
        fresh = self.indices[self._next : self._next + size - len(batch)].tolist()
        self._next += len(fresh)
        return batch + fresh

    def settle(self, batch: list[int], seconds: list[float]) -> None:
        """Note what a batch finished, and take back the rest."""
        self.finished += len(seconds)
        self.seconds += sum(seconds)
        self._handed_back += batch[len(seconds) :]


class RetryPolicy(NamedTuple):
    """What tasks may take, and which recorded failures deserve another try."""

    limits: Limits
    retry_failed: bool = False

    def wants(self, rows: Rows, journal: Journal) -> NDArray[np.bool_]:
        if self.retry_failed:
            return rows["status"] != Status.ok
        wanted = rows["status"] == Status.pending
        stopped = np.flatnonzero(np.isin(rows["status"], [Status.timeout, Status.crashed]))
        for index, record in journal.records(rows[stopped]):
            passed = record.result()
            wanted[stopped[index]] = any(
                passed.get(name, math.inf) < (limit or math.inf)
                for name, limit in self.limits._asdict().items()
            )
        return wanted


def find_backlogs(
    blocks: Iterable[Block], journal: Journal, policy: RetryPolicy, shard: Shard
) -> list[Backlog]:
    """The shard's tasks that must run. A task that several blocks share is listed once."""
    backlogs: list[Backlog] = []
    for block in blocks:
        indices = np.flatnonzero(shard.owns(block.keys))
        indices = indices[policy.wants(journal.find(block.keys[indices]), journal)]
        if len(indices):
            backlogs.append(Backlog(block, indices))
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
    """All blocks advance together, which makes the estimate of the time left good from early on.

    The worker that has just come free keeps to its block for a while, and so to its process.
    """
    behind = min(
        (each for each in backlogs if each.waiting), key=lambda b: b.share_started, default=None
    )
    if latest and latest.waiting and behind and behind.share_started > 0:
        return latest if latest.share_started - behind.share_started < LONGEST_LEAD else behind
    return behind


def share_of_work_done(backlogs: list[Backlog]) -> float:
    """By cost rather than count, since one method's trials can be far slower than another's."""
    spent = sum(backlog.seconds for backlog in backlogs)
    if not spent:
        return 0.0
    overall = spent / sum(backlog.finished for backlog in backlogs)
    left = sum(
        (each.total - each.finished) * (each.seconds / each.finished if each.finished else overall)
        for each in backlogs
    )
    return spent / (spent + left)
