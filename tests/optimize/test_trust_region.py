import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, minimize, rosen

from surrogate_core import svr_trust_region
from surrogate_core.optimize.peers import cobyqa, nelder_mead
from surrogate_core.problems.more_wild import MORE_WILD

TARGET = np.array([2.0, -1.0, 0.5])


def solve(function, x0, method=svr_trust_region, bounds=None, **options):
    calls = []

    def recorded(x):
        calls.append(x.copy())
        return function(x)

    return minimize(recorded, x0, method=method, bounds=bounds, options=options), np.array(calls)


def distance(x):
    return np.sum((x - TARGET) ** 2)


def onto_simplex(x):
    ordered = np.sort(x)[::-1]
    return np.maximum(x - ((np.cumsum(ordered) - 1) / np.arange(1, len(x) + 1)).max(), 0)


def test_the_quadratic_variant_solves_most_of_more_wild():
    solved = []
    for problem in MORE_WILD.values():
        start = np.array(problem.start)
        result, _ = solve(problem, start, variant="paper", maxfev=100 * (len(start) + 1))
        gap = (problem(result.x) - problem.minimum) / (problem(start) - problem.minimum)
        solved.append(gap <= 1e-3)
    assert np.mean(solved) >= 0.7


def test_rosenbrock():
    result, calls = solve(rosen, [-1.2, 1])
    assert result.success
    assert result.x == pytest.approx([1, 1], abs=1e-4)
    assert (result.nfev, result.fun) == (len(calls), rosen(result.x))


@pytest.mark.parametrize("model", ["linear", "quadratic"])
@pytest.mark.parametrize(
    "projection",
    [
        lambda x: x / max(1, np.linalg.norm(x)),
        lambda x: x - (x.sum() - 1) / 3,
        lambda x: np.full(3, x.mean()),
        lambda x: np.ones(3),
        onto_simplex,
    ],
    ids=["ball", "plane", "line", "point", "simplex"],
)
def test_the_nearest_point_of_a_convex_set_is_found_from_inside_it(projection, model):
    result, calls = solve(distance, [-3, 4, 0], projection=projection, model=model)
    assert result.success
    assert result.x == pytest.approx(projection(TARGET), abs=1e-4)
    assert np.array([projection(x) for x in calls]) == pytest.approx(calls, abs=1e-12)


@pytest.mark.parametrize("model", ["linear", "quadratic"])
@pytest.mark.parametrize(
    "bounds", [[(0, 1), (None, 3), (0.7, 0.7)], Bounds([0, -np.inf, 0.7], [1, 3, 0.7])]
)
def test_bounds_hold_exactly_from_a_corner_and_with_a_fixed_input(bounds, model):
    result, calls = solve(distance, [-5, 3, 0], bounds=bounds, model=model)
    assert result.x == pytest.approx([1, -1, 0.7], abs=1e-4)
    assert (calls == np.clip(calls, [0, -np.inf, 0.7], [1, 3, 0.7])).all()


@pytest.mark.parametrize(("x_unit", "f_unit"), [(1, 1e-14), (1, 1e200), (1e9, 1), (1e-8, 1)])
def test_units_do_not_cause_a_false_solution(x_unit, f_unit):
    bounds = [(-5 * x_unit, 5 * x_unit)] * 3
    result, _ = solve(lambda x: f_unit * distance(x / x_unit), np.zeros(3), bounds=bounds)
    assert result.x / x_unit == pytest.approx(TARGET, abs=1e-5)


@pytest.mark.parametrize("method", [svr_trust_region, cobyqa, nelder_mead])
def test_inputs_with_very_different_ranges_are_all_moved(method):
    units = np.array([1e-3, 1, 1e4])
    bounds = np.outer(units, [-5, 5]).tolist()
    result, _ = solve(lambda x: distance(x / units), np.zeros(3), method, bounds, maxfev=400)
    assert result.x / units == pytest.approx(TARGET, abs=1e-3)


def test_bounds_that_stand_for_no_limit_do_not_set_the_scale():
    result, _ = solve(rosen, [-1.2, 1], bounds=[(-1e20, 1e20)] * 2)
    assert result.x == pytest.approx([1, 1], abs=1e-3)


@pytest.mark.parametrize("maxfev", [1, 5, 11, 12, 47])
def test_the_budget_holds(maxfev):
    result, calls = solve(rosen, np.zeros(3), maxfev=maxfev)
    assert result.nfev == len(calls) <= maxfev
    assert not result.success


def test_failed_calls_are_survived_and_total_failure_is_no_success():
    rng = np.random.default_rng(0)
    result, _ = solve(lambda x: np.nan if rng.random() < 0.05 else distance(x), np.zeros(3))
    assert result.x == pytest.approx(TARGET, abs=1e-3)
    assert not solve(lambda x: np.nan, np.zeros(3))[0].success
    assert not solve(lambda x: np.inf if x.any() else 1.0, np.zeros(3))[0].success


def test_args_and_both_styles_of_callback():
    def stop(intermediate_result):
        if intermediate_result.fun < 1:
            raise StopIteration

    def shifted(x, shift):
        x -= shift
        return x @ x

    seen = []
    result = minimize(shifted, [0.0], (3,), svr_trust_region, callback=seen.append, tol=1e-4)
    assert result.x == pytest.approx([3], abs=1e-3)
    assert len(seen) == result.nit
    assert "callback" in minimize(shifted, [0.0], (3,), svr_trust_region, callback=stop).message


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"constraints": LinearConstraint([1, 1], 0, 1)}, "takes no `constraints`"),
        ({"bounds": [(0, 1), (2, 1)]}, "input 1 leave no value"),
        ({"bounds": [(0, 1)] * 3}, "2 inputs, but there are 3 bounds"),
        ({"bounds": [(0, 1)] * 2, "options": {"projection": abs}}, "not both"),
        ({"options": {"projection": sum}}, "must return 2 finite numbers"),
        ({"options": {"model": "quadratik"}}, "Did you mean 'quadratic'"),
    ],
)
def test_what_cannot_be_honoured_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        minimize(rosen, [0.5, 0.5], method=svr_trust_region, **arguments)


@pytest.mark.parametrize("peer", [cobyqa, nelder_mead])
def test_peers_solve_from_a_corner(peer):
    result, calls = solve(distance, np.full(3, 3.0), peer, [(-3, 3)] * 3, maxfev=400)
    assert result.x == pytest.approx(TARGET, abs=1e-3)
    assert len(calls) <= 400
