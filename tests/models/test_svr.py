import json

import clarabel
import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import SVR as LibSVR

from surrogate_core import SVR
from surrogate_core.models.svr.dual import ConvergenceError, kernel_matrix, solve_dual
from surrogate_core.models.svr.estimator import KERNELS


def dual_objective(gram, y, epsilon, a):
    return y @ a - epsilon * np.abs(a).sum() - a @ gram @ a / 2


@pytest.mark.parametrize("index", range(9))
def test_matches_the_80_digit_answers(reference, index):
    case = json.loads((reference / "svr_cases.json").read_text())["cases"][index]
    X, y, width = np.array(case["X"]), np.array(case["y"]), case["width"] or 1
    model = SVR(case["kernel"], width, case["C"], case["epsilon"], scale=False).fit(X, y)

    assert model.predict(case["X_test"]) == pytest.approx(
        case["predictions"], abs=case["tolerance"], rel=0
    )
    gram = kernel_matrix(case["kernel"], X, X, width)
    assert dual_objective(gram, y, case["epsilon"], model.dual_coef_) == pytest.approx(
        case["objective"], rel=case["objective_tolerance"]
    )


def clarabel_dual(gram, y, epsilon, box):
    """The same programme in (a, t), with |a| ≤ t ≤ box."""
    n, eye, zero = len(y), np.eye(len(y)), np.zeros_like(gram)
    sum_of_a = [np.ones((1, n)), np.zeros((1, n))]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = 1e-11
    solver = clarabel.DefaultSolver(
        sparse.csc_array(np.block([[np.triu(gram + 1), zero], [zero, zero]])),
        np.r_[-y, np.full(n, epsilon)],
        sparse.csc_array(np.block([sum_of_a, [eye, -eye], [-eye, -eye], [zero, eye]])),
        np.r_[np.zeros(2 * n + 1), np.full(n, box)],
        [clarabel.ZeroConeT(1), clarabel.NonnegativeConeT(3 * n)],
        settings,
    )
    return np.array(solver.solve().x[:n])


def random_dual(rng, most_log_c):
    n, inputs = rng.integers(2, 50), rng.integers(1, 6)
    X = rng.random((n, inputs))
    if rng.random() < 0.3:
        X = np.round(2 * X) / 2  # repeated and collinear rows
    y = np.sin(3 * X.sum(axis=1)) + 0.1 * rng.normal(size=n)
    gram = kernel_matrix(rng.choice(KERNELS), X, X, 10 ** rng.uniform(-1, 1.3))
    return gram, y, rng.choice([0, 1e-4, 0.1]), 10 ** rng.uniform(-1, most_log_c) / n


@pytest.mark.parametrize("seed", range(25))
def test_reaches_the_optimum_of_an_interior_point_solver(seed):
    gram, y, epsilon, box = random_dual(np.random.default_rng(seed), most_log_c=5)
    ours = dual_objective(gram, y, epsilon, solve_dual(gram, y, epsilon, box).coefficients)
    theirs = dual_objective(gram, y, epsilon, clarabel_dual(gram, y, epsilon, box))
    assert ours == pytest.approx(theirs, rel=1e-6, abs=1e-9)


def test_optimality_conditions_hold_at_any_c():
    rng = np.random.default_rng(0)
    for _ in range(400):
        gram, y, epsilon, box = random_dual(rng, most_log_c=8)
        a, intercept = solve_dual(gram, y, epsilon, box)
        residuals = y - gram @ a - intercept
        assert abs(a.sum()) <= 1e-10 * box
        assert np.abs(a).max() <= box * (1 + 1e-12)
        below_box, in_use = np.abs(a) < box * (1 - 1e-9), np.abs(a) > 1e-11 * np.abs(a).max()
        assert (np.abs(residuals[below_box]) <= epsilon + 1e-5).all()
        assert ((np.sign(a) * residuals)[in_use] >= epsilon - 1e-5).all()


def test_agrees_with_libsvm_where_that_is_accurate():
    rng = np.random.default_rng(1)
    X, points = rng.random((40, 3)), rng.random((20, 3))
    y = np.cos(4 * X[:, 0]) + X[:, 1]
    ours = SVR(width=0.5, C=40 * 3.0, epsilon=0.05, scale=False).fit(X, y)
    theirs = LibSVR(gamma=1 / (2 * 0.5**2), C=3.0, epsilon=0.05, tol=1e-9).fit(X, y)
    assert ours.predict(points) == pytest.approx(theirs.predict(points), abs=1e-5)


def test_a_tube_that_holds_all_points_gives_the_middle_intercept():
    model = SVR(width=1, C=1, epsilon=10, scale=False).fit([[0], [1], [2]], [1, 2, 7])
    assert model.predict([[5]]) == pytest.approx([4])


def test_a_solve_beyond_double_precision_is_an_error_and_leaves_no_model():
    rng = np.random.default_rng(0)
    model = SVR(width=30, C=1e22, epsilon=0)
    with pytest.raises(ConvergenceError, match="Lower C"):
        model.fit(rng.random((60, 1)), rng.normal(size=60))
    with pytest.raises(ValueError, match="not fitted"):
        model.predict([[0.5]])


def test_auto_settings_smooth_noise_instead_of_chasing_it():
    rng = np.random.default_rng(0)
    X, points = rng.random((80, 1)), np.linspace(0.05, 0.95, 200)[:, None]
    model = SVR().fit(X, np.sin(6 * X[:, 0]) + 0.2 * rng.normal(size=80))
    assert np.std(model.predict(points) - np.sin(6 * points[:, 0])) < 0.1
