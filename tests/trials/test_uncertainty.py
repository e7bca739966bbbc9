from itertools import product

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

from surrogate_core import AutoSurrogate
from surrogate_core.study.registry import registered
from surrogate_core.trials.fit import cross_validate, fit_and_score
from surrogate_core.trials.uncertainty import interval_scores, with_deviation


def scores(model, train, test=None):
    return fit_and_score("table", 0, registered("model")[model].target, {}, train, test)


@pytest.mark.parametrize(("error", "deviation"), [(0, 1), (0.7, 0.4), (-3, 0.5)])
def test_crps_is_the_integral_that_defines_it(error, deviation):
    forecast = norm(error, deviation)
    below = quad(lambda t: forecast.cdf(t) ** 2, -20, 0)[0]
    above = quad(lambda t: forecast.sf(t) ** 2, 0, 20)[0]
    found = interval_scores(*np.array([[error], [deviation], [0.0]]))
    assert found["crps"] == pytest.approx(below + above)
    assert found["coverage"] == (forecast.ppf(0.025) < 0 < forecast.ppf(0.975))


def test_with_no_deviation_crps_is_the_absolute_error():
    found = interval_scores(np.array([1.0, 5.0]), np.zeros(2), np.array([1.0, 2.0]))
    assert found == {"coverage": 0.5, "crps": 1.5}


def test_held_out_observations_are_covered_with_their_noise_and_only_by_models_with_deviations():
    rng = np.random.default_rng(0)
    unit = rng.random((100, 2))
    table = {"unit": unit, "y": unit.sum(axis=1) + rng.normal(0, 0.1, 100)}
    found = scores("kriging", table)
    assert found["coverage"] == pytest.approx(0.95, abs=0.04)
    assert found["crps"] == pytest.approx(0.1 / np.sqrt(np.pi), rel=0.2)  # a perfect forecast's
    assert not {"coverage", "crps"} & {*scores("quadratic", table)}


def test_a_new_observation_s_deviation_follows_relative_noise():
    rng = np.random.default_rng(0)
    X = rng.random((100, 1))
    model = AutoSurrogate().fit(X, np.exp(5 * X[:, 0]) * rng.normal(1, 0.05, 100))
    values, deviations = with_deviation(model, np.array([[0.1], [0.9]]))
    assert deviations / values == pytest.approx([0.05, 0.05], rel=0.3)


def test_on_a_grid_the_folds_rank_models_as_points_between_the_levels_do():
    def bowl(X):
        return np.cosh(2.5 * (X - [0.4, 0.5, 0.6])).sum(axis=1)

    X, points = (
        np.array(list(product([0, 0.5, 1], repeat=3))),
        np.random.default_rng(0).random((300, 3)),
    )
    grid, test = {"unit": X, "y": bowl(X)}, {"unit": points, "y": bowl(points)}
    stated = {model: scores(model, grid)["rmse"] for model in ("quadratic", "boosting")}
    for model, rmse in stated.items():
        assert 1 / 3 < rmse / scores(model, grid, test)["rmse"] < 3
    assert stated["boosting"] > 3 * stated["quadratic"]
    picking = cross_validate("table", 0, registered("model")["quadratic"].target, {}, grid, int)
    assert picking["rmse"] == pytest.approx(stated["quadratic"])
