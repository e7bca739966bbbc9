from functools import partial

import numpy as np
import pytest
from scipy.optimize import (
    Bounds,
    LinearConstraint,
    NonlinearConstraint,
    OptimizeWarning,
    minimize,
    rosen,
)

from surrogate_core import Ball, Simplex, svr_trust_region
from surrogate_core.core.budget import Budget, BudgetSpent
from surrogate_core.problems.more_wild import MORE_WILD

TARGET = np.array([2.0, -1.0, 0.5])


@pytest.fixture(params=["practical", "paper"])
def solve(request):
    return partial(_solve, variant=request.param)


def _solve(function, x0, bounds=None, constraints=(), **options):
    calls = []

    def recorded(x):
        calls.append(x.copy())
        return function(x)

    sets = {"bounds": bounds, "constraints": constraints}
    return minimize(recorded, x0, method=svr_trust_region, options=options, **sets), np.array(calls)


def distance(x):
    return np.sum((x - TARGET) ** 2)


def onto_simplex(x):
    ordered = np.sort(x)[::-1]
    return np.maximum(x - ((np.cumsum(ordered) - 1) / np.arange(1, len(x) + 1)).max(), 0)


@pytest.mark.slow
def test_the_quadratic_variant_solves_most_of_more_wild():
    solved = []
    for problem in MORE_WILD.values():
        start = np.array(problem.start)
        result, _ = _solve(problem, start, variant="paper", maxfev=100 * (len(start) + 1))
        gap = (problem(result.x) - problem.minimum) / (problem(start) - problem.minimum)
        solved.append(gap <= 1e-3)
    assert np.mean(solved) >= 0.7


def test_rosenbrock(solve):
    result, calls = solve(rosen, [-1.2, 1])
    assert result.success
    assert result.x == pytest.approx([1, 1], abs=1e-4)
    assert (result.nfev, result.fun) == (len(calls), rosen(result.x))
    assert (result.history_x == calls).all()
    assert (result.history_fun == rosen(calls.T)).all()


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
def test_the_nearest_point_of_a_convex_set_is_found_from_inside_it(solve, projection, model):
    result, calls = solve(distance, [-3, 4, 0], projection=projection, model=model)
    assert result.success
    assert result.x == pytest.approx(projection(TARGET), abs=1e-4)
    assert np.array([projection(x) for x in calls]) == pytest.approx(calls, abs=1e-12)


@pytest.mark.parametrize("model", ["linear", "quadratic"])
@pytest.mark.parametrize(
    "bounds", [[(0, 1), (None, 3), (0.7, 0.7)], Bounds([0, -np.inf, 0.7], [1, 3, 0.7])]
)
def test_bounds_hold_exactly_from_a_corner_and_with_a_fixed_input(solve, bounds, model):
    result, calls = solve(distance, [-5, 3, 0], bounds=bounds, model=model)
    assert result.x == pytest.approx([1, -1, 0.7], abs=1e-4)
    assert (calls == np.clip(calls, [0, -np.inf, 0.7], [1, 3, 0.7])).all()


@pytest.mark.parametrize(("x_unit", "f_unit"), [(1, 1e-14), (1, 1e200), (1e9, 1), (1e-8, 1)])
def test_units_do_not_cause_a_false_solution(solve, x_unit, f_unit):
    bounds = [(-5 * x_unit, 5 * x_unit)] * 3
    result, _ = solve(lambda x: f_unit * distance(x / x_unit), np.zeros(3), bounds=bounds)
    assert result.x / x_unit == pytest.approx(TARGET, abs=1e-5)


def test_inputs_with_very_different_ranges_are_all_moved(solve):
    units = np.array([1e-3, 1, 1e2])
    bounds = np.outer(units, [-5, 5]).tolist()
    result, _ = solve(lambda x: distance(x / units), np.zeros(3), bounds, maxfev=400)
    assert result.x / units == pytest.approx(TARGET, abs=1e-3)


@pytest.mark.parametrize("bounds", [None, [(0, None)] * 2, [(0, 1e20)] * 2])
@pytest.mark.parametrize("units", [(1e-9, 1e4), (1e-12, 1e-12), (1e12, 1e-7)])
def test_guesses_of_the_right_size_suffice_in_any_units(solve, units, bounds):
    result, calls = solve(lambda x: np.sum((x / units - [2.5, 4]) ** 2), units, bounds)
    assert result.x / units == pytest.approx([2.5, 4], abs=1e-4)
    assert result.success
    assert np.abs(calls / units).max() < 100
    assert (result.history_x == calls).all()


@pytest.mark.parametrize("x0", [(1e-9, 1, 1), (1e-12, 1e-12, 1e-12), (1e-17, 0, 3)])
def test_a_tiny_guess_may_be_a_way_to_write_zero(solve, x0):
    result, _ = solve(distance, x0)
    assert result.x == pytest.approx(TARGET, abs=1e-4)


def test_maxiter_ends_the_run_without_success(solve):
    result, _ = solve(rosen, [-1.2, 1], maxiter=7)
    assert (result.nit, result.success, result.status) == (7, False, 5)


def test_disp_prints_how_the_run_ended(solve, capsys):
    solve(rosen, [-1.2, 1], maxfev=9)
    assert capsys.readouterr().out == ""
    result, _ = solve(rosen, [-1.2, 1], maxfev=9, disp=True)
    assert result.message in capsys.readouterr().out


@pytest.mark.filterwarnings("error")
def test_other_keywords_are_ignored_but_a_misspelling_is_not_silent():
    assert _solve(distance, np.zeros(3), maxfev=9, workers=2)[0].nfev == 9
    with pytest.warns(OptimizeWarning, match="Did you mean 'radius'"):
        _solve(distance, np.zeros(3), maxfev=9, raduis=2)


def test_bounds_that_stand_for_no_limit_do_not_set_the_scale(solve):
    result, _ = solve(rosen, [-1.2, 1], bounds=[(-1e20, 1e20)] * 2)
    assert result.x == pytest.approx([1, 1], abs=1e-3)


@pytest.mark.parametrize("maxfev", [1, 5, 11, 12, 47])
def test_the_budget_holds(solve, maxfev):
    result, calls = solve(rosen, np.zeros(3), maxfev=maxfev)
    assert result.nfev == len(calls) <= maxfev
    assert not result.success


def test_failed_calls_are_survived_and_total_failure_is_no_success(solve):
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
        ({"constraints": NonlinearConstraint(sum, 0, 1)}, "NonlinearConstraint cannot be kept"),
        ({"constraints": {"type": "ineq", "fun": sum}}, "dict cannot be kept"),
        ({"constraints": LinearConstraint([1, 1, 1], 0, 1)}, "for 3 inputs, but x0 has 2"),
        ({"constraints": LinearConstraint([1, 1], 3, 4), "bounds": [(0, 1)] * 2}, "is empty"),
        ({"constraints": LinearConstraint([[1, 1], [2, 2]], [1, 3], [1, 3])}, "is empty"),
        ({"constraints": [Ball([0, 0], 1), Ball([2, 2], 1)]}, "is empty"),
        ({"constraints": [Ball([0, 0], 0.7), Simplex(2)]}, "is empty"),
        ({"bounds": [(0, 1), (2, 1)]}, "input 1 leave no value"),
        ({"bounds": [(0, 1)] * 3}, "2 inputs, but there are 3 bounds"),
        ({"bounds": [(0, 1)] * 2, "options": {"projection": lambda x: x.clip(2)}}, "is empty"),
        ({"options": {"projection": sum}}, "must return 2 finite numbers"),
        ({"options": {"model": "quadratik"}}, "Did you mean 'quadratic'"),
    ],
)
def test_what_cannot_be_honoured_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        minimize(rosen, [0.5, 0.5], method=svr_trust_region, **arguments)


def test_an_exception_reaches_the_caller(solve):
    def fragile(x):
        if x[0] > 1:
            raise FloatingPointError("mesh folded")
        return distance(x)

    with pytest.raises(FloatingPointError, match="mesh folded"):
        solve(fragile, np.zeros(3))


def random_set(rng, n):
    """A start, and some of the kinds of set, all of which hold one random point."""
    inside = rng.dirichlet(np.ones(n))
    rows, offset = rng.normal(size=(n, n)), rng.normal(size=n) / 3
    kinds = [
        LinearConstraint(rows[1:], -np.inf, rows[1:] @ inside + rng.uniform(0, 0.3, n - 1)),
        LinearConstraint(rows[0], rows[0] @ inside, rows[0] @ inside),
        Ball(inside + offset, 1.2 * np.linalg.norm(offset)),
        Simplex(n),
    ]
    chosen = [kinds[index] for index in rng.choice(4, rng.integers(1, 4), replace=False)]
    box = Bounds(inside - rng.uniform(0, 1, n), inside + rng.uniform(0, 4, n))
    return inside, box if rng.random() < 0.5 else None, chosen


@pytest.mark.filterwarnings("ignore:Equality and inequality")
@pytest.mark.parametrize("seed", range(40))
def test_on_intersections_it_agrees_with_slsqp_and_never_leaves_the_set(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(3, 7)
    inside, box, constraints = random_set(rng, n)
    root, target = rng.normal(size=(n + 1, n)), rng.normal(size=n)

    def bowl(x):
        return np.sum((root @ (x - target)) ** 2) + np.exp(x[0])

    result, calls = _solve(bowl, 3 * rng.normal(size=n), box, constraints, maxfev=100 * (n + 1))
    best = minimize(bowl, inside, method="SLSQP", bounds=box, constraints=constraints, tol=1e-12)
    assert result.fun == pytest.approx(best.fun, rel=1e-6)
    assert result.success
    assert box is None or ((calls >= box.lb) & (calls <= box.ub)).all()
    for each in constraints:
        values = np.array([each.fun(x) if isinstance(each, Ball) else each.A @ x for x in calls])
        assert ((values >= each.lb - 1e-12) & (values <= each.ub + 1e-12)).all()
        assert not isinstance(each, Simplex) or (calls >= 0).all()


def test_an_infeasible_start_goes_to_the_nearest_point(solve):
    half_plane = LinearConstraint([1, 1, 0], -np.inf, 1)
    _, calls = solve(distance, [2, 2, 9], [(0, 1), (0, 7), (0, 3)], half_plane, maxfev=1)
    assert calls[0] == pytest.approx([0.5, 0.5, 3])
    _, calls = solve(distance, [4, 4, 0], [(0.8, 9)] + [(-9, 9)] * 2, Ball([0] * 3, 1), maxfev=1)
    assert calls[0] == pytest.approx([0.8, 0.6, 0])


def test_the_end_of_an_outer_budget_is_not_mistaken_for_its_own(solve):
    outer = Budget(7)
    with pytest.raises(BudgetSpent):
        solve(lambda x: distance(x) + 0 * outer.spend(), np.zeros(3))
