"""The models on grids, on scales of several decades, on polynomials and on rough functions."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import qmc

from surrogate_core import SVRGP, AutoSurrogate, Kriging
from surrogate_core.designs.classical import CLASSICAL, size_of
from surrogate_core.designs.fixed import DESIGNS
from surrogate_core.models.levels import Grid
from surrogate_core.problems.registry import PROBLEMS

with_deviations = pytest.mark.parametrize("model", [AutoSurrogate, Kriging, SVRGP])


def hypercube(rows, inputs, seed=0):
    return qmc.LatinHypercube(inputs, rng=seed).random(rows)


def nrmse(predicted, true):
    return np.sqrt(np.mean((predicted - true) ** 2)) / true.std()


def bowl(X):
    """No polynomial, and symmetric, so that many rows of a grid have the same output."""
    return np.sqrt(1 + ((X - 0.5) ** 2).sum(axis=1))


@with_deviations
@pytest.mark.parametrize("inputs", [3, 4])
@pytest.mark.parametrize("design", CLASSICAL)
def test_a_bowl_on_a_classical_design_is_right_between_the_levels(model, design, inputs):
    X, points = classical(design, inputs), hypercube(300, inputs)
    mean, std = model().fit(X, bowl(X)).predict(points, return_std=True)
    assert nrmse(mean, bowl(points)) < 0.12
    assert np.mean(np.abs(mean - bowl(points)) < 1.96 * std) > 0.9
    assert np.median(std) < 0.6 * bowl(points).std()


def test_an_exact_fit_to_a_grid_is_sure_on_its_levels_only():
    X = np.array(list(product([0, 0.5, 1], repeat=3)))
    model = AutoSurrogate().fit(X, np.exp(2 * X).sum(axis=1) - 9)
    mean, std = model.predict([[0.5, 0.5, 0.5], [0.25, 0.25, 0.25]], return_std=True)
    assert std[0] < 1e-4
    assert 0.3 < abs(mean[1] - 3 * np.exp(0.5) + 9) / std[1] < 3
    assert "between its levels is unknown" in model.summary()


def test_noise_on_a_grid_is_still_found():
    X = np.array(list(product([0, 0.5, 1], repeat=4)))
    y = bowl(X) + np.random.default_rng(0).normal(0, 0.02, len(X))
    for model in (AutoSurrogate(), Kriging()):
        assert model.fit(X, y).noise_std_ == pytest.approx(0.02, rel=0.3)


def test_grids_are_told_from_other_designs():
    X = np.array(list(product([0, 0.5, 1], [1, 10, 100, 1000])))
    assert [each.values.tolist() for each in Grid.of(X).inputs] == [[0, 0.5, 1], [1, 10, 100, 1000]]
    assert Grid.of(X + 1e-4 * hypercube(12, 2) * [1, 0]).is_complete  # measured settings
    mixed = Grid.of(np.column_stack([X[:, 0], hypercube(12, 1)]))
    assert (len(mixed.inputs), mixed.is_complete) == (1, False)
    assert not Grid.of(np.tile(hypercube(8, 2), (3, 1))).inputs  # repeats
    assert not Grid.of(10 ** (9 * hypercube(40, 2))).inputs


def test_roughness_is_the_distance_from_the_parabola_through_the_levels():
    grid, x = Grid.of(np.array(list(product([0, 0.5, 1], repeat=2)))), np.linspace(0, 1, 999)
    ripple = 0.3 * np.sin(2 * np.pi * x)
    found = grid.roughness(lambda X: X[:, 1] ** 2 - 1 + np.interp(X[:, 0], x, ripple))
    assert found == pytest.approx(ripple.std(), rel=0.01)


@pytest.mark.parametrize("sign", [1, -1])
def test_an_output_over_ten_decades_keeps_its_sign_and_its_relative_accuracy(sign):
    def rate(X):
        return sign * np.exp(-20 / (0.6 + X[:, 0]) + np.sin(3 * X[:, 1]) * X[:, 2])

    X, points = hypercube(60, 3), hypercube(400, 3, seed=1)
    model = AutoSurrogate().fit(X, rate(X))
    assert model.predict(points) == pytest.approx(rate(points), rel=0.05, abs=0)
    assert (sign * model.predict(4 * points - 2) > 0).all()
    assert "log output" in model.candidates_[0].name
    assert not model.outliers_.any()


@pytest.mark.parametrize("in_unit_cube", [False, True], ids=["own units", "as in a study"])
def test_an_input_swept_over_five_decades_is_put_on_a_log_scale(in_unit_cube):
    def swept(U):
        x = 10 ** (5 * U[:, 1] - 2)
        return np.column_stack([U[:, 0], (x - 0.01) / 999.99 if in_unit_cube else x])

    def response(U):
        return U[:, 0] * np.cos(4 * U[:, 1])

    U, others = hypercube(50, 2), 0.02 + 0.96 * hypercube(300, 2, seed=1)
    model = AutoSurrogate().fit(swept(U), response(U))
    assert model.log_inputs_ == [1]
    assert nrmse(model.predict(swept(others)), response(others)) < 0.005


def test_a_swept_input_that_acts_linearly_stays_linear():
    X = 10 ** (3 * hypercube(30, 2))
    model = AutoSurrogate().fit(X, X[:, 0] / 200 - np.log(X[:, 1]))
    assert model.log_inputs_ == [1]
    assert model.predict([[500, np.e]]) == pytest.approx([1.5])


def test_relative_noise_follows_the_value():
    def size(X):
        return np.exp(4 * X[:, 0]) * (1 + X[:, 1])

    X, ends = hypercube(120, 2), np.array([[0.1, 0.5], [0.9, 0.5]])
    model = AutoSurrogate().fit(X, size(X) * np.random.default_rng(1).normal(1, 0.04, 120))
    assert model.predict_noise(ends) == pytest.approx(0.04 * size(ends), rel=0.3)


def test_a_sparse_polynomial_is_recovered_exactly_even_outside_the_data():
    def polynomial(X):
        return X[:, 0] ** 3 * X[:, 1] - 2 * X[:, 2] * X[:, 3] * X[:, 4] + X[:, 1] ** 2

    X, points = 2 * hypercube(50, 5) - 1, 4 * hypercube(99, 5, seed=1) - 2
    model = AutoSurrogate().fit(X, polynomial(X))
    assert model.predict(points) == pytest.approx(polynomial(points), abs=1e-8)
    assert model.candidates_[0][:2] == ("Sparse polynomial of degree 4", 1)


def test_predictions_keep_to_a_floor_and_a_ceiling_that_many_rows_share():
    X = hypercube(40, 2)
    model = AutoSurrogate().fit(X, np.clip(3 * X[:, 0] - X[:, 1] ** 2 - 1, -0.5, 0.7))
    predicted = model.predict(hypercube(500, 2, seed=1))
    assert [predicted.min(), predicted.max()] == pytest.approx([-0.5, 0.7], abs=1e-12)


@with_deviations
def test_intervals_on_rough_functions_cover_without_being_wide(model):
    shares, widths = [], []
    for problem in (PROBLEMS[name] for name in ("kinks", "worst_mode", "band_pass", "saturation")):
        X, points = (
            hypercube(10 * problem.inputs, problem.inputs),
            hypercube(300, problem.inputs, 1),
        )
        mean, std = model().fit(X, list(map(problem, X))).predict(points, return_std=True)
        errors = np.abs(mean - list(map(problem, points)))
        shares.append(np.mean(errors < 1.96 * std))
        widths.append(np.median(std) / np.sqrt(np.mean(errors**2)))
    assert np.mean(shares) > 0.9
    assert np.median(widths) < 1.5


@pytest.mark.parametrize("seed", range(4))
def test_rows_that_share_an_output_do_not_turn_the_others_into_noise(seed):
    def capped(X):
        return np.minimum(3 * X[:, 0] * X[:, 1], 0.5)

    X, points = np.random.default_rng(seed).random((30, 2)), hypercube(300, 2)
    assert nrmse(AutoSurrogate().fit(X, capped(X)).predict(points), capped(points)) < 0.5


@pytest.mark.parametrize("name", ["borehole", "wing_weight"])
@pytest.mark.parametrize("seed", range(2))
def test_a_candidate_cannot_win_by_passing_through_outliers_that_are_kept(name, seed):
    problem, rng = PROBLEMS[name], np.random.default_rng(seed)
    X, points = (
        DESIGNS["lhs"](10 * problem.inputs, problem.inputs, rng),
        hypercube(300, problem.inputs),
    )
    y, true = (
        np.array([*map(problem, problem.space.from_unit_cube(each))]) for each in (X, points)
    )
    y[rng.choice(len(y), len(y) // 20, replace=False)] += 5 * y.std()
    assert nrmse(AutoSurrogate().fit(X, y).predict(points), true) < 0.3


def well(X):
    """A bowl that flattens towards its rim, so that a quadratic misses its centre."""
    return -np.exp(-((X - 0.45) ** 2).sum(axis=1) / 2)


def classical(design, inputs):
    return DESIGNS[design](size_of(design, inputs, None), inputs, None)


def test_kriging_does_not_take_a_central_composite_s_centre_for_noise():
    X, points = classical("central_composite", 5), hypercube(300, 5)
    assert nrmse(Kriging().fit(X, well(X)).predict(points), well(points)) < 0.03


@pytest.mark.parametrize("design", CLASSICAL)
def test_a_classical_design_s_centre_is_no_outlier_but_a_wrong_row_is(design):
    y = well(X := classical(design, 4))
    assert not AutoSurrogate().fit(X, y).outliers_.any()
    y[12] += 5 * y.std()
    assert np.flatnonzero(AutoSurrogate().fit(X, y).outliers_).tolist() == [12]


@with_deviations
def test_moving_an_input_that_never_varied_is_uncertain(model):
    X = np.column_stack([np.linspace(0, 1, 20), np.full(20, 0.3)])
    y, points = np.sin(3 * X[:, 0]), [[0.5, 0.3], [0.5, np.float32(0.3)], [0.5, 0.4]]
    std = model().fit(X, y).predict(points, return_std=True)[1]
    assert std[:2].max() < 0.01 * y.std()
    assert std[2] == pytest.approx(y.std(), rel=0.2)


@with_deviations
def test_a_few_large_groups_of_rows_are_sure_within_the_groups_only(model):
    def deflection(X):
        return (1 + X[:, 0]) ** 3 / ((0.4 + X[:, 1]) * (1 + X[:, 2]) ** 3)

    points, shares = hypercube(300, 3), []
    for designs in (hypercube(count, 2, seed) for count in (4, 12) for seed in range(4)):
        X = np.array([[x, *design] for design in designs for x in np.linspace(0, 1, 12)])
        fitted = model().fit(X, deflection(X))
        mean, std = fitted.predict(points, return_std=True)
        shares.append(np.mean(np.abs(mean - deflection(points)) < 1.96 * std))
        along = fitted.predict((X[:11] + X[1:12]) / 2, return_std=True)[1]
        assert np.median(along) < 0.2 * np.median(std)
    assert np.mean(shares) > 0.85
