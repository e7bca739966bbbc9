"""The rivals that benchmark papers use, against their libraries called by hand."""

import numpy as np
import pytest
from scipy import optimize, stats

from surrogate_core.sources.formula import Formula
from surrogate_core.study.registry import BUILT_IN
from surrogate_core.trials.run import run_solver

BOX, CALLED = [(-5.0, 5.0)] * 2, []


def bowl(x):
    CALLED.append(x.copy())
    return 1000 + (x[0] - 1.3) ** 2 + 3 * (x[-1] + 2.1) ** 2


def run(solver, budget, formula=None, seed=0):
    CALLED.clear()
    problem = (formula or Formula.on_box(bowl, 1000, BOX)).problem
    result = run_solver(problem, seed, BUILT_IN[solver].target, {}, {}, budget, lambda: None)
    return result, np.array(CALLED[: result["evaluations"]])


def test_direct_makes_scipys_calls_and_keeps_to_the_budget():
    result, points = run("direct", 100)
    CALLED.clear()
    optimize.direct(bowl, BOX, maxfun=100)
    assert result["evaluations"] == 100
    assert points == pytest.approx(np.array(CALLED[:100]))


def test_random_search_is_uniform_and_returns_its_best_call():
    result, points = run("random_search", 500)
    assert stats.kstest(points.ravel(), stats.uniform(-5, 10).cdf).pvalue > 0.01
    assert result["f_final"] == min(map(bowl, points))


@pytest.mark.parametrize(("solver", "budget"), [("differential_evolution", 900), ("cobyla", 80)])
def test_an_offset_does_not_end_a_search(solver, budget):
    assert run(solver, budget)[0]["f_final"] < 1000 + 1e-5


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("first", [(-5, 5), (0, np.inf)])
def test_ngopt_keeps_to_bounds_and_fixed_inputs_and_repeats_exactly(first):
    formula = Formula(bowl, 3, 1000, (first, (7, 7), (-5, 5)), (3, 7, 3))
    (result, points), (_, again) = run("ngopt", 70, formula), run("ngopt", 70, formula)
    assert (result["evaluations"], result["evaluations_outside"]) == (70, 0)
    assert result["f_final"] < 1000.1
    assert (points == again).all()
