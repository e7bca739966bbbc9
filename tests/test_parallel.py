"""Runs that keep several calls in flight. The simulator's log shows which calls overlapped."""

import shutil
import signal
from itertools import accumulate

import numpy as np
import psutil
import pytest

from surrogate_core.cli.terminal import show_rounds
from surrogate_core.core.errors import InputError
from surrogate_core.execution.isolation.runner import run_task
from surrogate_core.pipeline import stages
from surrogate_core.pipeline.pipeline import Pipeline
from surrogate_core.pipeline.receipts import receipt_folder
from surrogate_core.sources.simulator.caller import end_sessions
from surrogate_core.system.processes import ResourcePool
from surrogate_core.trials.call import call_at
from surrogate_core.workflow.config import WorkflowConfig

BUDGET, SCORING, SPOT_CHECK = 12, 1, 1


@pytest.fixture
def lab(lab, root, write):  # `write` forgets the plug-in afterwards
    shutil.copytree(root / "tests" / "parallel", lab.folder, dirs_exist_ok=True)
    return lab


def edit(lab, old, new):
    study = lab.folder / "study.yaml"
    assert old in study.read_text()
    study.write_text(study.read_text().replace(old, new))


def calls(lab, event="start"):
    return [line.split()[1] for line in lab.lines("calls.log") if line.startswith(event)]


def most_at_once(lab):
    return max(accumulate(1 if "start" in line else -1 for line in lab.lines("calls.log")))


def hold(lab, *held):
    (lab.folder / "hold").write_text("".join(f"{each}\n" for each in held))


def kill(lab, run):
    run.kill()
    lab.wait_until(lambda: all(p.status() == psutil.STATUS_ZOMBIE for p in lab.processes()))


def pipeline_of(lab):
    return Pipeline(lab.folder / "study.yaml", lab.folder / "results" / "study")


def recorded(lab):
    """The numbers of each run of the last solver, from the journal."""
    block, journal = (pipeline := pipeline_of(lab)).plan.work[-1], pipeline.journal
    return [numbers(record.result()) for _, record in journal.records(journal.find(block.keys))]


def in_turn(lab):
    """The same, and the calls, where this process makes them one at a time in another folder."""
    runs = run_here(Pipeline(lab.folder / "study.yaml", lab.folder / "in turn"))
    made = calls(lab)
    (lab.folder / "calls.log").unlink()
    return list(map(numbers, runs)), made


def numbers(run):
    names = ("x_final", "f_final", "improved_at", "improved_to", "rounds", "parallel")
    return {name: np.array(run[name]).tolist() for name in names}


def run_here(pipeline, **workers):
    pipeline.begin()
    block = pipeline.plan.work[-1]
    try:
        tasks = block.tasks(range(len(block)))
        return [
            run_task(block.origin, task._replace(arguments=task.arguments | workers), {}, int)
            for task in tasks
        ]
    finally:
        end_sessions()


def test_a_killed_run_pays_only_for_its_calls_in_flight_and_snakemake_finishes_it(lab):
    expected, points = in_turn(lab)
    hold(lab, *points[5:8])
    run = lab.start(*lab.RUN, "--workers", 3)
    lab.wait_until(lambda: len(calls(lab)) == 8)
    kill(lab, run)
    assert (most_at_once(lab), len(calls(lab, "end"))) == (3, 5)

    lab.release()
    (lab.folder / "calls.log").unlink()
    hold(lab, 2)  # the first after the spot check, so that only an overlap gets past it
    run = lab.start(*lab.SNAKEMAKE, "shards=2", "--cores", 2)
    lab.wait_until(lambda: len(calls(lab)) > 2)
    lab.release()
    assert run.wait(300) == 0, run.output()
    assert (most_at_once(lab), len(calls(lab))) == (2, SPOT_CHECK + BUDGET - 5 + SCORING)
    assert recorded(lab) == expected
    assert (expected[0]["rounds"], expected[0]["parallel"]) == (4, 3)


def test_one_worker_of_a_shared_cluster_serves_several_runs_and_reports_an_outage(lab):
    edit(lab, "    problems:\n", "    seeds: 2\n    problems:\n      branin:\n")
    edit(lab, "parallel: 3\n    solvers:\n", "parallel: 3\n    solvers:\n      nelder_mead:\n")
    expected, _ = in_turn(lab)
    lab.start("surrogate", "scheduler", "dask.json", "--host", "127.0.0.1")
    lab.start("surrogate", "workers", "dask.json", "--workers", 1)
    lab.wait_until((lab.folder / "dask.json").exists)
    command = (*lab.RUN, "--scheduler-file", "dask.json")

    (lab.folder / "outage").touch()
    assert "Every call of 'bowl' so far has failed" in lab.run(*command, expect=1)
    (lab.folder / "outage").unlink()
    lab.run(*command, "--retry-failed")
    assert recorded(lab) == expected


def test_an_asynchronous_run_passes_a_slow_call_and_resumes_after_ctrl_c(lab):
    edit(lab, "parallel: 3", "parallel: 2\n    asynchronous: true")
    hold(lab, 1, 8)
    run = lab.start(*lab.RUN, "--workers", 2)
    lab.wait_until(lambda: len(calls(lab)) == 8)
    run.send_signal(signal.SIGINT)
    assert run.wait(60) == 130, run.output()
    assert "Traceback" not in run.output()
    kill(lab, run)

    lab.release()
    (lab.folder / "calls.log").unlink()
    [resumed] = run_here(pipeline_of(lab))
    assert len(calls(lab)) == SPOT_CHECK + BUDGET - 6 + SCORING
    assert resumed["rounds"] > BUDGET / 2


class NewestFirst:
    """Workers in this process, of whose calls the latest always ends first."""

    def __init__(self):
        self.waiting, self.started = {}, 0

    def start(self, key, arguments):
        self.waiting[key], self.started = arguments, self.started + 1

    def wait(self):
        key, arguments = self.waiting.popitem()
        return {key: call_at(**arguments, progress=int)}


@pytest.mark.quick
def test_the_order_in_which_calls_end_changes_no_number_and_known_calls_cost_no_task(lab):
    expected, _ = in_turn(lab)
    for tasks in (BUDGET + SCORING, 0):
        runs = run_here(pipeline_of(lab), workers=(workers := NewestFirst()))
        assert (list(map(numbers, runs)), workers.started) == (expected, tasks)


@pytest.mark.quick
def test_an_asynchronous_run_follows_its_log_even_where_the_ledger_s_times_differ(lab):
    edit(lab, "parallel: 3", "parallel: 3\n    asynchronous: true")
    [first] = run_here(pipeline_of(lab), workers=NewestFirst())
    assert first["rounds"] == BUDGET - 2
    for path in lab.folder.glob("results/study/ledger/*/*.jsonl"):
        path.unlink()  # made again, they end oldest first
    assert numbers(run_here(pipeline_of(lab))[0]) == numbers(first)


@pytest.mark.quick
def test_a_warm_start_takes_the_earlier_calls_and_then_keeps_to_them(lab):
    edit(lab, "walk:Walk", "surrogate_search")
    edit(lab, "budget: 12", "budget: 6")
    [cold] = run_here(pipeline_of(lab))
    edit(lab, "budget: 6", "budget: 1\n    warm_start: true")
    [warm], paid = run_here(pipeline_of(lab)), len(calls(lab))
    assert warm["evaluations"] == 1
    assert warm["improved_to"][0] == cold["f_final"] >= warm["f_final"]
    assert numbers(run_here(pipeline_of(lab))[0]) == numbers(warm)
    assert len(calls(lab)) == paid

    edit(lab, "surrogate_search", "nelder_mead")
    with pytest.raises(InputError, match="cannot start from the earlier calls"):
        pipeline_of(lab)


@pytest.mark.quick
def test_a_warm_start_leaves_out_calls_that_the_space_no_longer_has(lab):
    edit(lab, "budget: 12", "budget: 3")
    run_here(pipeline_of(lab))
    edit(lab, "budget: 3", "budget: 1\n    warm_start: true")
    edit(lab, "b: [0, 1]", "b: {range: [0, 1], integer: true}")
    [run] = run_here(pipeline_of(lab))
    assert run["evaluations_outside"] == 0
    assert run["x_final"][1] in (0, 1)
    assert len(run["improved_to"]) == 1


@pytest.mark.quick
def test_plan_and_snakemake_count_on_the_calls_that_can_run_at_once(lab, capsys):
    edit(lab, "bounds:", "cores: 2\n        memory: 1GB\n        max_parallel: 4\n        bounds:")
    edit(lab, "parallel: 3", "parallel: 6")
    pipeline = pipeline_of(lab)
    [rounds] = stages.rounds_to_come(pipeline)
    for workers, pool in [(8, None), (3, None), (8, ResourcePool(0, 10**10, 8, 4))]:
        show_rounds([rounds._replace(call_seconds=60)], workers, pool)
    assert capsys.readouterr().out.replace("tune/walk on bowl: a run takes ", "").splitlines() == [
        "2 rounds of 6 calls, about 0:04:00; max_parallel allows only 4 at once.",
        "2 rounds of 6 calls, about 0:05:00; the number of workers allows only 3 at once.",
        "2 rounds of 6 calls, about 0:07:00; the number of cores allows only 2 at once.",
    ]

    config, plan = WorkflowConfig({"study": lab.folder / "study.yaml"}), receipt_folder(pipeline)
    assert [config.simulator_threads(plan, stage, 1) for stage in ("calls", "trials")] == [2, 8]
    assert [config.simulator_megabytes(plan, "trials", n) for n in (2, 8)] == [3000, 7200]
