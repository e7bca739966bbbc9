import math
from itertools import product

import numpy as np
import pytest
from scipy.optimize import LinearConstraint
from scipy.spatial.distance import pdist
from scipy.stats import norm

from surrogate_core import Ball, Simplex, Space, SurrogateSearch
from surrogate_core.core.evaluation import Evaluation
from surrogate_core.optimize.search.acquisition import log_expected_improvement
from surrogate_core.optimize.search.optimizer import GlobalSearch
from surrogate_core.problems.registry import PROBLEMS
from surrogate_core.study.registry import method_named
from surrogate_core.trials.run import run_solver

SQUARE = {"a": (-2, 2), "b": (-2, 2)}


def bowl(x):
    return float((x[0] - 0.7) ** 2 + 3 * (x[1] + 0.4) ** 2 + (x[0] - 0.7) ** 4)


def searched(function, bounds, calls, start=None, **options):
    """Returns the search, and the points that it called one at a time."""
    space = Space.of(bounds)
    start = space.from_unit_cube(np.full(space.inputs, 0.3)) if start is None else start
    search, points = GlobalSearch(start, space=space, **options), []
    while len(points) < calls and (suggested := search.suggest(1)):
        value, *excess = np.atleast_1d(function(x := suggested[0]))
        search.ingest([Evaluation(len(points), x, value, excess=tuple(excess))])
        points.append(x)
    assert len(np.unique(points, axis=0)) == len(points)
    return search, np.array(points)


def gap_left(name, budget, parallel=1):
    formula, target = PROBLEMS[name], method_named("surrogate_search", "solver").target
    result = run_solver(formula.problem, 0, target, {}, {}, budget, lambda: None, parallel)
    assert (result["evaluations"], result["evaluations_outside"]) == (budget, 0)
    return (result["f_final"] - formula.minimum) / (formula.start_value - formula.minimum)


@pytest.mark.parametrize("name", ["box_branin", "limited_weld", "mixed_column"])
def test_each_kind_of_problem_is_solved(name):
    assert gap_left(name, 60) < 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("parallel", [1, 8])
@pytest.mark.parametrize("name", ["limited_g07", "limited_g10", "mixed_reducer"])
def test_many_active_limits_are_met_from_inside(name, parallel):
    assert gap_left(name, 110, parallel) < 1e-3


def test_a_converging_search_does_not_keep_trying_the_next_integer():
    def cone(x):  # whose tip takes many small steps to find
        return math.hypot(x[0] - 0.7, x[1] + 0.4) + 0.2 * abs(x[2] - 3)

    search, points = searched(cone, SQUARE | {"k": {"range": (1, 5), "integer": True}}, 70)
    assert cone(search.recommend()) < 5e-4
    is_at_tip = np.abs(points[:, :2] - [0.7, -0.4]).max(axis=1) < 0.01
    assert (points[is_at_tip, 2] != 3).sum() <= 4


@pytest.mark.slow
def test_the_deeper_of_two_wells_is_found_along_each_input():
    tilts = np.array([0.3, -0.4, 0.5, -0.25])
    bounds = dict.fromkeys("abcd", (-2, 2))
    search, _ = searched(lambda x: np.sum((x * x - 1) ** 2 + tilts * x), bounds, 90)
    assert search.recommend() == pytest.approx(-np.sign(tilts), abs=0.07)


@pytest.mark.parametrize("name", ["limited_weld", "mixed_vessel"])
def test_batches_that_wait_for_each_other_meet_the_limits_in_few_rounds(name):
    formula = PROBLEMS[name]
    start = formula.space.from_unit_cube(np.full(formula.inputs, 0.3))
    search = GlobalSearch(start, space=formula.space, limits=formula.limits, parallel=8)
    for _ in range(5):
        calls = [(x, *formula.function(x)) for x in search.suggest(8)]
        search.ingest([Evaluation(0, x, value, excess=tuple(rest)) for x, value, *rest in calls])
    value, *excess = formula.function(search.recommend())
    assert max(excess) <= 0
    assert value == pytest.approx(formula.minimum, rel=0.005)


@pytest.mark.parametrize("seed", range(4))
def test_the_ground_beside_a_minimum_is_not_called_over_and_over(seed):
    def well(x):  # whose sides keep looking promising
        return -1 / (0.02 + np.sum((x - 0.3) ** 2))

    _, points = searched(well, dict.fromkeys("abc", (-2, 2)), 100, seed=seed)
    beside = points[60:][np.abs(points[60:] - 0.3).max(axis=1) > 0.1]
    assert len(beside) > 20
    assert pdist(beside, "chebyshev").min() > 0.01


def test_a_seed_decides_the_points():
    first, again, other = (searched(bowl, SQUARE, 12, seed=seed)[1] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_results_may_arrive_in_any_order():
    search, rng = (
        GlobalSearch(np.zeros(2), space=Space.of(SQUARE), parallel=6),
        np.random.default_rng(0),
    )
    waiting, called = [], []
    for _ in range(50):
        waiting += search.suggest(6 - len(waiting))
        assert len(waiting) == 6
        called.append(x := waiting.pop(rng.integers(6)))
        search.ingest([Evaluation(0, x, bowl(x))])
    assert len(np.unique(called + waiting, axis=0)) == 55
    assert bowl(search.recommend()) < 1e-4


def test_earlier_calls_replace_the_design_and_are_not_repeated():
    old = [*np.random.default_rng(0).uniform(-2, 2, (25, 2)), np.array([-0.8, -0.8])]
    earlier = [Evaluation(0, x, bowl(x)) for x in old] + [Evaluation(0, np.array([5.0, 0]), -1.0)]
    search, points = searched(bowl, SQUARE, 5, start=old[-1], earlier=earlier)
    assert len(np.unique([*old, *points], axis=0)) == 31
    assert bowl(search.recommend()) < 1e-3


def test_a_finite_space_is_exhausted_and_the_search_ends():
    bounds = {"n": {"range": (1, 5), "integer": True}, "c": {"choices": list("xyz")}, "fixed": 2.5}
    search, points = searched(lambda x: (x[0] - 4) ** 2 + (x[1] != 1), bounds, 99)
    assert sorted(map(tuple, points)) == list(product(range(1, 6), range(3), [2.5]))
    assert search.recommend().tolist() == [4, 1, 2.5]


def test_a_space_of_one_point_takes_one_call():
    assert searched(sum, {"a": 1, "b": 2}, 5)[1].tolist() == [[1, 2]]


def test_a_minimum_far_from_the_start_is_found_without_bounds():
    bounds = {"a": (-math.inf, math.inf), "b": (-5, math.inf)}
    search, _ = searched(lambda x: bowl((x - [20, 9]) / 10), bounds, 50, start=np.zeros(2))
    assert search.recommend() == pytest.approx([27, 5], abs=0.05)


@pytest.mark.parametrize(
    ("options", "distance", "expected"),
    [
        ({"constraints": [Simplex(2)]}, lambda x: abs(x.sum() - 1), [0.5, 0.5]),
        ({"constraints": [LinearConstraint([1, 1], ub=0)]}, sum, [0, 0]),
        ({"constraints": [Ball([0, 0], 1)]}, lambda x: x @ x - 1, [0.5**0.5] * 2),
        ({"projection": Ball([0, 0], 1).project}, lambda x: x @ x - 1, [0.5**0.5] * 2),
    ],
)
def test_every_call_keeps_a_known_set(options, distance, expected):
    search, points = searched(lambda x: np.sum((x - 1.5) ** 2), SQUARE, 20, **options)
    assert max(map(distance, points)) < 1e-9
    assert search.recommend() == pytest.approx(expected, abs=5e-3)


def test_integers_stay_whole_within_a_known_set():
    bounds = {name: {"range": (0, 6), "integer": True} for name in "ab"}
    budget = LinearConstraint([2, 3], ub=7.5)
    _, points = searched(lambda x: -x[0] * x[1], bounds, 99, constraints=[budget])
    allowed = [(a, b) for a, b in product(range(7), repeat=2) if 2 * a + 3 * b <= 7]
    assert sorted(map(tuple, points)) == allowed


def test_the_edge_of_a_region_where_calls_fail_is_found():
    search, _ = searched(lambda x: math.nan if x[0] > 0.4 else bowl(x), SQUARE, 60)
    assert bowl(search.recommend()) < bowl([0.4, -0.4]) + 0.03


@pytest.mark.parametrize("value", [math.nan, math.inf, 0.0, -1e6, 1e308])
def test_outputs_that_say_nothing_do_not_stop_the_search(value):
    search, points = searched(lambda x: [value, value], SQUARE, 15, limits=1)
    assert len(points) == 15
    assert np.isfinite(search.recommend()).all()


def test_without_a_feasible_call_the_least_violation_is_recommended():
    search, _ = searched(lambda x: [x[0], 1 + bowl(x)], SQUARE, 25, limits=1)
    assert bowl(search.recommend()) < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("is_told", [True, False])
def test_noise_is_averaged_out(is_told):
    errors = []
    for seed in range(7):
        noise = np.random.default_rng(seed).normal
        search, _ = searched(lambda x, e=noise: bowl(x) + e(0, 0.1), SQUARE, 100, noisy=is_told)
        assert search._history.is_noisy
        errors.append(bowl(search.recommend()))
    assert np.mean(errors) < 0.02


@pytest.mark.parametrize("seed", range(4))
def test_a_rough_response_is_not_taken_for_noise(seed):
    search = SurrogateSearch({"n": {"range": (0, 30), "integer": True}}, "y", noisy=True, seed=seed)
    noise, calls = np.random.default_rng(seed).normal, 0
    while designs := search.suggest(4):
        search.ingest(
            [each | {"y": math.sin(2.4 * each["n"]) + noise(0, 0.01)} for each in designs]
        )
        calls += len(designs)
    assert calls < 40
    assert search.best_design()["y"] < -0.95


@pytest.mark.slow
def test_a_noisy_limit_is_kept_in_truth():
    margins = []
    for seed in range(8):
        noise = np.random.default_rng(seed).normal
        search, _ = searched(
            lambda x, e=noise: [x.sum(), x @ x - 0.5 + e(0, 0.01)], SQUARE, 60, limits=1, seed=seed
        )
        margins.append(0.5 - np.sum(search.recommend() ** 2))
    assert 0 < np.median(margins) < 0.05
    assert sum(each < 0 for each in margins) <= 2


@pytest.mark.parametrize("scale", [1e150, 1e300])
def test_huge_outputs_keep_their_order(scale):
    search, _ = searched(lambda x: scale * (1 + bowl(x)), SQUARE, 30)
    assert bowl(search.recommend()) < 1e-3


def test_the_expected_improvement_is_right_and_does_not_underflow():
    z = np.linspace(-5, 5, 21)
    exact = np.log(2 * (z * norm.cdf(z) + norm.pdf(z)))
    assert log_expected_improvement(2 * z, np.full(21, 2.0)) == pytest.approx(exact)
    assert (np.diff(log_expected_improvement(-np.geomspace(1, 1e9, 200), np.ones(200))) < 0).all()


def test_designs_go_out_and_come_back_by_name():
    bounds = {
        "size": {"range": (0.1, 100), "log": True},
        "count": {"range": (1, 4), "integer": True},
        "metal": {"choices": ["tin", "zinc"]},
    }
    search = SurrogateSearch(bounds, "gain", "max", {"load": {"min": 1, "max": 6}})
    assert search.best_design() is None
    for number in range(35):
        (design,) = search.suggest(None)
        assert list(map(type, design.values())) == [float, int, str]
        load = design["size"] * design["count"]
        gain = load - (design["count"] - 3) ** 2 + (design["metal"] == "zinc")
        outputs = {"gain": None} if number == 4 else {"gain": gain, "load": load}
        search.ingest([design | outputs | {"_id": number}])
    search.finalize()
    best = search.best_design()
    assert (best["count"], best["metal"]) == (3, "zinc")
    assert 5.99 < best["load"] <= 6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": [(0, 1)]}, "each input's range by name"),
        ({"bounds": {"a": (0, math.inf)}}, "a: .* two finite bounds"),
        ({"bounds": {"a": (2, 1)}}, "a: The lowest value"),
        ({"goal": "maximum"}, "Did you mean 'max'"),
        ({"constraints": {"stress": 5}}, "stress: A limit is"),
    ],
)
def test_a_bad_problem_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        SurrogateSearch(**{"bounds": SQUARE, "output": "y"} | options)


@pytest.mark.parametrize(
    ("results", "message"),
    [
        ({"n": 1, "c": "x", "mass": 1}, "a list of results"),
        ([{"n": 1, "c": "x", "Mass": 1}], "no 'mass', only 'n', 'c', 'Mass'"),
        ([{"n": 1, "c": "z", "mass": 1}], "c: There is no choice 'z'"),
        ([{"n": 1.5, "c": "x", "mass": 1}], "'n' cannot be 1.5"),
        ([{"n": 1, "c": "x", "mass": "heavy"}], "mass: 'heavy' is not a number"),
    ],
)
def test_a_bad_result_is_refused(results, message):
    bounds = {"n": {"range": (1, 3), "integer": True}, "c": {"choices": ["x", "y"]}}
    with pytest.raises(ValueError, match=message):
        SurrogateSearch(bounds, "mass").ingest(results)
