"""The plain form of our models: its two implementations, its gradients and its memory."""

import tracemalloc

import numpy as np
import pytest
from scipy.linalg import solve_triangular

from surrogate_core import SVR, SVRGP, AutoSurrogate, Kriging
from surrogate_core.models.fast_kernel import FastKernel
from surrogate_core.models.gp.correlation import cross_correlation
from surrogate_core.models.gp.process import GaussianProcess
from surrogate_core.models.gp.specification import Spec
from surrogate_core.models.portable.kernels import Kernel, exp
from surrogate_core.models.portable.processes import inverse_factor
from surrogate_core.models.portable.trees import from_tree, to_tree


def differences(function, X, steps):
    """Central differences of the fourth order."""
    slopes = [
        (8 * (function(X + h) - function(X - h)) - function(X + 2 * h) + function(X - 2 * h)) / 12
        for h in np.diag(steps)
    ]
    return np.transpose(slopes) / steps


def test_the_exponential_is_numpy_s_to_rounding():
    x = np.random.default_rng(0).uniform(-80, 80, 10_000)
    assert (abs(exp(x) / np.exp(x) - 1) < 3e-16 * (1 + abs(x))).all()


@pytest.mark.parametrize("kind", range(3))
@pytest.mark.parametrize("is_mixed", [False, True])
@pytest.mark.parametrize(("features", "reach"), [(1, 2), (3, 0.1), (4, 2), (5, 500)])
def test_compiled_kernels_equal_numpy_s_to_the_bit(kind, is_mixed, features, reach):
    rng = np.random.default_rng(0)
    centres, mix = reach * rng.random((features, 70)), rng.random(features * is_mixed)
    near = centres.T[rng.integers(70, size=300)] + rng.normal(0, min(reach, 0.5), (300, features))
    points, weights = np.vstack([near, near[:5] * 1e4]), rng.normal(0, 1e9, 70)
    plain, fast = Kernel(kind, mix, centres), FastKernel(kind, mix, centres)
    np.testing.assert_array_equal(fast.correlations(points), plain.correlations(points))
    np.testing.assert_array_equal(
        sums := fast.weighted_sum(points, weights), plain.weighted_sum(points, weights)
    )
    assert plain.weighted_sum(points[7:8], weights) == sums[7]
    fitted_with = cross_correlation(points.T.copy(), centres, mix, kind)
    assert plain.correlations(points) == pytest.approx(fitted_with, abs=1e-13)


def test_the_inverse_factor_is_lapack_s():
    root = np.random.default_rng(0).random((110, 200))
    expected = solve_triangular(np.linalg.cholesky(root @ root.T), np.eye(110), lower=True)
    assert inverse_factor(root @ root.T) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("kind", range(3))
@pytest.mark.parametrize("anova", [False, True])
def test_a_warped_and_rotated_process_keeps_its_mean_and_has_its_gradient(kind, anova):
    rng, spec = np.random.default_rng(0), Spec(kind, anova, warped=True, skewed=True, ridges=1)
    X, hyper = rng.random((30, 3)), spec.start(np.ones(3), -4)
    process = GaussianProcess(spec, hyper + rng.normal(0, 0.7, len(hyper)), X, X.prod(axis=1))
    points, part = rng.uniform(-0.5, 1.5, (40, 3)), process.portable
    assert part.mean(points) == pytest.approx(process.mean(points), abs=1e-12)
    expected = differences(part.mean, points, np.full(3, 1e-5))
    assert part.gradient(points) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "model",
    [Kriging(), AutoSurrogate(), SVRGP(), *map(SVR, ["gaussian", "linear", "quadratic"])],
    ids=repr,
)
def test_gradients_are_those_of_differences_in_the_data_s_units(model):
    rng = np.random.default_rng(0)
    X = np.column_stack([10 ** rng.uniform(-2, 2, 45), rng.uniform(300, 900, 45), np.full(45, 7.0)])
    y = -np.exp(np.log10(X[:, 0]) + np.sin(X[:, 1] / 150)) * rng.normal(1, 0.02, 45)
    points, spans = X[:20] * [1.1, 1.01, 1], np.array([0.01, 600, 1])
    expected = differences(model.fit(X, y).predict, points, 1e-3 * spans) * spans
    assert model.predict_gradient(points) * spans == pytest.approx(expected, rel=1e-3, abs=1e-4)
    assert abs(expected).max() > 1

    # So is every candidate's, whatever its weight here.
    for member in model._ensemble.members if isinstance(model, AutoSurrogate) else ():
        part, unit = from_tree(to_tree(member.model.portable)), rng.random((10, 3))
        expected = differences(part.mean, unit, np.full(3, 3e-3))
        assert part.gradient(unit) == pytest.approx(expected, rel=1e-3, abs=1e-4)


def test_memory_does_not_grow_with_the_points_beyond_the_predictions():
    rng, extra = np.random.default_rng(0), []
    model = Kriging().fit(X := rng.random((40, 20)), X.sum(axis=1) ** 2)
    for count in (10_000, 100_000):
        points = rng.random((count, 20))
        tracemalloc.start()
        size = model.predict(points).nbytes
        extra.append(tracemalloc.get_traced_memory()[1] - size)
        tracemalloc.stop()
    assert extra[1] < 1.1 * extra[0]
