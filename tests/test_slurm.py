"""Both routes on a real Slurm of two nodes, started by cluster/with-slurm."""

import shutil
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


def test_jobs_are_sized_for_a_simulator_and_scancel_fails_none_of_its_calls(slurm):
    shutil.copytree(Path(__file__).with_name("metered"), slurm.folder, dirs_exist_ok=True)
    study, script = slurm.folder / "study.yaml", slurm.folder / "simulate"
    needs = "output: [drag, lift]\n        cores: 2\n        memory: 1GB"
    study.write_text(study.read_text().replace("output: [drag, lift]", needs))
    stall = 'trap "exit 1" TERM; while [ -e hold ]; do echo $$ > held.log; sleep 0.1; done'
    script.write_text(script.read_text().replace("sleep 0.03", stall))
    slurm.hold()
    run = slurm.start(
        *slurm.SNAKEMAKE, "--profile", CLUSTER / "slurm", "--set-threads", "designs=1"
    )
    slurm.held(1)
    assert slurm.jobs("running", "%C,%m") == ["2,3000M"]
    slurm.run("scancel", "--full", *slurm.jobs("running"))
    slurm.wait_until(lambda: slurm.jobs("cancelled"))
    slurm.release()
    assert run.wait(500) == 0, run.output()

    starts = [line.split()[3:] for line in slurm.lines("calls.log") if line != "end"]
    assert {tuple(each) for each in starts} == {("2", "2")}  # threads and cores
    status = slurm.run("surrogate", "status", "study.yaml")
    assert f"Calls of wing: {len(starts) - 1} in the ledger.\nTrials: 6 ok." in status
