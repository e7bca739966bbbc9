"""`surrogate run --jobqueue`: on a real Slurm, and the scripts for the other schedulers."""

import re
from importlib import import_module
from pathlib import Path

import dask
import pytest

from surrogate_core.core.errors import InputError
from surrogate_core.execution.cluster.job_settings import SCHEDULERS, JobSettings

ALIVE = "pending,running,completing"


@pytest.fixture
def script(rig, library):
    """A function that gives the job script for a study of one command."""
    library("dask_jobqueue")
    import_module("dask_jobqueue")  # which gives Dask's configuration its defaults
    rig.script("echo 1")

    def script(option, entry='command: [./sim, "{a}"]'):
        rig.entry = entry
        settings = JobSettings(option, rig.pipeline().plan.study)
        return settings.make_job(Path("/my lab/s.json"), "job-1", Path("/my lab/log")).job_script()

    return script


@pytest.mark.filterwarnings("ignore:OAR Job memory")
@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_every_scheduler_s_job_starts_our_workers_after_the_user_s_prologue(script, scheduler):
    with dask.config.set({f"jobqueue.{scheduler}.job-script-prologue": ["module load solver"]}):
        text = script(f"{scheduler},cores=3" + ",disk=1GB" * (scheduler == "htcondor"))
    assert re.search(r"(?s)module load solver.*step job '+/my lab/s.json'.* --workers 3", text)


def test_a_job_is_sized_for_the_study_s_calls(script):
    threaded = script("slurm,queue=short", 'command: [./sim, "{a}"], cores: 3, memory: 5GB')
    assert {"-p short", "--cpus-per-task=3", "--mem=7G"} <= set(re.findall("SBATCH (.*)", threaded))
    hybrid = script("slurm,cores=12", 'command: [./sim, "{a}"], cores: 6, ranks: 3')
    assert {"--ntasks=6", "--cpus-per-task=2"} <= set(re.findall("SBATCH (.*)", hybrid))
    assert "--workers 2" in hybrid


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("slrum", "Did you mean 'slurm'"),
        ("slurm,waltime=1", "Did you mean 'walltime'"),
        ("slurm,queue", "Write queue=VALUE"),
        ("slurm,queue=a\nreboot", "on one line"),
        ("slurm,cores=many", "whole number"),
        ("slurm,cores=0", "at least 1"),
        ("slurm,memory=8", "with its unit"),
        ("htcondor", "how much disk"),
    ],
)
def test_a_bad_setting_is_named(script, option, message):
    with pytest.raises(InputError, match=message):
        script(option)


def test_jobs_that_reach_their_wall_time_are_replaced(slurm, undisturbed):
    slurm.hold()
    run = slurm.start(*slurm.RUN, "--jobqueue", "slurm,cores=1,walltime=00:07:00", "--workers", 2)
    slurm.held(2)
    assert sorted(slurm.jobs(ALIVE, "%N,%l")) == ["node1,7:00", "node2,7:00"]
    (file,) = slurm.folder.glob("results/study/.surrogate/jobs/*/scheduler.json")
    assert '"tls://' in file.read_text()

    expired = slurm.jobs("running")[0]
    slurm.run("scontrol", "update", f"JobId={expired}", "EndTime=now+1second")
    slurm.wait_until(lambda: slurm.jobs("timeout") == [expired], seconds=120)
    slurm.held(3)
    assert len(slurm.jobs("running")) == 2

    slurm.release()
    assert run.wait(300) == 0, run.output()
    assert "Traceback" not in run.output()
    slurm.assert_finished_like(undisturbed, repeated=4)  # the batch that it was on
    slurm.wait_until(lambda: not slurm.jobs(ALIVE))
    assert not list(slurm.folder.rglob("*.pem"))


def test_a_run_stops_if_its_jobs_are_refused_or_cannot_start(slurm):
    refused = slurm.run(*slurm.RUN, "--jobqueue", "slurm,queue=absent", expect=1)
    assert "invalid partition" in refused
    broken = slurm.run(*slurm.RUN, "--jobqueue", "slurm,python=/absent/python", expect=1)
    assert "/absent/python: No such file" in broken
    assert "Traceback" not in refused + broken
    slurm.wait_until(lambda: not slurm.jobs(ALIVE))
