import numpy as np
import pytest
from scipy.optimize import minimize, rosen, rosen_der

from surrogate_core.optimize.paper.model import fit_model, poised_sample
from surrogate_core.optimize.paper.step import trust_region_step
from surrogate_core.optimize.quadratic import Quadratic, minimise_in_unit_ball

POINT = np.array([-0.6, 0.8, 0.3])
SETS = {
    "everywhere": lambda x: x,
    "corner of a box": lambda x: np.clip(x, POINT, POINT + 1),
    "surface of a ball": lambda x: x * min(1, np.linalg.norm(POINT) / np.linalg.norm(x)),
}


def model_of(function, project, radius, quadratic):
    sample = poised_sample(POINT, radius, project, quadratic)
    values = np.array([function(x) for x in sample.points])
    return fit_model(sample, values, 1e-6 * radius, quadratic)


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize(("quadratic", "order"), [(False, 1), (True, 2)])
def test_gradient_error_falls_in_proportion_to_the_sample_radius(name, quadratic, order):
    """Linear models are first order, as the theory requires; quadratic ones do better."""
    radii = np.geomspace(1e-1, 1e-4, 7)
    errors = [
        np.linalg.norm(model_of(rosen, SETS[name], radius, quadratic).gradient - rosen_der(POINT))
        for radius in radii
    ]
    assert np.polyfit(np.log(radii), np.log(errors), 1)[0] == pytest.approx(order, abs=0.1)


@pytest.mark.parametrize("name", SETS)
def test_a_quadratic_is_recovered(name):
    hessian = np.array([[4.0, 1, 0], [1, -2, 3], [0, 3, 6]])
    model = model_of(lambda x: x @ hessian @ x / 2, SETS[name], 0.1, quadratic=True)
    assert model.hessian == pytest.approx(hessian, abs=1e-3)
    assert model.gradient == pytest.approx(hessian @ POINT, abs=1e-4)


def test_a_flat_set_is_sampled_in_its_affine_hull():
    sample = poised_sample(POINT, 0.1, lambda x: x - (x - POINT).mean(), quadratic=True)
    assert sample.points.shape == (6, 3)
    assert sample.points.sum(axis=1) == pytest.approx(POINT.sum())
    assert np.linalg.norm(sample.points - POINT, axis=1).max() <= 0.1 + 1e-12
    assert np.linalg.cond(sample.basis) < 2


def best_by_slsqp(model, rng, bounds=None):
    ball = {"type": "ineq", "fun": lambda d: 1 - d @ d}
    found = [
        minimize(
            model.change, rng.uniform(-0.2, 0.2, 4), bounds=bounds, constraints=ball, tol=1e-12
        )
        for _ in range(6)
    ]
    return min(each.fun for each in found if each.x @ each.x <= 1 + 1e-7)


@pytest.mark.parametrize("seed", range(10))
def test_steps_are_as_good_as_slsqp(seed):
    rng = np.random.default_rng(seed)
    root, gradient = rng.normal(size=(4, 4)), rng.normal(size=4)

    indefinite = Quadratic(gradient, root + root.T)
    step = trust_region_step(indefinite, np.zeros(4), 1.0, lambda x: x)
    assert np.linalg.norm(step) <= 1 + 1e-9
    assert indefinite.change(step) <= best_by_slsqp(indefinite, rng) + 1e-5

    convex = Quadratic(3 * gradient, root @ root.T)
    step = trust_region_step(convex, np.zeros(4), 1.0, lambda x: np.clip(x, -0.3, 0.8))
    assert np.linalg.norm(step) <= 1 + 1e-9
    assert step == pytest.approx(np.clip(step, -0.3, 0.8))
    assert convex.change(step) <= best_by_slsqp(convex, rng, [(-0.3, 0.8)] * 4) + 1e-5


def test_the_hard_case_follows_negative_curvature():
    step = minimise_in_unit_ball(Quadratic(np.array([0.0, 1.0]), np.diag([-1.0, 1.0])))
    assert [abs(step[0]), step[1]] == pytest.approx([np.sqrt(0.75), -0.5])
