import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel

from surrogate_core import SVR, SVRGP, Kriging
from surrogate_core.models.gaussian_process import GaussianProcess
from surrogate_core.models.likelihood_search import most_likely_process


@pytest.fixture
def data():
    X = np.random.default_rng(0).random((25, 2))
    y = np.sin(7 * X[:, 0]) + np.abs(X[:, 1] - 0.4)
    return X, (y - y.mean()) / y.std()


def test_mean_and_std_equal_a_scikit_learn_gp_with_a_vague_constant(data):
    X, y = data
    theta, noise, points = np.array([9.0, 2.0]), 1e-3, np.random.default_rng(1).random((30, 2))
    ours = GaussianProcess(X, y, theta, noise)
    kernel = RBF(1 / np.sqrt(2 * theta)) + ConstantKernel(1e6)
    theirs = GaussianProcessRegressor(kernel, alpha=noise, optimizer=None).fit(X, y)
    mean, std = theirs.predict(points, return_std=True)
    assert ours.mean(points) == pytest.approx(mean, abs=1e-5)
    assert ours.std(points) == pytest.approx(std * np.sqrt(ours.variance), rel=1e-3)


def test_likelihood_gradient_matches_finite_differences(data):
    def process(logs):
        return GaussianProcess(*data, np.exp(logs[:2]), np.exp(logs[2]))

    logs = np.array([2.0, 0.5, -5.0])
    numeric = approx_fprime(logs, lambda at: process(at).misfit(), 1e-6)
    assert process(logs).misfit_gradient() == pytest.approx(numeric, rel=1e-4)


def test_search_is_as_good_as_a_fine_grid(data):
    grid = np.geomspace(0.5, 200, 40)
    best = min(GaussianProcess(*data, np.array([a, b]), 0).misfit() for a in grid for b in grid)
    assert most_likely_process(*data, 0.0).misfit() <= best + 1e-3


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
    smoothed = Kriging().fit(X, y + 0.1 * rng.normal(size=80)).predict(X)
    assert np.std(smoothed - y) < 0.06


def test_the_hybrid_interpolates_where_svr_does_not(data):
    X, y = data
    settings = {"width": 5, "C": 1e8, "epsilon": 1e-4}
    assert np.abs(SVR(**settings).fit(X, y).predict(X) - y).max() > 0.1
    assert SVRGP(**settings).fit(X, y).predict(X) == pytest.approx(y, abs=1e-6)


def test_the_hybrid_equals_svr_where_svr_interpolates(data):
    points, settings = np.random.default_rng(1).random((50, 2)), (0.2, 1e8, 1e-4)
    alone = SVR("gaussian", *settings).fit(*data).predict(points)
    assert SVRGP(*settings).fit(*data).predict(points) == pytest.approx(alone, abs=1e-3)
