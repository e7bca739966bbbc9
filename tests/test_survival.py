"""Runs that are really interrupted, killed, doubled or starved of disk."""

import os
import signal
import subprocess
import time

import psutil
import pytest


def command(lab, route):
    if route == "snakemake":
        return (*lab.SNAKEMAKE, "--cores", 2)
    # A study as small as this one gets a cluster only for the dashboard's sake.
    return (*lab.RUN, "--workers", 2, *["--dashboard"] * (route == "dask"))


def kill_everything(lab, _):
    """As a power cut or a cluster's last resort does."""
    processes = lab.processes()
    for end in (psutil.Process.suspend, psutil.Process.kill):
        for process in processes:
            end(process)


def terminate_everything(lab, _):
    """As Slurm does, here in the worst order: the trials first."""
    for process in sorted(lab.processes(), key=lambda process: -process.pid):
        subprocess.run(["kill", str(process.pid)], capture_output=True)


ENDINGS = {
    "ctrl-c": (lambda _, run: os.killpg(run.pid, signal.SIGINT), 130),
    "kill": (lambda _, run: run.terminate(), 143),
    "kill -9": (lambda _, run: run.kill(), -9),
    "kill all": (terminate_everything, 143),
    "kill -9 all": (kill_everything, -9),
}


@pytest.mark.parametrize(
    ("route", "ending"),
    [pytest.param("dask", end, marks=[pytest.mark.quick] * (end == "kill -9")) for end in ENDINGS]
    + [("run", ending) for ending in ("ctrl-c", "kill -9", "kill all")]
    + [("snakemake", ending) for ending in ("ctrl-c", "kill -9", "kill -9 all")],
)
def test_an_ended_run_leaves_no_process_and_loses_only_trials_in_flight(
    lab, undisturbed, route, ending
):
    end, exit_code = ENDINGS[ending]
    lab.hold()
    run = lab.start(*command(lab, route))
    lab.held(2)
    end(lab, run)
    run.wait(60)
    lab.wait_until(lambda: not lab.processes(), seconds=30)
    if route != "snakemake":
        assert run.returncode == exit_code
        assert "Traceback" not in run.output()
    status = lab.run("surrogate", "status", "study.yaml")
    assert "Trials: 6 ok, 18 pending." in status

    lab.release()
    lab.run(*command(lab, route.replace("dask", "run")))
    lab.assert_finished_like(undisturbed, repeated=len(lab.lines("held.log")))
    assert lab.processes() == []


@pytest.mark.parametrize(
    "generations", [0, 1, 2, 3], ids=["trial", "reaper", "fork server", "Dask worker"]
)
def test_a_run_outlives_any_of_its_helpers(lab, undisturbed, generations):
    lab.hold()
    run = lab.start(*command(lab, "run" if generations < 3 else "dask"))
    trial = psutil.Process(lab.held(2)[0])
    [trial, *trial.parents()][generations].kill()
    lab.release()
    assert run.wait(120) == 0, run.output()
    assert "Traceback" not in run.output()
    # Dask starts a dead worker's whole batch again.
    lab.assert_finished_like(undisturbed, repeated=1 if generations < 3 else 8)


def test_a_second_run_waits_while_status_and_report_answer(lab, undisturbed):
    lab.hold()
    first = lab.start(*command(lab, "run"))
    lab.held(2)
    second = lab.start(*command(lab, "snakemake"))
    third = lab.start(*command(lab, "run"))

    status = lab.run("surrogate", "status", "study.yaml")
    assert "Trials: 6 ok, 18 pending." in status
    assert "A run is working on it" in status
    lab.run("surrogate", "report", "study.yaml")
    assert "18 pending" in (lab.folder / "results/study/report.html").read_text()
    assert (lab.results().status == "pending").sum() == 18

    lab.wait_until(lambda: all("Another run" in each.output() for each in (second, third)))
    lab.release()
    assert [each.wait(120) for each in (first, second, third)] == [0, 0, 0]
    lab.assert_finished_like(undisturbed, repeated=0)
    assert "working on it" not in lab.run("surrogate", "status", "study.yaml")


def test_code_edited_during_a_run_is_never_recorded_as_the_old(lab, undisturbed):
    plugin = lab.folder / "gated.py"
    original = plugin.read_text()
    lab.hold()
    run = lab.start(*lab.RUN, "--workers", 1)
    (trial,) = lab.held(1)
    plugin.write_text(original.replace("1e-3", "2e-3"))
    os.kill(trial, signal.SIGKILL)  # its successor would import the new code
    assert run.wait(60) == 1
    assert "another version of gated.py" in run.output()

    plugin.write_text(original)
    lab.release()
    lab.run(*lab.RUN)
    lab.assert_finished_like(undisturbed, repeated=1)


@pytest.mark.parametrize(
    ("route", "size"), [("run", "8k"), ("run", "64k"), ("run", "2m"), ("snakemake", "8k")]
)
def test_a_full_disk_costs_only_trials_in_flight(lab, undisturbed, route, size):
    """The sizes run out in the journal, in the store and in the report."""
    private = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run(["sh", "-c", '"$@" true', "-", *private], capture_output=True).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("cannot mount a small disk")
    script = f"""
        mkdir results && mount -t tmpfs -o size={size} small results
        "$@" 2>full.log; echo $? >>full.log
        mount -o remount,size=100m results
        "$@" && cp -r results kept
    """
    lab.run(*private, "sh", "-c", script, "-", *command(lab, route))
    complaint = "\n".join(lab.lines("full.log"))
    assert "No space left on device. Finished trials are kept" in complaint
    assert complaint.endswith("\n1")
    assert "Traceback" not in complaint
    (lab.folder / "kept").replace(lab.folder / "results")
    # A batch has started its next trial by the time that a record fails to be written.
    lab.assert_finished_like(undisturbed, repeated=6 if size == "8k" else 0)


@pytest.mark.parametrize("route", ["run", "dask"])
def test_a_stalled_trial_leaves_the_rest_of_its_batch_to_other_workers(lab, route):
    plugin = lab.folder / "gated.py"
    plugin.write_text(plugin.read_text().replace("next(EARLIER_TRIALS) >= 3", "size == 12"))
    study = lab.folder / "study.yaml"
    text = study.read_text().replace("[1, 2, 3, 4, 5, 6]", "{from: 1, to: 60, step: 1}")
    study.write_text(text.replace("seeds: 4", "seeds: 1"))
    lab.hold()
    run = lab.start(*command(lab, route))
    lab.wait_until(lambda: len(lab.lines("started.log")) == 60)
    lab.release()
    assert run.wait(60) == 0
    assert len(set(lab.lines("started.log"))) == len(lab.lines("started.log"))


def test_time_spent_suspended_does_not_count_towards_the_timeout(lab, undisturbed):
    study = lab.folder / "study.yaml"
    study.write_text("timeout: 4\n" + study.read_text())
    lab.hold()
    run = lab.start(*lab.RUN, "--workers", 1)
    (trial,) = map(psutil.Process, lab.held(1))
    processes = lab.processes()
    for process in processes:
        process.suspend()
    time.sleep(5)
    lab.release()
    for process in sorted(processes, key=lambda process: process == trial):
        time.sleep(0.5 * (process == trial))  # its supervisor wakes first
        process.resume()
    assert run.wait(60) == 0, run.output()
    lab.assert_finished_like(undisturbed, repeated=0)
