import os
import socket

import pytest

from surrogate_core.execution import allocation
from surrogate_core.system import cgroups

HERE = socket.gethostname()
# Variables of Slurm 22.05, for a job with --ntasks=4 --mem=800 on one node.
SCRIPT = {"CPUS_ON_NODE": 4, "TASKS_PER_NODE": 4, "GTIDS": 0, "MEM_PER_NODE": 800}
STEP = SCRIPT | {"STEP_NUM_TASKS": 4, "GTIDS": "0,1,2,3"}


@pytest.fixture(autouse=True)
def large_node(monkeypatch, tmp_path):
    """A node of 64 cores, whose control groups are folders in `tmp_path`."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(cgroups, "MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(cgroups, "HIERARCHIES", tmp_path)


@pytest.mark.parametrize(
    ("variables", "cores", "megabytes"),
    [
        ({"CPUS_PER_TASK": 1, "CPUS_ON_NODE": 64, "MEM_PER_CPU": 700}, 1, 700),
        ({"CPUS_ON_NODE": 1, "MEM_PER_NODE": 900}, 1, 900),
        (SCRIPT, 4, 800),
        (SCRIPT | {"CPUS_PER_TASK": 1}, 4, 800),
        ({"CPUS_PER_TASK": 2, "TASKS_PER_NODE": "3(x2),1", "MEM_PER_CPU": 100}, 6, 600),
        (STEP, 1, 200),
        (STEP | {"CPUS_PER_TASK": 2, "CPUS_ON_NODE": 8}, 2, 200),
        (STEP | {"GTIDS": "2,3"}, 2, 400),
    ],
)
def test_a_slurm_job_or_task_gets_its_share_of_the_node(monkeypatch, variables, cores, megabytes):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert (allocation.cores(), allocation.memory()) == (cores, megabytes * 2**20)


@pytest.mark.parametrize(
    ("variables", "cores"),
    [
        ({}, 64),
        ({"NCPUS": "3"}, 3),
        ({"NCPUS": "many"}, 64),
        ({"NCPUS": "1", "PBS_NODEFILE": f"{HERE}\n{HERE}\nfar\n"}, 2),
        ({"NCPUS": "8", "PBS_NODEFILE": f"{HERE}\nfar\n"}, 8),
        ({"PBS_NP": "5"}, 5),
        ({"PBS_NP": "12", "PBS_NUM_PPN": "6"}, 6),
        ({"LSB_DJOB_NUMPROC": "7"}, 7),
        ({"LSB_DJOB_NUMPROC": "7", "LSB_MCPU_HOSTS": f"far 4 {HERE}.example.org 3 "}, 3),
        ({"NSLOTS": "9"}, 9),
        ({"NSLOTS": "9", "PE_HOSTFILE": "n1 5 all.q@n1 UNDEFINED\nn2 4 all.q@n2 0,0:0,1\n"}, 5),
        ({"NSLOTS": "900"}, 64),
    ],
)
def test_a_job_of_pbs_lsf_or_sge_gets_its_cores_here(monkeypatch, tmp_path, variables, cores):
    for name, value in variables.items():
        (tmp_path / name).write_text(value)
        monkeypatch.setenv(name, str(tmp_path / name) if name.endswith("FILE") else value)
    assert allocation.cores() == cores


@pytest.mark.parametrize(
    "files",
    [
        {
            "cgroup": "0::/job_7/step_0/task_0",
            "job_7/step_0/task_0/memory.max": "max",
            "job_7/step_0/task_0/cpu.max": "max 100000",
            "job_7/step_0/memory.max": "900000000",
            "job_7/memory.max": "500000000",
            "job_7/cpu.max": "250000 100000",
            "job_8/memory.max": "1000",
        },
        {
            "cgroup": "4:memory:/job_7/step_0\n2:cpu,cpuacct:/job_7/step_0\n1:pids:/job_8",
            "memory/job_7/step_0/memory.limit_in_bytes": "9223372036854771712",
            "memory/job_7/memory.limit_in_bytes": "500000000",
            "cpu,cpuacct/job_7/step_0/cpu.cfs_quota_us": "-1",
            "cpu,cpuacct/job_7/step_0/cpu.cfs_period_us": "100000",
            "cpu,cpuacct/job_7/cpu.cfs_quota_us": "300000",
            "cpu,cpuacct/job_7/cpu.cfs_period_us": "100000",
        },
    ],
)
def test_the_limits_of_a_cgroup_above_the_process_count(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert (allocation.cores(), allocation.memory()) == (3, 500_000_000)


def test_there_are_no_more_workers_than_fit_the_memory(monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "1000")
    assert allocation.worker_count(None, 600_000_000) == 1
    assert allocation.worker_count(None, 400_000_000) == 2
    assert allocation.worker_count(5, 600_000_000) == 5
