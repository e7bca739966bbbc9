"""A simulator on two nodes whose locks are their own, whose attributes are cached, and whose file
server keeps whole seconds by another clock."""

import json
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
CLUSTER = TESTS.parent / "cluster"
POINTS = 10 + 14 + 2 * 6  # the design, the one path of four runs, and two runs in parallel
NO_LOCKS = """
import errno, fcntl, os
def refuse(*_):
    raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))
fcntl.flock = fcntl.lockf = refuse
"""
READER = """
from pathlib import Path
from surrogate_core.system.append_only import unread_parts
from surrogate_core.system.atomic import read_json
def read(how, name):
    for text in ("1", "123"):
        Path("/run/cluster/export", name).write_text(text)  # on the server, as another node would
        print(how(Path(name)))
        Path(name).stat()
read(lambda path: path.stat().st_size, "plain")
read(read_json, "a.json")
read(lambda path: [stream.read() for _, stream in unread_parts(Path(), ".lines", {})], "a.lines")
"""


@pytest.fixture
def nodes(slurm):
    """The cluster, with a study of one licence. Dead nodes are given up after 9 s, not 90."""
    shutil.copytree(TESTS / "two_nodes", slurm.folder, dirs_exist_ok=True)
    shutil.copy(TESTS / "parallel" / "walk.py", slurm.folder)
    slurm.env["SURROGATE_LOCK_SECONDS"] = "9"
    return slurm


def above(nodes, name):
    """A file outside the shared folder, which every node sees at once."""
    return nodes.folder.parent / name


def log_of(nodes):
    return [line.split() for line in above(nodes, "calls.log").read_text().splitlines()]


def assert_paid_once(nodes, lost, spot_checks=0):
    """Only the calls in `lost`, by their lines in the log, overlap others or are made again."""
    log, out = log_of(nodes), nodes.folder / "results/study"
    kept = [line for number, line in enumerate(log) if number not in lost]
    checks = len(list(out.glob("calls/*/check-*")))
    assert checks <= spot_checks
    assert [line[0] for line in kept] == ["start", "end"] * (POINTS + checks)
    assert {line[1] for line in log} == set(nodes.NODES)

    lines = [
        line for path in out.glob("ledger/*/*.jsonl") for line in path.read_bytes().splitlines()
    ]
    calls = list(map(json.loads, lines))
    points = ["{a},{b}".format(**call["x"]) for call in calls]
    assert Counter(points) == Counter({line[2] for line in kept[::2]})
    assert not any(call["error"] for call in calls)
    assert [(out / call["folder"] / "point").read_text().strip() for call in calls] == points
    assert len(list(out.glob("calls/*/*"))) == POINTS + checks

    status = nodes.run("surrogate", "status", "study.yaml")
    assert f"Calls of bowl: {POINTS} in the ledger.\nTrials: 7 ok." in status
    assert "working" not in status
    assert (out / "report.html").exists()
    assert not list(out.glob(".surrogate/locks/*/*"))


def test_snakemake_s_jobs_are_sized_for_calls_share_a_licence_and_survive_scancel(nodes):
    study = nodes.folder / "study.yaml"
    needs = "max_parallel: 1\n        cores: 2\n        memory: 1GB"
    study.write_text(study.read_text().replace("max_parallel: 1", needs))
    above(nodes, "hold").touch()
    profile = ("--profile", CLUSTER / "slurm", "--set-threads", "designs=1")
    run = nodes.start(*nodes.SNAKEMAKE, "shards=2", *profile)
    claims = nodes.folder / "results/study/.surrogate/locks/calls"
    nodes.wait_until(lambda: len(list(claims.glob("*"))) == 2, seconds=300)
    nodes.wait_until(above(nodes, "calls.log").exists)
    assert sorted(nodes.jobs("running", "%N,%C,%m")) == ["node1,2,3000M", "node2,2,3000M"]

    ((_, node, *_),) = log_of(nodes)
    above(nodes, f"hold-{node}").touch(), above(nodes, "hold").unlink()
    nodes.run("scancel", "--full", f"--nodelist={node}")
    nodes.wait_until(lambda: nodes.jobs("cancelled"))
    above(nodes, f"hold-{node}").unlink()
    assert run.wait(900) == 0, run.output()
    assert_paid_once(nodes, lost={0})
    assert {line[3] for line in log_of(nodes) if line[0] == "start"} == {"2,2"}  # threads, cores


def test_a_dask_cluster_without_file_locks_loses_one_call_with_a_node(nodes):
    (site := above(nodes, "site")).mkdir()
    (site / "sitecustomize.py").write_text(NO_LOCKS)
    nodes.env["PYTHONPATH"] = f"{site}:{TESTS.parent}"
    nodes.start("surrogate", "scheduler", "dask.json")
    nodes.wait_until((nodes.folder / "dask.json").exists)
    workers = ("srun", "--cpus-per-task=1", "surrogate", "workers", "dask.json")
    for node in nodes.NODES:
        nodes.start(workers[0], f"--nodelist={node}", *workers[1:])
    above(nodes, "hold").touch()
    run = nodes.start(*nodes.RUN, "--scheduler-file", "dask.json")
    claims = nodes.folder / "results/study/.surrogate/locks/calls"
    nodes.wait_until(lambda: len(list(claims.glob("*"))) == 2, seconds=300)
    above(nodes, "hold").unlink()

    # By then the nodes have shared the design, and are on the same path.
    nodes.wait_until(lambda: above(nodes, "calls.log").exists() and len(log_of(nodes)) > 2 * 16)
    above(nodes, "hold").touch()
    for node in nodes.NODES:
        above(nodes, f"held-{node}").unlink(missing_ok=True)
    (held,) = nodes.wait_until(lambda: list(nodes.folder.parent.glob("held-*")))
    nodes.switch_off(held.name.removeprefix("held-"))
    lost = len(log_of(nodes)) - 1
    above(nodes, "hold").unlink()
    assert run.wait(600) == 0, run.output()
    assert_paid_once(nodes, lost={lost})
    assert not any("in refuse" in log.read_text() for log in nodes.folder.glob("output-*.log"))


def test_a_second_run_takes_over_from_a_node_that_is_cut_off_and_comes_back(nodes):
    above(nodes, "hold-node1").touch()
    with nodes.on("node1"):
        first = nodes.start(*nodes.RUN, "--workers", 1)
    nodes.wait_until(above(nodes, "held-node1").exists, seconds=300)
    with nodes.on("node2"):
        assert "End it to discard" in nodes.run(*nodes.RUN, "--discard-calls", expect=2)
        second = nodes.start(*nodes.RUN, "--workers", 1)
    nodes.wait_until(lambda: "Waiting" in second.output())
    with nodes.cut_off("node1"):
        nodes.wait_until(lambda: len(log_of(nodes)) > 6, seconds=300)
    # The first call is still held, so only the loss of its lock can end it.
    nodes.wait_until(
        lambda: sum("node1" in line for line in log_of(nodes)) > 1 or first.poll() == 0
    )
    above(nodes, "hold-node1").unlink()
    assert (first.wait(300), second.wait(300)) == (0, 0), first.output() + second.output()
    assert_paid_once(nodes, lost={0}, spot_checks=1)  # the first run's, of the second's calls


def test_readers_see_what_the_node_s_cache_hides(slurm):
    with slurm.on("node1"):
        seen = slurm.run(sys.executable, "-c", READER).split()
    assert seen == ["1", "1", "1", "123", "[b'1']", "[b'123']"]


@pytest.mark.slow
@pytest.mark.parametrize("clock", ["behind", "ahead"])
def test_inputs_and_outputs_are_told_apart_in_whole_seconds_of_another_clock(
    clock, monkeypatch, request
):
    monkeypatch.setenv("SERVER_CLOCK", "-3600" if clock == "behind" else "3600")
    slurm, tests = request.getfixturevalue("slurm"), TESTS / "system" / "test_file_times.py"
    with slurm.on("node1"):
        slurm.run(sys.executable, "-m", "pytest", "-pno:cacheprovider", "--basetemp=tests", tests)
