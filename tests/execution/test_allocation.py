import os

import pytest

from surrogate_core.execution import allocation


@pytest.mark.parametrize(
    ("variables", "megabytes"),
    [
        ({"CPUS_PER_TASK": 1, "CPUS_ON_NODE": 64, "MEM_PER_CPU": 700}, 700),
        ({"CPUS_ON_NODE": 1, "MEM_PER_NODE": 900}, 900),
    ],
)
def test_a_job_gets_its_allocation_and_not_the_node(monkeypatch, variables, megabytes):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert (allocation.cores(), allocation.memory()) == (1, megabytes * 2**20)


def test_there_are_no_more_workers_than_fit_the_memory(monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "1000")
    assert allocation.worker_count(None, 600_000_000) == 1
    assert allocation.worker_count(None, 400_000_000) == min(2, os.cpu_count())
    assert allocation.worker_count(5, 600_000_000) == 5
