"""A real MPI program as a simulator: on one machine, and across the two nodes of a real Slurm."""

import shutil
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from surrogate_core.core.errors import CannotCall
from surrogate_core.sources.simulator.call import read_line
from surrogate_core.study.resolving.ranks import find_launch

CLUSTER = Path(__file__).parents[1] / "cluster"
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}


@pytest.mark.parametrize(
    ("text", "launch"),
    [
        ("mpirun -np 4 ./sim -n 100", ("mpirun", 4)),
        ("mpirun -np {cores} ./sim -n 100", ("mpirun", None)),
        ("srun --overlap sim -n 100", ("srun", None)),
        ("/usr/bin/srun -N 2 --mpi=pmix \\\n  --ntasks=12 ./sim", ("srun", 12)),
        ("srun -c {cores} ./threaded", ("srun", 1)),
        ("mpiexec.hydra -n 1 ./split && echo\nmpiexec.hydra -n 8 ./solve", ("mpiexec", 8)),
        ("mpiexec -n 1 ./split; mpiexec -n 8 ./solve", ("mpiexec", 8)),
        ('mpirun -n 1 ./split\nmpirun -n "$1" ./solve', ("mpirun", None)),
        ('run(["mpirun", "-n", "3", "./sim"])', ("mpirun", 3)),
        ('"""Use with srun -n 2."""\n# mpirun -n 2 ./sim\n./sim > srun.log  # no srun', None),
        ("./tests_run mpirun-notes /opt/mpirun/sim", None),
    ],
)
def test_a_script_tells_its_launcher_and_its_ranks(tmp_path, text, launch):
    (tmp_path / "script").write_text(text)
    assert find_launch([], [tmp_path / "script"]) == launch


@pytest.mark.parametrize(
    ("body", "keys", "threads"),
    [
        ("", "cores: 2", 2),
        ("", "cores: 2, ranks: 2", 1),
        ("true || mpirun ./solver", "cores: 2", 1),
        ("true || mpirun ./solver", "timeout: 99", 1),
        ("true || mpirun ./solver", "cores: 2, ranks: 1", 2),
        ("true || mpirun -n 2 ./solver", "cores: 6", 3),
    ],
)
def test_the_ranks_share_the_cores_of_a_call(rig, body, keys, threads):
    rig.script(f"{body}\necho $OMP_NUM_THREADS")
    rig.entry = f'command: [./sim, "{{a}}"], {keys}'
    assert rig.values(0.5) == [threads]


def test_a_hybrid_call_takes_whole_ranks_of_the_job_or_is_refused(rig, monkeypatch):
    job = {"JOB_ID": "7", "JOB_NODELIST": "a,b,c", "JOB_CPUS_PER_NODE": "3,2(x2)"}
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    rig.script('[ "$SLURM_NODELIST $SLURM_TASKS_PER_NODE" = "a,b 1,1" ] && echo $OMP_NUM_THREADS')
    rig.entry = 'command: [./sim, "{a}"], cores: 4, ranks: 2'
    assert rig.values(0.5) == [2]
    rig.entry = 'command: [./sim, "{a}"], cores: 6, ranks: 2'
    with pytest.raises(CannotCall, match="with 3 for each rank, but this job has 3 on a, 2 on b"):
        rig.values(0.7)


@pytest.fixture(scope="module")
def program(needs, tmp_path_factory):
    built = tmp_path_factory.mktemp("mpi") / "ranks"
    source = Path(__file__).with_name("mpi") / "ranks.c"
    subprocess.run([needs("mpicc"), source, "-o", built], check=True)
    return built


@pytest.fixture
def mpi(slurm, program, tmp_path):
    """The Slurm lab, with the program in its folder."""
    shutil.copy(program, slurm.folder)
    slurm.logs = tmp_path / "ranks"
    slurm.logs.mkdir()
    slurm.env |= AS_ROOT | {"RANK_LOGS": str(slurm.logs), "SLURM_MPI_TYPE": "pmix"}
    return slurm


def write_study(lab, *entries, bounds="[0, 1]"):
    problems = (f"p{n}: {{{entry}, bounds: {{x: {bounds}}}}}" for n, entry in enumerate(entries))
    experiment = f"problems: {{{', '.join(problems)}}}, train: 4, models: [quadratic]"
    (lab.folder / "study.yaml").write_text(f"seeds: 1\nexperiments:\n  e: {{{experiment}}}\n")


def take_ranks(lab):
    """The number of ranks of each new call on each node. They must all have had one thread."""
    calls = defaultdict(Counter)
    for log in list(lab.logs.iterdir()):
        x, node, threads = log.read_text().split()
        calls[x][node] += 1
        assert threads == "1"
        log.unlink()
    return list(calls.values())


def factors(lab):
    """Each call's value over its x, which is the number of ranks that have worked together."""
    files = lab.folder.glob("results/study/ledger/*/*.jsonl")
    calls = [read_line(line) for path in files for line in path.read_bytes().splitlines()]
    return Counter(round(call.value(None)[0] / call.x["x"], 9) for call in calls)


def test_srun_spans_two_nodes_under_snakemake(mpi):
    write_study(mpi, 'command: [srun, --mpi=pmix, ./ranks, "{x}"], cores: 6')
    mpi.run(
        *mpi.SNAKEMAKE, "--profile", CLUSTER / "slurm", "--retries", 0, "--omit-from", "designs"
    )
    assert [(len(call), call.total()) for call in take_ranks(mpi)] == [(2, 6)] * 4
    assert factors(mpi) == {6: 4}


def test_mpirun_in_a_script_spans_two_nodes_of_the_dask_job(mpi):
    (mpi.folder / "solve").write_text('#!/bin/sh\nmpirun -n "$1" "${0%/*}/ranks" "$2"\n')
    (mpi.folder / "solve").chmod(0o755)
    mpi.run("sbatch", "--nodes=2", "--ntasks=2", "--cpus-per-task=1", CLUSTER / "dask.sbatch")
    mpi.wait_until((mpi.folder / "scheduler.json").exists)
    write_study(mpi, 'command: [./solve, "{cores}", "{x}"], cores: 2')
    mpi.run(*mpi.RUN, "--scheduler-file", "scheduler.json")
    assert take_ranks(mpi) == [{"node1": 1, "node2": 1}] * 4
    assert factors(mpi) == {2: 4}


def test_srun_on_the_login_node_queues_a_job_larger_than_that_node(mpi):
    write_study(mpi, 'command: [srun, ./ranks, "{x}"], cores: 8')
    mpi.run(*mpi.RUN, "--workers", 1)
    assert take_ranks(mpi) == [{"node1": 4, "node2": 4}] * 4
    assert factors(mpi) == {8: 4}


def test_calls_take_the_job_s_nodes_side_by_side_and_end_with_the_run(mpi):
    write_study(mpi, 'command: [srun, ./ranks, "{x}"], cores: 2', bounds="[2, 3]")
    # The job stays after the run, so it is not Slurm that ends the ranks.
    script = f"""
        {" ".join(mpi.RUN)} --workers 3 &
        until [ -e kill ]; do sleep 0.1; done; kill -9 $!; sleep 600"""
    mpi.run("sbatch", "--nodes=2", "--ntasks-per-node=2", "--wrap", script)
    mpi.wait_until(lambda: sum(log.stat().st_size > 0 for log in mpi.logs.iterdir()) >= 4)
    assert sorted(map(dict, take_ranks(mpi)), key=str) == [{"node1": 2}, {"node2": 2}]
    assert len(live_ranks(mpi)) == 4
    with mpi.on("node1"):
        mpi.run("touch", "kill")
    mpi.wait_until(lambda: not live_ranks(mpi))


def live_ranks(lab):
    return [process for process in lab.processes() if process.name() == "ranks"]


def test_a_timeout_ends_the_ranks_on_both_nodes(mpi):
    count = "srun --nodes=2 --ntasks=2 --overlap --mpi=none sh -c 'pgrep -cx ranks; true'"
    (mpi.folder / "fn.py").write_text(
        "import subprocess\n"
        f"def hang(x): subprocess.run(['mpirun', '{mpi.folder}/ranks', str(x[0])])\n"
    )
    write_study(
        mpi,
        'command: [srun, ./ranks, "{x}"], cores: 2, timeout: 8',
        'use: "fn:hang", cores: 2, timeout: 8',
        bounds="[2, 3]",
    )
    script = f"surrogate check study.yaml --try; echo Left: $({count})"
    output = mpi.run("salloc", "--nodes=2", "--ntasks=2", "sh", "-c", script)
    assert output.count("It timed out") == 2
    assert take_ranks(mpi) == [{"node1": 1, "node2": 1}] * 2
    assert "Left: 0 0" in output
