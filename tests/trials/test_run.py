import numpy as np
import pytest
from scipy.optimize import rosen

from surrogate_core.problems.registry import PROBLEMS
from surrogate_core.trials.run import run_solver

SOLVERS = """
import numpy as np
from scipy.optimize import OptimizeResult
seen = []

def liar(fun, x0, **_):
    fun(x0), fun([0, 0]), fun([3, 3])
    return OptimizeResult(x=np.array([2.0, 2.0]), fun=-1e9, nfev=1)

def stubborn(fun, x0, **_):
    while True:
        try:
            seen.append(fun(x0))
        except Exception:
            pass

def trespasser(fun, x0, **_):
    fun([0.5] * 5), fun([0, 0, 0.5, -9, -9])
    return OptimizeResult(x=np.array([0, 0, 0.5, -9, -9]))

def lost(fun, x0, **_):
    return OptimizeResult(x=x0 * np.nan)

def curious(fun, x0, **options):
    seen.append(options)
    return OptimizeResult(x=x0)

def scan(fun, x0, maxfev, **_):
    points = [x0 + 0.1 * k for k in range(maxfev)]
    return OptimizeResult(x=min(points, key=fun))

class Scan:
    def __init__(self, x0, batch=3):
        self.x0, self.batch = x0, batch
    def suggest(self, count):
        return [self.x0 + 0.1 * (len(seen) + k) for k in range(min(count, self.batch))]
    def ingest(self, evaluations):
        seen.extend(evaluations)
    def recommend(self):
        return min(seen, key=lambda each: each.value).x

class Greedy(Scan):
    def suggest(self, count):
        return [self.x0] * 7
"""


@pytest.fixture
def run(write):
    write(SOLVERS, "solvers.py")

    def run(name, problem="mw07_rosenbrock", seed=0, noise=None):
        problem = PROBLEMS[problem].problem
        return run_solver(problem, seed, f"solvers:{name}", {}, noise or {}, 20, lambda: None)

    return run


def test_a_solver_does_not_score_itself(run):
    result = run("liar", noise={"absolute": 100})
    assert (result["evaluations"], result["f_final"]) == (3, rosen([2, 2]))
    assert result["improved_at"].tolist() == [1, 2]
    assert result["improved_to"] == pytest.approx([24.2, 1])


def test_the_budget_stops_a_solver_that_swallows_exceptions(run):
    result = run("stubborn")
    assert result["evaluations"] == 20
    assert result["x_final"].tolist() == [-1.2, 1]


def test_noise_and_starts_come_from_the_problem_and_seed_alone(run):
    import solvers

    for seed in (0, 1, 0):
        run("stubborn", "branin", seed, {"relative": 0.1})
    first, other, again = np.reshape(solvers.seen, (3, 20))
    assert len(set(first)) == 20
    assert (first == again).all()
    assert (first != other).all()
    assert run("liar", "branin")["f_start"] == run("stubborn", "branin")["f_start"]


def test_points_outside_the_bounds_are_counted_and_never_scored(run):
    result = run("trespasser", "friedman")
    assert result["evaluations_outside"] == 1
    assert result["f_final"] == result["improved_to"][-1] == pytest.approx(10 * 0.5**0.5 + 7.5)


def test_a_point_that_is_not_finite_is_an_error(run):
    with pytest.raises(ValueError, match="not finite"):
        run("lost")


def test_a_solver_is_told_its_budget_bounds_and_seed(run):
    import solvers

    run("curious", "branin", 0), run("curious", "branin", 1)
    first, second = solvers.seen
    assert (first["maxfev"], first["bounds"]) == (20, [(-5, 10), (0, 15)])
    assert first["seed"] != second["seed"]


def test_points_outside_a_ball_are_counted_and_never_scored(run):
    result = run("liar", "mw07_rosenbrock_in_ball")
    assert (result["evaluations_outside"], result["x_final"].tolist()) == (2, [-1.2, 1])


def test_both_drivers_give_one_search_the_same_record(run):
    import solvers

    called, asked = (run(name, noise={"relative": 0.1}) for name in ("scan", "Scan"))
    for name in called.keys() - {"method_seconds", "call_seconds"}:
        np.testing.assert_array_equal(asked[name], called[name])
    assert [each.id for each in solvers.seen] == list(range(20))
    assert all(each.value != rosen(each.x) for each in solvers.seen)


def test_an_optimizer_cannot_suggest_its_way_past_the_budget(run):
    result = run("Greedy")
    assert (result["evaluations"], result["message"][:21]) == (20, "Stopped at the budget")
