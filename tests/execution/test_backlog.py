import numpy as np
import pytest

from surrogate_core.execution.scheduling.backlog import (
    Backlog,
    RetryPolicy,
    Shard,
    find_backlogs,
    share_of_work_done,
)
from surrogate_core.journal.file import JournalWriter
from surrogate_core.journal.journal import Journal
from surrogate_core.journal.record import Dependencies, Record, Status
from surrogate_core.study.fingerprint import Fingerprint
from surrogate_core.study.planning.block import Block, Case, Origin, Product
from surrogate_core.system.processes import ResourceLimits


def block(tasks):
    cases = Product(lambda seed: Case({"seed": seed}, {}), range(tasks))
    return Block(Origin("a/b", "m:f", None, Fingerprint({}, {}, {}, {})), cases, Product(dict))


def backlog(tasks, finished, seconds_each):
    made = Backlog(block(tasks), np.arange(tasks))
    for _ in range(finished):
        made.end_batch(made.take_batch(workers=tasks), [seconds_each])
    return made


def test_shards_split_the_work_evenly_and_shared_tasks_run_once(tmp_path):
    shares = []
    for number in range(3):
        (only,) = find_backlogs(
            [block(900), block(400)],
            Journal(tmp_path, ""),
            RetryPolicy(ResourceLimits(1)),
            Shard(number, 3),
        )
        shares.append(only.indices.tolist())
    assert sorted(index for share in shares for index in share) == list(range(900))
    assert min(map(len, shares)) > 250


@pytest.mark.parametrize(
    ("policy", "again"),
    [
        (RetryPolicy(ResourceLimits(10, 500)), [5]),
        (RetryPolicy(ResourceLimits(5, 400)), [5]),
        (RetryPolicy(ResourceLimits(11, 500)), [2, 5]),
        (RetryPolicy(ResourceLimits(10, 501)), [3, 5]),
        (RetryPolicy(ResourceLimits(10, None)), [3, 5]),
        (RetryPolicy(ResourceLimits(10, 500), retry_failed=True), [1, 2, 3, 4, 5]),
    ],
)
def test_a_failure_runs_again_when_the_limit_that_it_met_is_raised(tmp_path, policy, again):
    endings = [
        ("ok", {}),
        ("error", {}),
        ("timeout", {"timeout": 10}),
        ("crashed", {"memory": 500}),
    ]
    six, writer = block(6), JournalWriter(tmp_path)
    with writer.opened():
        for index, (status, limit) in enumerate([*endings, ("crashed", {})]):
            writer.append(
                six.key(index), Record.of(Status[status], 1, **limit), Dependencies(six.origin, {})
            )
    (left,) = find_backlogs([six], Journal(tmp_path, ""), policy, Shard())
    assert left.indices.tolist() == again


@pytest.mark.parametrize(
    ("finished", "seconds_each", "size"), [(0, 0, 1), (100, 2, 1), (100, 1 / 128, 128), (990, 0, 5)]
)
def test_batches_take_a_second_and_shrink_at_the_end(finished, seconds_each, size):
    assert len(backlog(1000, finished, seconds_each).take_batch(workers=2)) == size


def test_tasks_that_a_batch_did_not_reach_are_taken_back():
    work = backlog(100, 10, 0.1)
    work.end_batch(work.take_batch(workers=1), [3.0])
    assert [work.take_batch(workers=100)[0] for _ in range(work.waiting)] == list(range(11, 100))


def test_progress_is_weighted_by_cost():
    assert share_of_work_done([backlog(100, 100, 0.01), backlog(9, 1, 1.0)]) == pytest.approx(0.2)
