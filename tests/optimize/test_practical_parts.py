import numpy as np
import pytest
from scipy.optimize import LinearConstraint, minimize
from sklearn.svm import SVC

from surrogate_core import Tuning
from surrogate_core.core.budget import Budget
from surrogate_core.core.feasible_set import FeasibleSet
from surrogate_core.core.polyhedron import Polyhedron
from surrogate_core.optimize.history import History
from surrogate_core.optimize.quadratic import Quadratic
from surrogate_core.optimize.trust_region.active_set import minimise_in_polyhedron
from surrogate_core.optimize.trust_region.evaluator import (
    WINDOW,
    NoiseEstimate,
    RobustEvaluator,
    Samples,
)
from surrogate_core.optimize.trust_region.hidden_constraints import find_wall
from surrogate_core.optimize.trust_region.kinks import KinkDetector, choose_knee, compress
from surrogate_core.optimize.trust_region.model import Cubic, RegionModel
from surrogate_core.optimize.trust_region.region import Boundary, Region
from surrogate_core.optimize.trust_region.ripple import roughness
from surrogate_core.optimize.trust_region.weighted_svr import fit_weighted_svr, polynomial_gram

TUNING = Tuning()


def unit_ball():
    return Region(np.zeros(3), np.eye(3), 1.0, Boundary(FeasibleSet.of(3)))


@pytest.fixture(params=range(6))
def rng(request):
    return np.random.default_rng(request.param)


def test_the_weighted_svr_solves_its_primal_problem(rng):
    features, y, tubes = rng.normal(size=(12, 5)), 3 * rng.normal(size=12), rng.random(12)
    a = fit_weighted_svr(features @ features.T, y, tubes, 1e-10)
    # The unknowns are w and one slack for each point.
    rows = np.block([[features, np.eye(12)], [-features, np.eye(12)]])
    primal = minimize(
        lambda v: v[:5] @ v[:5] / 2 + v[5:].sum(),
        np.zeros(17),
        bounds=[(None, None)] * 5 + [(0, None)] * 12,
        constraints=LinearConstraint(rows, np.concatenate([y - tubes, -y - tubes])),
        tol=1e-12,
    )
    assert a @ features == pytest.approx(primal.x[:5], abs=1e-4)


def test_the_kernel_is_a_polynomial_in_the_inner_product(rng):
    points, variances, divisors = rng.normal(size=(6, 3)), rng.random(5), rng.uniform(1, 2, 6)
    expected = np.polyval(variances[::-1], points @ points.T) / np.outer(divisors, divisors)
    assert polynomial_gram(points, variances, divisors) == pytest.approx(expected)


def test_the_cubic_term_under_a_change_of_coordinates(rng):
    points, weights, matrix = rng.normal(size=(5, 3)), rng.normal(size=5), rng.normal(size=(3, 3))
    cubic, u = Cubic(np.zeros((3, 3, 3))).plus(points, weights, 1.0), rng.normal(size=3)
    assert [cubic.at(u), *cubic.at_each(u[None])] == pytest.approx(
        [weights @ (points @ u) ** 3] * 2
    )
    assert cubic.mapped(matrix).at(u) == pytest.approx(cubic.at(matrix @ u))
    slope = cubic.added_to(Quadratic.linear(np.zeros(3)), u).moved(u).gradient
    assert slope == pytest.approx(3 * weights * (points @ u) ** 2 @ points)


def test_the_regression_recovers_a_quadratic_past_an_outlier(rng):
    true = Quadratic(rng.normal(size=3), np.diag([1.0, 5, -2]))
    fit = RegionModel(unit_ball(), NoiseEstimate(TUNING.noise_memory), True, TUNING)
    for index, x in enumerate(rng.normal(size=(40, 3)) / 2):
        fit.samples.add(x, 7 + true.change(x) + 100 * (index == 0))
    fit.note_error(1.0)
    fit.fit(7.0)
    assert fit.quadratic.gradient == pytest.approx(true.gradient, abs=0.02)
    assert fit.quadratic.hessian == pytest.approx(true.hessian, abs=0.05)


def test_the_region_takes_the_shape_in_which_the_model_is_round(rng):
    root = rng.normal(size=(3, 3)) * [1, 10, 100]
    region, model = unit_ball(), Quadratic(np.zeros(3), root @ root.T)
    for _ in range(100):
        model = model.mapped(region.reshape(model, 0.0, TUNING.shaping))
    assert np.linalg.cond(region.axes.T @ root @ root.T @ region.axes) < 1.01
    assert abs(np.linalg.det(region.axes)) == pytest.approx(1)


def test_steps_and_projections_in_a_polyhedron_match_slsqp(rng):
    faces = Polyhedron.of(rng.normal(size=(9, 5)), rng.choice([0, 0.1, 0.4], 9))
    inside, root = LinearConstraint(faces.normals, ub=faces.limits), rng.normal(size=(5, 5))
    model, ball = Quadratic(4 * rng.normal(size=5), root @ root.T), lambda u: 1 - u @ u
    sets = [inside, {"type": "ineq", "fun": ball}]
    best = minimize(model.change, np.zeros(5), constraints=sets, tol=1e-12)
    assert minimise_in_polyhedron(model, faces) == pytest.approx(best.x, abs=1e-4)
    x = 3 * rng.normal(size=5)
    nearest = minimize(lambda y: (y - x) @ (y - x), np.zeros(5), constraints=inside, tol=1e-12)
    assert faces.nearest(x) == pytest.approx(nearest.x, abs=1e-5)


def test_a_wall_is_the_support_vector_classifier(rng):
    points = np.vstack([np.zeros(3), rng.normal(size=(40, 3)).clip(-2, 2)])
    fails = points @ [1, 0.5, 0] > 0.5
    normal = SVC(kernel="linear", C=1e8).fit(points, fails).coef_[0]
    wall = find_wall(points[~fails], points[fails], TUNING)
    assert wall.normals[0] == pytest.approx(normal / np.linalg.norm(normal), abs=0.02)
    assert ((points @ wall.normals[0] > wall.limits[0]) == fails).all()


@pytest.mark.parametrize(("absolute", "relative"), [(0.5, 0), (0, 0.01), (1, 0.01)])
def test_pairs_tell_absolute_from_relative_noise(rng, absolute, relative):
    noise = NoiseEstimate(TUNING.noise_memory)
    for level in np.geomspace(1e5, 1, 20):
        noise.learn_from_pair(*rng.normal(level, absolute + relative * level, 2))
    assert (noise.absolute, noise.relative) == pytest.approx((absolute, relative), rel=0.7)


def test_roughness_is_the_noise_and_not_a_trend_a_kink_or_an_edge():
    places, rng = np.linspace(0, 1, 11), np.random.default_rng(0)
    t = 2.3 * places - 1
    found = [roughness(places, t**2 + rng.normal(0, 1e-3, 11)).deviation for _ in range(200)]
    assert np.mean(np.array(found) > 0) > 0.95
    assert np.median(found) == pytest.approx(1e-3, rel=0.3)
    for smooth in (np.exp(3 * t), t**4, np.abs(t), 0 * t, t + 1e4 * (t > 0)):
        assert roughness(places, smooth).deviation == 0


@pytest.mark.parametrize(
    ("values", "found", "outliers", "is_random"),
    [([5, 5], 5, 0, False), ([0.5, 5, 50, 5], 5, 1, False), ([5, 5.1, 4.9, 5.2, 4.8], 5, 0, True)],
)
def test_repeats_tell_outliers_from_noise(values, found, outliers, is_random):
    calls, x = iter(values), np.zeros(1)
    evaluator = RobustEvaluator(History(lambda _: next(calls), Budget(len(values))), 1, TUNING)
    assert evaluator.confirm(x, evaluator.measure(x)) == found
    assert (evaluator.outliers, evaluator.noise.is_random) == (outliers, is_random)


def test_rises_are_compressed_only_beside_a_wall():
    gentle, distances = np.linspace(0.5, 1.5, 12), np.arange(12.0)
    knee = choose_knee(gentle, distances, 3, TUNING.heavy_tail)
    assert compress(gentle, knee) == pytest.approx(gentle, rel=1e-3)
    walled = np.where(gentle > 1.1, 1e4 * gentle, gentle)
    compressed = compress(walled, choose_knee(walled, distances, 3, TUNING.heavy_tail))
    assert (np.diff(compressed) > 0).all()
    assert compressed.max() < 20


@pytest.mark.parametrize(("order", "is_kink"), [(1, True), (2, False)])
def test_a_kink_shows_in_how_the_curvature_falls_with_the_radius(order, is_kink):
    kinks = KinkDetector(3, False, TUNING)
    for radius in np.geomspace(1, 1e-6, 40):
        kinks.update(0.1, radius**order, radius, is_noisy=False)
    assert kinks.ends_at_kink(is_constrained=False) == is_kink


def test_only_the_latest_samples_are_kept():
    samples = Samples(1)
    for index in range(5 * WINDOW + 7):
        samples.add(np.array([index]), -index)
    assert samples.points[:, 0].tolist() == list(range(4 * WINDOW + 7, 5 * WINDOW + 7))
    assert samples.lowest()[1] == -(5 * WINDOW + 6)
