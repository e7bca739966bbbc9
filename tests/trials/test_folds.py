import numpy as np
import pytest
import xarray as xr
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict

from surrogate_core.analysis.contenders import pick_by_cross_validation
from surrogate_core.trials.fit import cross_validate, fit_and_score
from surrogate_core.trials.folds import split

RIDGE, ALPHAS = "sklearn.linear_model:Ridge", [0.3, 0.6, 1.0, 1.5, 2.2]


@pytest.fixture
def design():
    rng = np.random.default_rng(4)
    unit = rng.random((40, 8))
    return {"unit": unit, "y": unit[:, 0] + rng.normal(0, 0.5, 40), "clusters": np.arange(40) // 2}


@pytest.mark.parametrize("seed", range(5))
def test_clusters_stay_whole_folds_are_even_and_smaller_training_sets_nest(seed):
    clusters = np.random.default_rng(seed).integers(30, size=200)
    folds = split("table", seed, clusters)
    assert all(len(set(folds.of_row[clusters == each])) == 1 for each in set(clusters))
    assert np.ptp(np.bincount(folds.of_row)) <= np.bincount(clusters).max()
    small, large = (set(folds.training(2, most)) for most in (20, 50))
    assert (len(small), len(large)) == (20, 50)
    assert small < large
    assert not large & set(folds.held(2))


def test_the_score_is_scikit_learn_s_cross_validation(design):
    folds = PredefinedSplit(split("table", 0, design["clusters"]).of_row)
    predicted = cross_val_predict(Ridge(), design["unit"], design["y"], cv=folds)
    scores = fit_and_score("table", 0, RIDGE, {}, design, kept_predictions=100)
    assert scores["predicted"] == pytest.approx(predicted)
    assert scores["rmse"] == pytest.approx(np.sqrt(np.mean((predicted - design["y"]) ** 2)))
    assert scores["fold_share"] @ scores["fold_nrmse"] ** 2 == pytest.approx(scores["nrmse"] ** 2)


def test_a_swept_model_gets_the_score_of_scikit_learn_s_nested_search(design):
    X, y, of_row = design["unit"], design["y"], split("table", 0, design["clusters"]).of_row
    errors, picks = [], set()
    for held in (of_row == fold for fold in range(5)):
        inner = PredefinedSplit(of_row[~held])
        search = GridSearchCV(
            Ridge(), {"alpha": ALPHAS}, cv=inner, scoring="neg_mean_squared_error"
        )
        errors += list(search.fit(X[~held], y[~held]).predict(X[held]) - y[held])
        picks.add(search.best_params_["alpha"])
    assert len(picks) > 1

    rows = []
    for settings in ({"alpha": alpha} for alpha in ALPHAS):
        fit = fit_and_score("table", 0, RIDGE, settings, design)
        inner = cross_validate("table", 0, RIDGE, settings, design, int, nested=True)
        values = {name: fit[name] for name in ("rmse", "nrmse", "fold_nrmse", "fold_share")}
        values |= {f"cv_{name}": value for name, value in inner.items()}
        row = {name: (["fold"] * np.ndim(value), value) for name, value in values.items()}
        rows.append(xr.Dataset(row | {"status": "ok", "cv_status": "ok"}))
    group = xr.concat(rows, "alpha").assign_coords(alpha=ALPHAS)
    picked = pick_by_cross_validation(group, ["alpha"], ["rmse"])
    assert picked.rmse.item() == pytest.approx(np.sqrt(np.mean(np.square(errors))))
    assert picked.rmse > group.rmse.min()
