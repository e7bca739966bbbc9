import pytest

from surrogate_core.execution.backlog import (
    Backlog,
    Policy,
    Shard,
    find_backlogs,
    share_of_work_done,
)
from surrogate_core.storage.journal import Journal
from surrogate_core.study.block import Block, Case


def block(tasks):
    return Block("a/b", "m:f", b"", [Case({"seed": seed}, {}) for seed in range(tasks)], [{}])


def backlog(tasks, finished, seconds_each):
    made = Backlog(block(tasks), list(range(tasks)))
    made.settle([made.waiting.popleft() for _ in range(finished)], [seconds_each] * finished)
    return made


def test_shards_split_the_work_evenly_and_shared_tasks_run_once(tmp_path):
    shares = []
    for number in range(3):
        (only,) = find_backlogs(
            [block(900), block(400)], Journal(tmp_path), Policy(1), Shard(number, 3)
        )
        shares.append(list(only.waiting))
    assert sorted(index for share in shares for index in share) == list(range(900))
    assert min(map(len, shares)) > 250


@pytest.mark.parametrize(
    ("finished", "seconds_each", "size"), [(0, 0, 1), (100, 2, 1), (100, 1 / 128, 64), (990, 0, 5)]
)
def test_batches_take_half_a_second_and_shrink_at_the_end(finished, seconds_each, size):
    assert len(backlog(1000, finished, seconds_each).take_batch(workers=2)) == size


def test_tasks_that_a_batch_did_not_reach_are_taken_back():
    work = backlog(100, 10, 0.1)
    work.settle(work.take_batch(workers=1), [3.0])
    assert list(work.waiting) == list(range(11, 100))


def test_progress_is_weighted_by_cost():
    assert share_of_work_done([backlog(100, 100, 0.01), backlog(9, 1, 1.0)]) == pytest.approx(0.2)
