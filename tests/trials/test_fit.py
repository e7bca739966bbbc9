import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from surrogate_core.problems.registry import PROBLEMS
from surrogate_core.trials.design import make_design
from surrogate_core.trials.fit import cross_validate, fit_and_score

LINEAR = "sklearn.linear_model:LinearRegression"


def design(purpose, points, problem="branin", seed=0, **noise):
    problem = PROBLEMS[problem].problem
    return make_design(problem, seed, purpose, "maximin_lhs", points, noise, lambda: None)


def fit(target, train, settings=None):
    test = design("test", 50)
    return fit_and_score("branin", 0, target, settings or {}, train, test, 10, lambda: None)


def test_scores_match_scikit_learn_with_failed_calls_left_out():
    train, test = design("train", 30, failures=0.3), design("test", 50)
    kept = ~np.isnan(train["y"])
    assert 10 < kept.sum() < 30
    X, y = train["unit"][kept], train["y"][kept]
    model = LinearRegression().fit(X, y)
    predicted = model.predict(test["unit"])

    scores = fit(LINEAR, train)
    assert scores["rmse"] == pytest.approx(metrics.root_mean_squared_error(test["y"], predicted))
    assert scores["r2"] == pytest.approx(metrics.r2_score(test["y"], predicted))
    assert scores["max_error"] == pytest.approx(metrics.max_error(test["y"], predicted))
    assert scores["train_max_error"] == pytest.approx(metrics.max_error(y, model.predict(X)))
    assert scores["predicted"] == pytest.approx(predicted[:10])


def test_cross_validation_of_five_points_is_leave_one_out():
    train = design("train", 5)
    held_out = cross_val_predict(LinearRegression(), train["unit"], train["y"], cv=LeaveOneOut())
    score = cross_validate("branin", 0, LINEAR, {}, train, lambda: None)["rmse"]
    assert score == pytest.approx(metrics.root_mean_squared_error(train["y"], held_out))


def test_objects_and_factories_plug_in_and_get_a_seed(write):
    write(
        """
        from sklearn.ensemble import ExtraTreesRegressor
        from sklearn.pipeline import make_pipeline

        def factory(trees):
            return make_pipeline(ExtraTreesRegressor(trees))

        ready = factory(50)
        """,
        "mine.py",
    )
    train = design("train", 12)
    made = fit("mine:factory", train, {"trees": 2})["rmse"]
    assert made == fit("mine:ready", train, {"extratreesregressor__n_estimators": 2})["rmse"]
    assert made != fit("mine:ready", train)["rmse"]


@pytest.mark.parametrize(
    ("prediction", "message"), [("X[:, 0] * float('nan')", "not finite"), ("X", r"shape \(50, 2\)")]
)
def test_unusable_predictions_are_errors(write, prediction, message):
    write(
        f"class Bad:\n def fit(self, X, y): pass\n def predict(self, X): return {prediction}",
        "m.py",
    )
    with pytest.raises(ValueError, match=message):
        fit("m:Bad", design("train", 5))


def test_on_friedman_the_hybrid_beats_wide_svr_and_kriging_beats_both():
    """The paper's main claim, and ours beside it. docs/papers.md has the full sweep."""
    wide = {"width": 20, "C": 1e8, "epsilon": 1e-4}
    models = {"SVR": wide, "SVRGP": wide, "Kriging": {"noise": 0}}
    errors = []
    for seed in range(15):
        data = design("train", 42, "friedman", seed), design("test", 300, "friedman", seed)
        errors.append(
            [
                fit_and_score("friedman", seed, f"surrogate_core:{name}", given, *data)
                for name, given in models.items()
            ]
        )
    svr, hybrid, kriging = np.median([[fit["rmse"] for fit in row] for row in errors], axis=0)
    assert svr == pytest.approx(1.91, abs=0.2)
    assert 0.9 < hybrid < 0.9 * svr
    assert kriging == pytest.approx(0.18, abs=0.06)
