"""Whole studies of users' own problems. Calls are counted by the simulator itself."""

import io
import os
import re
import shutil
import signal
from itertools import accumulate

import numpy as np
import pandas as pd
import pytest

from surrogate_core import open_results


def edit(lab, old, new):
    study = lab.folder / "study.yaml"
    assert old in study.read_text()
    study.write_text(study.read_text().replace(old, new))


def calls(lab):
    return [line.split()[1:] for line in lab.lines("calls.log") if line != "end"]


def most_at_once(lab):
    return max(accumulate(-1 if line == "end" else 1 for line in lab.lines("calls.log")))


def results(lab):
    return open_results(lab.folder / "results/study")


def test_no_call_is_paid_for_twice(metered):
    lab = metered
    assert "up to 56 calls to come (20 for designs)" in lab.run("surrogate", "plan", "study.yaml")
    lab.run("surrogate", "check", "study.yaml")
    assert calls(lab) == []
    assert "wing.lift: At span" in lab.run("surrogate", "check", "study.yaml", "--try")
    assert len(calls(lab)) == 1

    assert re.search(r"\d+ calls; best so far: wing 1\.0", lab.run(*lab.RUN, "--workers", 2))
    first, tree = len(calls(lab)), results(lab)
    assert 47 < first < 53  # the solvers share their start, and one repeat scores each
    assert most_at_once(lab) == 2
    assert {threads for _, _, threads, *_ in calls(lab)} == {"none"}
    assert tree["fits/quadratic"].nrmse.max() < 1e-6
    best = tree.best_design()
    assert (best, best.value) == (
        pytest.approx({"span": 0.3, "angle": 1}, abs=0.2),
        pytest.approx(1, abs=0.05),
    )
    assert tree["runs/nelder_mead"].f_reference.item() <= best.value
    page = (lab.folder / "results/study/report.html").read_text()
    assert "no run counts as solved" in page
    model = tree.best_model(problem="wing.drag")
    assert (model.label, model.predict({"angle": 2, "span": 0.5})) == (
        "quadratic",
        pytest.approx([2.04]),
    )

    # As after an upgrade, which runs every trial again.
    shutil.rmtree(lab.folder / "results/study/journal")
    edit(lab, "train: 20", "train: 30")
    edit(lab, "span: [0, 1], angle: [0, 3]", "span: [0.0, 1.0], angle: [0, 3]")
    assert "(10 for designs)" in lab.run("surrogate", "plan", "study.yaml")
    lab.run(*lab.SNAKEMAKE, "shards=2", "--cores", 2)
    assert len(calls(lab)) == first + 10 + 1  # and one spot check, whatever the shards
    edit(lab, "budget: 15", "budget: 20")
    lab.run(*lab.RUN)
    assert first + 12 < len(calls(lab)) <= first + 12 + 2 * (5 + 3)

    with (lab.folder / "simulate").open("a") as script:
        script.write("# edited\n")
    plan = lab.run("surrogate", "plan", "study.yaml").splitlines()
    assert plan[0] == "wing: ./simulate changed, so its earlier calls no longer count."
    assert "up to 76 calls to come (30 for designs)" in plan[1]


@pytest.mark.parametrize(("setting", "threads"), [("max_parallel: 1", "none"), ("cores: 2", "2")])
def test_licences_and_cores_are_honoured(metered, setting, threads):
    edit(metered, "output: [drag, lift]", f"output: [drag, lift]\n        {setting}")
    two_cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    metered.run("taskset", "-c", two_cores, *metered.RUN, "--workers", 2)
    assert most_at_once(metered) == 1
    assert {call[2] for call in calls(metered)} == {threads}


def test_a_call_that_cannot_fit_the_allocation_is_not_made(metered):
    edit(metered, "output: [drag, lift]", "output: [drag, lift]\n        memory: 900TB")
    assert "but this allocation has" in metered.run(*metered.RUN, expect=1)
    assert calls(metered) == []


def test_an_outage_stops_the_run_early_and_its_calls_can_be_retried(metered):
    lab, outage = metered, metered.folder / "outage"
    outage.write_text("-1")
    output = lab.run(*lab.RUN, "--workers", 2, expect=1)
    assert "Its last words: no licence" in output
    assert "Traceback" not in output
    assert len(calls(lab)) <= 10

    outage.write_text("0.92")
    assert "failed and left out" in lab.run(*lab.RUN, "--retry-failed")
    left_out = int(results(lab)["fits/designs"].failed_calls.max())
    assert 0 < left_out < 5
    assert results(lab)["runs/nelder_mead"].evaluations_failed.item() == 0
    assert results(lab)["runs/svr_trust_region"].evaluations_failed.item() > 0
    page = (lab.folder / "results/study/report.html").read_text()
    assert re.search(rf"wing\.drag.{{1,6}}wing\.lift: {left_out} training calls? failed", page)

    before = results(lab)["fits/kriging"].rmse.values
    outage.unlink()
    assert "Nothing to run" in lab.run(*lab.RUN)
    assert "failed and left out" not in lab.run(*lab.RUN, "--retry-failed")
    assert results(lab)["fits/designs"].y.notnull().all()
    assert results(lab)["runs/svr_trust_region"].evaluations_failed.item() == 0
    assert (results(lab)["fits/kriging"].rmse.values != before).all()


def test_ngspice_is_killed_halfway_and_pays_only_for_the_calls_in_flight(lab, root, needs):
    needs("ngspice")
    shutil.copytree(root / "studies/own_simulator", lab.folder, dirs_exist_ok=True)
    with (lab.folder / "simulate").open("a") as script:
        script.write('echo >> "$(dirname "$0")/calls.log"\n')
    run = lab.start("surrogate", "run", "filter.yaml", "--workers", 2)
    lab.wait_until(lambda: len(lab.lines("calls.log")) > 130)
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    lab.wait_until(lambda: not lab.processes())
    halfway = len(lab.lines("calls.log"))

    output = lab.run("surrogate", "run", "filter.yaml")
    needed = sum(len(path.read_text().splitlines()) for path in lab.folder.rglob("*.jsonl"))
    assert f"Calls of filter: {needed} in the ledger." in output
    assert halfway < needed <= len(lab.lines("calls.log")) <= needed + 2 + 1  # and the spot check
    assert needed <= 40 + 3 * (80 + 3)
    # The Butterworth ladder with one resistor has the normalised elements 1/2, 4/3 and 3/2.
    farads, henries = 1 / (50 * 2e6 * np.pi), 50 / (2e6 * np.pi)
    textbook = {"c1_nf": 0.5e9 * farads, "l_uh": 4e6 / 3 * henries, "c2_nf": 1.5e9 * farads}
    best = open_results(lab.folder / "results/filter").best_design()
    assert best == pytest.approx(textbook, rel=0.02)


def test_a_function_s_constraints_hold_at_every_call(lab):
    (lab.folder / "mix.py").write_text(
        "def cost(x):\n    assert abs(x.sum() - 1) < 1e-12 and x.min() >= 0.1\n    return x**2 @ "
        "[1, 2, 99]\n"
        "def floor(x):\n    return x.clip(0.1 + 1e-13)\n"
    )
    (lab.folder / "study.yaml").write_text("""
    experiments:
      e:
        problems:
          mix:
            use: "mix:cost"
            bounds: {a: [0, 1], b: [0, 1], c: [0, 1]}
            constraints: {simplex: 1, projection: "mix:floor"}
        solvers: [svr_trust_region]
    """)
    lab.run(*lab.RUN)
    assert results(lab).best_design() == pytest.approx({"a": 0.6, "b": 0.3, "c": 0.1}, abs=1e-5)
    assert results(lab)["e/svr_trust_region"].evaluations_failed.item() == 0


def test_from_a_table_to_predictions(lab):
    x = np.random.default_rng(0).uniform([10, 0], [20, 1], (60, 2)).round(3)
    frame = pd.DataFrame({"Länge": x[:, 0], "b": x[:, 1], "y": 3 * x[:, 0] - 5 * x[:, 1]})
    frame.loc[:1, "y"] = np.nan
    frame.to_csv(lab.folder / "t.csv", sep=";", decimal=",", index=False)
    (lab.folder / "new.csv").write_text("b;name;länge\n0,5;=1+1;15\n0,5;far;-25\n")
    (lab.folder / "study.yaml").write_text("""
    seeds: 2
    experiments:
      e:
        problems:
          t: {table: t.csv, inputs: [Länge, b], output: y}
          branin:
        train: [10, 40]
        models:
          ridge: {use: "sklearn.linear_model:Ridge", sweep: {alpha: [1, 1e-9]}}
          near: {use: "sklearn.neighbors:KNeighborsRegressor"}
    """)
    output = lab.run(*lab.RUN)
    assert "58 rows of t.csv; 2 failed runs left out" in output
    assert "t: ridge beats near" in output
    assert "t: 2 of 60 rows failed" in (lab.folder / "results/study/report.html").read_text()
    curve = results(lab)["e/near"].nrmse.sel(problem="t").mean("seed")
    assert curve.sel(train=40) < curve.sel(train=10)

    predict = ("surrogate", "predict", "study.yaml", "new.csv")
    assert "Name one problem: t, branin" in lab.run(*predict, expect=2)
    assert "left as it is" in lab.run(*predict, "--problem", "t", "--to", "t.csv", expect=2)
    lab.run(*predict, "--problem", "t", "--to", "filled.csv")
    filled = pd.read_csv(io.StringIO((lab.folder / "filled.csv").read_text()), sep=";", decimal=",")
    assert filled.y_predicted.tolist() == pytest.approx([42.5, -77.5])
    assert (filled.y_std < 1e-6).all()
    assert (filled.outside_data.tolist(), filled.name[0]) == ([False, True], "'=1+1")

    frame.assign(y=frame.y + 1).to_csv(lab.folder / "t.csv", index=False)
    lab.run(*lab.RUN)
    assert results(lab).best_model(problem="t").predict([15, 0.5]) == pytest.approx([43.5])
