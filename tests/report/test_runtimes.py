"""COCO's figures and the export for cocopp, against COCO's own observer and OptiProfiler."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from surrogate_core import open_results
from surrogate_core.analysis import profiles
from surrogate_core.analysis.budget_ranks import medians_by_budget
from surrogate_core.analysis.comparison import Comparison
from surrogate_core.analysis.scores import with_summaries
from surrogate_core.journal.journal import Journal
from surrogate_core.report.charts.experiment import charts_of
from surrogate_core.report.coco import write_coco
from surrogate_core.results.view import StoredExperiment

pytestmark = pytest.mark.slow

SOLVERS, FUNCTIONS, DIMENSIONS = ("compass", "darts"), (1, 2, 7, 15), (2, 3)
COCO_TARGETS = slice(25, None)  # of those in peers.py
EXPORT = ("export", "study.yaml", "--format", "coco")


@pytest.fixture(scope="module")
def folder(root, tmp_path_factory, surrogate, library):
    library("cocoex")
    folder = shutil.copytree(root / "tests" / "coco", tmp_path_factory.mktemp("coco") / "lab")
    assert "Warning" not in surrogate("run", "study.yaml", "--workers", 1, cwd=folder, expect=3)
    return folder


@pytest.fixture(scope="module")
def results(folder):
    return open_results(folder / "results" / "study")


@pytest.fixture(scope="module")
def charts(results):
    return results._charts("plain")


@pytest.fixture(scope="module")
def exported(folder, surrogate):
    names = ("plain", "noisy", "others")
    return {n: surrogate(*EXPORT, "--experiment", n, "--to", f"to/{n}", cwd=folder) for n in names}


@pytest.fixture(scope="module")
def peers(folder, exported, library, offline):
    library("cocopp"), library("optiprofiler")
    done = subprocess.run(
        [*offline, sys.executable, "peers.py", "exdata", "to"],
        cwd=folder,
        env=os.environ | {"XDG_CACHE_HOME": str(folder / "cache"), "MPLBACKEND": "agg"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert not any(words in done.stderr for words in ("disagree", "First evaluation", "faulty"))
    return json.loads((folder / "peers.json").read_text())


def line(chart, panel, label):
    (found,) = (each for each in chart.panels if each.title == panel)
    return next(each for each in found.series if each.label == label)


def observed_hits(peers, solver, functions, dimension):
    """(functions, targets, instances), with inf for a target that was never reached."""
    hits = [peers[f"exdata/{solver}"][f"{f} {dimension}"]["hits"] for f in functions]
    return np.nan_to_num(np.array(hits)[:, COCO_TARGETS], nan=np.inf)


@pytest.mark.parametrize("solver", SOLVERS)
def test_hitting_times_are_those_that_coco_observes(results, peers, solver):
    runs = results[f"plain/{solver}"].dataset.isel(seed=0)
    for dimension in DIMENSIONS:
        ours = runs.calls_to_target.isel(problem=runs.dimension.values == dimension)
        ours = ours.sortby(["function_id", "instance"]).values.reshape(4, 3, 51).swapaxes(1, 2)
        assert (ours == observed_hits(peers, solver, FUNCTIONS, dimension)).all()
    assert not np.isin(ours[np.isfinite(ours)], runs.evaluation).all()  # so `best` could not tell


@pytest.mark.parametrize("solver", SOLVERS)
def test_runtime_distributions_and_expected_running_times_are_cocopp_s(charts, peers, solver):
    for dimension in DIMENSIONS:
        for chart, panel, functions in (
            ("runtime-distributions", f"{dimension} dimensions", FUNCTIONS),
            (f"runtime-distributions-{dimension}d", "separable", (1, 2)),
            (f"runtime-distributions-{dimension}d", "multimodal", (15,)),
        ):
            drawn = line(charts[chart], panel, solver)
            runtimes = observed_hits(peers, solver, functions, dimension) / dimension
            assert drawn.y == pytest.approx([np.mean(runtimes <= x) for x in drawn.x])
    compared = []
    for written, place in {"10": 30, "1e-1": 40, "1e-4": 55, "1e-8": 75}.items():
        for function in FUNCTIONS:
            drawn = line(charts[f"expected-running-time-{written}"], f"f{function}", solver)
            theirs = [peers[f"exdata/{solver}"][f"{function} {d}"]["ert"][place] for d in drawn.x]
            assert np.nan_to_num(drawn.y * drawn.x, nan=np.inf) == pytest.approx(theirs)
            compared += theirs
    assert 0.2 < np.isfinite(compared).mean() < 1


def test_profiles_are_optiprofiler_s(results, peers):
    runs = {solver: results[f"plain/{solver}"].to_dataset() for solver in SOLVERS}
    for tau, theirs in zip((1e-1, 1e-3, 1e-5), peers["profiles"], strict=True):
        costs = {solver: profiles.calls_to_solve(each, tau).values for solver, each in runs.items()}
        ours = {
            "perf": profiles.performance_profiles(costs).values(),
            "data": [profiles.data_profile(each, tau) for each in runs.values()],
        }
        for kind, curves in ours.items():
            for (x, y), (corners, shares) in zip(curves, theirs[kind], strict=True):
                assert y == pytest.approx(
                    np.array(shares)[np.searchsorted(corners, x, "right") - 1]
                )
                assert y[-1] > 0


def test_ranks_against_budget_follow_the_calls_themselves(results, charts, peers):
    runs = results["plain/fragile"].dataset.isel(seed=0)
    drawn = line(charts["rank-against-budget"], "All problems", "darts")
    assert drawn.x.tolist() == [1, 2, 5, 10, 20, 50, 100, 120]
    assert np.isin(np.outer([3, 4], drawn.x), runs.evaluation).all()
    for budget, medians in medians_by_budget(results._comparison("plain"), 1):
        for name, solver in medians[list(SOLVERS)].stack().index:
            run, values = runs.sel(problem=name), peers["histories"][solver][name]
            best, minimum = min(values[: budget * (int(run.inputs) + 1)]), float(run.f_reference)
            gap = max((best - minimum) / (values[0] - minimum), 1e-8)
            assert medians.loc[name, solver] == pytest.approx(gap)


def test_a_failed_run_spends_its_budget_and_reaches_nothing(results, charts, peers, exported):
    runs = results["plain/fragile"].dataset.isel(seed=0)
    runs = runs.isel(problem=(runs.function_id == 1).values & (runs.dimension == 2).values)
    assert runs.status.values.tolist() == ["ok", "ok", "error"]
    expected = (runs.calls_to_target.sel(target=0.1).sum().item() + 360) / 2
    assert line(charts["expected-running-time-1e-1"], "f1", "fragile").y[0] * 2 == expected
    assert peers["to/plain/fragile"]["1 2"]["ert"][40] == expected
    ends = [
        line(charts["runtime-distributions"], "2 dimensions", m).y[-1]
        for m in ("fragile", "compass")
    ]
    assert ends[0] < ends[1]
    assert "of them failed" in exported["plain"]


@pytest.mark.parametrize("solver", SOLVERS)
def test_cocopp_reads_the_same_from_the_export_as_from_coco_s_observer(peers, solver):
    theirs, ours = peers[f"exdata/{solver}"], peers[f"to/plain/{solver}"]
    assert ours.keys() == theirs.keys()
    for key, each in theirs.items():
        assert ours[key]["instances"] == each["instances"]
        for name in ("hits", "ert", "final"):
            np.testing.assert_allclose(ours[key][name], each[name], rtol=1e-9, err_msg=key)


def test_suites_noise_levels_and_settings_are_exported_apart(peers, exported, results):
    assert {name for name in peers if name.startswith("to/noisy")} == {
        f"to/noisy/bbob-relative-noise-{level}/it-s-a-smallest-{smallest}"
        for level in ("0", "0.5")
        for smallest in ("0.1", "1e-06")
    }
    assert (
        peers["to/noisy/bbob-relative-noise-0/it-s-a-smallest-0.1"]["8 2"]["instances"] == [1] * 3
    )
    assert "2 problems" in exported["noisy"]
    runs = results["others/cobyqa"].dataset.isel(seed=0).swap_dims(problem="suite")
    # COCO counts a call of the objective and one of the constraints as two.
    for suite, calls in {"bbob_noisy": 1, "bbob_constrained": 2, "bbob_mixint": 1}.items():
        (read,) = peers[f"to/others/{suite}/cobyqa"].values()
        assert read["suite"] == suite.replace("_", "-")
        hits = np.nan_to_num(np.ravel(read["hits"][COCO_TARGETS]), nan=np.inf)
        assert (hits == calls * runs.calls_to_target.sel(suite=suite)).all()
        assert np.isfinite(hits).any()


def test_an_export_that_cannot_be_made_says_why_and_writes_nothing(
    folder, exported, surrogate, tmp_path
):
    def refused(*arguments, cwd=folder):
        return surrogate(*EXPORT, *arguments, cwd=cwd, expect=2)

    assert "Name one experiment: plain, noisy, others" in refused("--to", "new")
    assert "is left as it is" in refused("--experiment", "plain", "--to", "to/noisy")
    copy = shutil.copytree(folder, tmp_path / "copy")
    shutil.rmtree(copy / "results/study/journal")
    assert "lacks runs" in refused("--experiment", "plain", "--to", "new", cwd=copy)
    assert {path.name for path in copy.iterdir()} == {path.name for path in folder.iterdir()}


def test_pending_runs_are_left_out_and_are_no_failures(folder, results, charts, tmp_path):
    tree = results.tree.load().copy(deep=True)
    darts = tree["plain/darts"]
    darts.status.values = np.where(darts.dimension.values[:, None] == 3, "pending", darts.status)
    part = StoredExperiment(with_summaries(tree)["plain"])
    drawn = {chart.name: chart for chart in charts_of(Comparison(part))}
    for solver in SOLVERS:
        before, after = (
            line(c["runtime-distributions"], "2 dimensions", solver) for c in (charts, drawn)
        )
        assert (before.y == after.y).all()
        assert np.isnan(line(drawn["runtime-distributions"], "3 dimensions", solver).y).all()
    written = write_coco(part, Journal(folder / "results/study/journal", str(folder)), tmp_path)
    assert "12 pending" in written.notes[-1]
    assert {path.name[-8:] for path in tmp_path.glob("darts/*/*.dat")} == {"DIM2.dat"}
    assert {path.name[-8:] for path in tmp_path.glob("compass/*/*.dat")} == {"DIM2.dat", "DIM3.dat"}


def test_results_against_noise_are_the_geometric_means_at_each_level(results):
    scores = results["noisy/summary"].score
    medians = np.log10((10**scores).median("seed"))
    expected = 10 ** medians.groupby("noise").mean().to_pandas()
    panel, ranks = results._charts("noisy")["noise"].panels
    assert panel.x.names == ["0", "0.5"]
    drawn = pd.DataFrame({each.label: each.y for each in panel.series})
    assert drawn.values == pytest.approx(expected[drawn.columns].values)
    assert sum(each.y for each in ranks.series) == pytest.approx([3, 3])
    assert "runtime-distributions-bbob-relative-noise-0.5" in results.figures("noisy")


def test_the_page_and_the_pdfs_have_the_figures_and_links_open_their_folds(folder, charts, browser):
    files = {path.stem for path in (folder / "results/study/report-files").glob("*.pdf")}
    wanted = [name for name in charts if not name.startswith("convergence")]
    assert {"noisy-noise", *(f"plain-{name}" for name in wanted)} <= files
    page, complaints = browser.new_page(), []
    page.on("pageerror", complaints.append)
    page.goto((folder / "results/study/report.html").as_uri())
    shown = page.locator("#experiment-1 figure").evaluate_all("all => all.map(f => f.dataset.name)")
    assert sorted(shown) == sorted(charts)
    page.locator("#experiment-1 nav a", has_text="by function group").click()
    figure = page.locator("#experiment-1 figure[data-name='runtime-distributions-2d']")
    figure.locator(".legendtext").first.wait_for()
    buttons, legend = (figure.locator(part).bounding_box() for part in (".modebar", ".legend .bg"))
    assert buttons["y"] + buttons["height"] <= legend["y"]
    assert complaints == []
