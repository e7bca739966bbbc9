"""Both routes on a real Slurm of two nodes, started by cluster/with-slurm."""

from pathlib import Path

CLUSTER = Path(__file__).parents[1] / "cluster"


def test_snakemake_s_jobs_go_on_after_scancel_and_after_their_time_limit(slurm, undisturbed):
    slurm.hold()
    profile = ("--profile", CLUSTER / "slurm", "--set-threads", "shard=1", "designs=1")
    run = slurm.start(*slurm.SNAKEMAKE, "shards=2", *profile)
    slurm.held(2)
    cancelled, expired = slurm.jobs("running")
    assert slurm.jobs("running", "%C,%m,%l") == ["1,8000M,4:00:00"] * 2
    slurm.run("scancel", cancelled)
    slurm.run("scontrol", "update", f"JobId={expired}", "EndTime=now+1second")
    slurm.wait_until(lambda: slurm.jobs("timeout") == [expired] and not slurm.jobs("completing"))
    assert slurm.jobs("cancelled") == [cancelled]

    slurm.release()
    assert run.wait(500) == 0, run.output()
    slurm.assert_finished_like(undisturbed, repeated=len(slurm.lines("held.log")))


def test_a_run_on_the_dask_job_resumes_on_another_after_scancel(slurm, undisturbed):
    def start_cluster():
        sizes = ("--nodes=2", "--ntasks=2", "--cpus-per-task=1")
        script = (CLUSTER / "dask.sbatch", "dask.json")
        job = slurm.run("sbatch", "--parsable", *sizes, *script).strip()
        slurm.wait_until((slurm.folder / "dask.json").exists)
        return job

    command = (*slurm.RUN, "--scheduler-file", "dask.json")
    slurm.hold()
    job, run = start_cluster(), slurm.start(*command)
    slurm.held(2)
    slurm.run("scancel", job)
    assert run.wait(120) == 1
    assert "scheduler has gone" in run.output()
    assert "Traceback" not in run.output()
    assert len(slurm.lines("held.log")) == 2  # one worker for each core of the job, not the node
    slurm.wait_until(lambda: not list(slurm.folder.glob("dask.json*")), seconds=60)

    slurm.release()
    start_cluster()
    slurm.run(*command)
    slurm.assert_finished_like(undisturbed, repeated=2)


def test_a_run_inside_a_job_keeps_to_its_cores_and_resumes_after_scancel(slurm, undisturbed):
    submit = ("sbatch", "--parsable", "--cpus-per-task=1", "--wrap", " ".join(slurm.RUN))
    slurm.hold()
    job = slurm.run(*submit).strip()
    slurm.held(1)
    slurm.run("scancel", job)
    slurm.wait_until(lambda: slurm.jobs("cancelled") == [job])
    assert len(list((slurm.folder / "results/study/journal").iterdir())) == 1
    slurm.release()
    slurm.run(*submit, "--wait")
    slurm.assert_finished_like(undisturbed, repeated=1)
