"""The default variant, on what simulators do."""

import zlib

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, minimize, rosen

from surrogate_core import Ball, Simplex, svr_trust_region
from surrogate_core.problems.more_wild import MORE_WILD
from surrogate_core.problems.noise import ripple_shape

TARGET = np.array([2.0, -1.0, 0.5, 1.0])
START = np.zeros(4)


def solve(function, x0=START, bounds=None, constraints=(), **options):
    sets = {"bounds": bounds, "constraints": constraints}
    return minimize(function, x0, method=svr_trust_region, options=options, **sets)


def bowl(x):
    return 1 + (x - TARGET) ** 2 @ [1, 3, 10, 0.5] + 0.1 * (x[0] - 2) ** 4


@pytest.mark.slow
def test_it_solves_more_wild_on_a_quarter_of_the_usual_budget():
    gaps = []
    for problem in MORE_WILD.values():
        start = np.array(problem.start)
        end = solve(problem, start, maxfev=25 * (len(start) + 1)).x
        gaps.append((problem(end) - problem.minimum) / (problem(start) - problem.minimum))
    # The manual claims 94% and 79%. Another processor may move a problem, which is 2 points.
    assert np.mean(np.array(gaps) <= 1e-3) >= 0.92
    assert np.mean(np.array(gaps) <= 1e-5) >= 0.77


def test_it_stops_when_converged_repeats_itself_and_leaves_the_global_state_alone():
    before = np.random.get_state()[1].copy()
    first, second = solve(bowl, maxfev=10_000), solve(bowl, maxfev=10_000)
    assert first.success
    assert (first.nfev < 300, first.noise) == (True, 0)
    assert first.x == pytest.approx(TARGET, abs=1e-6)
    assert (first.history_x == second.history_x).all()
    assert (np.random.get_state()[1] == before).all()
    assert solve(bowl, tol=1e-2).nfev < first.nfev


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("relative", "absolute"), [(0.02, 0), (0, 0.02)])
def test_random_noise_is_measured_and_averaged_away(seed, relative, absolute):
    rng = np.random.default_rng(seed)
    result = solve(lambda x: bowl(x) * rng.normal(1, relative) + rng.normal(0, absolute))
    assert 0.01 < result.noise < 0.04
    assert bowl(result.x) - 1 < 0.02 / 5
    assert result.fun == pytest.approx(1, abs=0.02)
    assert result.success
    assert "noise" in result.message


@pytest.mark.slow
@pytest.mark.parametrize("relative", [0, 0.02])
def test_absolute_noise_is_found_where_the_value_vanishes(relative):
    for rng in map(np.random.default_rng, range(10)):
        result = solve(lambda x, n=rng.normal: (bowl(x) - 1) * n(1, relative) + n(0, 1e-3))
        assert 0.4e-3 < result.noise < 2.5e-3
        assert bowl(result.x) - 1 < 1e-3 / 5


@pytest.mark.parametrize(
    "shape", [ripple_shape, lambda x: zlib.crc32(x.tobytes()) / 2**31 - 1], ids=["waves", "hash"]
)
def test_noise_that_repeats_is_found_too(shape):
    result = solve(lambda x: bowl(x) * (1 + 0.02 * shape(x)), maxfev=500)
    assert 0.004 < result.ripple < 0.04
    assert (result.fun, result.noise) == (result.history_fun.min(), 0)
    # The lowest call lies in a trough, where the ripple has taken off most of its 0.02.
    assert result.fun < 1 - 0.02 / 2
    assert bowl(result.x) - 1 < 0.02 / 2


@pytest.mark.parametrize("seed", range(5))
def test_wild_values_and_failed_calls_cost_no_accuracy(seed):
    rng = np.random.default_rng(seed)

    def unreliable(x):
        value = bowl(x)
        return rng.choice([value, value / 7, 9 * value, np.nan, np.inf], p=[0.88] + [0.03] * 4)

    result = solve(unreliable, maxfev=500)
    assert result.x == pytest.approx(TARGET, abs=1e-4)
    assert result.fun == bowl(result.x)


@pytest.mark.parametrize("first", range(2, 30, 3))
@pytest.mark.parametrize("wild", [0, -1e30, 1e30])
def test_a_wild_value_that_comes_twice_is_outvoted(wild, first):
    calls = []

    def unreliable(x):
        calls.append(tuple(x))
        is_the_place = len(calls) > first and calls[first] == calls[-1]
        return wild if is_the_place and calls.count(calls[-1]) <= 2 else bowl(x)

    assert solve(unreliable, maxfev=150).x == pytest.approx(TARGET, abs=1e-3)


@pytest.mark.parametrize("failure", [np.nan, 1e30, 1e5])
@pytest.mark.parametrize(
    "fails",
    [
        lambda x: np.linalg.norm(x - TARGET / 2) < 1,
        lambda x: 0.7 < x[0] < 1.4,
        lambda x: x[0] + x[1] > 1.001,
        lambda x: np.linalg.norm(x) < 0.3,
    ],
    ids=["ball between", "slab between", "just past the minimum", "around the start"],
)
def test_regions_where_calls_fail_are_passed(fails, failure):
    result = solve(lambda x: failure if fails(x) else bowl(x), maxfev=500)
    assert bowl(result.x) - 1 < 1e-5
    assert (result.fun, result.noise) == (bowl(result.x), 0)


@pytest.mark.parametrize("seed", range(5))
def test_a_penalty_in_noise_neither_moves_the_centre_uphill_nor_spoils_its_value(seed):
    rng = np.random.default_rng(seed)
    result = solve(lambda x: 1e30 if x[0] + x[1] > 1.1 else bowl(x) * rng.normal(1, 0.01))
    assert (bowl(result.x), result.fun) == pytest.approx((1, 1), abs=0.02)


def test_inputs_that_do_nothing_do_not_end_the_search():
    result = solve(lambda x: bowl(x[:4]), np.zeros(10), maxfev=25 * 11)
    assert bowl(result.x[:4]) - 1 < 1e-5


def test_it_slides_along_a_failing_border_to_the_lowest_point_on_it():
    border = LinearConstraint([1, 0, 1, 0], -np.inf, 1.5)
    best = minimize(bowl, START, constraints=border).fun
    result = solve(lambda x: np.nan if x[0] + x[2] > 1.5 else bowl(x), maxfev=500)
    assert result.fun - best < 1e-3 * (bowl(START) - best)


@pytest.mark.parametrize("start", [0.0, 0.5, 1.0])
def test_units_from_1e_minus_8_to_1e9_in_one_problem(start):
    units, middle = np.array([1e-8, 1, 1e9, 1e3]), np.array([0.3, 0.6, 0.7, 0.2])
    bounds = [(0, unit) for unit in units]
    result = solve(lambda x: 1e-14 * bowl(5 * (x / units - middle) + TARGET), start * units, bounds)
    assert result.x / units == pytest.approx(middle, abs=1e-4)


def test_a_linear_constraint_between_very_different_units():
    units = np.array([1e-8, 1e9])
    total = LinearConstraint(1 / units, 1, 1)
    bounds = [(0, unit) for unit in units]
    result = solve(lambda x: (x / units) ** 2 @ [1, 3], 0.9 * units, bounds, total)
    assert result.x / units == pytest.approx([0.75, 0.25], abs=1e-5)


def test_a_minimum_on_a_bound_is_exactly_on_it():
    result = solve(bowl, np.full(4, 0.2), [(0.1, 0.7)] * 4)
    assert result.x[[0, 1, 3]].tolist() == [0.7, 0.1, 0.7]


def test_functions_that_are_undefined_outside_the_set():
    on_ball = solve(lambda x: x[0] - 0.1 * np.sqrt(1 - x @ x), constraints=Ball(START, 1))
    assert on_ball.fun == pytest.approx(-np.sqrt(1.01))
    assert not np.isnan(on_ball.history_fun).any()
    on_simplex = solve(lambda x: -np.sqrt(x) @ [1, 2, 2, 4], constraints=Simplex(4))
    assert on_simplex.fun == pytest.approx(-5)


@pytest.mark.parametrize(
    ("function", "lowest"),
    [
        (lambda x: 3.0, 3),
        (lambda x: 0.0, 0),
        (lambda x: (x[0] - 1) ** 2, 0),
        (lambda x: np.abs(x - TARGET).sum(), 0),
        (lambda x: np.floor(100 * bowl(x)), 100),
        (lambda x: 1e30 if x[1] > 0.05 else bowl(x), 1),
        (lambda x: 1e8 + rosen(x), 1e8),
    ],
    ids=["constant", "zero", "idle inputs", "kinks", "rounded", "penalty", "offset"],
)
def test_awkward_functions(function, lowest):
    result = solve(function)
    assert function(result.x) - lowest < 1e-3
    assert result.success
    assert np.abs(result.x).max() < 1e3


def test_a_function_with_no_minimum_is_no_success():
    result = solve(lambda x: x.sum(), maxfev=400)
    assert (result.success, result.nfev) == (False, 400)
    assert np.isfinite(result.fun)
