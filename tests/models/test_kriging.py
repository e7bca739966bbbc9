import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern

from surrogate_core import SVR, SVRGP, Kriging
from surrogate_core.models.gp.correlation import GAUSSIAN, MATERN32, MATERN52, cross_correlation
from surrogate_core.models.gp.likelihood import likelihood
from surrogate_core.models.gp.process import GaussianProcess
from surrogate_core.models.gp.search import Mode, SearchData
from surrogate_core.models.gp.specification import NO_NOISE, Spec
from surrogate_core.models.gp.warps import NOISE_POWER, SKEW, undo_transform
from surrogate_core.models.linear_algebra import SMALL, factorise, invert
from surrogate_core.models.svr.dual import solve_dual

KERNELS = {
    GAUSSIAN: RBF,
    MATERN52: lambda s: Matern(s, nu=2.5),
    MATERN32: lambda s: Matern(s, nu=1.5),
}


@pytest.fixture
def data():
    X = np.random.default_rng(0).random((25, 2))
    y = np.sin(7 * X[:, 0]) + np.abs(X[:, 1] - 0.4)
    return X, (y - y.min()) / np.ptp(y)


def scattered(spec, d):
    hyper = spec.start(np.ones(d), -4)
    return Mode(spec, hyper + np.random.default_rng(1).normal(0, 0.5, len(hyper)), 0)


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_process_equals_a_scikit_learn_gp_with_a_vague_constant(data, kernel):
    X, y = data
    theta, noise, points = np.array([9.0, 2.0]), 1e-3, np.random.default_rng(1).random((30, 2))
    ours = GaussianProcess(Spec(kernel), Spec().start(np.log(theta), np.log(noise)), X, y)
    scales = 1 / np.sqrt(theta * (2 if kernel == GAUSSIAN else 1))
    covariance = KERNELS[kernel](scales) + ConstantKernel(1e6)
    theirs = GaussianProcessRegressor(covariance, alpha=noise, optimizer=None).fit(X, y)
    mean, std = theirs.predict(points, return_std=True)
    assert ours.mean(points) == pytest.approx(mean, abs=1e-5)
    assert ours.portable.mean(points) == pytest.approx(mean, abs=1e-5)
    assert ours.portable.std(points) == pytest.approx(std * np.sqrt(ours.variance), rel=1e-3)


def test_the_anova_kernel_follows_its_formula_to_rounding():
    features, mix = np.random.default_rng(0).uniform(0, 5, (3, 200)), np.array([1, 0.5, 0.01])
    factors = np.exp(-((features[:, :, None] - features[:, None]) ** 2))
    exact = (1 - mix[:, None, None] + mix[:, None, None] * factors).prod(axis=0)
    np.testing.assert_allclose(cross_correlation(features, features, mix, GAUSSIAN), exact, 2e-14)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("anova", [False, True])
@pytest.mark.parametrize("neutral", [False, True])
def test_the_likelihood_s_gradient_matches_finite_differences(kernel, anova, neutral):
    rng = np.random.default_rng(0)
    rows = SearchData(rng.random((3, 90)), rng.random(90))  # more pairs than one block holds
    mode = scattered(spec := Spec(kernel, anova, ridges=1), 3)
    if neutral:
        mode = mode._replace(hyper=spec.start(np.ones(3), -4))

    def nll(move):
        return likelihood(mode.hyper + move, rows.packed(spec), np.inf)[0]

    numeric = [(nll(h) - nll(-h)) / 2e-5 for h in 1e-5 * np.eye(len(mode.hyper))]
    assert likelihood(mode.hyper, rows.packed(spec), np.inf)[1] == pytest.approx(
        numeric, rel=1e-4, abs=1e-5
    )


def test_closed_form_left_out_predictions_equal_fits_without_the_row(data):
    X, y = data
    mode = scattered(Spec(anova=True, ridges=1), 2)
    mode.hyper[NOISE_POWER] = 0  # even noise, which does not depend on the rows present
    others = [np.arange(25) != row for row in range(25)]
    refits = [mode.process(X[each], y[each]).mean(X[~each])[0] for each in others]
    assert mode.process(X, y).loo_predictions()[0] == pytest.approx(refits, abs=1e-9)
    compiled = likelihood(mode.hyper, SearchData.sample(X, y).packed(mode.spec), np.inf)[2][0]
    assert undo_transform(mode.hyper[SKEW], compiled) == pytest.approx(refits, abs=1e-9)


def test_search_is_as_good_as_a_fine_grid(data):
    spec, rows = Spec(noisy=False, pooled=False), SearchData.sample(*data)
    grid = np.linspace(-1, 5, 40)
    starts = [spec.start(np.array([a, b]), NO_NOISE) for a in grid for b in grid]
    best = min(likelihood(start, rows.packed(spec), np.inf)[0] for start in starts)
    assert rows.search(spec, [NO_NOISE], descents=3).loss <= best + 0.02


def test_kriging_agrees_with_smt_on_a_smooth_function():
    from surrogate_core.models.baselines.smt import SMTKriging

    X, points = (np.random.default_rng(seed).random((30, 3)) for seed in (0, 1))
    y = np.sin(4 * X[:, 0]) * np.exp(X[:, 1]) + np.cos(5 * X[:, 2])
    ours, theirs = (model.fit(X, y).predict(points) for model in (Kriging(), SMTKriging()))
    assert ours == pytest.approx(theirs, abs=0.01)


@pytest.mark.parametrize("box", [0.05, 1e3])
def test_svr_s_left_out_shifts_equal_refits_in_which_no_row_changes_its_role(data, box):
    X, y = data
    svr = SVR(width=0.3, C=25 * box, epsilon=0.01, scale=False).fit(X, y)
    gram = RBF(0.3)(X)
    shifts, compared = svr._loo_shifts(), 0

    def roles(coefficients):
        return np.sign(coefficients.round(10)) * (1 + (np.abs(coefficients) > box * (1 - 1e-9)))

    for row in np.flatnonzero(svr.dual_coef_):
        # Moving a row's output a little of the way to its left-out prediction scales the shift.
        held = np.arange(25) != row
        if abs(roles(svr.dual_coef_)[row]) == 1:
            moved = np.where(held, y, y - 1e-6 * shifts[row, row])
            coefficients, intercept = solve_dual(gram, moved, 0.01, box)
            change = (svr.predict(X) - gram @ coefficients - intercept) * 1e6
        else:
            coefficients, intercept = solve_dual(gram[np.ix_(held, held)], y[held], 0.01, box)
            change = svr.predict(X) - gram[:, held] @ coefficients - intercept
            if (roles(coefficients) != roles(svr.dual_coef_)[held]).any():
                continue
        assert change == pytest.approx(shifts[:, row], abs=1e-5)
        compared += 1
    assert compared >= 3


def test_the_hybrid_s_left_out_errors_match_refits_where_its_svr_interpolates(data):
    X, y = data
    model = SVRGP(0.15, 1e8, 1e-8).fit(X, y)
    points, gram = model.svr_._points, RBF(0.15)
    for row in range(25):
        held = np.arange(25) != row
        coefficients, intercept = solve_dual(gram(points[held]), y[held], 0, 1e8)
        refit = gram(points[~held], points[held])[0] @ coefficients + intercept
        assert model.loo_errors_[row] == pytest.approx(y[row] - refit, abs=1e-5)


def test_without_noise_it_interpolates_and_averages_repeats(data):
    X, y = data
    model = Kriging(noise=0).fit(np.vstack([X, X[:1]]), np.append(y, y[0] + 0.2))
    mean, std = model.predict(X, return_std=True)
    assert mean == pytest.approx([y[0] + 0.1, *y[1:]], abs=1e-6)
    assert std.max() < 1e-4


def test_noise_is_found_only_where_there_is_some():
    rng = np.random.default_rng(2)
    X = rng.random((80, 2))
    y = np.sin(5 * X[:, 0]) * X[:, 1]
    assert Kriging().fit(X, y).noise_ == 0
    noisy = Kriging().fit(X, y + 0.1 * rng.normal(size=80))
    assert np.std(noisy.predict(X) - y) < 0.06
    assert noisy.noise_std_ == pytest.approx(0.1, rel=0.25)


def test_the_hybrid_interpolates_where_svr_does_not(data):
    X, y = data
    settings = {"width": 5, "C": 1e8, "epsilon": 1e-4}
    assert np.abs(SVR(**settings).fit(X, y).predict(X) - y).max() > 0.1
    assert SVRGP(**settings).fit(X, y).predict(X) == pytest.approx(y, abs=1e-6)


def test_the_hybrid_equals_svr_where_svr_interpolates(data):
    points, settings = np.random.default_rng(1).random((50, 2)), (0.2, 1e8, 1e-4)
    alone = SVR("gaussian", *settings).fit(*data).predict(points)
    assert SVRGP(*settings).fit(*data).predict(points) == pytest.approx(alone, abs=1e-3)


@pytest.mark.parametrize("rows", [1, 2, 7, SMALL, SMALL + 1])
def test_the_inverse_is_numpy_s(rows):
    matrix = Matern(0.3)(np.random.default_rng(0).random((rows, 3))) + 0.01 * np.eye(rows)
    upper = np.triu(matrix)
    assert factorise(upper)
    invert(upper)
    np.testing.assert_allclose(upper, np.triu(np.linalg.inv(matrix)), atol=1e-9)
