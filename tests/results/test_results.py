"""What the example study stores, against values worked out here."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from surrogate_core import SVR, open_results
from surrogate_core.pipeline.pipeline import Pipeline
from surrogate_core.pipeline.publishing import collect
from surrogate_core.problems.registry import PROBLEMS
from surrogate_core.results import grid

MEAN = "fits/<img src=x onerror=window.injected=true> é"


def test_plain_xarray_opens_it_without_a_warning(finished):
    program = """
import sys, xarray
tree = xarray.open_datatree("results/study/results.zarr").load()
assert tree["fits/svr"].rmse.sel(width=0.6).median("seed").notnull().all()
assert "surrogate_core" not in sys.modules
"""
    subprocess.run([sys.executable, "-W", "error", "-c", program], cwd=finished[0], check=True)


def test_the_root_says_what_was_run(tree, finished):
    assert tree.attrs["format_version"] == 1
    assert tree.attrs["study"] == (finished[0] / "study.yaml").read_text()
    assert json.loads(tree.attrs["versions"])["numpy"] == np.__version__


def test_dimensions(tree):
    assert tree["fits/svr"].rmse.dims == ("problem", "seed", "train", "width")
    assert tree["fits/svr"].seed.values.tolist() == [0, 7, 3]
    assert tree["fits/forest"].max_depth.values.tolist() == ["2", "None"]
    assert tree[MEAN].rmse.dims[-2:] == ("method_", "width")
    assert tree["noisy fits/kriging"].rmse.dims == ("problem", "seed")
    assert tree["fits/designs"].x.dims == ("problem", "seed", "train", "point", "input")
    assert tree["runs/summary"].score.dims == ("problem", "label", "seed")
    assert "cv_rmse" not in tree["fits/kriging"]


@pytest.mark.parametrize(("name", "seed", "train"), [("branin", 7, 10), ("friedman", 3, 20)])
def test_a_fit_can_be_repeated_from_the_stored_design(tree, name, seed, train):
    cell, problem = {"problem": name, "seed": seed, "train": train}, PROBLEMS[name]
    design = tree["fits/designs"].dataset.sel(cell).dropna("input", how="all")
    x, y = design.x.dropna("point").values, design.y.dropna("point").values
    assert x.shape == (train, problem.inputs)
    assert y == pytest.approx([problem(point) for point in x])

    predicted = SVR(width=0.4, C=1e8, epsilon=1e-4).fit(x, y).predict(design.x_test.values)
    stored = tree["fits/svr"].dataset.sel(cell).sel(width=0.4)
    assert stored.rmse == pytest.approx(np.sqrt(np.mean((predicted - design.y_test.values) ** 2)))
    assert stored.predicted.values == pytest.approx(predicted[:100])


def test_every_model_meets_the_stored_design(tree):
    designs = tree["fits/designs"]
    expected = np.sqrt(((designs.y_test - designs.y.mean("point")) ** 2).mean("test_point"))
    assert tree[MEAN].rmse.sel(method_="plain", width=0.2).values == pytest.approx(expected.values)


def test_noise_reaches_the_training_points_only(tree):
    design = tree["noisy fits/designs"].dataset.sel(problem="hills")
    exact = np.apply_along_axis(PROBLEMS["branin"], -1, design.x.values)
    assert 0.05 < design.y.isnull().mean() < 0.4
    assert float((design.y - exact).std()) == pytest.approx(2, rel=0.3)
    assert (
        design.y_test == np.apply_along_axis(PROBLEMS["branin"], -1, design.x_test.values)
    ).all()


def test_an_exception_is_recorded_and_the_rest_go_on(tree):
    broken = tree[MEAN].dataset.sel(method_="broken")
    assert (broken.status == "error").all()
    assert broken.rmse.isnull().all()
    message = broken.message.values.ravel()[0]
    assert message.startswith("ValueError: no luck")
    assert "lab.py" in message
    assert (tree[MEAN].status.sel(method_="plain") == "ok").all()


def test_runs_are_scored_noise_free_within_their_budget(tree):
    runs = tree["runs/svr_trust_region"].dataset.sel(problem="branin", model="quadratic")
    exact = [PROBLEMS["branin"](x[:2]) for x in runs.x_final.values]
    assert runs.f_final.values.tolist() == exact
    assert (runs.best.sel(evaluation=1) == runs.f_start).all()
    assert (runs.best.diff("evaluation") <= 0).all()
    simplex = tree["runs/nelder_mead"]  # it returns a point that it has called
    assert (simplex.best.isel(evaluation=-1) <= simplex.f_final).all()
    assert tree["runs/wander"].evaluations.values.tolist() == [[210] * 3, [280] * 3]


def test_calls_to_solve_agree_with_the_history(tree):
    runs = tree["runs/nelder_mead"].dataset
    solved = runs.best <= runs.f_reference + runs.tau * (runs.f_start - runs.f_reference)
    assert 0 < solved.mean() < 1
    assert (solved == (runs.evaluation >= runs.calls_to_solve)).all()
    reached = runs.best - runs.f_reference <= runs.target
    assert 0 < reached.mean() < 1
    assert (reached == (runs.evaluation >= runs.calls_to_target)).all()
    assert runs.target[::5].values.tolist() == [float(f"1e{power}") for power in range(2, -9, -1)]


def test_the_summary_scores_the_setting_that_cross_validation_picks(tree):
    svr = tree["fits/svr"]
    picked = np.take_along_axis(svr.nrmse.values, svr.cv_rmse.values.argmin(-1)[..., None], -1)
    assert (picked[..., 0] > svr.nrmse.min("width")).any()  # so picking on the test set differs
    assert tree["fits/summary"].score.sel(label="svr").values == pytest.approx(
        np.log10(picked[..., 0])
    )
    assert tree["runs/summary"].label.values.tolist() == [
        "svr_trust_region (model=linear)",
        "svr_trust_region (model=quadratic)",
        "nelder_mead",
        "wander",
    ]


def test_a_run_s_outputs_and_times_reach_the_store_the_terminal_and_the_csv(
    surrogate, write, tmp_path
):
    write("def f(a):\n    return {'drag': a**2, 'lift': 3 * a}\n", "wing.py")
    study = write("""
        experiments:
          e:
            problems:
              wing: {use: "wing:f", bounds: {a: [-1, 2]}, output: drag}
              branin: {use: branin}
            budget: 4
            solvers: [nelder_mead]
    """)
    printed = surrogate("run", study, "--workers", 1, cwd=tmp_path)
    results = open_results(tmp_path / "results/study")
    runs = results["e/nelder_mead"].dataset.sel(seed=0)
    a = runs.x_final.values[0, 0]
    outputs = runs.outputs_final.sel(output=["drag", "lift"]).values
    np.testing.assert_allclose(outputs, [[a**2, 3 * a], [np.nan, np.nan]])
    assert 0 < runs.method_seconds[0] < runs.seconds[0]
    assert 0 < runs.call_seconds[0] < runs.seconds[0]
    assert f"Inputs:\n    a = {a:.6g}\n  Other outputs:\n    lift = {3 * a:.6g}\n" in printed
    trials = pd.read_csv(tmp_path / "results/study/report-files/trials.csv")
    np.testing.assert_allclose(trials[["a", "lift"]], [[a, 3 * a], [np.nan, np.nan]])
    assert trials[["x1", "x2"]].iloc[1].tolist() == pytest.approx(runs.x_final.values[1])

    # Only the built-in problem has a known minimum.
    assert runs.calls_to_solve.isnull().all("tau").values.tolist() == [True, False]
    assert results["e/summary"].score.values[0].item() == pytest.approx(a**2)


def test_results_written_in_small_chunks_are_the_same(finished, tree, tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "NUMBERS_IN_A_CHUNK", 1000)
    monkeypatch.setattr(grid, "MOST_IN_MEMORY", 0)
    monkeypatch.setattr(grid, "TEXTS_IN_A_CHUNK", 5)
    monkeypatch.setattr(sys, "path", list(sys.path))
    shutil.copytree(finished[0] / "results" / "study" / "journal", tmp_path / "journal")
    collect(Pipeline(finished[0] / "study.yaml", tmp_path))
    del sys.modules["lab"]
    chunked = open_results(tmp_path)
    assert chunked["fits/svr"].predicted.encoding["chunks"] == (1, 1, 2, 3, 100)
    assert chunked.equals(tree)
