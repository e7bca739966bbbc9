"""The command and the Snakemake workflow, run as users run them."""

import shutil

import pytest
import xarray as xr

CONFIG = ("--config", "study=study.yaml")


def numbers(folder):
    tree = xr.open_datatree(folder / "results" / "study" / "results.zarr")
    # A traceback in `message` holds the folder's path.
    return {
        node.path: node.to_dataset().drop_vars(
            ["seconds", "cv_seconds", "method_seconds", "call_seconds", "message", "cv_message"],
            errors="ignore",
        )
        for node in tree.leaves
    }


def assert_same_numbers(folder, other):
    ours, theirs = numbers(folder), numbers(other)
    assert ours.keys() == theirs.keys()
    for path, group in ours.items():
        xr.testing.assert_identical(group, theirs[path])


def fits(folder):
    log = folder / "fits.log"
    return log.read_text().splitlines() if log.exists() else []


def modified(folder):
    files = (path for path in (folder / "results").rglob("*") if path.is_file())
    return {path: path.stat().st_mtime_ns for path in files if ".surrogate" not in path.parts}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def resumed(finished, tmp_path):
    folder = shutil.copytree(finished[0], tmp_path / "moved")
    (folder / "fits.log").unlink()
    return folder


def test_a_run_shows_progress_failures_and_where_the_report_is(finished):
    output = finished[1]
    assert "255/255 tasks" in output
    assert "123 ok, 24 failed" in output
    assert "24 failed: ValueError: no luck" in output
    assert "results/study/report.html" in output
    assert "Traceback" not in output


def test_snakemake_with_shards_gives_the_numbers_of_run(finished, copy_example, snakemake):
    folder = copy_example()
    output = snakemake(*CONFIG, "shards=3", cwd=folder)
    for rule, jobs in {"designs": 1, "shard": 3, "collect": 1, "report": 1}.items():
        assert output.count(f"(Rule: {rule})") == jobs
    assert_same_numbers(folder, finished[0])
    assert sorted(fits(folder)) == sorted(fits(finished[0]))
    assert "Nothing to be done" in snakemake(*CONFIG, "shards=3", cwd=folder)


@pytest.mark.slow
def test_a_dask_cluster_gives_the_numbers_of_threads(finished, copy_example, surrogate):
    folder = copy_example()
    surrogate("run", "study.yaml", "--workers", 2, "--dashboard", cwd=folder, expect=3)
    assert_same_numbers(folder, finished[0])
    assert sorted(fits(folder)) == sorted(fits(finished[0]))


@pytest.mark.quick
def test_a_second_run_by_either_route_does_no_work(resumed, surrogate, snakemake):
    before = modified(resumed)
    assert "Nothing to run" in surrogate("run", "study.yaml", cwd=resumed, expect=3)
    snakemake(*CONFIG, cwd=resumed)
    assert fits(resumed) == []
    assert modified(resumed) == before


def test_snakemake_follows_a_study_that_changes_and_changes_back(
    resumed, finished, surrogate, snakemake
):
    snakemake(*CONFIG, cwd=resumed)
    edit(resumed / "study.yaml", "[0.2, 0.6]", "[0.2, 0.6, 0.9]")
    surrogate("run", "study.yaml", cwd=resumed, expect=3)
    assert set(fits(resumed)) == {"plain 0.9", "broken 0.9"}

    done = fits(resumed)
    edit(resumed / "study.yaml", "[0.2, 0.6, 0.9]", "[0.2, 0.6]")
    snakemake(*CONFIG, cwd=resumed)
    assert_same_numbers(resumed, finished[0])

    (resumed / "results" / "study" / "report.html").unlink()
    snakemake(*CONFIG, cwd=resumed)
    assert (resumed / "results" / "study" / "report.html").exists()
    assert fits(resumed) == done


@pytest.mark.slow
def test_a_repaired_plug_in_runs_again(resumed, surrogate):
    edit(resumed / "lab.py", '== "broken"', '== "mended"')
    assert "Trials: 147 ok." in surrogate("run", "study.yaml", cwd=resumed)


def test_a_bad_study_exits_2_before_any_work(copy_example, surrogate, snakemake):
    folder = copy_example()
    edit(folder / "study.yaml", "nelder_mead", "nelder_maed")
    for output in (
        surrogate("run", "study.yaml", cwd=folder, expect=2),
        surrogate("check", "study.yaml", cwd=folder, expect=2),
        snakemake(*CONFIG, cwd=folder, expect=2),
    ):
        assert "study.yaml, line 34:" in output
        assert "Did you mean 'nelder_mead'?" in output
        assert "Traceback" not in output
    assert "Did you mean 'shards'?" in snakemake(*CONFIG, "shard=2", cwd=folder, expect=2)
    assert not (folder / "results").exists()


@pytest.mark.parametrize("name", ["report.html", "results.zarr/data"])
def test_foreign_files_are_never_replaced(copy_example, surrogate, name):
    folder = copy_example()
    theirs = folder / "out" / name
    theirs.parent.mkdir(parents=True)
    theirs.write_text("mine")
    output = surrogate("run", "study.yaml", "--out", "out", cwd=folder, expect=2)
    assert "choose another output folder" in output
    assert theirs.read_text() == "mine"
    assert fits(folder) == []


@pytest.mark.slow
def test_failures_stand_until_the_timeout_is_raised_or_a_retry_is_asked(tmp_path, surrogate):
    (tmp_path / "moody.py").write_text(
        "import os, time, types\n"
        "def solve(fun, x0, mood, **_):\n"
        "    time.sleep(2 if mood == 'slow' else 0)\n"
        "    if mood == 'fragile' and not os.path.exists('licence'): os._exit(1)\n"
        "    return types.SimpleNamespace(x=x0)\n"
    )
    (tmp_path / "study.yaml").write_text(
        "seeds: 1\ntimeout: 0.5\nexperiments: {a: {problems: [branin], solvers:\n"
        "  {m: {use: 'moody:solve', sweep: {mood: [slow, fragile]}}}}}"
    )

    def statuses(*options, expect):
        surrogate("run", "study.yaml", *options, cwd=tmp_path, expect=expect)
        return numbers(tmp_path)["/a/m"].status.values.ravel().tolist()

    assert statuses(expect=3) == ["timeout", "crashed"]
    (tmp_path / "licence").touch()
    edit(tmp_path / "study.yaml", "timeout: 0.5", "timeout: 60")
    assert statuses(expect=3) == ["ok", "crashed"]
    assert statuses("--retry-failed", expect=0) == ["ok", "ok"]
