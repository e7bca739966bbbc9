"""The tasks that are still to run, and how to cut them into batches."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from surrogate_core.execution.worker import BATCH_SECONDS
from surrogate_core.storage.journal import Entry, Journal
from surrogate_core.storage.record import Status
from surrogate_core.study.block import Block

LARGEST_BATCH = 1000


class Shard(NamedTuple):
    """One of `total` fixed shares of the work. A task's key alone decides its share."""

    number: int = 0
    total: int = 1

    @classmethod
    def owning(cls, key: bytes, total: int) -> "Shard":
        return cls(int.from_bytes(key[:8]) % total, total)

    def owns(self, key: bytes) -> bool:
        return self.total == 1 or self == self.owning(key, self.total)


class Backlog:
    """One block's unfinished tasks, with what its finished ones have cost."""

    def __init__(self, block: Block, indices: list[int]) -> None:
        self.block, self.waiting, self.total = block, deque(indices), len(indices)
        self.finished, self.seconds = 0, 0.0

    @property
    def share_started(self) -> float:
        return 1 - len(self.waiting) / self.total

    def take_batch(self, workers: int) -> list[int]:
        """About BATCH_SECONDS of work: less until the cost is known, and less near the end."""
        affordable = BATCH_SECONDS * self.finished / max(self.seconds, 1e-9)
        size = min(affordable, 8 * self.finished, len(self.waiting) / workers, LARGEST_BATCH)
        return [self.waiting.popleft() for _ in range(max(int(size), 1))]

    def settle(self, batch: list[int], seconds: list[float]) -> None:
        """Note what a batch finished, and take back the rest."""
        self.finished += len(seconds)
        self.seconds += sum(seconds)
        self.waiting.extendleft(reversed(batch[len(seconds) :]))


class Policy(NamedTuple):
    """How long tasks get, and which recorded failures deserve another try."""

    timeout: float
    retry_failed: bool = False

    def wants(self, entry: Entry | None) -> bool:
        if entry is None:
            return True
        if entry.status is Status.timeout and entry.read().result()["timeout"] < self.timeout:
            return True
        return self.retry_failed and entry.status is not Status.ok


def find_backlogs(
    blocks: Iterable[Block], journal: Journal, policy: Policy, shard: Shard
) -> list[Backlog]:
    """The shard's tasks that must run. A task that several blocks share is listed once."""
    claimed: set[bytes] = set()
    backlogs = []
    for block in blocks:
        indices = [
            index
            for index, key in enumerate(block.keys)
            if policy.wants(journal.entries.get(key)) and key not in claimed and shard.owns(key)
        ]
        claimed.update(block.keys[index] for index in indices)
        if indices:
            backlogs.append(Backlog(block, indices))
    return backlogs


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
