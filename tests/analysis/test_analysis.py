import numpy as np
import pytest
import xarray as xr

from surrogate_core.analysis.contenders import leading_contenders, pick_by_cross_validation
from surrogate_core.analysis.profiles import data_profile, performance_profiles
from surrogate_core.analysis.scores import failures_last, gap_left, quantile, with_summaries
from surrogate_core.results.view import StoredExperiment

NAN, INF = np.nan, np.inf


def test_a_data_profile_counts_in_gradients_and_keeps_failures():
    runs = xr.Dataset(
        {
            "calls_to_solve": (("problem", "tau"), [[6], [50], [INF], [NAN], [NAN]]),
            "status": ("problem", ["ok", "ok", "ok", "error", "pending"]),
            "inputs": ("problem", [2, 9, 2, 2, 2]),
            "budget": ("problem", [30, 100, 30, 30, 30]),
        },
        {"tau": [1e-3]},
    )
    budgets, shares = data_profile(runs, 1e-3)
    assert budgets.tolist() == [0, 2, 5, 10]
    assert shares.tolist() == [0, 0.25, 0.5, 0.5]


@pytest.mark.parametrize(
    ("statuses", "median"),
    [
        ("ok ok ok", 2),
        ("error ok ok", 3),
        ("pending ok ok", 2.5),
        ("pending crashed ok", INF),
        ("pending pending pending", NAN),
    ],
)
def test_medians_put_failures_last_and_skip_what_is_pending(statuses, median):
    values, status = (xr.DataArray(each, dims="seed") for each in ([1, 2, 3], statuses.split()))
    result = quantile(failures_last(values, status), 0.5, ["seed"])
    assert float(result) == pytest.approx(median, nan_ok=True)


def test_the_gap_is_zero_below_the_reference_and_infinite_without_a_value():
    runs = xr.Dataset(
        {"f_final": ("seed", [3, 0, NAN]), "f_start": 21, "f_reference": 1, "status": "ok"}
    )
    assert gap_left(runs).values.tolist() == [0.1, 0, INF]


def test_cross_validation_picks_only_among_settings_that_it_could_score():
    grid = ("seed", "width")
    group = xr.Dataset(
        {
            "rmse": (grid, [[1, 2]] * 4),
            "status": (grid, [["ok", "ok"]] * 4),
            "cv_rmse": (grid, [[5, 4], [NAN, 9], [NAN, NAN], [1, NAN]]),
            "cv_status": (grid, [["ok"] * 2, ["error", "ok"], ["error"] * 2, ["ok", "pending"]]),
        },
        {"width": [0.1, 0.2]},
    )
    picked = pick_by_cross_validation(group, ["width"], ["rmse"])
    assert picked.status.values.tolist() == ["ok", "ok", "error", "pending"]
    assert picked.rmse.values[:2].tolist() == [2, 2]


def test_each_solver_setting_competes_under_its_own_name_and_the_best_lead():
    group = xr.Dataset(
        {
            "f_final": (("problem", "seed", "a", "b"), [[[[0.1, 1e-4], [1e-3, 1e-9]]]]),
            "status": (("problem", "seed", "a", "b"), [[[["ok", "ok"], ["ok", "error"]]]]),
            "f_start": 1.0,
            "evaluations": 9.0,
            "f_reference": 0.0,
        },
        {"a": [1, 2], "b": ["x", "y"]},
        {"swept": ["a", "b"]},
    )
    group = group.broadcast_like(group.f_final)
    facts = '{"p": {"kind": "built-in", "inputs": ["x"], "has_known_minimum": true}}'
    experiment = xr.Dataset(attrs={"kind": "run", "methods": ["s"], "problems": facts})
    tree = with_summaries(xr.DataTree.from_dict({"e": experiment, "e/s": group}))
    assert tree["e/summary"].score.sel(label="s (a=2, b=x)").item() == pytest.approx(-3)
    leading = leading_contenders(StoredExperiment(tree["e"]), tree["e/summary"].score, most=2)
    finals = {name: runs.f_final.item() for name, runs in leading.items()}
    assert finals == {"s (a=1, b=y)": 1e-4, "s (a=2, b=x)": 1e-3}


def test_performance_profiles_keep_cases_that_nobody_solves():
    profiles = performance_profiles({"A": [10, INF, 30, INF, 1], "B": [20, 5, 30, INF, NAN]})
    assert [part.tolist() for part in profiles["A"]] == [[1, 4], [0.5, 0.5]]
    assert [part.tolist() for part in profiles["B"]] == [[1, 2, 4], [0.5, 0.75, 0.75]]


def test_where_nobody_beats_the_start_nobody_has_failed():
    runs = xr.Dataset({"f_final": ("seed", [1, 2]), "f_start": 1, "f_reference": 1, "status": "ok"})
    assert gap_left(runs).values.tolist() == [0, 1]
